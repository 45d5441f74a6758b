"""Builds the programs and the test tools for the arm64 guest."""
import fcntl
import functools

from . import images
from .debian import cached, check
from .paths import BUILD, SOURCE, package_list

MACHINE_FILE = """
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '{root}'
pkg_config_libdir = ['{root}/usr/lib/aarch64-linux-gnu/pkgconfig', '{root}/usr/share/pkgconfig']

[built-in options]
c_args = ['--sysroot={root}']
c_link_args = ['--sysroot={root}', '-L{root}/usr/lib/aarch64-linux-gnu',
               '-Wl,-rpath-link,{root}/lib/aarch64-linux-gnu:{root}/usr/lib/aarch64-linux-gnu']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


def sysroot():
    """What the build links against, and the guest's root: the libraries, busybox and perf."""
    libraries = [name for name in package_list("build") if name.endswith("-dev")]
    extras = ["busybox", "libcmocka-dev", "linux-perf"]
    root = images.unpacked_tree("arm64", images.BOOKWORM, "arm64", [*libraries, *extras])
    # Both busybox packages have nearly the same programs, so the host's can list them.
    for program in check("busybox", "--list").split():
        if not (root / "bin" / program).exists():
            (root / "bin" / program).symlink_to("busybox")
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
    return root


@functools.cache
def build():
    """Brings the cross build up to date and returns its directory."""
    text = MACHINE_FILE.format(root=sysroot())
    machine = cached("cross", text, lambda path: (path / "arm64.ini").write_text(text))
    directory = BUILD / machine.name
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "build.ninja").exists():
            check("meson", "setup", "-Dwerror=true", "--cross-file", machine / "arm64.ini", directory, SOURCE)
        check("ninja", "-C", directory, "perfcmpd", "perfcmpctl", "tests/load", "tests/hot-functions",
              "tests/call-stacks")
    return directory
