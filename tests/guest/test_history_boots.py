"""History across a power cut and a new kernel, and under a clock, a daemon and a disk that misbehave."""
import json

import pytest

from harness.guest import Guest, make_disk

SECOND = 10**9
YEAR = 365 * 86400 * SECOND

# N spinners on one CPU wait N - 1 seconds a second between them.
SPINNERS = """
spin() {
    for _ in $(seq "$2"); do in_cgroup "$1" taskset -c 1 sh -c 'while :; do :; done' & done
    sleep 1
}
"""

# Marks are written at once, so the power goes while the daemon is writing. Without them it goes between two writes.
FIRST_BOOT = SPINNERS + """
spin old 2
STATE_DIR=/disk/state start_daemon --interval 500ms
wait_epochs 24
perfcmpctl cgroups --epochs 1..4 --json >/share/early.json
while :; do
    perfcmpctl mark busy --json >>/share/marks
    perfcmpctl mark busy --json >>/share/marks
    echo writing
done
"""

SECOND_BOOT = SPINNERS + """
spin new 3
STATE_DIR=/disk/state start_daemon --interval 500ms
wait_epochs 8
perfcmpctl diff --around boot --window 3s --json >/share/diff.json
perfcmpctl diff --around boot --window 3s >/share/diff.txt
perfcmpctl cgroups --epochs 1..4 --json >/share/early.json
perfcmpctl cgroups --until boot --last 1h --json >/share/before.json
perfcmpctl status --json >/share/status.json
perfcmpctl mark --json >/share/marks.json

fsfreeze --freeze /disk
perfcmpctl mark frozen 2>/share/frozen-mark.txt || echo "exit $?" >>/share/frozen-mark.txt
perfcmpctl status --json >/share/frozen.json
perfcmpctl export >/share/frozen-metrics.txt
fsfreeze --unfreeze /disk
wait_until perfcmpctl mark thawed
perfcmpctl status --json >/share/thawed.json
"""


@pytest.fixture(scope="module")
def boots(tmp_path_factory):
    disk = make_disk(tmp_path_factory.mktemp("history") / "disk")
    with Guest("v15", cpus=2, disk=disk).start(FIRST_BOOT) as first:
        first.wait_for("writing\nwriting\n")
        first.pull_power()
    return first, Guest("v17", cpus=2, disk=disk).run(SECOND_BOOT)


def test_a_power_cut_costs_at_most_ten_seconds_and_nothing_older(boots):
    first, second = boots
    last_seen = json.loads(first.read("marks").splitlines()[-2])
    kept = second.json("before.json")["window"]
    print(f"lost {(last_seen['time_ns'] - kept['end_ns']) / SECOND:.2f} s")
    assert last_seen["time_ns"] - kept["end_ns"] <= 10 * SECOND
    assert kept["n_epochs"] == kept["last_epoch"] >= 24 and kept["gap_ns"] == 0
    assert second.json("early.json") == first.json("early.json")
    assert second.json("status.json")["store"]["problems"] == []


def test_a_power_cut_between_timed_writes_costs_at_most_ten_seconds(tmp_path):
    disk, start = make_disk(tmp_path / "disk"), "STATE_DIR=/disk/state start_daemon\n"
    with Guest("v15", cpus=2, disk=disk).start(start + "wait_until has_epoch 17; echo seen; wait") as first:
        first.wait_for("seen")
        first.pull_power()
    second = Guest("v15", cpus=2, disk=disk).run(start + "perfcmpctl cgroups --until boot --json >/share/before.json")
    kept = second.json("before.json")["window"]
    print(f"kept {kept['last_epoch']} of 17 epochs")
    assert kept["n_epochs"] == kept["last_epoch"] >= 18 - 10


def test_only_a_start_in_a_later_boot_is_a_boot(boots):
    kinds = [mark["kind"] for mark in boots[1].json("marks.json")["marks"]]
    assert [kind for kind in kinds if kind != "user"] == ["start", "boot"]


def test_a_frozen_file_system_is_a_problem_until_it_thaws(boots):
    second = boots[1]
    problem, = second.json("frozen.json")["store"]["problems"]
    assert "has been waiting for the disk" in problem["problem"]
    assert "\nperfcmp_history_problems 1\n" in second.read("frozen-metrics.txt")
    assert "is not on disk" in second.read("frozen-mark.txt") and second.read("frozen-mark.txt").endswith("exit 1\n")
    thawed = second.json("thawed.json")["store"]
    assert (thawed["problems"], thawed["dropped_epochs"]) == ([], 0)


