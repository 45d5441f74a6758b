pmu_sources = files(
    'catalogue-json.c', 'catalogue-load.c', 'catalogue.c', 'cpuid.c', 'evaluator.c', 'event-spec.c', 'expression.c',
    'generic-events.c', 'machine.c', 'plan.c', 'pmu.c',
)

catalogue_files = files(
    'catalogue/arm64/ampereone/model.json', 'catalogue/arm64/flushes/model.json',
    'catalogue/arm64/mispredicts/model.json', 'catalogue/arm64/n3/model.json', 'catalogue/arm64/v3/model.json',
    'catalogue/arm64/mapfile.csv', 'catalogue/arm64/n1/model.json', 'catalogue/arm64/n2-erratum/model.json',
    'catalogue/arm64/n2/model.json', 'catalogue/arm64/neoverse/events.json', 'catalogue/arm64/slots/events.json',
    'catalogue/arm64/slots/metrics.json', 'catalogue/arm64/v1/model.json', 'catalogue/common/hardware.json',
    'catalogue/common/metricgroups.json', 'catalogue/common/scheduler.json', 'catalogue/standard/topdown.json',
    'catalogue/x86/broadwell/events.json', 'catalogue/x86/broadwell/metrics.json', 'catalogue/x86/cove/events.json',
    'catalogue/x86/cove/metrics.json', 'catalogue/x86/crestmont/model.json', 'catalogue/x86/dropping/metrics.json',
    'catalogue/x86/four-wide/events.json', 'catalogue/x86/four-wide/metrics.json',
    'catalogue/x86/goldencove/events.json', 'catalogue/x86/goldencove/metrics.json',
    'catalogue/x86/gracemont/model.json', 'catalogue/x86/icelake/events.json', 'catalogue/x86/icelake/metrics.json',
    'catalogue/x86/intel/events.json', 'catalogue/x86/lioncove/events.json', 'catalogue/x86/lioncove/metrics.json',
    'catalogue/x86/mapfile.csv', 'catalogue/x86/mont/events.json', 'catalogue/x86/mont/metrics.json',
    'catalogue/x86/skylake/events.json', 'catalogue/x86/skylake/metrics.json', 'catalogue/x86/skymont/model.json',
    'catalogue/x86/slots/events.json', 'catalogue/x86/slots/metrics.json', 'catalogue/x86/zen-slots/events.json',
    'catalogue/x86/zen-slots/metrics.json', 'catalogue/x86/zen/events.json', 'catalogue/x86/zen2/model.json',
    'catalogue/x86/zen4/model.json', 'catalogue/x86/zen5/model.json',
)
pmu_sources += custom_target(
    input: catalogue_files,
    output: 'builtin-catalogue.c',
    command: [embed, '@OUTPUT@', 'builtin_catalogue', meson.current_source_dir() / 'catalogue', '@INPUT@'],
)
