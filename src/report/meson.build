report_sources = files(
    'alerts/incidents.c', 'cgroups/cgroup-report.c', 'check/check-window.c', 'check/check-write.c', 'check/check.c',
    'diff/cgroup-changes.c', 'diff/diff-heading.c', 'diff/host-changes.c', 'diff/standouts.c',
    'export/exposition-health.c', 'export/exposition-totals.c',
    'export/exposition.c', 'export/totals-add.c', 'export/totals.c', 'list/listing-write.c', 'list/listing.c',
    'profile/branch-dump.c', 'profile/profile-data.c', 'profile/profile-diff.c', 'profile/profile-keys.c',
    'profile/profile-text.c', 'profile/profile.c', 'sched/sched-build.c', 'sched/sched-csv.c', 'sched/sched-json.c',
    'sched/sched-levels.c', 'sched/sched-notes.c', 'sched/sched-rows.c', 'sched/sched-text.c', 'sched/sched-view.c',
    'stat/stat-columns.c', 'stat/stat-csv.c', 'stat/stat-json.c', 'stat/stat-text.c', 'stat/stat.c',
    'status/counters-state.c', 'status/status.c', 'timeline/timeline-data.c', 'timeline/timeline-text.c',
    'timeline/timeline.c', 'top/overview.c', 'why/holdup.c', 'why/imbalance.c', 'why/longest-waits.c',
    'why/profile-hottest.c', 'why/why-advice.c', 'why/why-data.c', 'why/why-tables.c', 'why/why-text.c',
    'why/why-threads.c', 'why/why.c',
)
