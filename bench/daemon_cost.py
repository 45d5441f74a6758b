#!/usr/bin/python3
"""What the daemon costs with its default settings, while node_exporter and atop sample the same host."""
import contextlib
import http.client
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness.cgroup import Cgroup  # noqa: E402
from harness.daemon import Daemon  # noqa: E402
from harness.images import unpacked_package  # noqa: E402
from harness.load import Load  # noqa: E402
from harness.servers import free_port, serving  # noqa: E402

ROUNDS = int(os.environ.get("ROUNDS", 7))
WARM_UP_SECONDS = 4
# Three of the store's commits, and two of its roll-ups.
SECONDS = 20
MIB = 1 << 20
# How many cgroups there are, and in how many of them a task wakes 20 times a second to compute.
USUAL, MANY_IDLE, MANY_ACTIVE = (200, 20), (2000, 20), (200, 200)


@dataclass
class Cost:
    start_ms: float
    cpu_ms: float
    scrape_ms: float
    pss: int
    exporter_rss: int
    maps: int
    stored: float
    atop_stored: float
    written: float


def field(path: str, name: str) -> int:
    match = re.search(rf"^{name}:\s*(\d+)", Path(path).read_text(), re.M)
    return int(match[1]) if match else 0


def map_bytes(pids: list[int]) -> int:
    """What the kernel charges for the BPF maps that the processes hold."""
    infos = [str(info) for pid in pids for info in Path(f"/proc/{pid}/fdinfo").iterdir()]
    sizes = {}
    for info in infos:
        with contextlib.suppress(FileNotFoundError):
            if map_id := field(info, "map_id"):
                sizes[map_id] = field(info, "memlock")
    return sum(sizes.values())


def scrape(port: int) -> None:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        assert b"node_cpu_seconds_total" in connection.getresponse().read()


def start_peers(stack: contextlib.ExitStack, group: Any, directory: Path) -> tuple[int, int]:
    """Returns node_exporter's port and process."""
    # An empty ATOPACCT keeps atop from switching on the host's process accounting.
    atop = subprocess.Popen([unpacked_package("atop") / "usr/bin/atop", "-w", directory / "atop", "1"],
                            env={"ATOPACCT": ""}, stdin=subprocess.DEVNULL)
    stack.enter_context(atop)
    stack.callback(atop.terminate)
    port = free_port()
    program = unpacked_package("prometheus-node-exporter") / "usr/bin/prometheus-node-exporter"
    command = group.command(program, f"--web.listen-address=127.0.0.1:{port}")
    return port, stack.enter_context(serving(command, port, directory / "exporter-log")).pid


def measure(n_cgroups: int, n_active: int) -> Cost:
    with contextlib.ExitStack() as stack:
        top = Cgroup(f"/perfcmp-bench-{os.urandom(4).hex()}")
        stack.callback(top.remove)
        groups = [top.make(f"slice-{number % 10}/{os.urandom(32).hex()}") for number in range(n_cgroups)]
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours, theirs = top.make("perfcmpd"), top.make("node_exporter")
        daemon = Daemon(directory, interval=None, prefix=ours.command()).start()
        stack.callback(daemon.stop)
        # As on a host that starts it at boot. An older process costs a reader once, when it is first sampled.
        port, exporter = start_peers(stack, theirs, directory)
        for group in groups[:n_active]:
            stack.callback(Load("spin", group, rate=20).stop)

        def totals(after_seconds: int) -> list[int]:
            start = time.monotonic()
            for second in range(1, after_seconds + 1):
                scrape(port)
                time.sleep(max(0, start + second - time.monotonic()))
            return [ours.cpu_stat()["usage_usec"], theirs.cpu_stat()["usage_usec"], (directory / "atop").stat().st_size,
                    field(f"/proc/{daemon.pid}/io", "write_bytes")]

        # Symbols are read once, when the kernel or a program is first sampled. That is counted apart.
        for _ in range(150):
            scrape(port)
        before = totals(WARM_UP_SECONDS)
        cpu_us, scrape_us, atop_bytes, written = ((b - a) / SECONDS for a, b in zip(before, totals(SECONDS)))
        status = daemon.status()
        assert not status["missed_epochs"] and all(source["state"] != "failed" for source in status["sources"]), status
        finest = status["store"]["tiers"][0]
        cost = Cost(before[0] / 1000, cpu_us / 1000, scrape_us / 1000,
                    sum(field(f"/proc/{pid}/smaps_rollup", "Pss") for pid in daemon.pids()) * 1024,
                    field(f"/proc/{exporter}/status", "VmRSS") * 1024, map_bytes(daemon.pids()),
                    finest["bytes"] / finest["stored"], atop_bytes, written)
    return cost


def main() -> int:
    rounds = [{host: measure(*host) for host in (USUAL, MANY_IDLE, MANY_ACTIVE)} for _ in range(ROUNDS)]

    def median(figure: str, host: tuple[int, int] = USUAL) -> float:
        return statistics.median(float(getattr(costs[host], figure)) for costs in rounds)

    cpu_ms = median("cpu_ms")
    rows = [
        ("CPU an epoch, against a node_exporter scrape", "ms", cpu_ms, median("scrape_ms"), 0.15),
        ("memory (PSS), against node_exporter's resident", "MiB", median("pss") / MIB, median("exporter_rss") / MIB, 1),
        ("BPF maps, against 8 MiB", "MiB", median("maps") / MIB, 8, 1),
        ("disk a stored epoch, against an atop sample", "KB", median("stored") / 1e3, median("atop_stored") / 1e3, 0.5),
        ("CPU an epoch with 2,000 cgroups, against 200", "ms", median("cpu_ms", MANY_IDLE), cpu_ms, 1.5),
        ("CPU an epoch with 200 active, against 20", "ms", median("cpu_ms", MANY_ACTIVE), cpu_ms, 10),
    ]
    print(f"200 cgroups, 20 of them active; medians of {ROUNDS} rounds of {SECONDS} s:")
    for title, unit, ours, theirs, bar in rows:
        print(f"  {title:47} {ours:6.2f} / {theirs:6.2f} {unit:3} = {ours / theirs:5.2f}"
              f" (at most {bar}{'' if ours <= bar * theirs else ': MISSED'})")
    print(f"  CPU to start and read the first symbols: {median('start_ms'):.0f} ms")
    print(f"  written to disk, at that rate: {median('written') * 86400 / MIB:.0f} MiB a day")
    return 0 if all(ours <= bar * theirs for _, _, ours, theirs, bar in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
