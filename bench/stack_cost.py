#!/usr/bin/python3
"""What call stacks cost and how many are complete, while real servers keep every CPU busy; beside perf record."""
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from daemon_cost import map_bytes  # noqa: E402
from hosts import field  # noqa: E402
from harness import services  # noqa: E402
from harness.cgroup import Cgroup  # noqa: E402
from harness.daemon import Daemon  # noqa: E402
from harness.paths import tool  # noqa: E402
from harness.stacks import parse_folded, share  # noqa: E402

SECONDS = int(os.environ.get("SECONDS_EACH", 60))
WARM_UP_SECONDS = 15
CPU_BAR, MEMORY_BAR_MIB, COMPLETE_BAR = 0.0015, 40, 0.95
PYTHON_LOAD = """import json, re
while True:
    json.loads(json.dumps(sorted([{"word": word} for word in re.findall(r"\\w+", re.__doc__)], key=repr), indent=1))"""
HTTP_LOAD = f"""import socket, sys
server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
while server.sendall({services.NGINX_REQUEST!r}) is None:
    while not server.recv(65536).endswith({services.NGINX_REPLY_END!r}): pass"""


def start(stack: contextlib.ExitStack, group: Any, *command: Any) -> "subprocess.Popen[bytes]":
    process = stack.enter_context(subprocess.Popen(group.command(*map(str, command)), stdin=subprocess.DEVNULL,
                                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    stack.callback(process.terminate)
    return process


def start_programs(stack: contextlib.ExitStack, top: Any, folder: Path) -> dict[str, Any]:
    groups = {name: top.make(name, weight=100)
              for name in ("redis-server", "nginx", "postgres", "python3", "deep", "sort")}
    clients = top.make("clients", weight=300)
    port = stack.enter_context(services.redis(groups["redis-server"], folder, "--save", ""))
    start(stack, clients, *services.redis_program("redis-benchmark"), "-p", port, "-l", "-q", "-P", 8, "-n", 20000)
    port = stack.enter_context(services.nginx(groups["nginx"], folder))
    start(stack, clients, sys.executable, "-c", HTTP_LOAD, port)
    port = stack.enter_context(services.postgres(groups["postgres"], folder))
    pgbench = [*services.postgres_program(folder, "pgbench"), "-h", "127.0.0.1", "-p", str(port), "postgres"]
    time.sleep(1)
    subprocess.run([*pgbench, "-i"], check=True, stderr=subprocess.DEVNULL)
    start(stack, clients, *pgbench, "-T", 86400, "-c", 2)
    start(stack, groups["python3"], sys.executable, "-c", PYTHON_LOAD)
    for mode in "deep", "sort":
        start(stack, groups[mode], tool("call-stacks"), mode, 10**8)
    return groups


def time_probe(seconds: int) -> float:
    """Nanoseconds for each run of the stack probe, by the kernel's BPF statistics, which are on while this runs."""
    text = subprocess.check_output([tool("bpf-run-time"), "take_stack", str(seconds)], text=True)
    return float(text)


def main() -> int:
    with contextlib.ExitStack() as stack:
        top = Cgroup(f"/perfcmp-bench-{os.urandom(4).hex()}")
        stack.callback(top.remove)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        groups = start_programs(stack, top, folder)
        tools = {name: top.make(name, weight=1000) for name in ("flat", "stacks", "perf")}
        daemons = {}
        for name, config in ("flat", "[profile]\nstack_rate = 0\n"), ("stacks", ""):
            (folder / name).mkdir()
            daemons[name] = Daemon(folder / name, config, interval=None, prefix=tools[name].command()).start()
            stack.callback(daemons[name].stop)
        perf = start(stack, tools["perf"], "perf", "record", "-a", "-F", 19, "-e", "cpu-clock", "--call-graph", "dwarf",
                     "--no-bpf-event",
                     "-N", "-o", folder / "perf.data")
        time.sleep(WARM_UP_SECONDS)

        def usage() -> list[int]:
            return [group.cpu_stat()["usage_usec"] for group in (top, *tools.values())]

        before, first = usage(), daemons["stacks"].epoch() + 1
        time.sleep(SECONDS)
        busy, flat, stacks, recording = (after - start for after, start in zip(usage(), before))
        pids = daemons["stacks"].pids()
        memory = (sum(field(f"/proc/{pid}/smaps_rollup", "Pss") for pid in pids) * 1024 + map_bytes(pids)) / 2**20
        perf_memory = field(f"/proc/{perf.pid}/smaps_rollup", "Pss") / 1024
        query = "profile", "--folded", "--epochs", f"{first}..{first + SECONDS - 2}", "--cgroup"
        folded = {name: parse_folded(daemons["stacks"].ctl(*query, group.path)) for name, group in groups.items()}
        kernel = time_probe(20) * 19e-9
        perf.terminate()
        perf.wait()
        started = sum(os.times()[2:4])
        report = subprocess.run(["perf", "script", "-i", folder / "perf.data", "-F", "comm,ip,sym", "--no-inline"],
                                text=True,
                                capture_output=True).stdout
        unwinding = (sum(os.times()[2:4]) - started) / len(re.findall(r"^\S", report, re.M)) * 19

    cost = (stacks - flat) / busy + kernel
    print(f"{busy / SECONDS / 1e6:.2f} CPUs were busy for {SECONDS} s. Of each busy CPU:")
    print(f"  stacks cost {cost:.3%} (at most {CPU_BAR:.2%}), of which {kernel:.3%} in the kernel")
    print(f"  the daemon costs {flat / busy:.3%} without them")
    print(f"  perf record costs {recording / busy:.3%} besides the kernel's part,"
          f" and perf script {unwinding:.3%} more to unwind")
    print(f"Memory: the daemon with its maps {memory:.1f} MiB (at most {MEMORY_BAR_MIB}),"
          f" perf record {perf_memory:.1f} MiB")
    complete = {name: 1 - share(each, "[cut]") for name, each in folded.items()}
    for name, each in folded.items():
        print(f"  {name:13} {complete[name]:6.1%} of {each.total()} stacks are complete")
    return 0 if cost <= CPU_BAR and memory <= MEMORY_BAR_MIB and min(complete.values()) >= COMPLETE_BAR else 1


if __name__ == "__main__":
    sys.exit(main())
