fs = import('fs')

unit_directory = 'lib/systemd/system'

# sandbox.conf is part of every service, and client.conf of those that run perfcmpctl.
unit_values = {
    'bindir': get_option('prefix') / get_option('bindir'),
    'sbindir': get_option('prefix') / get_option('sbindir'),
    'sysconfdir': get_option('prefix') / get_option('sysconfdir'),
    'sandbox': fs.read('sandbox.conf').strip(),
    'client': fs.read('client.conf').strip(),
}
foreach service : ['perfcmpd.service', 'perfcmp-hooks.service', 'perfcmp-export.service']
    configure_file(input: service + '.in', output: service, configuration: unit_values, install_dir: unit_directory)
endforeach
install_data('perfcmpd.socket', install_dir: unit_directory)
install_data('perfcmp.sysusers', rename: 'perfcmp.conf', install_dir: 'lib/sysusers.d')
install_emptydir(get_option('sysconfdir') / 'perfcmp/hooks.d')
