project(
    'perfcmp', 'c',
    version: '0.1.0',
    meson_version: '>= 1.0.0',
    default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true', 'sysconfdir=/etc'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
    '-D_GNU_SOURCE',
    '-DPERFCMP_VERSION="@0@"'.format(meson.project_version()),
    '-ffunction-sections',
    '-fdata-sections',
    cc.get_supported_arguments(
        '-Wconversion',
        '-Wformat=2',
        '-Wno-format-truncation',
        '-Wimplicit-fallthrough',
        '-Wmissing-prototypes',
        '-Wno-missing-field-initializers',
        '-Wpointer-arith',
        '-Wshadow',
        '-Wstrict-prototypes',
        '-Wundef',
        '-Wvla',
        '-Wwrite-strings',
        '-fstack-protector-strong',
    ),
    language: 'c',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'c')
if get_option('fuzz')
    add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
    add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

threads = dependency('threads')
libm = cc.find_library('m')
json_c = dependency('json-c', version: '>= 0.15')
xxhash = dependency('libxxhash', version: '>= 0.8').partial_dependency(compile_args: true)
zstd = dependency('libzstd')
sqlite = dependency('sqlite3')
inih = dependency('inih')
libsystemd = dependency('libsystemd', version: '>= 252')
libbpf = dependency('libbpf', version: '>= 1.1')
libcgroup = dependency('libcgroup')
libelf = dependency('libelf')
libdw = dependency('libdw')
microhttpd = dependency('libmicrohttpd')
ncurses = dependency('ncursesw')

includes = include_directories('.', 'src')
embed = find_program('scripts/embed.py')
list = ['sh', '-c', 'for f in $0; do [ ! -e "$f" ] || echo "$f"; done']

bpf_generated = []
if fs.exists('bpf/meson.build')
    subdir('bpf')
endif

embedded = {}
foreach symbol, place : {
    'varlink_descriptions': ['src/perfcmpd', 'src/perfcmpd/*.varlink'],
    'builtin_catalogue': ['src/metric/catalogue', 'src/metric/catalogue/*.* src/metric/catalogue/*/*.* src/metric/catalogue/*/*/*.* src/metric/catalogue/*/*/*/*.*'],
}
    embedded += {symbol: custom_target(
        input: run_command(list, place[1], check: true).stdout().split(),
        output: symbol + '.c',
        command: [embed, '@OUTPUT@', symbol, meson.project_source_root() / place[0]] + files(run_command(list, place[1], check: true).stdout().split()),
    )}
endforeach

core_dependencies = [threads, libm, json_c, xxhash, zstd, sqlite, inih, libelf, libdw, cc.find_library('iberty'), cc.find_library('resolv')]
core = declare_dependency(
    link_with: static_library(
        'core',
        run_command(list, 'src/base/*.c src/model/*.c src/format/*.c src/metric/*.c src/store/*.c src/query/*.c src/alert/*.c src/wire/*.c src/render/*.c', check: true).stdout().split(),
        embedded['builtin_catalogue'],
        include_directories: includes,
        dependencies: core_dependencies + [libsystemd],
    ),
    include_directories: includes,
    dependencies: core_dependencies + [libsystemd],
)
collect_library = static_library(
    'collect',
    run_command(list, 'src/collect/*.c', check: true).stdout().split(),
    bpf_generated,
    dependencies: [core, libbpf, libcgroup],
)
collect = declare_dependency(link_with: collect_library, dependencies: [core, libbpf, libcgroup])

if fs.exists('src/perfcmpd/main.c')
    perfcmpd = executable(
        'perfcmpd',
        run_command(list, 'src/perfcmpd/*.c', check: true).stdout().split(),
        embedded['varlink_descriptions'],
        link_whole: collect_library,
        dependencies: [core, libbpf, libcgroup],
        install: true,
        install_dir: get_option('sbindir'),
    )
endif
if fs.exists('src/perfcmpctl/main.c')
    perfcmpctl = executable(
        'perfcmpctl',
        run_command(list, 'src/perfcmpctl/*.c', check: true).stdout().split(),
        dependencies: [core, microhttpd, ncurses],
        install: true,
    )
endif

foreach folder : ['conf', 'units', 'completion', 'man']
    if fs.exists(folder / 'meson.build')
        subdir(folder)
    endif
endforeach

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
    subdir('tests')
    subdir('bench')
endif
