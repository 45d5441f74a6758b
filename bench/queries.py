#!/usr/bin/python3
"""queries.py [small] [week] [crowded] [TEXT...]: the CPU time and memory of every query, beside the release's.

Times are those of client and daemon together. With TEXT, only the queries whose titles have one of those run.
WEEK names a folder in which to keep the simulated weeks from one run to the next.
"""
import contextlib
import ctypes
import fcntl
import json
import os
import pty
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from dataclasses import dataclass, field as member
from pathlib import Path
from typing import Any

import hosts
from harness import paths
from harness.browser import Browser
from harness.daemon import Daemon
from harness.varlink import RECORDER, Connection
from hosts import MIB

ROUNDS = 5
PATIENCE_SECONDS = 1.5
MEMORY_BAR = 100 * MIB
# For the whole week. In a short window, starting the client takes much of the release's time.
OTHERS_SHARE = 1 / 3
TIMES_CGROUPS_BAR = 8
BESIDE_OTHERS_BAR = 3
WHEN_DRAWN = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"
TERMINAL = "on a terminal"


@dataclass
class Query:
    """SHARE is the most that it may take of the release's time on the week; None for what the release lacks."""
    words: str
    share: float | None = OTHERS_SHARE
    is_like_cgroups: bool = False


def in_every_format(command: str, share: float | None = OTHERS_SHARE) -> list[Query]:
    return [Query(f"{command} {how}".strip(), share, command == "why") for how in ("", TERMINAL, "--json", "--csv")]


QUERIES = [
    *in_every_format("cgroups"), *in_every_format("why", 1 / 15), Query("why --html", None),
    Query("why --cgroup team3/*", 1 / 15, True), Query("why --process service7", None),
    # The release tests for standouts only on a terminal, so every form is held to that.
    *in_every_format("diff", 1 / 10), Query("diff --html", None),
    *(query for command in ("report", "timeline", "stat", "profile", "profile diff")
      for query in in_every_format(command)),
    *in_every_format("limits", None), Query("profile -g", None), Query("profile --folded", None),
    Query("profile --pprof -", None), Query("profile --flamegraph -", None),
    Query(f"top {TERMINAL}"), Query("alerts test", 1 / 10), Query("save", 1 / 10),
    Query("GetCgroups"), Query("DiffCgroups"),
]


@dataclass
class Cost:
    seconds: float
    client_bytes: int
    daemon_bytes: int


@dataclass
class Source:
    """A daemon, and the options that choose a window of its history or of a recording."""
    daemon: Any
    window: dict[str, str]
    file: Path | None = None
    costs: dict[str, Cost | None] = member(default_factory=dict)

    def command(self, words: str) -> list[Any]:
        options = [f"--{name}={value}" for name, value in self.window.items()]
        options += ["-i", str(self.file)] if self.file else ["--socket", str(self.daemon.socket)]
        if words == "save":
            options += ["-o", str(self.daemon.directory / "saved.pcmp")]
        return list(self.daemon.ctl.command(*words.removesuffix(TERMINAL).split(), *options))


def cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def run_client(command: list[Any], on_terminal: bool) -> tuple[float, int] | None:
    """Its CPU time and peak memory, or None if it fails. `top` is ended once it has drawn its first screen."""
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    if on_terminal:
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    # A child's peak counts what it had before exec, so a small program stands between this one and the client.
    with tempfile.NamedTemporaryFile("r") as peak, subprocess.Popen(
            ["time", "-qf%M", "-o", peak.name, *command], stdin=theirs if on_terminal else subprocess.DEVNULL,
            stdout=theirs, stderr=subprocess.DEVNULL,
            env={**os.environ, "TERM": "xterm", "PERFCMP_PAGER": ""}) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while text := os.read(ours, 1 << 20):
                if command[1] == "top" and b"CGROUP" in text:
                    os.write(ours, b"q")
        _, process.returncode, usage = os.wait4(process.pid, 0)
        os.close(ours)
        return None if process.returncode else (usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024)


def call(source: Source, method: str) -> tuple[float, int] | None:
    with Connection(source.daemon.socket) as connection:
        return None if source.file or "error" in connection.call(f"{RECORDER}.{method}", **source.window) else (0, 0)


