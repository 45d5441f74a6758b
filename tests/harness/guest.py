"""Boots Debian's kernels in QEMU and runs a shell script there.

A guest sees the host's files, or another root, through a layer in its own memory, so it can change anything and the
host keeps nothing. Only /share is a real directory of the host's; the script's output and status come back through it.
"""
import json
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from . import cross, images
from .debian import check
from .paths import BUILD, SOURCE, tool
from .wait import wait_until

# Emulated CPUs take turns on one thread of a possibly busy host, which the kernel would take for stalls.
KERNEL_ARGS = "quiet panic=-1 mitigations=off cryptomgr.notests nowatchdog rcupdate.rcu_cpu_stall_suppress=1"
X86_KERNEL_ARGS = "console=ttyS0 no_timer_check tsc=reliable"

# These would wait for udev, look for modules, or spend seconds on caches.
MASKED_UNITS = ("getty.target", "systemd-modules-load.service", "modprobe@.service", "ldconfig.service",
                "systemd-journal-catalog-update.service", "timers.target")


def make_disk(path, size="256M"):
    """An empty ext4 image. A guest mounts it at /disk, and it keeps its contents between boots."""
    check("/sbin/mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", path, size)
    return path


@dataclass
class Guest:
    kernel: str
    cpus: int = 8                   # on x86, a multiple of 4 makes two NUMA nodes of two-thread cores
    cgroups: str = "v2"             # or "hybrid", or "v1"
    kernel_args: str = ""
    disk: Path | None = None        # from make_disk()
    system: Path | None = None      # from images.debian_system(): boots its systemd instead of the host's files
    qemu_args: list = field(default_factory=list)
    files: dict = field(default_factory=dict)   # name: text or bytes, to be found in /share

    def start(self, script):
        """Boots and runs SCRIPT with `sh -e`. Use the result in a `with` statement."""
        return Boot(self, script)

    def run(self, script, timeout=600):
        """Boots, runs SCRIPT to its end and checks that it succeeded."""
        with self.start(script) as boot:
            status = boot.wait(timeout)
            assert status == 0, f"the script exited with {status}\n{boot.describe()}"
        return boot


class Boot:
    """One run of a guest. Files that the script wrote to /share stay in `share` for as long as this object lives."""

    def __init__(self, guest, script):
        self.guest = guest
        self._directory = tempfile.TemporaryDirectory(prefix="perfcmp-guest-")
        self.share = Path(self._directory.name)
        self.share.chmod(0o755)
        self._build = cross.build() if guest.kernel == "arm64" else BUILD
        self._root = cross.sysroot() if guest.kernel == "arm64" else guest.system
        settings = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in self._settings().items())
        script = f'. "$SOURCE/tests/harness/guest-functions.sh"\n{script}\n'
        for name, content in {**guest.files, "settings": settings, "script": script, "output": ""}.items():
            (self.share / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        with open(self.share / "console", "w") as console:
            self._qemu = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *self._command()],
                                          stdin=subprocess.DEVNULL, stdout=console, stderr=console)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pull_power()

    def _settings(self):
        guest = self.guest
        source, build = (Path("/source"), Path("/build")) if self._root else (SOURCE, BUILD)
        path = [] if guest.system else [build]
        if guest.kernel == "v17" and not guest.system:
            path.append(images.new_perf().parent)
        path += [build / "tests", "/usr/sbin:/usr/bin:/sbin:/bin"]
        return {
            "SOURCE": source, "PERFCMP_BUILD": build, "PERFCMP_PLACE": guest.kernel,
            "PATH": ":".join(map(str, path)), "HOME": "/root", "TMPDIR": "/run/tmp", "LANG": "C.UTF-8",
            "PYTHONPATH": source / "tests", "PYTHONDONTWRITEBYTECODE": 1, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
            "GUEST_CGROUPS": guest.cgroups, "GUEST_DISK": guest.disk or "", "GUEST_SYSTEMD": guest.system or "",
            "GUEST_FOREIGN_ROOT": self._root or "",
        }

    def _machine(self):
        """QEMU's arguments and the kernel's for this kind of machine."""
        cpus = self.guest.cpus
        if self.guest.kernel == "arm64":
            # The PMU counts instructions only with -icount.
            return ("qemu-system-aarch64 -M virt,gic-version=3 -cpu neoverse-n1,pmu=on -icount shift=1,sleep=off "
                    f"-smp {cpus}", "console=ttyAMA0")
        # A newer CPU model loses the SMT domain on 6.1.
        machine = f"qemu-system-x86_64 -M q35 -cpu Nehalem -smp {cpus}"
        if cpus % 4 == 0:
            machine += f",sockets=2,cores={cpus // 4},threads=2"
            for node in (0, 1):
                first = node * cpus // 2
                machine += (f" -object memory-backend-ram,id=m{node},size=1024M"
                            f" -numa node,nodeid={node},memdev=m{node},cpus={first}-{first + cpus // 2 - 1}")
        # Left to measure the rate on a busy host, the kernel can be wrong several times over.
        return machine, f"{X86_KERNEL_ARGS} tsc_early_khz={check(tool('tsc-rate')).strip()}"

    def _command(self):
        kernel = images.kernel(self.guest.kernel)
        machine, machine_kernel_args = self._machine()
        if self.guest.system:
            machine_kernel_args += "".join(f" systemd.mask={unit}" for unit in MASKED_UNITS)
        # With a thread for each CPU, guests crash when the kernel patches its own code under load.
        command = f"{machine} -accel tcg,thread=single -m 2048 -nodefaults -nic none -display none -no-reboot".split()
        command += ["-serial", "stdio", "-kernel", kernel.image, "-initrd", kernel.initramfs,
                    "-append", f"{KERNEL_ARGS} {machine_kernel_args} {self.guest.kernel_args}",
                    "-virtfs", f"local,path={self.share},mount_tag=share,security_model=none"]
        lent = {"root": self._root, "source": SOURCE, "build": self._build} if self._root else {"root": "/"}
        for tag, path in lent.items():
            command += ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none,readonly=on,multidevs=remap"]
        if self.guest.disk:
            command += ["-drive", f"file={self.guest.disk},format=raw,if=virtio"]
        return command + self.guest.qemu_args

    @property
    def running(self):
        return self._qemu.poll() is None and not (self.share / "exit-status").exists()

    @property
    def output(self):
        """What the script has printed so far, on either stream."""
        return self.read("output")

    def read(self, name):
        return (self.share / name).read_text(errors="replace")

    def json(self, name):
        return json.loads(self.read(name))

    def describe(self):
        logs = [name for name in ("console", "perfcmpd.log", "output") if (self.share / name).exists()]
        return "\n".join(f"--- {name} ---\n{self.read(name)[-6000:]}" for name in logs)

    def _wait_until(self, condition, what, timeout):
        try:
            wait_until(condition, what, timeout, poll=0.1)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.describe()}") from None

    def wait_for(self, text, timeout=600):
        """Returns once the script has printed TEXT."""
        self._wait_until(lambda: text in self.output or not self.running, repr(text), timeout)
        assert text in self.output, f"the guest stopped before printing {text!r}\n{self.describe()}"

    def wait(self, timeout=600):
        """Returns the script's exit status."""
        self._wait_until(lambda: not self.running, "the script's end", timeout)
        assert (self.share / "exit-status").exists(), f"the guest stopped before the script's end\n{self.describe()}"
        return int(self.read("exit-status"))

    def pull_power(self):
        """Stops the guest at once. What it had not yet written to its disk is lost."""
        self._qemu.kill()
        self._qemu.wait()
