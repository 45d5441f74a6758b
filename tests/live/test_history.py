"""Marks, recordings, restarts and kills, with a running daemon."""
import json
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import paths
from harness.wait import wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]
SECOND = 10**9


def usage(ctl, *options):
    return {row["path"]: (row["cpu_time_ns"], row["run_delay_ns"]) for row in ctl.json("cgroups", *options)["cgroups"]}


def test_a_mark_closes_the_epoch_at_once(start_daemon):
    daemon = start_daemon(interval="60s", start=False).start(wait=False)
    wait_until(lambda: daemon.ctl.run("mark", "first", status=None).returncode == 0, "the first mark")
    before = time.time_ns()
    mark = daemon.ctl.json("mark", "deploy")
    assert mark["epoch"] == 2 and before < mark["time_ns"] < time.time_ns()
    assert daemon.ctl.json("cgroups", "--since", "first", "--until", "deploy")["window"]["n_epochs"] == 1
    assert "would be read as a time" in daemon.ctl.error("mark", "10m", status=2)


def test_diff_around_a_mark_splits_the_load_exactly(daemon, cgroups, start_load):
    group = cgroups.make("web")
    load = start_load("spin", group, held=True)
    daemon.wait_epochs(2)
    daemon.ctl("mark", "start")
    before = load.totals()
    mark = daemon.ctl.json("mark", "deploy")
    answer = daemon.ctl.json("diff", "--around", "deploy")
    assert (answer["baseline"]["last_epoch"], answer["current"]["first_epoch"]) == (mark["epoch"], mark["epoch"] + 1)

    load.resume()
    daemon.wait_epochs(3)
    load.hold()
    daemon.wait_epochs(2)
    assert group.path not in usage(daemon.ctl, "--since", "start", "--until", "deploy")
    truth = (load.totals() - before)["cpu_time_ns"]
    assert usage(daemon.ctl, "--since", "deploy")[group.path][0] == pytest.approx(truth, rel=0.01)


@pytest.mark.sanitized
def test_a_clean_stop_loses_nothing_and_is_marked(daemon):
    last = daemon.wait_epochs(3)
    before = usage(daemon.ctl, "--epochs", f"1..{last}")
    daemon.stop()
    daemon.start()
    assert usage(daemon.ctl, "--epochs", f"1..{last}") == before
    window = daemon.ctl.json("cgroups", "--since", "start")["window"]
    assert window["n_epochs"] == window["last_epoch"] and window["gap_ns"] > 0
    assert [mark["kind"] for mark in daemon.ctl.json("mark")["marks"]][:2] == ["start", "restart"]
    assert daemon.ctl.json("cgroups", "--since", "boot")["window"]["first_epoch"] == 1


def test_a_changed_limit_is_marked(daemon, cgroups, start_load):
    group = cgroups.make("web", limit=0.5)
    start_load("sleep", group)
    daemon.wait_epochs(3)
    group.set_limit(0.25)
    wait_until(lambda: any(mark["kind"] == "limit" and group.path in mark["name"]
                           for mark in daemon.ctl.json("mark")["marks"]), "the mark")


@pytest.mark.sanitized
def test_a_saved_window_reads_the_same_without_the_daemon_or_privilege(daemon):
    last = daemon.wait_epochs(3)
    path = daemon.directory / "a.pcmp"
    daemon.ctl("save", "-o", path, "--epochs", f"2..{last}")
    live = daemon.ctl.json("cgroups", "--epochs", f"2..{last}")["cgroups"]
    daemon.stop()
    with open(path, "rb") as stream, open(paths.PERFCMPCTL, "rb") as program:
        text = subprocess.check_output([f"/proc/self/fd/{program.fileno()}", "cgroups", "--json", "-i", "-"],
                                       stdin=stream, pass_fds=[program.fileno()], user="nobody")
    assert json.loads(text)["cgroups"] == live


