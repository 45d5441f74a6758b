alert_sources = files(
    'engine.c', 'evidence.c', 'findings.c', 'incident.c', 'record.c', 'replay.c', 'rule.c', 'running-sum.c',
    'subjects.c', 'watch.c',
)
