"""Counting on a real PMU driver, against the kernel's own cgroup events. The emulated PMU has 7 counters."""
import csv
import statistics

import pytest

from harness.counting import event_in
from harness.guest import Guest

# Emulated CPUs take turns and count each other's instructions. A turn that fell between the kernel's change of cgroup
# and the switch probe's would be milliseconds in one count and not in the other.
CPUS = (0,)
WORK = {"single": 1, "triple": 3}
# Of `load spin`: a subtraction and a branch, 100,000 times.
INSTRUCTIONS_PER_STEP = 200_000


def fillers(count):
    return ",".join(f"cpu/event=0x8,name=filler{number}/" for number in range(count))


# perf's two counters are pinned, so that its figures stay exact. That leaves five.
CROWD = f"events = {{r8,r11,cpu/event=0x8,name=rival/}},{{cycles,instructions,{fillers(3)}}}\ntopdown_level = 0\n"
FITTING = f"events = {{r8,r11}},{{cycles,instructions,{fillers(3)}}}\ntopdown_level = 0\n"
FULL_PMU = f"events = {{cycles,instructions,{fillers(5)}}}\ntopdown_level = 0\n"
CONFIGS = {
    "full": "topdown_level = 0\nbudget = 100%\n",
    "multiplexed": FITTING + "part_time = 100%\nbudget = 100%\n",
    "turns": CROWD + "part_time = 100%\n",
    "part-time": CROWD + "budget = 100%\n",
    "thinned": "topdown_level = 0\nbudget = 0.05%\n",
    "polite": FULL_PMU,
    "greedy": FULL_PMU + "part_time = 100%\n",
}

SCRIPT = """
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/single /sys/fs/cgroup/triple
: >/share/perfcmpd.conf
start_daemon --config /share/perfcmpd.conf --interval 250ms
perfcmpctl counters --json >/share/default.json
perfcmpctl status >/share/default.txt

check() {
    status=0
    perfcmpctl counters check --json >"/share/check-$1.json" || status=$?
    echo $status >"/share/check-$1.status"
}
check default

use() {
    cp "/share/$1.conf" /share/perfcmpd.conf
    kill -HUP "$DAEMON_PID"
    wait_epochs 2
}

start_held() {
    : >/tmp/said
    sh -c 'echo $$ >"/sys/fs/cgroup/$0/cgroup.procs" && exec "$@"' "$@" --held >/tmp/said &
    wait_until grep -q held /tmp/said
    loads="$loads $!"
}

# compare CONFIG STEPS [OPTIONS OF THE LOAD]
compare() {
    name=$1 steps=$2 loads=
    shift 2
    use "$name"
    start_held single load spin --steps "$steps" "$@"
    start_held triple load spin --steps $((3 * steps)) "$@"
    wait_epochs 1
    first=$(($(epoch) + 1))
    perf stat -a -A -x, -o "/share/$name.csv" -e instructions:D,cycles:D --for-each-cgroup single,triple -- \\
        sh -c 'kill -USR2 "$@"; for pid; do while [ -e /proc/$pid ]; do sleep 0.2; done; done' sh $loads
    wait_epochs 1
    perfcmpctl stat --json --per-core --for-each-cgroup /single,/triple --epochs "$first..$(epoch)" >"/share/$name.json"
}

compare full 100
first=$(($(epoch) + 1))
in_cgroup single load spin --steps 100 --threads 2
wait_epochs 1
perfcmpctl stat --json --per-core --epochs "$first..$(epoch)" >/share/alone.json
compare multiplexed 150 --rate 150
check multiplexed
compare part-time 150 --rate 150
compare thinned 500 --rate 1000

use polite
perf stat -x, -o /share/polite.csv -e instructions -- load spin --rate 500 --seconds 4
use greedy
perf stat -x, -o /share/greedy.csv -e instructions -- load spin --steps 100
perfcmpctl counters pause -- perf stat -x, -o /share/paused.csv -e '{cycles,r8,r8,r8,r8,r8,r8}' -- load spin --steps 100
for state in pause resume; do
    perfcmpctl counters $state
    ls -l "/proc/$DAEMON_PID/fd" | grep -c perf_event >"/share/$state.fds"
done

# The kernel's timer for rotating events is pending whenever they do not fit.
note_timers() {
    for _ in 1 2 3 4 5; do cat /proc/timer_list; sleep 0.1; done >"/share/$1.timers"
}
use turns
note_timers turns
use multiplexed
perf stat -a -o /dev/null -e r8:D,r8:D -- sh -c 'touch /tmp/pinned; exec sleep 1000' &
wait_until test -e /tmp/pinned
note_timers multiplexed
stop_daemon

# A Neoverse V2 with the five counters that perf leaves.
export PERF_CPUID=0x410fd4f1
start_daemon --interval 250ms
perfcmpctl counters --json >/share/five.json
"""


