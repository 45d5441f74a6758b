model_sources = files(
    'cgroup-set.c', 'cgroup-tree.c', 'domain-names.c', 'epoch.c', 'field.c', 'mark.c', 'names.c', 'sched-interval.c',
    'sched-snapshot.c', 'section-blame.c', 'section-cgroups.c', 'section-counters.c', 'section-demand.c',
    'section-facts.c', 'section-profile.c', 'section-schedstat.c', 'section-stacks.c', 'section-threads.c',
    'sections.c', 'table-fold.c', 'table.c', 'texts.c', 'workload.c',
)
