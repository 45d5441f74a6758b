support = declare_dependency(
    link_with: static_library('support', run_command(list, 'support/*.c', check: true).stdout().split(), dependencies: [collect, cmocka]),
    dependencies: collect,
)

foreach source : run_command(list, 'unit/test-*.c', check: true).stdout().split()
    test(
        fs.stem(source).substring(5),
        executable(fs.stem(source), source, dependencies: [support, cmocka]),
        suite: 'unit',
        protocol: 'tap',
        env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
        workdir: meson.project_source_root(),
        timeout: 300,
    )
endforeach

foreach source : run_command(list, 'tools/*.c', check: true).stdout().split()
    executable(fs.stem(source), source, dependencies: support)
endforeach

foreach source : run_command(list, 'preload/*.c', check: true).stdout().split()
    shared_module(fs.stem(source), source, name_prefix: '', include_directories: includes, dependencies: [threads, libm])
endforeach

foreach source : run_command(list, 'fuzz/fuzz-*.c', check: true).stdout().split()
    name = fs.stem(source)
    if get_option('fuzz')
        executable(name, source, dependencies: support, link_args: '-fsanitize=fuzzer')
    else
        test(
            name,
            executable(name, source, 'fuzz/replay.c', dependencies: support),
            args: meson.current_source_dir() / 'fuzz/corpus' / name.substring(5),
            suite: 'unit',
            protocol: 'tap',
            workdir: meson.project_source_root(),
        )
    endif
endforeach
