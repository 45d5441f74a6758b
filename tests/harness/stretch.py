"""The epochs in which something was staged, and what the daemon says of them."""
import contextlib
import os
import signal
import subprocess
from collections import Counter

from .paths import BUILD, PLACE
from .wait import wait_until

SECOND = 10**9
# A cgroup this heavy leaves others about 1% of a CPU that it keeps busy.
DOMINANT_WEIGHT = 10000
# Emulation is slow enough without symbols to read.
CONFIG = "" if PLACE == "host" else "[profile]\nenabled = no\n"


def spare_cpus(count):
    """The highest-numbered CPUs, which in a guest have nothing else to do."""
    return sorted(os.sched_getaffinity(0))[-count:]


def scaled(full):
    """How often to repeat something that a full run does FULL times."""
    if PLACE != "host":
        return full // 500
    return full // 10 if os.environ.get("CI") == "true" else full


def opening(text):
    """The first three lines, as one."""
    return " ".join(text.splitlines()[:3])


def advice(text):
    return " ".join(text.partition("Try: ")[2].split())


def paste(command):
    """Runs a line that perfcmpctl printed, as an operator would."""
    print("$", command)
    return subprocess.run(["sh", "-ec", command], env={"PATH": f"{BUILD}:{os.environ['PATH']}"}, check=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True).stdout


def source(daemon, name):
    """One source's entry in `status`."""
    return next(entry for entry in daemon.status()["sources"] if entry["name"] == name)


def wait_for_total(load, name, amount):
    """Waits until one of a load's totals has grown by AMOUNT."""
    goal = load.totals()[name] + amount
    wait_until(lambda: load.totals()[name] >= goal, f"{amount} more of {name}", poll=0.1 if PLACE == "host" else 0.3)


@contextlib.contextmanager
def stopped(daemon):
    """Whatever happens meanwhile falls into one long epoch, and the daemon sees none of it as it happens."""
    daemon.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.signal(signal.SIGCONT)


class Stretch:
    """Marks both ends of a `with` block, and lets held loads run within it. `truth[load]` is the kernel's account."""

    def __init__(self, daemon, *loads):
        self.daemon = daemon
        self.loads = loads

    def _close_epoch(self):
        return self.daemon.ctl.json("mark", "stretch")["epoch"]

    def __enter__(self):
        self.first = self._close_epoch() + 1
        self._before = {load: load.totals() for load in self.loads}
        for load in self.loads:
            load.resume()
        return self

    def __exit__(self, failure, *_):
        for load in self.loads:
            load.hold()
        self.truth = {load: load.totals() - before for load, before in self._before.items()}
        if not failure:
            self.last = self._close_epoch()

    @property
    def window(self):
        return "--epochs", f"{self.first}..{self.last}"

    def cgroups(self, *args):
        """The rows of `perfcmpctl cgroups`, by path."""
        return {row["path"]: row for row in self.daemon.ctl.json("cgroups", *self.window, *args)["cgroups"]}

    def why(self, group, *args):
        return self.daemon.ctl.json("why", *self.window, "--cgroup", group.path, *args)

    def text(self, group, *args):
        """What `why` prints of a cgroup, or with None of the host."""
        text = self.daemon.ctl("why", *self.window, *(("--cgroup", group.path) if group else ()), *args)
        print(text)
        return text

    def limits(self, group, *args):
        row, = self.daemon.ctl.json("limits", *self.window, "--cgroup", group.path, *args)["cgroups"]
        return row

    def causes(self, group):
        """Nanoseconds by kind and by (kind, path), and under "all". Checks what must hold for any wait."""
        why = self.why(group)
        causes = Counter(all=why["run_delay_ns"])
        for cause in why["causes"]:
            causes[cause["kind"]] += cause["ns"]
            causes[cause["kind"], cause["path"]] += cause["ns"]
        print(group.path, dict(causes))
        assert sum(cause["ns"] for cause in why["causes"]) == self.cgroups()[group.path]["run_delay_ns"] > 0
        assert causes["unattributed"] < 0.05 * causes["all"]
        return causes
