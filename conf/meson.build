install_data('perfcmpd.conf', install_dir: get_option('sysconfdir') / 'perfcmp')
install_data(
    'prometheus/perfcmp.dashboard.json', 'prometheus/perfcmp.rules.yml',
    install_dir: get_option('datadir') / 'perfcmp',
)
install_data(
    'hooks.d/save-incident.example', 'hooks.d/webhook.example',
    install_dir: get_option('sysconfdir') / 'perfcmp/hooks.d',
    install_mode: 'rw-r--r--',
)
