alert_sources = files(
    'course.c', 'engine.c', 'evidence.c', 'excuses.c', 'findings.c', 'incident.c', 'kinship.c', 'parties.c',
    'readings.c', 'record.c', 'replay.c', 'rule.c', 'running-sum.c', 'subjects.c', 'triage.c', 'watch.c',
)
