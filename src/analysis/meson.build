analysis_sources = files(
    'blame-groups.c', 'blame-tasks.c', 'blame-text.c', 'blame.c', 'call-paths.c', 'cgroup-commands.c',
    'cgroup-select.c', 'change.c', 'comparison.c', 'condition.c', 'count-columns.c', 'count-reader.c', 'counts.c',
    'cpu-groups.c', 'episodes.c', 'frame.c', 'job.c', 'limit-curve.c', 'onset.c', 'profile-hottest.c', 'remedy.c',
    'series.c', 'stat-cgroups.c', 'successors.c', 'thread-filter.c', 'topdown.c',
)
