query_sources = files(
    'blame-text.c', 'blame.c', 'cgroup-select.c', 'change.c', 'comparison.c', 'condition.c', 'count-columns.c',
    'count-reader.c', 'counts.c', 'cpu-groups.c', 'frame.c', 'gaps.c', 'host-changes.c', 'imbalance.c', 'job.c',
    'listing.c', 'moment.c', 'onset.c', 'overview.c', 'profile-diff.c', 'profile-hottest.c', 'profile-keys.c',
    'profile.c', 'sched-levels.c', 'sched-notes.c', 'sched-rows.c', 'sched-view.c', 'series.c', 'stat-cgroups.c',
    'stat-columns.c', 'stat.c', 'time-text.c', 'timeline.c', 'topdown.c', 'totals-add.c', 'totals.c', 'wall-time.c',
    'why.c', 'window.c',
)