def cost_once(source: Source, words: str) -> Cost | None:
    pid = source.daemon.pid
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    before = cpu_seconds(pid)
    client = call(source, words) if words[0].isupper() else run_client(source.command(words), words.endswith(TERMINAL))
    seconds = 0 if source.file else cpu_seconds(pid) - before
    for saved in source.daemon.directory.glob("saved.pcmp*"):
        saved.unlink()
    return Cost(client[0] + seconds, client[1], hosts.field(f"/proc/{pid}/status", "VmHWM") * 1024) if client else None


def cost_of(source: Source, words: str) -> Cost | None:
    """The median of some runs, or of fewer if they are slow; None if the query does not apply."""
    if words not in source.costs:
        costs: list[Cost] = []
        while len(costs) < ROUNDS and sum(cost.seconds for cost in costs) < PATIENCE_SECONDS:
            if not (cost := cost_once(source, words)):
                break
            costs.append(cost)
        source.costs[words] = sorted(costs, key=lambda cost: cost.seconds)[(len(costs) - 1) // 2] if costs else None
    return source.costs[words]


def verdict(value: float, bar: float | None) -> str:
    return "" if bar is None or value <= bar else f" MISSED {bar:.3g}"


def compare(title: str, ours: Source, theirs: Source, queries: list[Query], length: str = "") -> bool:
    """With the LENGTH of a window of the week, times are held to their bars."""
    print(f"{title:34} {'seconds':>8} {'release':>8} {'ratio':>6} {'/cgroups':>8}  MiB: client, daemon", flush=True)
    met, cgroups = True, cost_of(ours, "cgroups")
    for query in queries:
        if not (cost := cost_of(ours, query.words)) or not cgroups:
            print(f"  {query.words:32} {'-':>8}")
            continue
        peer = query.share and cost_of(theirs, f"diff {TERMINAL}" if query.words.startswith("diff") else query.words)
        ratio, multiple = cost.seconds / peer.seconds if peer else float("nan"), cost.seconds / cgroups.seconds
        misses = verdict(max(cost.client_bytes, cost.daemon_bytes) / MIB, MEMORY_BAR / MIB)
        if length:
            misses += verdict(ratio, query.share if peer and (query.share != OTHERS_SHARE or length == "7d") else None)
            misses += verdict(multiple, TIMES_CGROUPS_BAR if query.is_like_cgroups or not query.share else None)
        met &= not misses
        print(f"  {query.words:32} {cost.seconds:8.3f} {peer.seconds if peer else ratio:8.3f} {ratio:6.3f}"
              f" {multiple:8.1f}  {cost.client_bytes / MIB:4.0f} {cost.daemon_bytes / MIB:4.0f}{misses}", flush=True)
    return met


def elapsed(run: Callable[[], object]) -> float:
    def once() -> float:
        time.sleep(0.2)
        start = time.perf_counter()
        run()
        return time.perf_counter() - start
    return statistics.median(once() for _ in range(15))


def beside_long_queries(week: Source) -> bool:
    short = {"a scrape": ["export"], "cgroups --last 2s": ["cgroups", "--last", "2s", "--until", "end"]}
    alone = {title: elapsed(lambda: week.daemon.ctl(*words)) for title, words in short.items()}
    met = True
    with contextlib.ExitStack() as stack:
        for _ in range(6):
            loop = subprocess.Popen(["sh", "-c", 'trap exit TERM; while "$@"; do :; done', "sh", *week.command("why")],
                                    stdout=subprocess.DEVNULL)
            stack.enter_context(loop)
            stack.callback(loop.terminate)
        for title, words in short.items():
            ratio = elapsed(lambda: week.daemon.ctl(*words)) / alone[title]
            met &= ratio <= BESIDE_OTHERS_BAR
            print(f"{title} takes {alone[title]:.3f} s alone, and {ratio:.1f} times that beside six `why` of the week"
                  f"{verdict(ratio, BESIDE_OTHERS_BAR)}")
    return met


def draw_pages(hour: Source) -> None:
    for command in "why", "diff":
        page = hour.daemon.directory / "page.html"
        page.write_bytes(subprocess.check_output(hour.command(f"{command} --html")))
        with Browser() as browser:
            browser.show(page)
            print(f"{command} --html of an hour has {page.stat().st_size / 1000:.0f} kB, which Chromium draws in "
                  f"{browser.execute_async_script(WHEN_DRAWN):.0f} ms")


def fill_week(folder: Path, programs: Path) -> None:
    history = folder / "state/history"
    history.mkdir(parents=True)
    status = json.loads(subprocess.check_output([programs / "bench/fill-history", "everything"], cwd=history))
    assert status["covered_ns"] >= 8 * 86400e9 and not status["dropped_epochs"] and not status["problems"], status
    assert status["most_disk_bytes"] <= 1024 * MIB, status
    tiers = ", ".join(f"{name} for {tier['covered_ns'] / 3600e9:.2f} h at "
                      f"{tier['bytes'] / tier['stored'] / 1024:.0f} KiB"
                      for name, tier in zip(("1 s", "10 s", "1 min", "10 min"), status["tiers"]))
    print(f"{programs}: at most {status['most_disk_bytes'] / MIB:.0f} MiB on disk and "
          f"{status['most_memory_bytes'] / MIB:.0f} MiB in memory; {tiers}", flush=True)


def start(stack: contextlib.ExitStack, folder: Path, programs: Path) -> Any:
    folder.mkdir(exist_ok=True)
    daemon = Daemon(folder, interval=None, programs=programs).start()
    stack.callback(daemon.stop)
    return daemon


def recordings_of(sources: list[Source]) -> list[Source]:
    for source in sources:
        subprocess.run(source.command("save"), check=True, stderr=subprocess.DEVNULL)
        (source.daemon.directory / "saved.pcmp").rename(source.daemon.directory / "input.pcmp")
    return [Source(source.daemon, {}, source.daemon.directory / "input.pcmp") for source in sources]


def week(stack: contextlib.ExitStack, queries: list[Query]) -> bool:
    print("Eight days of 256 CPUs and 1,000 cgroups, simulated")
    top = Path(os.environ.get("WEEK") or hosts.scratch_folder(stack))
    builds = {top / "ours": paths.BUILD, top / "theirs": hosts.released_programs()}
    for folder, programs in builds.items():
        if not folder.exists():
            fill_week(folder, programs)
    daemons = [start(stack, *build) for build in builds.items()]
    resting = daemons[0].working_memory()
    # Off the tiers' boundaries, as most windows are, so that each edge takes epochs of every tier.
    ends = [daemon.ctl.json("cgroups", "--until", "end")["window"]["end_ns"] / 1e9 - 335 for daemon in daemons]
    windows = {length: [Source(daemon, {"last": length, "until": f"@{end:.3f}"}) for daemon, end in zip(daemons, ends)]
               for length in os.environ.get("WINDOWS", "60s 1h 1d 7d").split()}
    met = [compare(f"--last {length}", ours, theirs, queries, length) for length, (ours, theirs) in windows.items()]
    if queries == QUERIES:
        ours, theirs = recordings_of(windows["1h"])
        met += [compare("a recording of an hour", ours, theirs, queries), beside_long_queries(windows["7d"][0])]
        draw_pages(windows["1h"][0])
    print(f"The daemon's working memory went from {resting / MIB:.1f} to {daemons[0].working_memory() / MIB:.1f} MiB")
    return all(met)


def real(stack: contextlib.ExitStack, queries: list[Query], n_containers: int) -> bool:
    print(f"This machine, with {n_containers} active containers")
    folder = hosts.scratch_folder(stack)
    with contextlib.ExitStack() as running:
        hosts.keep_active(running, hosts.make_containers(hosts.top_cgroup(running), n_containers))
        daemons = [start(stack, folder / "ours", paths.BUILD),
                   start(stack, folder / "theirs", hosts.released_programs())]
        time.sleep(125)
        until = f"@{time.time():.3f}"
    ours, theirs = (Source(daemon, {"last": "60s", "until": until}) for daemon in daemons)
    met = compare("--last 60s", ours, theirs, queries)
    ours, theirs = recordings_of([ours, theirs])
    return compare("a recording of that", ours, theirs, queries) and met


def main() -> int:
    cases: dict[str, Callable[[contextlib.ExitStack, list[Query]], bool]] = {
        "small": lambda stack, queries: real(stack, queries, 20), "week": week,
        "crowded": lambda stack, queries: real(stack, queries, 1000)}
    texts = [word for word in sys.argv[1:] if word not in cases]
    queries = [query for query in QUERIES if not texts or any(text in query.words + "." for text in texts)]
    met = True
    for case in [word for word in sys.argv[1:] if word in cases] or cases:
        with contextlib.ExitStack() as stack:
            met &= cases[case](stack, queries)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
