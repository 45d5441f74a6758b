format_sources = files(
    'code-map.c', 'container-names.c', 'elf-file.c', 'epoch-pack.c', 'epoch-unpack.c', 'packed-bytes.c',
    'perf-dso-files.c', 'perf-file.c', 'perf-host.c', 'perf-order.c', 'perf-profile.c', 'perf-sample.c',
    'perf-stat-fields.c', 'perf-stat-json.c', 'perf-stat-parse.c', 'perf-stat-runs.c', 'perf-stat-values.c',
    'perf-stat.c', 'perf-symbols.c', 'perf-tasks.c', 'perf-walk.c', 'profile-tally.c', 'sched-series.c',
    'sched-stats-file.c', 'schedstat-text.c', 'settings-ini.c', 'settings.c', 'symbol-elf.c', 'symbol-kernel.c',
    'symbol-table.c',
)
