pages = [
    'perfcmp-install.7',
    'perfcmp-internals.7', 'perfcmp-performance.7', 'perfcmp.7', 'perfcmpctl-alerts.1', 'perfcmpctl-cgroups.1',
    'perfcmpctl-counters.1', 'perfcmpctl-diff.1', 'perfcmpctl-export.1', 'perfcmpctl-limits.1', 'perfcmpctl-list.1',
    'perfcmpctl-mark.1', 'perfcmpctl-profile.1', 'perfcmpctl-record.1', 'perfcmpctl-report.1', 'perfcmpctl-save.1',
    'perfcmpctl-stat.1', 'perfcmpctl-status.1', 'perfcmpctl-timeline.1', 'perfcmpctl-top.1', 'perfcmpctl-topdown.1',
    'perfcmpctl-why.1', 'perfcmpctl.1', 'perfcmpd.8', 'perfcmpd.conf.5',
]

scdoc = find_program('scdoc', native: true, required: get_option('man'))
foreach page : scdoc.found() ? pages : []
    custom_target(
        input: page + '.scd',
        output: page,
        command: scdoc,
        feed: true,
        capture: true,
        install: true,
        install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
    )
endforeach
