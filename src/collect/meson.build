collect_sources = files(
    'cgroup-info.c', 'cgroups-files.c', 'cgroups-hierarchy.c', 'cgroups.c', 'counters-maps.c', 'counters-open.c',
    'counters-problems.c', 'counters-schedule.c', 'counters-set.c', 'counters-setup.c', 'counters-status.c',
    'counters-tally.c', 'counters-trial.c', 'counters.c', 'host-topology.c', 'host.c', 'name-files.c', 'opener.c',
    'privileges.c', 'profile-cpus.c', 'profile-events.c', 'profile-job.c', 'profile-reader.c', 'profile-resolver.c',
    'profile-ring.c', 'profile-symbols.c', 'profile-tasks.c', 'profile.c', 'schedstat-sysctl.c', 'schedstat.c',
    'switch-drain.c', 'switch-loader.c', 'switch-probe.c',
)
