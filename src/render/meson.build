render_sources = files(
    'branch-dump.c', 'cgroup-changes.c', 'cgroup-report.c', 'comparison-csv.c', 'counters-state.c', 'diff-heading.c',
    'exposition-health.c', 'exposition-totals.c', 'exposition.c', 'field-cells.c', 'incidents.c', 'listing.c',
    'marks.c', 'output.c', 'profile-data.c', 'profile-text.c', 'prose.c', 'result-csv.c', 'result-json.c',
    'result-text.c', 'result.c', 'sched-csv.c', 'sched-json.c', 'sched-text.c', 'standouts.c', 'stat-csv.c',
    'stat-json.c', 'stat-text.c', 'status.c', 'timeline-data.c', 'timeline-text.c', 'why-advice.c', 'why-data.c',
    'why-tables.c', 'why-text.c', 'window-heading.c',
)
