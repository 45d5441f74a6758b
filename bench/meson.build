foreach source : run_command(list, '*.c', check: true).stdout().split()
    executable(fs.stem(source), source, dependencies: support, build_by_default: false)
endforeach
