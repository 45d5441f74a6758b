analysis_sources = files(
    'blame-groups.c', 'blame-tasks.c', 'blame-text.c', 'blame.c', 'cgroup-commands.c', 'cgroup-select.c', 'change.c',
    'comparison.c', 'condition.c', 'count-columns.c', 'count-reader.c', 'counts.c', 'cpu-groups.c', 'episodes.c',
    'frame.c', 'job.c', 'limit-curve.c', 'onset.c', 'remedy.c', 'series.c', 'stat-cgroups.c', 'thread-filter.c',
    'topdown.c',
)
