perfcmpd_sources = files(
    'alerting.c', 'config.c', 'counters-interface.c', 'daemon.c', 'event-loop.c', 'listener.c', 'main.c', 'metrics.c',
    'own-cost.c', 'recorder-methods.c', 'sampler.c', 'sources.c', 'state-dir.c',
)

perfcmpd_sources += custom_target(
    input: ['io.perfcmp.Counters.varlink', 'io.perfcmp.Recorder.varlink', 'org.varlink.service.varlink'],
    output: 'varlink-descriptions.c',
    command: [embed, '@OUTPUT@', 'varlink_descriptions', meson.current_source_dir(), '@INPUT@'],
)
