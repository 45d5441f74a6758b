support_sources = files(
    'support/alert-rig.c', 'support/example-settings.c', 'support/explain.c', 'support/fake-cgroups.c',
    'support/fake-machine.c', 'support/fake-tables.c', 'support/simulated-host.c', 'support/staged-crowd.c',
    'support/staged-load.c', 'support/store-rig.c',
)
support = declare_dependency(
    link_with: static_library('support', support_sources, dependencies: [collect, cmocka]),
    dependencies: collect,
)

unit_tests = [
    'alerts', 'base', 'blame-bound', 'cgroup-queries', 'cgroups-collector', 'counters-tally', 'epoch-codec',
    'expression', 'listing', 'moment', 'parser-memory', 'plan', 'profile', 'schedstat', 'settings',
    'standouts', 'stat', 'store', 'store-faults', 'switch-drain', 'switch-sizing', 'why', 'window', 'workload',
    'result', 'sampling-pace', 'check', 'check-loads', 'counters-schedule', 'threads', 'limits', 'incidents',
    'stories', 'unwind', 'stacks', 'export',
]
# Its thousands of lives would take minutes under the sanitizers, and it counts leaks by itself.
if get_option('b_sanitize') == 'none'
    unit_tests += 'store-memory'
endif
# Apart from the support library, which would give its malloc() to every program.
failing_malloc = declare_dependency(
    sources: 'support/failing-malloc.c',
    link_args: '-Wl,--wrap=json_tokener_parse_ex,--wrap=regcomp',
)
foreach name : unit_tests
    extras = name.endswith('-memory') ? [failing_malloc] : []
    if name == 'check-loads'
        extras += declare_dependency(sources: '../src/perfcmpctl/check/loads.c')
    endif
    test(
        name,
        executable('test-' + name, 'unit/test-@0@.c'.format(name), dependencies: [support, cmocka, extras]),
        suite: 'unit',
        protocol: 'tap',
        env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
        workdir: meson.project_source_root(),
        timeout: 300,
    )
endforeach

tool_names = [
    'backfill-history', 'bpf-run-time', 'cgroup-churn', 'hot-functions', 'load', 'make-sample-history',
    'make-sample-recording', 'stage-recording', 'timed-sleeper', 'udp-load',
]
if host_machine.cpu_family() == 'x86_64'
    tool_names += 'tsc-rate'
endif
tools = []
foreach name : tool_names
    tools += executable(name, 'tools/@0@.c'.format(name), dependencies: support)
endforeach
tools += executable('call-stacks', 'tools/call-stacks.c', dependencies: support, c_args: '-fomit-frame-pointer',
                    override_options: ['optimization=2'])

tools += custom_target(
    input: 'tools/plain-scheduler.bpf.c',
    output: 'plain-scheduler.bpf.o',
    command: [bpf_clang, '-target', 'bpf', '-O2', '-g', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
)

# For the guests of another Debian release, whose C library may be older.
if get_option('b_sanitize') == 'none'
    executable('static-load', 'tools/load.c', '../src/base/text.c', include_directories: includes, link_args: '-static',
               dependencies: [threads, libm])
endif

foreach name : ['fail-allocation', 'simulated-pmu', 'suspend']
    shared_module(
        name,
        'preload/@0@.c'.format(name),
        name_prefix: '',
        include_directories: includes,
        dependencies: [threads, libm],
    )
endforeach

parsers = [
    'catalogue', 'condition', 'cpu-stat', 'elf', 'epoch', 'go-pclntab', 'incident', 'perf-data', 'perf-map',
    'perf-stat', 'recording', 'sched-stats-file', 'schedstat-text', 'settings', 'symbols', 'time', 'unwinder',
    'varlink', 'workload',
]
foreach parser : parsers
    name = 'fuzz-' + parser
    if get_option('fuzz')
        executable(name, 'fuzz' / name + '.c', dependencies: support, link_args: '-fsanitize=fuzzer')
    else
        test(
            name,
            executable(name, 'fuzz' / name + '.c', 'fuzz/replay.c', dependencies: support),
            args: meson.current_source_dir() / 'fuzz/corpus' / parser,
            suite: 'unit',
            protocol: 'tap',
            workdir: meson.project_source_root(),
        )
    endif
endforeach

pytest = find_program('pytest-3', 'pytest', native: true, required: false)
if pytest.found()
    test(
        'cli',
        pytest,
        args: ['-q', 'tests/cli'],
        suite: 'cli',
        depends: [perfcmpd, perfcmpctl, tools],
        env: {'PERFCMP_BUILD': meson.project_build_root()},
        workdir: meson.project_source_root(),
        timeout: 900,
    )
endif
