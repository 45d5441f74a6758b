install_data('candidates', install_dir: get_option('datadir') / 'perfcmp', install_mode: 'rwxr-xr-x')

completion_values = {'candidates': get_option('prefix') / get_option('datadir') / 'perfcmp/candidates'}
configure_file(
    input: 'perfcmpctl.bash.in',
    output: 'perfcmpctl',
    configuration: completion_values,
    install_dir: get_option('datadir') / 'bash-completion/completions',
)
# Debian's zsh searches site-functions only under /usr/local.
zsh_folder = get_option('prefix') == '/usr' and import('fs').exists('/etc/debian_version') ? 'vendor-completions' : 'site-functions'
configure_file(
    input: 'perfcmpctl.zsh.in',
    output: '_perfcmpctl',
    configuration: completion_values,
    install_dir: get_option('datadir') / 'zsh' / zsh_folder,
)