@pytest.fixture(scope="module")
def boot():
    files = {f"{name}.conf": f"[counters]\n{settings}" for name, settings in CONFIGS.items()}
    return Guest("arm64", cpus=len(CPUS), files=files).run(SCRIPT)


def perf_rows(boot, name):
    return [row for row in csv.reader(boot.read(f"{name}.csv").splitlines()) if row and not row[0].startswith("#")]


def compare(boot, name):
    """{(cgroup, CPU, event): (ours, the kernel's count)}."""
    truths = {(cgroup, int(cpu.removeprefix("CPU")), event.removesuffix(":D")): int(count)
              for cpu, count, _, event, cgroup, *_ in perf_rows(boot, name)}
    rows = {(row["cgroup"].lstrip("/"), int(row["label"].rpartition("C")[2])): row
            for row in boot.json(f"{name}.json")["rows"]}
    assert len(truths) == 2 * len(WORK) * len(CPUS)
    pairs = {key: (event_in(rows[key[:2]], key[2]), truth) for key, truth in truths.items()}
    for key, (ours, truth) in pairs.items():
        print(name, *key, f"{ours['value'] / truth - 1:+.2%} at {ours['coverage']:.0f}% coverage, of {truth}")
    return pairs


def test_counts_at_full_coverage(boot):
    pairs = compare(boot, "full")
    for ours, truth in pairs.values():
        # While perf has cgroup events open, the kernel really stops all counters at each change of cgroup.
        assert ours["value"] == pytest.approx(truth, rel=0.01) and ours["coverage"] > 99
    assert [event_in(row, name)["coverage"] for row in boot.json("alone.json")["rows"]
            for name in ("cycles", "instructions")] == [100] * 2 * len(CPUS)
    for cgroup, share in WORK.items():
        work = share * 100 * INSTRUCTIONS_PER_STEP
        assert work <= pairs[cgroup, 0, "instructions"][0]["value"] < 1.1 * work


@pytest.mark.parametrize("name, most_coverage", [("multiplexed", 75), ("part-time", 25), ("thinned", 25)])
def test_counts_of_a_bursty_load_from_part_of_the_time(boot, name, most_coverage):
    for ours, truth in compare(boot, name).values():
        assert ours["value"] == pytest.approx(truth, rel=0.05)
        assert ours["coverage"] < most_coverage


@pytest.mark.parametrize("name", ["default", "multiplexed"])
def test_counters_check_passes_its_counts(boot, name):
    result = boot.json(f"check-{name}.json")
    print(*result["counts"], sep="\n")
    assert [row["result"] for row in result["counts"]] == ["passed"] * 7
    # A pause of the emulator lengthens whichever turn it falls in, so a single count can have much more than its half.
    coverages = [row["coverage"] for row in result["counts"]]
    assert statistics.median(coverages) < 75 if name == "multiplexed" else min(coverages) >= 75
    assert result["topdown_result"] == "not_measured" and boot.read(f"check-{name}.status") == "0\n"


def running_percents(boot, name):
    return [float(row[4]) for row in perf_rows(boot, name)]


def test_a_per_task_counter_runs_beside_a_group_that_fills_the_pmu(boot):
    print(running_percents(boot, "polite"))
    assert running_percents(boot, "greedy") == [0]
    assert 75 <= running_percents(boot, "polite")[0] < 100


def test_a_pause_lends_out_every_counter(boot):
    assert running_percents(boot, "paused") == [100] * 7


def test_a_pause_closes_the_events(boot):
    assert int(boot.read("resume.fds")) - int(boot.read("pause.fds")) == 7 + 1


def test_the_kernel_rotates_nothing_for_the_daemon_alone(boot):
    assert "perf_mux_hrtimer_handler" in boot.read("multiplexed.timers")
    assert "perf_mux_hrtimer_handler" not in boot.read("turns.timers")


def test_topdown_is_split_to_fit_five_counters(boot):
    """The emulator has no slot events, so they open and read 0."""
    events = {event["name"]: event for event in boot.json("five.json")["events"]}
    assert {name: event["percent"] for name, event in events.items() if "cycles" in name} == {
        "cycles": 80, "cpu_cycles#td1.1": 10, "cpu_cycles#td1.2": 10}
    assert len(events) == 10 and all("dead" in (event["problem"] or "dead") for event in events.values())


def test_the_stall_events_are_dead(boot):
    problems = {event["name"].partition("#")[0]: event["problem"] for event in boot.json("default.json")["events"]}
    assert {name for name, problem in problems.items() if problem} == {"stall_frontend", "stall_backend"}
    assert "dead" in problems["stall_frontend"] and "dead" in problems["stall_backend"]
    assert "dead" in boot.read("default.txt")
