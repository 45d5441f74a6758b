"""Drives tests/tools/load.c, and reads the kernel's own account of any process."""
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

from .paths import tool
from .wait import wait_until


def _threads(pid):
    return Path(f"/proc/{pid}/task").iterdir()


def _stat_fields(thread):
    """The fields of a thread's stat file from the third, its state, on."""
    return (thread / "stat").read_bytes().rpartition(b")")[2].split()


def task_totals(*pids):
    """Sums over the living threads of processes. Subtract one result from a later one for what happened between."""
    totals = Counter()
    for pid in pids:
        for thread in _threads(pid):
            cpu_time, run_delay, pcount = map(int, (thread / "schedstat").read_text().split())
            fields = _stat_fields(thread)
            minor, major = int(fields[7]), int(fields[9])
            totals.update(cpu_time_ns=cpu_time, run_delay_ns=run_delay, pcount=pcount,
                          minor_faults=minor, major_faults=major, page_faults=minor + major)
    return totals


class Load:
    """A running `load MODE`. CPUS is a list of numbers to pin it to; other keywords become its options."""

    def __init__(self, mode, cgroup=None, cpus=None, held=False, **options):
        command = [tool("load"), mode, *(f"--{name}={value}" for name, value in options.items())]
        if held:
            command.append("--held")
        if cpus is not None:
            command = ["taskset", "-c", ",".join(map(str, cpus)), *command]
        if cgroup:
            command = cgroup.command(*command)
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        self.pid = self.process.pid
        self._expect("held" if held else "running")

    def _expect(self, state):
        line = self.process.stdout.readline()
        assert line == f"{state}\n", f"load printed {line!r}, not {state}"
        if state == "held":
            wait_until(self._asleep, "the load to sleep")

    def _asleep(self):
        return all(_stat_fields(thread)[0] == b"S" for thread in _threads(self.pid))

    def hold(self):
        """Returns once every thread sleeps. Its totals are then final until resume()."""
        self.process.send_signal(signal.SIGUSR1)
        self._expect("held")

    def resume(self):
        self.process.send_signal(signal.SIGUSR2)
        self._expect("running")

    def workers(self):
        """The ids of the threads that do the work."""
        return [int(thread.name) for thread in _threads(self.pid) if int(thread.name) != self.pid]

    def only_workers_run(self):
        return _stat_fields(Path(f"/proc/{self.pid}/task/{self.pid}"))[0] == b"S"

    def chrt(self, *options):
        """Changes the policy of those threads."""
        for thread in self.workers():
            subprocess.run(["chrt", "--pid", *map(str, options), str(thread)], check=True)

    def children_cpu_ns(self):
        fields = _stat_fields(Path(f"/proc/{self.pid}"))
        return (int(fields[13]) + int(fields[14])) * 10**9 // os.sysconf("SC_CLK_TCK")

    def totals(self):
        return task_totals(self.pid)

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
