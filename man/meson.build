scdoc = find_program('scdoc', native: true, required: get_option('man'))
if scdoc.found()
    foreach source : run_command(list, '*.scd', check: true).stdout().split()
        page = fs.stem(source)
        custom_target(
            input: source,
            output: page,
            command: scdoc,
            feed: true,
            capture: true,
            install: true,
            install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
        )
    endforeach
endif
