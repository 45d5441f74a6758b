decode_sources = files(
    'container-names.c', 'perfdata/perf-dso-files.c', 'perfdata/perf-file.c', 'perfdata/perf-host.c',
    'perfdata/perf-order.c', 'perfdata/perf-profile.c', 'perfdata/perf-sample.c', 'perfdata/perf-symbols.c',
    'perfdata/perf-tasks.c', 'perfdata/perf-walk.c', 'perfdata/profile-tally.c', 'perfstat/perf-stat-fields.c',
    'perfstat/perf-stat-json.c', 'perfstat/perf-stat-parse.c', 'perfstat/perf-stat-runs.c',
    'perfstat/perf-stat-values.c', 'perfstat/perf-stat.c', 'schedstat/sched-series.c', 'schedstat/sched-stats-file.c',
    'schedstat/schedstat-text.c', 'symbols/code-map.c', 'symbols/code-tables.c', 'symbols/debug-names.c',
    'symbols/elf-file.c', 'symbols/go-pclntab.c', 'symbols/perf-map.c', 'symbols/symbol-elf.c',
    'symbols/symbol-kernel.c', 'symbols/symbol-table.c', 'unwind/call-chain.c', 'unwind/code-rules.c',
    'unwind/eh-frame.c', 'unwind/unwind-table.c', 'unwind/unwinder.c',
)
