#!/usr/bin/python3
"""An ordinary hour of Redis and nginx should raise no incident, and each of five causes before it exactly one.

The daemon has its default settings and watches the whole host, so other work meanwhile must be in a cpu.idle cgroup.
"""
import contextlib
import multiprocessing
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from harness import services  # noqa: E402
from harness.cgroup import Cgroup  # noqa: E402
from harness.daemon import Daemon  # noqa: E402
from harness.load import Load  # noqa: E402
from harness.paths import SOURCE  # noqa: E402

MINUTES = int(os.environ.get("MINUTES", 60))
CPUS = sorted(os.sched_getaffinity(0))
# Requests a second to each server. For 15 s of every 100 there are six times as many.
RATE, BURST_FACTOR, BURST_SECONDS, BURST_EVERY = 300, 6, 15, 100
CAUSE_SECONDS, CALM_SECONDS = 30, 30
# One of them starts every minute, at ordinary priority.
CRON_JOBS = ["gzip -c access.log | head -c 20M | wc", "find /usr -xdev | sort | sha256sum",
             "tar -cf - /usr/include | xz -1 | wc", "tail -n 200000 access.log | sort | uniq -c | wc"]


def send_requests(port: int, request: bytes, end: bytes) -> None:
    """At random times, which a slow server does not put off."""
    gaps = random.Random(len(request))
    with socket.create_connection(("127.0.0.1", port)) as connection:
        began = due = time.monotonic()
        while True:
            bursts = (due - began) % BURST_EVERY >= BURST_EVERY - BURST_SECONDS
            due = max(due, time.monotonic() - 1) + gaps.expovariate(RATE * (BURST_FACTOR if bursts else 1))
            time.sleep(max(0, due - time.monotonic()))
            connection.sendall(request)
            reply = b""
            while not reply.endswith(end):
                reply += connection.recv(65536)


class Host:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.top = Cgroup(f"/perfcmp-bench-{os.urandom(4).hex()}")
        stack.callback(self.top.remove)
        self.redis, self.nginx, self.clients, self.cron = (
            self.top.make(f"{name}.service", weight=100) for name in ("redis", "nginx", "clients", "cron"))
        self.build = self.top.make("build.service", weight=1)
        self.start_redis(stack)
        self.start_nginx(stack)
        self.daemon = Daemon(self.folder, interval=None).start()
        stack.callback(self.daemon.stop)

    def start_client(self, stack: contextlib.ExitStack, port: int, request: bytes, end: bytes) -> None:
        client = multiprocessing.Process(target=send_requests, args=(port, request, end))
        client.start()
        stack.callback(client.kill)
        self.clients.add(client.pid)

    def start_redis(self, stack: contextlib.ExitStack) -> None:
        port = stack.enter_context(services.redis(self.redis, self.folder, "--save", "300 1", "--enable-debug-command",
                                                  "local"))
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"DEBUG POPULATE 1000000\r\n")
            assert connection.recv(100) == b"+OK\r\n"
        self.start_client(stack, port, b"INCR visits\r\n", b"\r\n")

    def start_nginx(self, stack: contextlib.ExitStack) -> None:
        port = stack.enter_context(services.nginx(self.nginx, self.folder))
        self.start_client(stack, port, services.NGINX_REQUEST, services.NGINX_REPLY_END)

    def start_job(self, group: Any, script: str) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(group.command("sh", "-c", script), cwd=self.folder, stdin=subprocess.DEVNULL,
                                stdout=subprocess.DEVNULL)

    def incidents(self) -> list[Any]:
        return list(self.daemon.ctl.json("alerts")["incidents"])

    def live_ordinarily(self) -> None:
        build = f"rm -rf build; nice -19 sh -ec 'meson setup build {SOURCE}; ninja -C build -j {2 * len(CPUS)}'"
        jobs = []
        for minute in range(1, MINUTES + 1):
            time.sleep(45)
            jobs.append(self.start_job(self.cron, CRON_JOBS[minute % len(CRON_JOBS)]))
            if minute % 10 == 2:
                jobs.append(self.start_job(self.build, build))
            time.sleep(15)
        assert not any([job.wait() for job in jobs])


@contextlib.contextmanager
def spinning(group: Any, name: str) -> Iterator[Any]:
    load = Load("spin", group, threads=4 * len(CPUS), name=name)
    try:
        yield load
    finally:
        load.stop()


def hog(host: Host) -> None:
    with spinning(host.top.make("etl.service", weight=1000), "etl"):
        time.sleep(CAUSE_SECONDS)


def tight_limit(host: Host) -> None:
    host.nginx.set_limit(0.02)
    time.sleep(CAUSE_SECONDS)
    host.nginx.set_limit(None)


def backup_within_redis(host: Host) -> None:
    """At Redis's own priority it would be harmless: the scheduler lets a thread that wakes go first."""
    with spinning(host.redis, "backup") as load:
        subprocess.run(["renice", "-n", "-10", *os.listdir(f"/proc/{load.pid}/task")], check=True,
                       stdout=subprocess.DEVNULL)
        time.sleep(CAUSE_SECONDS)


def realtime_bursts(host: Host) -> None:
    group = host.top.make("audio.service")
    group.allow_realtime()
    with contextlib.ExitStack() as stack:
        loads = [Load("serve", group, cpus=[cpu], held=True, rate=1, work=60000, name="mixer") for cpu in CPUS]
        for load in loads:
            stack.callback(load.stop)
            load.chrt("--fifo", 10)
        for load in loads:
            load.resume()
        time.sleep(CAUSE_SECONDS)


def bursting_neighbour(host: Host) -> None:
    group = host.top.make("report.service", weight=1000)
    for _ in range(8):
        with spinning(group, "report"):
            time.sleep(4)
        time.sleep(3)


CAUSES: dict[Callable[[Host], None], str] = {
    hog: "behind etl.service", tight_limit: "throttled", backup_within_redis: "(backup)", realtime_bursts: "(mixer",
    bursting_neighbour: "behind report.service"}


def report(title: str, incidents: list[Any], holds: bool) -> bool:
    print(f"{title}: {len(incidents)} incidents{'' if holds else ': MISSED'}", flush=True)
    for incident in incidents:
        print("  {rule}, epochs {first_epoch}..{last_epoch}: {summary}".format_map(incident))
    return holds


def main() -> int:
    with contextlib.ExitStack() as stack:
        host = Host(stack)
        time.sleep(CALM_SECONDS)
        results = [report("the start", host.incidents(), not host.incidents())]
        for plant, culprit in CAUSES.items():
            n_before = len(host.incidents())
            plant(host)
            time.sleep(CALM_SECONDS)
            new = host.incidents()[n_before:]
            results.append(report(plant.__name__.replace("_", " "), new, len(new) == 1
                                  and culprit in new[0]["summary"]))
        n_before = len(host.incidents())
        host.live_ordinarily()
        new = host.incidents()[n_before:]
        results.append(report(f"{MINUTES} ordinary minutes", new, not new))
        if recording := os.environ.get("RECORDING"):
            host.daemon.ctl("save", "--last", "1d", "-o", recording)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
