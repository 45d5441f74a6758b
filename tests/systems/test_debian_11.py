"""A build with Debian 11's compilers and libraries, which are no newer than RHEL 9's or Ubuntu 22.04's."""
import re
import shutil

import pytest

from harness import images, old_kernel, package
from harness.debian import Archive, cached, check
from harness.guest import Guest
from harness.paths import SOURCE, package_list

# These three come from Debian 12.
NEWER = {"bpftool", "libbpf-dev", "meson"}
BUILD = """
make -s -j 2 -C libbpf/src BUILD_STATIC_ONLY=y PREFIX=/tmp/prefix LIBSUBDIR=lib install install_uapi_headers
# Fedora keeps this header one folder up.
mount -t tmpfs none /usr/local/include
cp /usr/include/libiberty/*.h /usr/local/include
mount -t tmpfs none /usr/include/libiberty
export PATH=/tmp/bin:/usr/lib/llvm-13/bin:$PATH PYTHONPATH=/tmp/meson/usr/lib/python3/dist-packages
export PKG_CONFIG_PATH=/tmp/prefix/lib/pkgconfig LDFLAGS='-Wl,--no-as-needed -lelf -lz -Wl,--as-needed'
python3 meson/usr/bin/meson setup --fatal-meson-warnings -Dwerror=true build perfcmp
ninja -k 0 -j 2 -C build >log || { grep -A 3 "error\\|undefined" log | grep -v "^cc " >&2; exit 1; }
"""


@pytest.fixture(scope="module")
def system():
    packages = [{"clang": "clang-13"}.get(name, name) for name in package_list("build") if name not in NEWER]
    return images.debian_system("bullseye", [*packages, "make", "ninja-build", "python3-pkg-resources", "systemd"])


@pytest.fixture(scope="module")
def build(system, tmp_path_factory):
    directory = tmp_path_factory.mktemp("debian-11")
    check("scripts/copy-source", directory / "perfcmp", cwd=SOURCE)
    libbpf = cached("libbpf-source", 1,
                    lambda path: Archive(images.BOOKWORM[:1], "amd64", "deb-src").unpack_source("libbpf", path / "it"))
    shutil.copytree(libbpf / "it", directory / "libbpf", symlinks=True)
    shutil.copytree(images.unpacked_package("meson"), directory / "meson", symlinks=True)
    shutil.copytree(images.unpacked_tree("bpftool", images.BOOKWORM, "amd64", ["bpftool"]), directory / "bpftool",
                    symlinks=True)
    (directory / "bin").mkdir()
    (directory / "bin/bpftool").write_text(
        '#!/bin/sh\nlib=/tmp/bpftool/lib/x86_64-linux-gnu\nexec $lib/ld-linux-x86-64.so.2 '
        '--library-path $lib:/tmp/bpftool/usr/lib/x86_64-linux-gnu /tmp/bpftool/usr/sbin/bpftool "$@"\n')
    (directory / "bin/bpftool").chmod(0o755)
    package.run_in(system, directory, "sh", "-ec", BUILD)
    return directory / "build"


def run(kernel, system, build, script):
    files = {name: (build / name).read_bytes() for name in ("perfcmpd", "perfcmpctl")}
    return Guest(kernel, cpus=2, system=system, files=files).run(
        f"install /share/perfcmpd /share/perfcmpctl /usr/bin; LOAD=static-load\n{script}")


def test_it_needs_no_more_of_json_c_than_0_14(build):
    versions = set(re.findall(r"JSONC_([\d.]+)", check("readelf", "-V", build / "perfcmpd", build / "perfcmpctl")))
    assert versions == {"0.14"}


def test_the_main_job_runs_on_its_own_kernel(system, build):
    old_kernel.check(run("5.10", system, build, old_kernel.SCRIPT))


def test_its_bpf_programs_run_on_a_newer_kernel(system, build):
    boot = run("v15", system, build, """
        start_daemon --interval 500ms
        in_cgroup web taskset -c 1 $LOAD spin --seconds 4 &
        in_cgroup batch taskset -c 1 $LOAD spin --seconds 4
        perfcmpctl why --cgroup web --json >/share/why.json
        perfcmpctl profile --cgroup batch --folded >/share/folded
    """)
    assert boot.json("why.json")["causes"][0]["path"] == "/batch" and "step_spin" in boot.read("folded")
