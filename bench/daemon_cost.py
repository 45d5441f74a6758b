#!/usr/bin/python3
"""daemon_cost.py [HOST...]: what the daemon costs with its default settings, beside its peers on the same host."""
import contextlib
import http.client
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hosts
from harness import paths
from harness.daemon import Daemon
from harness.images import unpacked_package
from harness.servers import free_port, serving
from hosts import MIB, field

ROUNDS = int(os.environ.get("ROUNDS", 5))
WARM_UP_SECONDS = 4
# Past the time for which single epochs are kept, and with several moves of the journal into the database.
LONG_SECONDS = int(os.environ.get("LONG_SECONDS", 1200))


@dataclass(frozen=True)
class Host:
    n_cgroups: int
    n_active: int
    tasks_are_older: bool = False
    is_long: bool = False
    has_release: bool = False


HOSTS = {
    "usual": Host(200, 20),
    "older": Host(200, 20, tasks_are_older=True),
    "idle": Host(2000, 20),
    "active": Host(200, 200),
    "long": Host(200, 20, is_long=True),
    "crowded": Host(1000, 1000, is_long=True, has_release=True),
}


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


def start(stack: contextlib.ExitStack, directory: Path, group: Any, programs: Path) -> Any:
    directory.mkdir()
    daemon = Daemon(directory, interval=None, prefix=group.command(), programs=programs).start()
    stack.callback(daemon.stop)
    return daemon


def measure(host: Host) -> dict[str, float]:
    with contextlib.ExitStack() as stack:
        top, directory = hosts.top_cgroup(stack), hosts.scratch_folder(stack)
        active = hosts.make_containers(top, host.n_cgroups)[:host.n_active]
        groups = {name: top.make(name) for name in ("ours", "release", "exporter")}
        if host.tasks_are_older:
            hosts.keep_active(stack, active)
        daemons = {"ours": start(stack, directory / "ours", groups["ours"], paths.BUILD)}
        if host.has_release:
            daemons["release"] = start(stack, directory / "release", groups["release"], hosts.released_programs())
        port, exporter = start_peers(stack, groups["exporter"], directory)
        if not host.tasks_are_older:
            hosts.keep_active(stack, active)

        def totals(after_seconds: int) -> dict[str, float]:
            began = time.monotonic()
            for second in range(1, after_seconds + 1):
                scrape(port)
                time.sleep(max(0, began + second - time.monotonic()))
            return {**{f"{name} ms": group.cpu_stat()["usage_usec"] / 1000 for name, group in groups.items()},
                    **{f"{name} MiB": field(f"/proc/{daemon.pid}/io", "write_bytes") / MIB
                       for name, daemon in daemons.items()}, "atop KB": (directory / "atop").stat().st_size / 1e3}

        # Symbols are read once, when the kernel or a program is first sampled. That is counted apart.
        for _ in range(150):
            scrape(port)
        before, seconds = totals(WARM_UP_SECONDS), LONG_SECONDS if host.is_long else 20
        costs = {name: (total - before[name]) / seconds for name, total in totals(seconds).items()}
        daemon = daemons["ours"]
        status = daemon.status()
        assert not status["missed_epochs"] and all(source["state"] != "failed" for source in status["sources"]), status
        finest = status["store"]["tiers"][0]
        costs.update({"start ms": before["ours ms"], "stored KB": finest["bytes"] / finest["stored"] / 1e3,
                      "PSS": sum(field(f"/proc/{pid}/smaps_rollup", "Pss") for pid in daemon.pids()) / 1024,
                      "exporter RSS": field(f"/proc/{exporter}/status", "VmRSS") / 1024,
                      "maps": map_bytes(daemon.pids()) / MIB})
    return costs


def main() -> int:
    names = sys.argv[1:] or list(HOSTS)
    rounds = [{name: measure(HOSTS[name]) for name in names if number == 0 or not HOSTS[name].is_long}
              for number in range(ROUNDS)]

    def median(host: str, figure: str) -> float:
        return statistics.median([costs[host][figure] for costs in rounds if host in costs] or [float("nan")])

    def of(host: str, ours: str, theirs: str) -> tuple[float, float]:
        return median(host, ours), median(host, theirs)

    usual_ms = median("usual", "ours ms")
    rows: list[tuple[str, str, float, float, float]] = [
        ("CPU an epoch, against a node_exporter scrape", "ms", *of("usual", "ours ms", "exporter ms"), 0.1),
        ("... while it meets older processes", "ms", *of("older", "ours ms", "exporter ms"), 0.1),
        ("... with 2,000 cgroups, against 200", "ms", median("idle", "ours ms"), usual_ms, 1.5),
        ("... with 200 active, against 20", "ms", median("active", "ours ms"), usual_ms, 10),
        ("... with 1,000 active, against the release", "ms", *of("crowded", "ours ms", "release ms"), 1 / 3),
        ("memory (PSS), against node_exporter's resident", "MiB", *of("long", "PSS", "exporter RSS"), 1),
        ("BPF maps", "MiB", median("usual", "maps"), 8, 1),
        ("a stored epoch, against an atop sample", "KB", *of("usual", "stored KB", "atop KB"), 0.5),
        ("written a day", "MiB", median("long", "ours MiB") * 86400, 200, 1),
        ("... with 1,000 active", "MiB", median("crowded", "ours MiB") * 86400, 2048, 1),
    ]
    print(f"200 cgroups, 20 of them active; medians of {ROUNDS} rounds of 20 s, or one of {LONG_SECONDS} s:")
    met = True
    for title, unit, ours, theirs, bar in rows:
        if ours / theirs > 0:
            met &= ours <= bar * theirs
            print(f"  {title:47} {ours:7.2f} / {theirs:7.2f} {unit:3} = {ours / theirs:5.2f}"
                  f" (at most {bar:.2f}{'' if ours <= bar * theirs else ': MISSED'})")
    print(f"  CPU to start and read the first symbols: {median('usual', 'start ms'):.0f} ms")
    print(f"  With 1,000 active it takes {median('crowded', 'PSS'):.0f} MiB, and the release writes "
          f"{median('crowded', 'release MiB') * 86400:.0f} MiB a day")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
