collect_sources = files(
    'bpf-loading.c',
    'cgroups/cgroup-info.c', 'cgroups/cgroups-files.c', 'cgroups/cgroups-hierarchy.c', 'cgroups/cgroups.c',
    'cgroups/demand.c', 'cgroups/limit-replay.c', 'cgroups/name-files.c',
    'counters/counters-maps.c', 'counters/counters-open.c', 'counters/counters-problems.c',
    'counters/counters-pause.c', 'counters/counters-schedule.c', 'counters/counters-set.c', 'counters/counters-setup.c',
    'counters/counters-status.c', 'counters/counters-tally.c', 'counters/counters-trial.c', 'counters/counters.c',
    'host-topology.c', 'host.c', 'opener.c', 'privileges.c', 'profile/profile-cpus.c', 'profile/profile-events.c',
    'profile/profile-job.c', 'profile/profile-pace.c', 'profile/profile-reader.c', 'profile/profile-resolver.c',
    'profile/profile-ring.c', 'profile/profile-stacks.c', 'profile/profile-symbols.c', 'profile/profile-tasks.c',
    'profile/profile.c', 'profile/reader-files.c',
    'schedstat-sysctl.c', 'schedstat.c', 'switch/switch-drain.c', 'switch/switch-loader.c', 'switch/switch-maps.c',
    'switch/switch-probe.c', 'switch/switch-sizing.c', 'switch/switch-tables.c', 'switch/switch-threads.c',
)
