"""The daemon's life: privileges, settings, timing, and being the only one."""
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness.varlink import RECORDER, Connection
from harness.wait import TIMEOUT, wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]


def proc_status(task):
    return dict(line.split(":", 1) for line in (Path(task) / "status").read_text().splitlines())


def sources(daemon):
    return {source["name"]: source for source in daemon.status()["sources"]}


def test_the_process_that_reads_requests_has_no_privileges(daemon):
    for thread in Path(f"/proc/{daemon.pid}/task").iterdir():
        status = proc_status(thread)
        assert "0" not in status["Uid"].split() + status["Gid"].split() + status["Groups"].split()
        assert [int(status[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb")] == [0] * 5
        assert status["NoNewPrivs"].strip() == "1"

    def holds_the_socket(pid):
        inodes = {line.split()[6] for line in open("/proc/net/unix") if line.endswith(f" {daemon.socket}\n")}
        return any(os.readlink(fd)[8:-1] in inodes for fd in Path(f"/proc/{pid}/fd").iterdir())

    opener = daemon.status()["opener_pid"]
    assert int(proc_status(f"/proc/{opener}")["CapEff"], 16) != 0
    assert holds_the_socket(daemon.pid) and not holds_the_socket(opener)


@pytest.mark.sanitized
def test_without_root_it_serves_what_it_can_and_says_why(start_daemon, cgroups, start_load):
    daemon = start_daemon(user="nobody")
    daemon.wait_epochs(2)
    hook = sources(daemon)["hook"]
    assert hook["state"] == "failed" and "root" in hook["reason"]
    assert hook["reason"] in daemon.ctl("status")
    assert hook["reason"] in daemon.ctl.error("cgroups", "--per-cpu")

    idle, busy = cgroups.make("a"), cgroups.make("b")
    start_load("sleep", idle, rate=20)
    load = start_load("spin", busy, held=True)
    load.resume()
    daemon.wait_epochs(3)
    load.hold()
    daemon.wait_epochs(2)
    rows = [row for row in daemon.ctl.json("cgroups")["cgroups"] if row["path"] in (idle.path, busy.path)]
    assert [(row["path"], row["run_delay_ns"]) for row in rows] == [(busy.path, None), (idle.path, None)]
    usage_us = int((busy.directory / "cpu.stat").read_text().split()[1])
    assert rows[0]["cpu_time_ns"] == usage_us * 1000
    assert daemon.log.count(hook["reason"]) == 1


def test_epochs_do_not_drift(start_daemon):
    daemon = start_daemon(interval="20ms")
    daemon.wait_epochs(100)
    with Connection(daemon.socket) as client:
        def ticks():
            before = time.monotonic()
            status = client.call(f"{RECORDER}.GetStatus")["parameters"]
            return before, status["epochs"] + status["missed_epochs"], time.monotonic()

        earliest_start, first, latest_start = ticks()
        daemon.signal(signal.SIGSTOP)
        time.sleep(0.31)
        daemon.signal(signal.SIGCONT)
        daemon.wait_epochs(50)
        earliest_end, last, latest_end = ticks()
    assert (earliest_end - latest_start) / 0.02 - 1 <= last - first <= (latest_end - earliest_start) / 0.02 + 1
    assert daemon.status()["missed_epochs"] >= 14


@pytest.mark.sanitized
def test_a_reload_applies_good_settings_and_refuses_bad_ones(start_daemon):
    daemon = start_daemon("[daemon]\ninterval = 100ms\n", interval=None)
    daemon.reload("[daemon]\ninterval = 50ms\n")
    wait_until(lambda: daemon.status()["interval_ns"] == 50_000_000, "the new interval")
    daemon.reload("[daemon]\ninterval = 70ms\ncolour = red\n")
    daemon.wait_log(f"{daemon.config_path}:3: unknown setting 'colour'")
    daemon.wait_epochs(2)
    assert daemon.status()["interval_ns"] == 50_000_000


@pytest.mark.parametrize("shared, cause", [("--socket", "already listening"), ("--state-dir", "already using")])
def test_a_second_daemon_is_refused(daemon, start_daemon, shared, cause):
    second = start_daemon(start=False, args=[shared, daemon.socket if shared == "--socket" else daemon.state_dir])
    done = subprocess.run(second.command(), capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and cause in done.stderr
    daemon.wait_epochs(1)


def test_a_file_at_the_sockets_path_is_left_alone(start_daemon):
    daemon = start_daemon(start=False)
    daemon.socket.write_text("precious")
    done = subprocess.run(daemon.command(), capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and "not a socket" in done.stderr
    assert daemon.socket.read_text() == "precious"


@pytest.mark.sanitized
def test_it_cleans_up_however_it_ends(daemon):
    daemon.stop()
    assert not daemon.socket.exists()

    daemon.start()
    daemon.signal(signal.SIGKILL)
    daemon.process.wait()
    wait_until(lambda: not daemon.socket.exists(), "the opener to remove the socket")

    daemon.start().kill()
    daemon.start()
    os.kill(daemon.status()["opener_pid"], signal.SIGKILL)
    assert daemon.process.wait(TIMEOUT) == 1
    assert "the opener process has died" in daemon.log


def test_readiness_and_the_watchdog(start_daemon):
    name = f"perfcmp-test-{os.urandom(4).hex()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(TIMEOUT)
        daemon = start_daemon(env={"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "400000"})
        assert [manager.recv(4096) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        manager.close()
        daemon.stop()
