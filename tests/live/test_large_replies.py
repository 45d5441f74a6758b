"""What a reply about very many cgroups costs the daemon."""
import contextlib
import random
import re
import socket
from pathlib import Path

import pytest

from harness.varlink import RECORDER, Connection, read_request
from harness.wait import wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]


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


@pytest.mark.parametrize("method, bytes_a_cgroup", [("GetCgroups", 2600), ("DiffCgroups", 4000)])
def test_it_takes_little_memory_and_gives_it_back(daemon, method, bytes_a_cgroup):
    memory = daemon.working_memory()
    Path(f"/proc/{daemon.pid}/clear_refs").write_text("5")
    peak = peak_memory(daemon)
    for _ in range(3):
        n_cgroups = len(ask(daemon, method, "2d")["cgroups"])
        wait_until(lambda: daemon.working_memory() < memory + (3 << 20), "memory to be given back")
    print(n_cgroups, "cgroups,", (peak_memory(daemon) - peak) / n_cgroups, "bytes each")
    assert n_cgroups > 14_000 and (peak_memory(daemon) - peak) / n_cgroups < bytes_a_cgroup


def test_memory_is_given_back_wherever_a_reply_lands(daemon):
    """Whether a reply gets a mapping of its own, or a hole in the heap, depends on the queries before it."""
    memory = daemon.working_memory()
    for hours in random.Random(1).sample(range(24, 60), 12):
        for method in "DiffCgroups", "GetCgroups":
            ask(daemon, method, f"{hours}h")
            wait_until(lambda: daemon.working_memory() < memory + (3 << 20), "memory to be given back")


def test_replies_left_unread_are_given_back_when_their_clients_go(daemon):
    """Each is a full page of epochs, a quarter of a MiB. Those that stay keep the heap from simply shrinking."""
    request = read_request()
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Connection(daemon.socket)) for _ in range(48)]
        for client in clients:
            client.send(request)
            assert client.socket.recv(1, socket.MSG_PEEK)
        daemon.wait_epochs(2)
        held = daemon.working_memory()
        for client in clients[:40]:
            client.socket.close()
        wait_until(lambda: daemon.working_memory() < held - (8 << 20), "memory to be given back")


def test_past_the_limit_it_is_refused_and_the_client_still_answers(daemon):
    for method in "GetCgroups", "DiffCgroups":
        assert "a reply holds at most 32768" in ask(daemon, method, "5d")["message"]
    assert len(daemon.ctl.json("cgroups", "--last", "5d")["cgroups"]) > 32768