def test_diff_around_boot_compares_the_two_kernels(boots):
    diff = boots[1].json("diff.json")
    assert diff["baseline"]["last_epoch"] == boots[1].json("before.json")["window"]["last_epoch"]
    differences = {row["name"]: (row["baseline"], row["current"]) for row in diff["differences"]}
    assert differences["kernel"][0].startswith("6.1.") and differences["kernel"][1].startswith("7.")
    assert differences["schedstat_version"] == ("15", "17")
    assert "{} -> {}".format(*differences["kernel"]) in boots[1].read("diff.txt")

    rows = {row["path"]: row for row in diff["cgroups"]}
    for side, here, elsewhere, waiting in ("baseline", "/old", "/new", 1), ("current", "/new", "/old", 2):
        window = diff[side]
        assert window["covered_ns"] == pytest.approx(3 * SECOND, abs=SECOND) and window["gap_ns"] == 0
        assert rows[here][side]["run_delay_ns"] / window["covered_ns"] == pytest.approx(waiting, rel=0.25)
        assert not (rows[elsewhere][side] or {}).get("run_delay_ns")
        assert diff["scheduler"]["summary"][side]["totals"]["run_delay"] >= 0.9 * rows[here][side]["run_delay_ns"]


UPSETS = SPINNERS + """
# upset NAME COMMAND...: saves what was recorded from just before the command until just after it.
upset() {
    local name="$1"
    shift
    perfcmpctl mark "$name"
    wait_epochs 1
    "$@"
    wait_epochs 3
    perfcmpctl cgroups --since "$name" --json >"/share/$name.json"
}
step_clock() { date -s "@$(($(date +%s) + $1))"; }
step_while_stopped() { stop_daemon; step_clock "$1"; start_daemon --interval 200ms; }
freeze() { kill -STOP "$DAEMON_PID"; sleep 60; kill -CONT "$DAEMON_PID"; }
store_says() { perfcmpctl status --json | grep -q "$1"; }
fill_disk() {
    cat /dev/zero >"$STATE_DIR/filler" || true
    wait_until sh -c 'perfcmpctl mark full; perfcmpctl status | grep "the disk is full"'
    wait_epochs 2
    rm "$STATE_DIR/filler"
    wait_until store_says '"problems": *\\[ *\\]'
}

export STATE_DIR="$TMPDIR/small"
mkdir "$STATE_DIR"
mount -t tmpfs -o size=8m none "$STATE_DIR"
spin load 2
start_daemon --interval 200ms
wait_epochs 4
perfcmpctl cgroups --epochs 1..4 --json >/share/early.json
upset back-stopped step_while_stopped -3600
upset ahead-stopped step_while_stopped 94608000
wait_epochs 30 # until the alert rules are armed
upset back step_clock -3600
upset ahead step_clock 94608000
upset frozen freeze
upset disk-full fill_disk
perfcmpctl alerts --json >/share/alerts.json
step_while_stopped 0
perfcmpctl cgroups --epochs 1..4 --json >/share/late.json
perfcmpctl cgroups --epochs 1.. --json >/share/all.json
"""


@pytest.fixture(scope="module")
def upsets():
    return Guest("v16", cpus=2).run(UPSETS)


@pytest.mark.parametrize("name, step_ns", [
    ("back", -3600 * SECOND), ("ahead", 3 * YEAR), ("back-stopped", -3600 * SECOND), ("ahead-stopped", 3 * YEAR),
    ("frozen", 0), ("disk-full", 0),
])
def test_rates_stay_true(upsets, name, step_ns):
    answer = upsets.json(f"{name}.json")
    window = answer["window"]
    length_ns = window["covered_ns"] + window["gap_ns"]
    assert window["end_ns"] - window["start_ns"] - length_ns == pytest.approx(step_ns, abs=2 * SECOND)
    assert window["n_epochs"] == window["last_epoch"] - window["first_epoch"] + 1
    assert (window["gap_ns"] > 0) == name.endswith("stopped")
    load = next(row for row in answer["cgroups"] if row["path"] == "/load")
    # Each spinner is either running or waiting.
    busy = (load["cpu_time_ns"] + load["run_delay_ns"]) / window["covered_ns"]
    assert 1.8 < busy < 2.1


def test_nothing_is_evicted_or_lost_and_no_alert_is_raised(upsets):
    assert upsets.json("late.json") == upsets.json("early.json")
    everything = upsets.json("all.json")["window"]
    assert everything["n_epochs"] == everything["last_epoch"]
    assert upsets.json("alerts.json")["incidents"] == []
