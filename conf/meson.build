install_data('perfcmpd.conf', install_dir: get_option('sysconfdir') / 'perfcmp')
install_data('prometheus/perfcmp.rules.yml', install_dir: get_option('datadir') / 'perfcmp')
