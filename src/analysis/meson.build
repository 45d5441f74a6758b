analysis_sources = files(
    'blame-groups.c', 'blame-tasks.c', 'blame-text.c', 'blame.c',
    'cgroup-select.c', 'change.c', 'comparison.c', 'condition.c', 'count-columns.c',
    'count-reader.c', 'counts.c', 'cpu-groups.c', 'frame.c', 'job.c', 'onset.c', 'series.c', 'stat-cgroups.c',
    'thread-filter.c', 'topdown.c',
)
