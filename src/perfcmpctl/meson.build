perfcmpctl_sources = files(
    'alerts-follow.c', 'child.c', 'cmd-alerts.c', 'cmd-bridge.c', 'cmd-cgroups.c', 'cmd-counters.c', 'cmd-diff.c',
    'cmd-export.c', 'cmd-list.c', 'cmd-mark.c', 'cmd-profile.c', 'cmd-record.c', 'cmd-report.c', 'cmd-save.c',
    'cmd-stat.c', 'cmd-status.c', 'cmd-timeline.c', 'cmd-top.c', 'cmd-why.c', 'diff-basis.c', 'diff-counters.c',
    'diff-fail-if.c', 'help.c', 'hook-cursor.c', 'hook-process.c', 'hook-queue.c', 'input-kinds.c', 'input.c',
    'main.c', 'mark-call.c', 'options.c', 'output.c', 'save-file.c', 'sched-options.c', 'scrape-server.c', 'scrape.c',
    'source.c', 'ssh.c', 'top-draw.c', 'top-history.c', 'top-paint.c',
)
