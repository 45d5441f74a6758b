project(
    'perfcmp', 'c',
    version: '0.2.0',
    meson_version: '>= 0.63.0',
    default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'sysconfdir=/etc'],
)

cc = meson.get_compiler('c')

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
json_c = dependency('json-c', version: '>= 0.14')
xxhash = dependency('libxxhash', version: '>= 0.8').partial_dependency(compile_args: true)
zstd = dependency('libzstd')
sqlite = dependency('sqlite3', version: '>= 3.34')
inih = dependency('inih')
libsystemd = dependency('libsystemd', version: '>= 247')
libbpf = dependency('libbpf', version: '>= 1.1', include_type: 'system')
libcgroup = dependency('libcgroup')
libelf = dependency('libelf')
libdw = dependency('libdw')
lzma = dependency('liblzma') # .gnu_debugdata
zlib = dependency('zlib') # pprof
iberty = cc.find_library('iberty') # demangling
microhttpd = dependency('libmicrohttpd')
ncurses = dependency('ncursesw')

includes = include_directories('.', 'src')
embed = find_program('scripts/embed.py')

subdir('bpf')
foreach layer : ['base', 'model', 'decode', 'pmu', 'collect', 'store', 'window', 'analysis', 'output', 'alert',
                 'report', 'wire', 'perfcmpd', 'perfcmpctl']
    subdir('src' / layer)
endforeach

# What both programs share. The collectors are apart, so that the client links neither libbpf nor libcgroup.
core_dependencies = [
    threads, libm, json_c, xxhash, zstd, sqlite, inih, libelf, libdw, lzma, zlib, iberty, libsystemd,
]
core = declare_dependency(
    link_with: static_library(
        'core',
        base_sources, model_sources, decode_sources, pmu_sources, store_sources, window_sources, analysis_sources,
        output_sources, alert_sources, report_sources, wire_sources,
        include_directories: includes,
        dependencies: core_dependencies,
    ),
    include_directories: includes,
    dependencies: core_dependencies,
)
collect = declare_dependency(
    link_with: static_library('collect', collect_sources, bpf_generated, dependencies: [core, libbpf, libcgroup]),
    dependencies: [core, libbpf, libcgroup],
)

perfcmpd = executable(
    'perfcmpd',
    perfcmpd_sources,
    dependencies: collect,
    install: true,
    install_dir: get_option('sbindir'),
)
perfcmpctl = executable('perfcmpctl', perfcmpctl_sources, dependencies: [core, microhttpd, ncurses], install: true)

subdir('conf')
subdir('packaging/units')
subdir('completion')
subdir('man')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
    subdir('tests')
    subdir('bench')
endif
