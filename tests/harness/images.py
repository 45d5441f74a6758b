"""The kernels and root file systems that guests boot, each made once from Debian's packages and then cached."""
import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .debian import Archive, cached, check, source_line

BULLSEYE = ("bullseye",)
BOOKWORM = ("bookworm", "bookworm-security")
BACKPORTS = ("trixie", "trixie-backports")

# Name: suites, architecture, and the package that depends on the current kernel.
KERNELS = {
    "5.10": (BULLSEYE, "amd64", "linux-image-amd64"),
    "v15": (BOOKWORM, "amd64", "linux-image-amd64"),
    "v16": (BOOKWORM, "amd64", "linux-image-6.12-amd64"),
    "v17": (BACKPORTS, "amd64", "linux-image-amd64"),
    "arm64": (BOOKWORM, "arm64", "linux-image-arm64"),
}

# Loading a module is slow under emulation, so a guest without a disk leaves the second set alone.
MODULES = {"root": ("virtio_pci", "9pnet_virtio", "9p", "overlay"), "disk": ("virtio_blk", "ext4")}


@dataclass
class Kernel:
    image: Path
    initramfs: Path


def _unpack_kernel(suites, arch, metapackage, directory):
    archive = Archive(suites, arch)
    image = next(name for name in archive.dependencies(metapackage) if name.startswith("linux-image-"))
    parts = [name for name in archive.dependencies(image) if re.match(r"linux-(base|binary|modules)-\d", name)]
    tree = directory / "tree"
    archive.unpack([image, *parts], tree)
    archive.unpack(["busybox-static"], directory / "busybox")
    if not (tree / "lib").exists():
        (tree / "lib").symlink_to("usr/lib")
    modules = next((tree / "lib/modules").iterdir())
    vmlinuz = next(path for path in (modules / "vmlinuz", *tree.glob("boot/vmlinuz-*")) if path.is_file())
    (directory / "image").write_bytes(_decompress_bzimage(vmlinuz) if arch == "amd64" else vmlinuz.read_bytes())
    _collect_modules(tree, modules.name, directory / "modules")
    shutil.rmtree(tree)


def _decompress_bzimage(path):
    """The ELF kernel inside a bzImage. QEMU starts it directly, which saves seconds of emulated decompression."""
    data = path.read_bytes()
    offset, length = struct.unpack_from("<II", data, 0x248)
    start = (data[0x1f1] + 1) * 512 + offset
    payload = data[start:start + length - 4]
    program = "xz" if payload.startswith(b"\xfd7zXZ") else "zstd"
    return subprocess.run([program, "-dc"], input=payload, stdout=subprocess.PIPE, check=True).stdout


def _collect_modules(tree, release, destination):
    """Copies each set of modules with their dependencies, numbered in the order of loading."""
    check("/sbin/depmod", "-b", tree, release)
    seen = set()
    for group, names in MODULES.items():
        (destination / group).mkdir(parents=True)
        plan = check("/sbin/modprobe", "-C", "/dev/null", "-d", tree, "-S", release, "--show-depends", "-a", *names)
        for module in map(Path, re.findall(r"^insmod (\S+)", plan, re.M)):
            if module not in seen:
                seen.add(module)
                copy = shutil.copy(module, destination / group / f"{len(seen):02}-{module.name}")
                if module.suffix == ".xz":
                    check("xz", "-d", copy)


def kernel(name):
    unpacked = cached(f"kernel-{name}", (KERNELS[name], MODULES), lambda path: _unpack_kernel(*KERNELS[name], path))
    init = Path(__file__).with_name("guest-init.sh")

    def make_initramfs(directory):
        root = directory / "root"
        shutil.copytree(unpacked / "modules", root / "modules")
        shutil.copy(next((unpacked / "busybox").glob("**/bin/busybox")), root)
        shutil.copy(init, root / "init")
        check("sh", "-c", "find . | cpio -o -H newc >../initramfs", cwd=root)
        shutil.rmtree(root)

    packed = cached(f"initramfs-{name}", (unpacked.name, init.read_text()), make_initramfs)
    return Kernel(unpacked / "image", packed / "initramfs")


def unpacked_tree(name, suites, arch, packages):
    """PACKAGES and their dependencies, unpacked but not configured, with links that stay inside the tree."""
    def fill(root):
        Archive(suites, arch).unpack(packages, root, with_dependencies=True)
        for link in root.rglob("*"):
            if link.is_symlink() and link.readlink().is_absolute():
                target = os.path.relpath(root / link.readlink().relative_to("/"), link.parent)
                link.unlink()
                link.symlink_to(target)

    return cached(name, (suites, arch, packages), fill)


def new_perf():
    """A perf that has `perf sched stats`. It brings its own libraries, so it runs on the host and in x86 guests."""
    tree = unpacked_tree("perf", BACKPORTS, "amd64", ["linux-perf"])
    libraries = tree / "usr/lib/x86_64-linux-gnu"
    script = f'#!/bin/sh\nexec {libraries}/ld-linux-x86-64.so.2 --library-path {libraries} {tree}/usr/bin/perf "$@"\n'

    def write_wrapper(directory):
        (directory / "perf").write_text(script)
        (directory / "perf").chmod(0o755)

    return cached("perf-bin", script, write_wrapper) / "perf"


def debian_system(suite, packages):
    """An installed Debian system with PACKAGES, for systemd to boot."""
    def fill(root):
        check("mmdebstrap", "--variant=essential", f"--include={','.join(packages)}", suite, root, source_line(suite))
        (root / "etc/machine-id").write_text("0123456789abcdef0123456789abcdef\n")

    return cached(f"system-{suite}", packages, fill)


def unpacked_package(*packages, suites=BOOKWORM):
    """The files of PACKAGES without their dependencies, as for servers that installing would also start."""
    return cached(packages[0], (suites, packages), lambda root: Archive(suites, "amd64").unpack(packages, root))


def conda_programs(*packages):
    """The folder of programs that Debian lacks. Only tests outside CI may need it."""
    def fill(root):
        check("micromamba", "create", "--yes", "--prefix", root / "env", "--override-channels", "--channel",
              "conda-forge", *packages)

    return cached("conda", packages, fill) / "env/bin"
