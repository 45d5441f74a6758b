"""Each allocation of an epoch and of a request fails in turn, in a running daemon."""
import mmap
import time

import pytest

from harness.paths import BUILD
from harness.stretch import DOMINANT_WEIGHT, spare_cpus
from harness.varlink import RECORDER, Connection, encode, read_request
from harness.wait import wait_until

pytestmark = pytest.mark.host

COUNT, FAIL_AT, LEFT_OVER = range(3)
# glibc and zstd set some up at their first use, and json-c 0.16 loses a key when an object cannot grow.
LIBRARY_BLOCKS = 5
CONFIG = "[counters]\nevents = cpu-clock\n[profile]\nrate = 199\n"


@pytest.fixture
def start_failing(start_daemon, tmp_path):
    """Gives a daemon and the numbers that it shares with tests/preload/fail-allocation.c."""
    path = tmp_path / "allocations"
    path.write_bytes(bytes(24))
    with open(path, "r+b") as file:
        numbers = memoryview(mmap.mmap(file.fileno(), 24)).cast("q")
    env = {"LD_PRELOAD": str(BUILD / "tests/fail-allocation.so"), "ALLOCATIONS_FILE": str(path)}
    return lambda config, interval: (start_daemon(config, interval=interval, env=env), numbers)


def left_over(daemon, numbers):
    daemon.stop()
    return numbers[LEFT_OVER]


def allocations_in(numbers, seconds):
    before = numbers[COUNT]
    time.sleep(seconds)
    return numbers[COUNT] - before


def test_an_epoch_is_right_or_not_measured(start_failing, cgroups, start_load):
    cgroups.set_weight(DOMINANT_WEIGHT)
    group = cgroups.make("busy", limit=4)
    start_load("spin", group, cpus=spare_cpus(1), threads=2)
    daemon, numbers = start_failing(CONFIG, "10ms")
    daemon.wait_epochs(150)
    # A reader of symbols and rules allocates as much as thousands of epochs do.
    in_an_epoch = sorted(allocations_in(numbers, 0.1) for _ in range(12))[2] // 10
    usual_left_over = left_over(daemon, numbers)

    first = daemon.start().wait_epochs(150)
    for nth in range(1, 3 * in_an_epoch // 2):
        numbers[FAIL_AT] = numbers[COUNT] + nth
        wait_until(lambda: numbers[COUNT] >= numbers[FAIL_AT] or not daemon.running, "the failure", poll=0.004)
        time.sleep(0.035)
        assert daemon.running, f"allocation {nth}:\n{daemon.log}"
    last = daemon.wait_epochs(5)

    status = daemon.status()
    print(in_an_epoch, "allocations;", {source["name"]: source["failed_epochs"] for source in status["sources"]})
    assert all(source["state"] != "failed" for source in status["sources"])
    assert any(source["failed_epochs"] for source in status["sources"]) and status["missed_epochs"]
    with Connection(daemon.socket) as client:
        reports = [client.call(f"{RECORDER}.GetCgroups", epochs=str(number))["parameters"]
                   for number in range(first, last)]
    shares = [row["cpu_time_ns"] / report["covered_ns"] for report in reports for row in report.get("cgroups") or []
              if row["path"] == group.path]
    # It has one CPU, so what a failed epoch left behind would show as two. A busy host can delay one sample.
    assert sum(share > 1.6 for share in shares) < len(shares) / 100
    assert sum(shares) / len(shares) == pytest.approx(1, abs=0.15)
    assert left_over(daemon, numbers) <= usual_left_over + LIBRARY_BLOCKS


@pytest.mark.parametrize("call", [
    encode(f"{RECORDER}.GetOutline"), encode(f"{RECORDER}.ListIncidents"),
    encode(f"{RECORDER}.GetCgroups", {"epochs": "1"}), read_request(last_epoch=1, sections=0xfff),
], ids=["GetOutline", "ListIncidents", "GetCgroups", "Read"])
def test_a_reply_is_right_or_an_error(start_failing, call):
    daemon, numbers = start_failing("[profile]\nenabled = no\n", "10ms")
    daemon.stop()
    daemon.interval = "1m"

    def ask():
        with Connection(daemon.socket) as client:
            client.send(call)
            return client.receive()

    def start():
        daemon.start(wait=False)
        wait_until(lambda: daemon.ctl.run("status", status=None).returncode == 0, "the daemon")
        return ask()

    start()
    usual_left_over = left_over(daemon, numbers)
    right, before = start(), numbers[COUNT]
    assert ask() == right and "error" not in right
    n_errors = 0
    for nth in range(1, numbers[COUNT] - before + 1):
        numbers[FAIL_AT] = numbers[COUNT] + nth
        reply = ask()
        failed = reply is None or "error" in reply
        assert daemon.running and (failed or reply == right), f"allocation {nth}: {reply}\n{daemon.log}"
        n_errors += failed
    numbers[FAIL_AT] = 0
    assert n_errors > 0 and ask() == right
    assert left_over(daemon, numbers) <= usual_left_over + LIBRARY_BLOCKS