@pytest.mark.sanitized
def test_record_covers_just_its_command_and_passes_on_its_status(daemon, cgroups, tmp_path):
    group = cgroups.make("build")
    path = tmp_path / "a.pcmp"
    work = group.command("sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done; exit 7")
    before = time.time_ns()
    daemon.ctl.run("record", "-o", path, "--", *work, status=7)
    window = daemon.ctl.json("cgroups", "-i", path)["window"]
    assert before < window["start_ns"] < window["end_ns"] < time.time_ns()
    # The timeslice in which the shell changes its cgroup may count for either.
    truth = group.cpu_stat()["usage_usec"] * 1000
    assert usage(daemon.ctl, "-i", path)[group.path][0] == pytest.approx(truth, abs=25_000_000)

    daemon.ctl.run("record", "-o", path, "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)
    assert "cannot run" in daemon.ctl.error("record", "-o", path, "--", "/no/such/program", status=127)
    daemon.ctl.error("record", "-o", tmp_path / "missing/a.pcmp", "--", "touch", tmp_path / "ran")
    assert not (tmp_path / "ran").exists()


def test_a_suspend_is_a_gap_with_true_rates(start_daemon, cgroups, start_load, tmp_path):
    slept = tmp_path / "slept"
    slept.write_bytes(bytes(8))
    group = cgroups.make("busy")
    start_load("spin", group)
    daemon = start_daemon(interval="50ms", env={"LD_PRELOAD": paths.tool("suspend.so"), "SUSPENDED_NS_FILE": slept})
    first = daemon.wait_epochs(12)
    with open(slept, "r+b") as file:
        file.write((3600 * SECOND).to_bytes(8, sys.byteorder))
    last = daemon.wait_epochs(10)

    answer = daemon.ctl.json("cgroups", "--epochs", f"{first - 10}..{last}")
    assert answer["window"]["gap_ns"] == pytest.approx(3600 * SECOND, abs=SECOND)
    row = next(row for row in answer["cgroups"] if row["path"] == group.path)
    assert row["cpu_time_ns"] + row["run_delay_ns"] == pytest.approx(answer["window"]["covered_ns"], rel=0.25)


def window_of(daemon, *options):
    return daemon.ctl.json("report", *options)["window"]


def kill_twice(daemon, seed):
    """Returns the seconds that each kill cost."""
    chance = random.Random(seed)
    losses = []
    lifetimes = [chance.uniform(10, 13), chance.uniform(0, 3)]
    chance.shuffle(lifetimes)
    n_older = 0
    daemon.start()
    for lifetime in lifetimes:
        time.sleep(lifetime)
        run = window_of(daemon, "--since", "restart" if losses else "start")
        daemon.kill()
        killed_ns = time.time_ns()
        daemon.start()

        everything, new = window_of(daemon, "--epochs", "1.."), window_of(daemon, "--since", "restart")
        assert new["first_epoch"] > run["last_epoch"], "an epoch's number was used again"
        old = window_of(daemon, "--until", "restart", "--last", "1h") if everything["gap_ns"] else None
        n_kept = old["last_epoch"] - run["first_epoch"] + 1 if old and old["last_epoch"] >= run["first_epoch"] else 0
        assert (old["n_epochs"] if old else 0) == n_older + n_kept, "an older epoch is missing"
        n_older += n_kept
        losses.append((killed_ns - (old["end_ns"] if n_kept else run["start_ns"])) / SECOND)
        assert not daemon.status()["store"]["problems"]
    daemon.stop()
    return losses


def test_a_hundred_kills_lose_at_most_ten_seconds_each_and_nothing_older(start_daemon):
    daemons = [start_daemon(interval="1s", user="nobody", start=False) for _ in range(50)]
    with ThreadPoolExecutor(len(daemons)) as pool:
        losses = sum(pool.map(kill_twice, daemons, range(len(daemons))), [])
    print(f"the longest loss was {max(losses):.1f} s")
    assert len(losses) == 100 and 0 < max(losses) <= 10


def test_no_sum_is_passed_over_when_epochs_arrive_during_a_pass(start_daemon):
    """Twenty incidents keep every tier of their ten minutes, and the backfill races the compactor through them."""
    daemon = start_daemon("[history]\nkeep_10s = 15m\n", start=False)
    daemon.backfill(incidents=20)
    daemon.start().stop()
    epochs, sums = (tier["covered_ns"] for tier in daemon.start().status()["store"]["tiers"][:2])
    assert epochs >= 20 * 600 * SECOND and sums >= epochs - 20 * SECOND
