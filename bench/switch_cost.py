#!/usr/bin/python3
"""What the daemon adds to a context switch between two cgroups, beside runqlat and perf stat, in interleaved rounds."""
import contextlib
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness import paths  # noqa: E402
from harness.cgroup import Cgroup  # noqa: E402
from harness.daemon import Daemon  # noqa: E402

ROUNDS = 25
RUNQLAT_BAR = 0.3
PERF_STAT_BAR = 0.25


class PingPong(contextlib.ExitStack):
    """Two processes in two cgroups on one CPU. With THROTTLED_BEFORE, a limit has once held both cgroups back."""

    def __init__(self, throttled_before: bool = False) -> None:
        super().__init__()
        self._cpu = str(max(os.sched_getaffinity(0)))
        top = Cgroup(f"/perfcmp-bench-{os.urandom(4).hex()}")
        self.callback(top.remove)
        self.groups = [top.make(name, weight=100) for name in ("ping", "pong")]
        ping, pong = os.pipe(), os.pipe()
        self._timer = self._start(self.groups[0], "time", pong[0], ping[1])
        self._start(self.groups[1], "echo", ping[0], pong[1])
        for fd in (*ping, *pong):
            os.close(fd)
        if throttled_before:
            top.set_limit(0.5)
            self.ns_per_switch()
            top.set_limit(2)

    def _start(self, group: Any, role: str, *fds: int) -> "subprocess.Popen[str]":
        command = group.command("taskset", "-c", self._cpu, paths.BUILD / "bench/ping-pong", role, *map(str, fds))
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=fds, text=True)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def ns_per_switch(self) -> float:
        assert self._timer.stdin and self._timer.stdout
        print(file=self._timer.stdin, flush=True)
        return float(self._timer.stdout.readline())


@contextlib.contextmanager
def perfcmpd() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        daemon = Daemon(Path(directory), interval=None).start()
        try:
            yield
            rows = daemon.ctl.json("cgroups")["cgroups"]
            assert any(row["pcount"] for row in rows), "the switch probe measured nothing"
        finally:
            daemon.stop()


@contextlib.contextmanager
def peer(*command: str) -> Iterator[None]:
    """Runs a program that prints a line once it is measuring."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline(), f"{command} did not start"
        yield
        assert process.poll() is None, f"{command} ended early"
        process.send_signal(signal.SIGINT)
        process.communicate()


def perf_stat(game: PingPong) -> contextlib.AbstractContextManager[None]:
    return peer("perf", "stat", "-a", "-o", os.devnull, "-e", "cpu-clock,context-switches,page-faults",
                "--for-each-cgroup", ",".join(group.path[1:] for group in game.groups), "sh", "-c", "echo; exec cat")


def seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def measure(game: PingPong, limited: PingPong) -> dict[str, dict[str, list[float]]]:
    """Every load under every tool, ROUNDS times. The result is by tool, then load."""
    loads: dict[str, Callable[[], float]] = {
        "switch": game.ns_per_switch,
        "limited": limited.ns_per_switch,
        "messaging": lambda: seconds("perf", "bench", "sched", "messaging", "--pipe", "-g", 2, "-l", 1500),
        "fork": lambda: seconds(paths.tool("load"), "fork", "--steps", 2000),
    }
    tools: dict[str, Callable[[], contextlib.AbstractContextManager[None]]] = {
        "nothing": contextlib.nullcontext,
        "perfcmpd": perfcmpd,
        "runqlat": lambda: peer("stdbuf", "-oL", "/usr/sbin/runqlat"),
        "perf stat": lambda: perf_stat(game),
    }
    results: dict[str, dict[str, list[float]]] = {tool: {load: [] for load in loads} for tool in tools}
    for _ in range(ROUNDS):
        for tool, attach in tools.items():
            with attach():
                for load, run in loads.items():
                    if tool != "perf stat" or load == "switch":
                        results[tool][load].append(run())
    return results


def main() -> int:
    with PingPong() as game, PingPong(throttled_before=True) as limited:
        results = measure(game, limited)

    def added(tool: str, load: str) -> float:
        return statistics.median(beside - alone for alone, beside in zip(results["nothing"][load], results[tool][load]))

    def lost(tool: str, load: str) -> str:
        shares = [1 - alone / beside for alone, beside in zip(results["nothing"][load], results[tool][load])]
        return f"{statistics.mean(shares):6.1%} +- {2 * statistics.stdev(shares) / ROUNDS ** 0.5:.1%}"

    print(f"A switch takes {statistics.median(results['nothing']['switch']):.0f} ns with nothing attached. "
          f"Medians of {ROUNDS} rounds:")
    for tool in ("perfcmpd", "runqlat", "perf stat"):
        print(f"  {tool:10} adds {added(tool, 'switch'):5.0f} ns")
    met = True
    for tool, bar in ("runqlat", RUNQLAT_BAR), ("perf stat", PERF_STAT_BAR):
        ratio = added("perfcmpd", "switch") / added(tool, "switch")
        met &= ratio <= bar
        print(f"  perfcmpd / {tool}: {ratio:.2f} (at most {bar}{'' if ratio <= bar else ': MISSED'})")
    print(f"Between cgroups that have been throttled, perfcmpd adds {added('perfcmpd', 'limited'):.0f} ns "
          f"and runqlat {added('runqlat', 'limited'):.0f} ns.")
    print(f"Throughput lost, as the mean of {ROUNDS} rounds and twice its standard error:")
    for load, title in ("messaging", "perf bench sched messaging"), ("fork", "fork and exit"):
        print(f"  {title:27} perfcmpd {lost('perfcmpd', load)}   runqlat {lost('runqlat', load)}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
