"""A simulated PMU for a private daemon: made-up sysfs files, and the rules of tests/preload/simulated-pmu.c."""
import re
import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

from .paths import BUILD

ANY = -1
HARDWARE, SOFTWARE, RAW = 0, 1, 4      # perf's event types
CYCLES, INSTRUCTIONS = 0, 1            # of type HARDWARE
CPU_CLOCK, TASK_CLOCK = 0, 1           # of type SOFTWARE

INTEL_FORMAT = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "any": "config:21",
                "inv": "config:23", "cmask": "config:24-31"}
AMD_FORMAT = {"event": "config:0-7,32-35", "umask": "config:8-15", "edge": "config:18", "inv": "config:23",
              "cmask": "config:24-31"}
ARM_FORMAT = {"event": "config:0-15", "long": "config1:0"}


@dataclass
class Device:
    """A folder of /sys/bus/event_source/devices."""
    name: str = "cpu"
    type: int = RAW
    format: dict = field(default_factory=INTEL_FORMAT.copy)
    cpus: list | None = None
    slots: int | None = None

    def write(self, parent):
        files = {"type": self.type, **{f"format/{term}": bits for term, bits in self.format.items()}}
        if self.cpus is not None:
            files["cpus"] = ",".join(map(str, self.cpus))
        if self.slots is not None:
            files["caps/slots"] = f"{self.slots:#010x}"
        for name, content in files.items():
            path = parent / self.name / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")


def rate(event_type, config, per_ns, cgroup=None, cpu=ANY):
    """CGROUP is a Cgroup, or a glob for the folder of one that is yet to be made."""
    where = cgroup if isinstance(cgroup, str) else cgroup.directory.stat().st_ino if cgroup else ANY
    return f"rate {where} {cpu} {event_type} {config} {per_ns!r}"


def refuse(errnum, event_type=ANY, config=ANY, cpu=ANY):
    return f"refuse {ANY} {cpu} {event_type} {config} {errnum}"


def counters(size, free=None):
    """The PMU has SIZE counters, of which pinned events leave FREE."""
    return f"size {ANY} {ANY} {ANY} {ANY} {size}\nfree {ANY} {ANY} {ANY} {ANY} {size if free is None else free}"


def loses_time(clock):
    return f"loses {ANY} {ANY} {SOFTWARE} {clock} 1"


class Trace:
    """The daemon's calls on hardware events, replayed. Each event has the members of its line in the file."""

    def __init__(self, text):
        self.events = {}
        self.most_on = 0            # on one CPU at one time, the pinned ones of trials apart
        self.switches = Counter()   # by CPU
        for line in text.splitlines(keepends=True):
            call = {name: int(value) for name, value in re.findall(r"(\w+)=(-?\d+)", line)}
            if line.endswith("\n") and ("leader" in call or call["id"] in self.events):
                self._replay(call)

    def _replay(self, call):
        event = self.events.setdefault(call["id"], SimpleNamespace(closed=0))
        vars(event).update(call)
        self.switches[event.cpu] += call.keys() == {"id", "on"} and not event.pinned
        leaders = [self.events[other.leader] for other in self.open if other.cpu == event.cpu]
        self.most_on = max(self.most_on, sum(leader.on and not leader.pinned for leader in leaders))

    @property
    def open(self):
        return [event for event in self.events.values() if not event.closed]


class SimulatedPmu:
    """Start a daemon with `**pmu.daemon_options()`. It sees new rules at once, and a new machine after a reload."""

    def __init__(self, directory):
        self.directory = Path(directory)
        self.directory.chmod(0o755)
        for name in ("devices", "misc", "module"):
            (self.directory / name).mkdir()
        self.set_machine("GenuineIntel-6-0-0", [Device()])
        self.set_rules()

    def set_machine(self, cpuid, devices, smt=True):
        (self.directory / "cpuid").write_text(cpuid)
        (self.directory / "smt").write_text(f"{int(smt)}\n")
        for old in (self.directory / "devices").iterdir():
            shutil.rmtree(old)
        for device in devices:
            device.write(self.directory / "devices")

    def set_rules(self, *rules):
        draft = self.directory / "draft"
        draft.write_text("".join(f"{rule}\n" for rule in rules))
        draft.replace(self.directory / "rules")

    def load_kvm(self, mediated_pmu):
        """Without this call, or with None, KVM is not loaded."""
        parameter = self.directory / "module/kvm_intel/parameters/enable_mediated_pmu"
        parameter.parent.mkdir(parents=True, exist_ok=True)
        parameter.write_text("Y\n" if mediated_pmu else "N\n")
        (self.directory / "misc/kvm").touch()
        if mediated_pmu is None:
            (self.directory / "misc/kvm").unlink()

    def start_trace(self):
        """Of the events that are opened from here on."""
        (self.directory / "trace").write_text("")
        (self.directory / "trace").chmod(0o666)

    def trace(self):
        return Trace((self.directory / "trace").read_text())

    def daemon_options(self):
        """The files are mounted in a namespace of the daemon's own."""
        script = ('mount --bind "$SIMULATED_PMU/devices" /sys/bus/event_source/devices && '
                  'mount --bind "$SIMULATED_PMU/smt" /sys/devices/system/cpu/smt/active && '
                  'mount --bind "$SIMULATED_PMU/misc" /sys/class/misc && '
                  'mount --bind "$SIMULATED_PMU/module" /sys/module && '
                  'LD_PRELOAD="$0" exec "$@"')
        return {"prefix": ["unshare", "--mount", "sh", "-c", script, BUILD / "tests/simulated-pmu.so"],
                "env": {"SIMULATED_PMU": str(self.directory)}}
