# One object serves every kernel and architecture of the same byte order: libbpf relocates it when it is loaded.
bpf_clang = find_program('clang', native: true)
bpftool = find_program('bpftool', '/usr/sbin/bpftool', native: true)

# linux/types.h includes asm/types.h, which Debian keeps under the build machine's multiarch name.
multiarch = build_machine.cpu_family() + '-linux-gnu'

bpf_generated = []
foreach name : ['switch', 'stacks']
    unlinked = custom_target(
        input: name + '.bpf.c',
        output: name + '.unlinked.o',
        depfile: name + '.unlinked.d',
        command: [
            bpf_clang, '-target', host_machine.endian() == 'little' ? 'bpfel' : 'bpfeb', '-mcpu=v3',
            '-std=gnu11', '-O2', '-g', '-Wall', '-Wextra', '-Wno-unused-parameter',
            get_option('werror') ? '-Werror' : [],
            '-ffile-prefix-map=@0@=.'.format(meson.project_source_root()),
            '-I', libbpf.get_variable(pkgconfig: 'includedir'), '-idirafter', '/usr/include' / multiarch,
            '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
        ],
    )

    # Linking leaves out the DWARF, which the skeleton would otherwise embed.
    object = custom_target(
        input: unlinked,
        output: name + '.bpf.o',
        command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
    )

    bpf_generated += custom_target(
        input: object,
        output: name + '.skel.h',
        command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'],
        capture: true,
    )
endforeach
