"""A test's own cgroups, which behave alike on v2 and hybrid hosts."""
import errno
import functools
import os
from pathlib import Path

from .wait import wait_until


@functools.cache
def mounts():
    """Where the v2 hierarchy and the v1 cpu controller are mounted; None for one that is not."""
    v2 = v1_cpu = None
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, path, kind, options = line.split()[:4]
        if kind == "cgroup2":
            v2 = v2 or Path(path)
        elif kind == "cgroup" and "cpu" in options.split(","):
            v1_cpu = v1_cpu or Path(path)
    return v2, v1_cpu


def _remove_directory(directory):
    """Returns False while the kernel still counts a dying task in it."""
    try:
        os.rmdir(directory)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    return True


class Cgroup:
    """A v2 cgroup and, on a hybrid host, its twin under the v1 cpu controller."""

    def __init__(self, path, parent=None):
        v2, v1_cpu = mounts()
        self.path = path            # as perfcmpctl prints it
        self.parent = parent
        self.directory = v2 / path[1:]
        self.cpu_directory = (v1_cpu or v2) / path[1:]
        self._hybrid = v1_cpu is not None
        self._directories = {self.directory, self.cpu_directory}
        for directory in self._directories:
            directory.mkdir(exist_ok=True)

    def make(self, name, weight=None, limit=None):
        """A descendant. NAME, text or bytes, may have several levels. LIMIT is a share of one CPU."""
        group = self
        for part in os.fsdecode(name).split("/"):
            group = Cgroup(f"{group.path}/{part}", group)
        if weight:
            group.set_weight(weight)
        if limit:
            group.set_limit(limit)
        return group

    def enable(self, controller="cpu"):
        """Gives this cgroup, its siblings and its ancestors a v2 controller."""
        if self._hybrid and controller == "cpu":
            return
        if self.parent:
            self.parent.enable(controller)
        (self.directory.parent / "cgroup.subtree_control").write_text(f"+{controller}")

    def set_weight(self, weight):
        """On cgroup v2's scale, where the default is 100."""
        self.enable()
        name, value = ("cpu.shares", weight * 1024 // 100) if self._hybrid else ("cpu.weight", weight)
        (self.cpu_directory / name).write_text(str(value))

    def set_limit(self, cpus, period_us=100_000):
        """Limits the cgroup to so many CPUs, such as 0.2; None lifts the limit."""
        self.enable()
        quota_us = cpus and round(cpus * period_us)
        if self._hybrid:
            (self.cpu_directory / "cpu.cfs_period_us").write_text(str(period_us))
            (self.cpu_directory / "cpu.cfs_quota_us").write_text(str(quota_us or -1))
        else:
            (self.cpu_directory / "cpu.max").write_text(f"{quota_us or 'max'} {period_us}")

    def allow_realtime(self, share=0.6):
        """Where real-time tasks need a budget in their cgroup, gives this one SHARE of a CPU, and its ancestors 60%."""
        if self.parent:
            self.parent.allow_realtime()
        if (self.cpu_directory / "cpu.rt_runtime_us").exists():
            (self.cpu_directory / "cpu.rt_runtime_us").write_text(str(round(share * 1e6)))

    def pressure_ns(self, resource):
        """For how long some task of the cgroup has been stalled on `io` or `memory`."""
        return int((self.directory / f"{resource}.pressure").read_text().split()[4].removeprefix("total=")) * 1000

    def cpu_stat(self):
        """cpu.stat under v2's names, with throttled_ns added where the cgroup has the cpu controller."""
        stat = {}
        for directory in self._directories:
            stat.update((key, int(value)) for key, value in map(str.split, (directory / "cpu.stat").open()))
        if self._hybrid:
            stat["throttled_ns"] = stat["throttled_time"]
        elif "throttled_usec" in stat:
            stat["throttled_ns"] = stat["throttled_usec"] * 1000
        return stat

    def throttled_share(self, since):
        """Of the periods that cpu.stat has counted since an earlier cpu_stat()."""
        now = self.cpu_stat()
        return (now["nr_throttled"] - since["nr_throttled"]) / (now["nr_periods"] - since["nr_periods"])

    def add(self, pid):
        for directory in self._directories:
            (directory / "cgroup.procs").write_text(str(pid))

    def add_apart(self, pid):
        """Counts a process in this cgroup, while the scheduler treats it as one of the parent's own."""
        if self._hybrid:
            self.parent.add(pid)
        (self.directory / "cgroup.procs").write_text(str(pid))

    def command(self, *args):
        """A command line that enters this cgroup and then, in the same process, becomes ARGS."""
        enter = 'echo $$ >"$1/cgroup.procs" && echo $$ >"$2/cgroup.procs" && shift 2 && exec "$@"'
        return ["sh", "-c", enter, "sh", self.cpu_directory, self.directory, *args]

    def remove(self):
        """Kills what still runs here, and removes the cgroup with all its descendants."""
        (self.directory / "cgroup.kill").write_text("1")
        for top in self._directories:
            for directory, _, _ in os.walk(top, topdown=False):
                # The kernel would give a real-time budget back only some time after the removal.
                if (budget := Path(directory, "cpu.rt_runtime_us")).exists() and int(budget.read_text()):
                    wait_until(lambda: not Path(directory, "tasks").read_text(), f"{directory!r} to empty")
                    budget.write_text("0")
                wait_until(functools.partial(_remove_directory, directory), f"{directory!r} to empty")
