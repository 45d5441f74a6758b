"""What a reply about very many cgroups costs the daemon."""
import re
from pathlib import Path

import pytest

from harness.varlink import RECORDER, Connection
from harness.wait import wait_until

pytestmark = pytest.mark.host


@pytest.fixture
def daemon(start_daemon):
    """Its history has 7,200 new cgroups a day."""
    daemon = start_daemon("[profile]\nenabled = no\n", start=False)
    daemon.backfill(short_lived_cgroups=50)
    return daemon.start()


def ask(daemon, method, last):
    with Connection(daemon.socket) as client:
        return client.call(f"{RECORDER}.{method}", last=last)["parameters"]


def peak_memory(daemon):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{daemon.pid}/status").read_text())[1]) << 10


@pytest.mark.parametrize("method, bytes_a_cgroup", [("GetCgroups", 2000), ("DiffCgroups", 4000)])
def test_it_takes_little_memory_and_gives_it_back(daemon, method, bytes_a_cgroup):
    memory = daemon.working_memory()
    Path(f"/proc/{daemon.pid}/clear_refs").write_text("5")
    peak = peak_memory(daemon)
    for _ in range(3):
        n_cgroups = len(ask(daemon, method, "2d")["cgroups"])
        wait_until(lambda: daemon.working_memory() < memory + (7 << 20), "memory to be given back")
    assert n_cgroups > 14_000 and (peak_memory(daemon) - peak) / n_cgroups < bytes_a_cgroup


def test_past_the_limit_it_is_refused_and_the_client_still_answers(daemon):
    for method in "GetCgroups", "DiffCgroups":
        assert "a reply holds at most 32768" in ask(daemon, method, "5d")["message"]
    assert len(daemon.ctl.json("cgroups", "--last", "5d")["cgroups"]) > 32768
