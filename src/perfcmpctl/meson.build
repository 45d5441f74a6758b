perfcmpctl_sources = files(
    'check/check-run.c', 'check/load-cgroups.c', 'check/load-process.c', 'check/loads.c', 'check/thread-event.c',
    'commands/child.c', 'commands/cmd-alerts.c', 'commands/cmd-bridge.c', 'commands/cmd-cgroups.c',
    'commands/cmd-counters.c', 'commands/cmd-diff.c', 'commands/cmd-export.c', 'commands/cmd-limits.c',
    'commands/cmd-list.c', 'commands/cmd-mark.c', 'commands/cmd-profile.c', 'commands/cmd-record.c',
    'commands/cmd-report.c', 'commands/cmd-save.c', 'commands/cmd-stat.c', 'commands/cmd-status.c',
    'commands/cmd-timeline.c', 'commands/cmd-why.c', 'commands/counter-tables.c', 'commands/diff-basis.c',
    'commands/diff-fail-if.c', 'commands/mark-call.c', 'commands/pages.c', 'commands/profile-exports.c',
    'commands/save-file.c', 'commands/sched-options.c', 'commands/scrape-server.c', 'commands/scrape.c', 'help.c',
    'hooks/alerts-follow.c', 'hooks/hook-cursor.c', 'hooks/hook-process.c', 'hooks/hook-queue.c', 'input-kinds.c',
    'input.c', 'main.c', 'options.c', 'source.c', 'ssh.c', 'terminal.c', 'top/cmd-top.c', 'top/top-draw.c',
    'top/top-history.c', 'top/top-paint.c',
)
