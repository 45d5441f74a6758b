"""The Varlink socket, and what clients cannot do to the daemon."""
import contextlib
import os
import re
import resource
import select
import stat
import subprocess
import time

import pytest

from harness.paths import tool
from harness.varlink import RECORDER, Connection, encode, read_request
from harness.wait import wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]
STATUS = f"{RECORDER}.GetStatus"
UNREAD_LIMIT = 16 << 20


@pytest.fixture(scope="module")
def served(module_start_daemon):
    daemon = module_start_daemon()
    daemon.wait_epochs(2)
    return daemon


def test_only_owner_and_group_may_connect(served):
    assert stat.S_IMODE(served.socket.stat().st_mode) == 0o660
    with open(served.ctl.command()[0], "rb") as program:
        refused = subprocess.run([f"/proc/self/fd/{program.fileno()}", "status", "--socket", served.socket], user=1,
                                 group=1, extra_groups=[], pass_fds=[program.fileno()], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "no permission" in refused.stderr and "group perfcmp" in refused.stderr


def test_descriptions_declare_what_is_served(served):
    with Connection(served.socket) as client:
        for interface in client.call("org.varlink.service.GetInfo")["parameters"]["interfaces"]:
            reply = client.call("org.varlink.service.GetInterfaceDescription", interface=interface)
            text = reply["parameters"]["description"]
            assert f"interface {interface}\n" in text
            if interface == RECORDER:
                recorder = text
        for method in re.findall(r"^method (\w+)", recorder, re.M):
            assert "NotFound" not in client.call(f"{RECORDER}.{method}").get("error", "")
        declared = re.search(r"method GetStatus\(\) -> \((.*?)\n\)", recorder, re.S)[1]
        assert set(client.call(STATUS)["parameters"]) == set(re.findall(r"(\w+):", declared))


@pytest.mark.sanitized
def test_other_programs_get_cgroups_and_diffs_as_plain_json(served):
    with Connection(served.socket) as client:
        assert client.call(f"{RECORDER}.GetCgroups", epochs="1..2")["parameters"] == served.ctl.json(
            "cgroups", "--epochs", "1..2")
        diff = client.call(f"{RECORDER}.DiffCgroups", epochs="2")["parameters"]
        assert diff["cgroups"] == served.ctl.json("diff", "--epochs", "2")["cgroups"]


@pytest.mark.sanitized
def test_errors_end_the_call_but_not_the_connection(served):
    with Connection(served.socket) as client:
        assert client.call(f"{RECORDER}.Nothing")["error"] == "org.varlink.service.MethodNotFound"
        assert client.call("org.example.Thing.Do")["error"] == "org.varlink.service.InterfaceNotFound"
        assert client.call(f"{RECORDER}.Read", first_epoch="1")["parameters"] == {"parameter": "first_epoch"}
        assert "not a duration" in client.call(f"{RECORDER}.GetCgroups", last="soon")["parameters"]["message"]
        assert client.call(STATUS)["parameters"]["pid"] == served.pid


@pytest.mark.parametrize("method, name, value", [
    (f"{RECORDER}.GetCgroups", "lats", "1s"), (f"{RECORDER}.GetCgroups", "vs", "1s"),
    (f"{RECORDER}.DiffCgroups", "las", "1s"), (f"{RECORDER}.GetCgroups", "last", 1), (STATUS, "version", "1"),
    (f"{RECORDER}.GetMetrics", "openmetrics", "yes"), (f"{RECORDER}.Mark", "nane", "deploy"),
    ("io.perfcmp.Counters.Pause", "duration", 5), (f"{RECORDER}.Mark", "name", "a\0b"),
    (f"{RECORDER}.DiffCgroups", "vs", "1s\0"),
])
@pytest.mark.sanitized
def test_a_parameter_that_the_method_does_not_declare_is_refused(served, method, name, value):
    with Connection(served.socket) as client:
        assert client.call(method, **{name: value}) == {"error": "org.varlink.service.InvalidParameter",
                                                        "parameters": {"parameter": name}}


def test_optional_parameters_may_be_null(served):
    with Connection(served.socket) as client:
        assert "cgroups" in client.call(f"{RECORDER}.DiffCgroups", last=None, epochs="2", vs=None)["parameters"]
        assert "text" in client.call(f"{RECORDER}.GetMetrics", openmetrics=True)["parameters"]


@pytest.mark.sanitized
def test_calls_may_be_pipelined_split_or_one_way(served):
    calls = encode(STATUS, oneway=True) + encode(f"{RECORDER}.GetOutline") + encode(STATUS)
    with Connection(served.socket) as client:
        for piece in [calls, *(bytes([byte]) for byte in calls)]:
            client.send(piece)
        for _ in range(2):
            assert "stretches" in client.receive()["parameters"]
            assert "missed_epochs" in client.receive()["parameters"]


@pytest.mark.parametrize("request_bytes, cause", [
    (b"GET / HTTP/1.0\r\n\r\n\0", "bad JSON"),
    (b"[]\0", "not an object"),
    (b'{"method": 1}\0', "needs a string"),
    (b'{"method": "\xe9"}\0', "bad JSON"),
    (b'{"method": "a.B", "parameters": {"x": ' + b"[" * 40 + b"]" * 40 + b"}}\0", "too deep"),
    (b" " * (4 << 20), "at most 16384 bytes"),
], ids=["http", "array", "no-method", "latin-1", "deep", "endless"])
@pytest.mark.sanitized
def test_a_malformed_request_is_told_why_and_dropped(served, request_bytes, cause):
    with Connection(served.socket) as client:
        client.send(request_bytes)
        assert cause in client.receive()["parameters"]["message"]
        assert client.receive() is None


def test_bad_clients_do_not_hold_up_epochs(start_daemon):
    daemon = start_daemon(interval="500ms")
    flood = read_request()
    with contextlib.ExitStack() as stack:
        for number in range(90):
            client = stack.enter_context(Connection(daemon.socket))
            client.send([b"", b'{"method": "io.perf', flood * 300][number % 3])
        daemon.wait_epochs(4)
        assert daemon.status()["missed_epochs"] == 0
    wait_until(lambda: daemon.status()["clients"] == 1, "the connections to be let go")


@pytest.fixture
def large_requests(start_daemon, cgroups):
    """A daemon, the size of its reply, and clients that have asked it for three times what may be left unread."""
    daemon = start_daemon()
    subprocess.run([tool("cgroup-churn"), cgroups.make("x" * 200).directory, "3000"], check=True)
    request = encode(f"{RECORDER}.DiffCgroups", {"epochs": f"2..{daemon.wait_epochs(2)}"})
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(Connection(daemon.socket))
        first.send(request)
        size = 0
        while not (chunk := first.socket.recv(1 << 20)).endswith(b"\0"):
            size += len(chunk)
        size += len(chunk)
        assert size > 1 << 20
        clients = [stack.enter_context(Connection(daemon.socket)) for _ in range(3 * UNREAD_LIMIT // size)]
        for client in clients:
            client.send(request)
        yield daemon, size, clients


def test_clients_that_read_slowly_get_all_of_large_replies(large_requests):
    daemon, _, clients = large_requests
    unfinished = {client.socket for client in clients}
    while unfinished:
        for ready in select.select(unfinished, [], [])[0]:
            chunk = ready.recv(1 << 17)
            assert chunk, "it was dropped"
            if chunk.endswith(b"\0"):
                unfinished.remove(ready)
        time.sleep(0.05)
    assert daemon.status()["dropped_clients"] == 0


def test_clients_that_never_read_give_way_to_one_that_does(large_requests):
    daemon, size, clients = large_requests
    with Connection(daemon.socket) as client:
        assert client.call(f"{RECORDER}.DiffCgroups", last="1m")["parameters"]["cgroups"]
    n_held = len(clients) - daemon.status()["dropped_clients"]
    assert UNREAD_LIMIT / 2 < n_held * size < 2 * UNREAD_LIMIT


@pytest.mark.parametrize("method", [f"{RECORDER}.Mark", "io.perfcmp.Counters.Pause"])
def test_requests_that_disturb_every_cpu_are_rationed(start_daemon, method):
    with Connection(start_daemon().socket) as client:
        for n_served in range(5000):
            if "error" in (reply := client.call(method)):
                break
    assert n_served >= 200 and "the limit is 10 a second" in reply["parameters"]["message"]


@pytest.mark.sanitized
def test_connections_are_limited_per_user(start_daemon):
    daemon = start_daemon()
    with contextlib.ExitStack() as stack:
        clients = []
        while "error" not in (client := stack.enter_context(Connection(daemon.socket))).call(STATUS):
            clients.append(client)
        assert len(clients) == 256
        assert "too many connections" in daemon.ctl.error("status")
        clients[0].socket.close()
        wait_until(lambda: daemon.ctl.run("status", status=None).returncode == 0, "a free place")


def test_idle_clients_at_the_descriptor_limit(start_daemon):
    daemon = start_daemon(prefix=["prlimit", "--nofile=128"])
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(Connection(daemon.socket))
        before, started = daemon.status(), time.monotonic()
        daemon.wait_epochs(5)
        after = daemon.status()
    assert after["dropped_clients"] > 70
    assert [source["failed_epochs"] for source in after["sources"]] == [0] * len(after["sources"])
    assert after["cpu_time_ns"] - before["cpu_time_ns"] < 0.5e9 * (time.monotonic() - started), "it spins"
    assert daemon.log.count("dropped a client") == 1


def test_no_descriptor_at_all_pauses_accepting(start_daemon):
    daemon = start_daemon()

    def limit(soft):
        subprocess.run(["prlimit", f"--pid={daemon.pid}", f"--nofile={soft}:"], user=status["uid"],
                       group=os.stat(f"/proc/{daemon.pid}/task").st_gid, check=True)

    with Connection(daemon.socket) as watcher:
        status = watcher.call(STATUS)["parameters"]
        limit(3)
        with Connection(daemon.socket) as waiting:
            daemon.wait_log("cannot accept a client")
            wait_until(lambda: watcher.call(STATUS)["parameters"]["epochs"] > status["epochs"] + 3, "more epochs")
            limit(resource.getrlimit(resource.RLIMIT_NOFILE)[1])
            assert "parameters" in waiting.call(STATUS)
    assert daemon.log.count("cannot accept a client") == 1
