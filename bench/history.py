#!/usr/bin/python3
"""The size of 8 days of a large simulated host, and how long all of perfcmpctl takes on it and on this machine."""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness import paths  # noqa: E402
from harness.browser import Browser  # noqa: E402
from harness.daemon import Daemon  # noqa: E402

MIB = 1 << 20
ROUNDS = 5
WHEN_DRAWN = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def show(title: str, value: float, unit: str, bar: float | None = None) -> bool:
    met = bar is None or value <= bar
    limit = "" if bar is None else f" (at most {bar}{'' if met else ': MISSED'})"
    print(f"  {title:44}{value:8.1f} {unit}{limit}", flush=True)
    return met


def milliseconds(daemon: Daemon, *arguments: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run([paths.PERFCMPCTL, "--socket", daemon.socket, *arguments], stdout=subprocess.DEVNULL, check=True)
        return (time.perf_counter() - start) * 1000
    return statistics.median(once() for _ in range(ROUNDS))


def page(daemon: Daemon, file: Path, *arguments: str) -> bool:
    file.write_text(daemon.ctl(*arguments, "--html"))
    with Browser() as browser:
        browser.show(file)
        loaded = browser.execute_async_script(WHEN_DRAWN)
    return all([show(f"{arguments[0]} --html of an hour", milliseconds(daemon, *arguments, "--html"), "ms", 2000),
                show("... its size", file.stat().st_size / 1000, "kB", 2000),
                show("... until Chromium has drawn it", loaded, "ms", 1000)])


def large_host(directory: Path, content: str) -> bool:
    print(f"256 CPUs, 1,000 cgroups, 16 active on each CPU each second; sections: {content}")
    daemon = Daemon(directory, interval=None)
    history = daemon.state_dir / "history"
    history.mkdir(parents=True)
    status = json.loads(subprocess.check_output([paths.BUILD / "bench/fill-history", content], cwd=history))
    assert status["covered_ns"] >= 8 * 86400e9 and not status["dropped_epochs"] and not status["problems"], status
    for name, tier in zip(("1 s", "10 s", "1 min", "10 min"), status["tiers"]):
        hours = tier["covered_ns"] / 3600e9
        show(f"{name} epochs, kept for {hours:.2f} h, each", tier["bytes"] / tier["stored"] / 1024, "KiB")
    show("CPU to store an epoch", status["append_cpu_ns"] / 1e6, "ms")
    results = [show("most on disk", status["most_disk_bytes"] / MIB, "MiB", 1024),
               show("most in memory", status["most_memory_bytes"] / MIB, "MiB", 128)]
    daemon.start()
    try:
        # Off the tiers' boundaries, as most windows are, so that each edge takes epochs of every tier.
        end_ns = daemon.ctl.json("cgroups", "--until", "end")["window"]["end_ns"] - 335 * 10**9
        for length, bar in ("60s", 50), ("1d", 500):
            taken = milliseconds(daemon, "diff", "--last", length, "--until", f"@{end_ns / 1e9:.3f}")
            results.append(show(f"diff --last {length}", taken, "ms", bar))
        for command in "why", "diff":
            results.append(page(daemon, directory / "page.html", command, "--last", "1h", "--until",
                                f"@{end_ns / 1e9:.3f}"))
    finally:
        daemon.stop()
    return all(results)


def this_host(directory: Path) -> bool:
    print("This machine, with 60 epochs on each side")
    daemon = Daemon(directory, interval="100ms").start()
    try:
        daemon.wait_epoch(125)
        show("--version, for the cost of starting", milliseconds(daemon, "--version"), "ms")
        return show("diff", milliseconds(daemon, "diff", "--last", "6s"), "ms", 10)
    finally:
        daemon.stop()


def main() -> int:
    met = True
    for case in sys.argv[1:] or ["here", "everything"]:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
            os.chmod(directory, 0o755)
            met &= this_host(Path(directory)) if case == "here" else large_host(Path(directory), case)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
