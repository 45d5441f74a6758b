alert_sources = files(
    'engine.c', 'evidence.c', 'incident.c', 'record.c', 'replay.c', 'rule.c', 'subjects.c', 'watch.c',
)
