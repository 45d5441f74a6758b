install_data('perfcmpd.conf', install_dir: get_option('sysconfdir') / 'perfcmp')
