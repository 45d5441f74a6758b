"""How the daemon treats a PMU that is crowded, faulty or lent out. The PMU is simulated."""
import errno
import subprocess

import pytest

from harness import pmu
from harness.counting import (ONLINE, count_by_cpu, count_of, epochs_from, keep_awake, reconfigure, run_for, schedules,
                              stat_rows)
from harness.paths import PERFCMPCTL
from harness.wait import wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]

BASIC = "{cycles,instructions}"
WORKING = (pmu.rate(pmu.HARDWARE, pmu.CYCLES, 2), pmu.rate(pmu.HARDWARE, pmu.INSTRUCTIONS, 3),
           pmu.rate(pmu.RAW, pmu.ANY, 0.5))


@pytest.fixture(scope="module")
def counting(simulation, module_start_daemon):
    return module_start_daemon(interval="100ms", **simulation.daemon_options())


@pytest.fixture(scope="module", autouse=True)
def awake(module_start_load):
    keep_awake(module_start_load, ONLINE)


@pytest.fixture
def count(simulation, counting):
    """Counts EVENTS on a PMU with these rules, and returns the first epoch of that."""
    def count(events, *rules):
        simulation.set_rules(*rules, *WORKING)
        first = reconfigure(counting, f"[counters]\nevents = {events}\ntopdown_level = 0\nbudget = 100%\n")
        counting.wait_epoch(first - 1)
        return first

    yield count
    counting.ctl("counters", "resume")


def status_text(daemon):
    return " ".join(daemon.ctl("status").split())


@pytest.mark.guests("v16")
def test_a_group_that_crowds_the_pmu_counts_part_of_the_time(counting, count, cgroups, start_load):
    count(BASIC + ",{r1,r2},{r3,r4}", pmu.counters(7, free=6))
    assert schedules(counting) == {**dict.fromkeys(["cycles", "instructions", "r1", "r2"], "always"),
                                   **dict.fromkeys(["r3", "r4"], "part_time")}

    group = cgroups.make("steady")
    window, _ = run_for(counting, start_load("spin", group, cpus=ONLINE[-1:], held=True), epochs=20)
    always, part_time = (count_of(counting, window, name, group) for name in ("r1", "r3"))
    assert always["coverage"] > 99
    assert 5 < part_time["coverage"] < 35
    assert part_time["value"] == pytest.approx(always["value"], rel=0.02)


@pytest.mark.parametrize("part_time, basic, others", [(20, 90, 10), (100, 66.667, 33.333)])
def test_groups_that_do_not_fit_together_take_turns(simulation, counting, cgroups, start_load, part_time, basic,
                                                    others):
    """The first turn fits beside cycles and instructions, and they make way for the second."""
    simulation.set_rules(pmu.counters(6, free=5), *WORKING)
    simulation.start_trace()
    counting.wait_epoch(reconfigure(counting, f"[counters]\nevents = {BASIC},{{r1,r2,r3}},{{r4,r5,r6,r7}}\n"
                                              f"budget = 100%\npart_time = {part_time}%\n") - 1)
    percents = {event["name"]: event["percent"] for event in counting.ctl.json("counters")["events"]}
    expected = {"cycles": basic, "r1": others, "r4": others}
    assert {name: percents[name] for name in expected} == pytest.approx(expected, abs=0.001)

    group = cgroups.make("steady")
    window, (truth,) = run_for(counting, start_load("spin", group, cpus=ONLINE[-1:], held=True), epochs=20)
    for name, percent in expected.items():
        counted = count_of(counting, window, name, group)
        assert counted["value"] == pytest.approx((2 if name == "cycles" else 0.5) * truth["cpu_time_ns"], rel=0.05)
        assert counted["coverage"] == pytest.approx(percent, abs=0.4 * others)
    assert simulation.trace().most_on == 5


def test_a_group_that_never_runs_is_reported_and_spares_the_others(counting, count):
    first = count("{r1,r2,r3,r4}," + BASIC, pmu.counters(4, free=3))
    assert "r1, r2, r3, r4: its group never runs" in status_text(counting)
    assert schedules(counting)["cycles"] == "part_time"

    never = count_by_cpu(counting, epochs_from(counting, first), "r1")
    assert all(event["value"] is None and "never runs" in event["reason"] for event in never.values())


@pytest.mark.parametrize("size", [2, 4])
def test_a_group_that_does_not_fit_beside_the_profile_never_runs(simulation, counting, size):
    simulation.set_rules(pmu.counters(size, free=2), *WORKING)
    config = "[counters]\nevents = {r1,r2},r3\ntopdown_level = 0\n[profile]\nevent = "
    counting.wait_epoch(reconfigure(counting, config + "cycles\n"))
    assert schedules(counting) == {"r1": "never", "r2": "never", "r3": "part_time"}
    assert "r1, r2: its group never runs, as the profile's hardware event" in status_text(counting)
    counting.wait_epoch(reconfigure(counting, config + "cpu-clock\n"))
    assert set(schedules(counting).values()) == {"part_time"}


def test_an_event_that_reads_zero_is_dead_until_it_counts(simulation, counting, count):
    first = count("{cycles,r1}", pmu.rate(pmu.RAW, 1, 0))
    assert schedules(counting) == {"cycles": "always", "r1": "never"}
    assert "r1: dead" in status_text(counting)
    dead = count_by_cpu(counting, epochs_from(counting, first), "r1")[ONLINE[0]]
    assert dead["value"] is None and "dead" in dead["reason"]

    simulation.set_rules(*WORKING)
    wait_until(lambda: schedules(counting)["r1"] == "always", "the event to revive")


def test_a_few_hundred_instructions_in_a_busy_second_give_no_ipc(counting, count, cgroups, start_load):
    sound, starved = cgroups.make("sound"), cgroups.make("starved")
    count(BASIC, pmu.rate(pmu.HARDWARE, pmu.INSTRUCTIONS, 5e-7, cgroup=starved))
    window, _ = run_for(counting, *(start_load("spin", group, held=True) for group in (sound, starved)), epochs=10)

    ipc = {}
    for group in (sound, starved):
        row, = stat_rows(counting, window, "--cgroup", group.path, "-M", "insn_per_cycle")
        ipc[group], = row["metrics"]
    assert ipc[sound]["value"] == pytest.approx(1.5, rel=0.001)
    assert ipc[starved]["value"] is None and "implausible" in ipc[starved]["reason"]


@pytest.mark.parametrize("errnum, cause", [(errno.ENOENT, "not supported"), (errno.EACCES, "permission denied"),
                                           (errno.ENODEV, "no such device")])
def test_a_refused_leader_leaves_the_rest_of_its_group(counting, count, errnum, cause):
    first = count(BASIC, pmu.refuse(errnum, pmu.HARDWARE, pmu.CYCLES))
    assert f"cycles: {cause}" in status_text(counting)

    window = epochs_from(counting, first)
    assert cause in count_by_cpu(counting, window, "cycles")[ONLINE[0]]["reason"]
    assert all(event["value"] > 0 for event in count_by_cpu(counting, window, "instructions").values())


@pytest.mark.parametrize("errnum, cause", [(errno.ENOENT, "not supported"), (errno.EACCES, "permission denied"),
                                           (errno.ENODEV, "no such device")])
def test_a_refusing_cpu_leaves_the_others(counting, count, errnum, cause):
    *others, refusing = ONLINE
    first = count(BASIC, pmu.refuse(errnum, cpu=refusing))
    assert f"instructions on CPU {refusing}: {cause}" in status_text(counting)

    by_cpu = count_by_cpu(counting, epochs_from(counting, first, 5), "instructions")
    assert by_cpu[refusing]["value"] is None
    assert all(by_cpu[cpu]["value"] > 0 and by_cpu[cpu]["coverage"] > 90 for cpu in others)


def test_events_past_the_limit_are_reported(counting, count):
    count(",".join(f"r{number:x}" for number in range(1, 26)))
    assert [name for name, schedule in schedules(counting).items() if schedule == "never"] == ["r19"]
    assert "r19: over the limit of 48 counters" in status_text(counting)


def is_counting(daemon, name):
    """Whether the event counts in a whole epoch that begins after now."""
    return count_by_cpu(daemon, epochs_from(daemon, daemon.epoch() + 2), name)[ONLINE[0]]["value"] is not None


def is_paused(daemon):
    return daemon.ctl.json("counters")["paused"]


def test_a_pause_stops_hardware_events_and_outlasts_a_reload(counting, count):
    count(BASIC + ",cpu-clock")
    assert "until `perfcmpctl counters resume`" in counting.ctl("counters", "pause")
    assert "lent out" in status_text(counting)
    assert not is_counting(counting, "cycles") and is_counting(counting, "cpu-clock")

    count(BASIC)
    assert not is_counting(counting, "cycles")
    assert counting.ctl("counters", "resume") == "The counters are running.\n"
    assert is_counting(counting, "cycles")


def test_a_pause_closes_every_hardware_event_and_a_reload_opens_none(simulation, counting, count):
    simulation.start_trace()
    config = f"[counters]\nevents = {BASIC}\n[profile]\nevent = cycles\n"
    counting.wait_epoch(reconfigure(counting, config))
    assert len(simulation.trace().open) == 3 * len(ONLINE)

    counting.ctl("counters", "pause")
    assert simulation.trace().open == [] and set(schedules(counting).values()) == {"paused"}
    n_events = len(simulation.trace().events)
    counting.wait_epoch(reconfigure(counting, config))
    assert len(simulation.trace().events) == n_events

    counting.ctl("counters", "resume")
    assert len(simulation.trace().open) == 3 * len(ONLINE)


def test_guests_are_counted_only_where_that_keeps_none_from_starting(simulation, counting, count):
    def wait_for_all(exclude_guest):
        wait_until(lambda: [event.exclude_guest for event in simulation.trace().open]
                   == [exclude_guest] * 3 * len(ONLINE), "all events to be opened anew")

    simulation.start_trace()
    counting.wait_epoch(reconfigure(counting, f"[counters]\nevents = {BASIC}\n[profile]\nevent = instructions\n"))
    assert {event.exclude_guest for event in simulation.trace().events.values()} == {1}
    try:
        for mediated in (False, True):
            simulation.load_kvm(mediated_pmu=mediated)
            wait_for_all(exclude_guest=mediated)
            assert ("enable_mediated_pmu" in status_text(counting)) == mediated
    finally:
        simulation.load_kvm(None)


def test_a_sampled_hardware_event_has_a_period_that_yields_the_rate(simulation, counting, count, start_load):
    """It counts nanoseconds, and a CPU's work is the unit of the rate. An idle CPU has no work to judge by."""
    simulation.start_trace()
    start_load("spin", cpus=ONLINE[-1:])
    counting.reload("[counters]\nevents =\n[profile]\nevent = r1\nrate = 499\n")

    def has_settled():
        return any(event.cpu == ONLINE[-1] and 0.75 < event.period * 499 / 1e9 < 1.3
                   for event in simulation.trace().open)

    wait_until(has_settled, "the period to settle")
    assert {event.freq for event in simulation.trace().events.values()} == {0}


@pytest.mark.guests("v16")
def test_a_cpu_clock_that_loses_time_scales_nothing(counting, count, cgroups, start_load):
    count(BASIC + ",{r1,r2,r3},cpu-clock", pmu.counters(5), pmu.loses_time(pmu.CPU_CLOCK))
    group = cgroups.make("steady")
    window, (truth,) = run_for(counting, start_load("spin", group, cpus=ONLINE[-1:], held=True), epochs=10)
    for name, per_ns, coverages in (("cycles", 2, (99, 100)), ("r1", 0.5, (5, 35)), ("cpu-clock", 1, (99, 100))):
        counted = count_of(counting, window, name, group)
        assert counted["value"] == pytest.approx(per_ns * truth["cpu_time_ns"], rel=0.1), name
        assert coverages[0] <= counted["coverage"] <= coverages[1], name


def test_without_a_sound_clock_no_hardware_event_is_counted(counting, count):
    first = count(BASIC, pmu.loses_time(pmu.ANY))
    assert "cycles, instructions: this kernel's cpu-clock and task-clock lose time" in status_text(counting)
    assert count_by_cpu(counting, epochs_from(counting, first), "cycles")[ONLINE[0]]["value"] is None


def test_a_timed_pause_ends_by_itself(counting, count):
    count(BASIC)
    assert counting.ctl("counters", "pause", "1h") == "The PMU is lent out for 1h.\n"
    state = counting.ctl.json("counters", "pause", "200ms")
    assert state["paused"] and state["remaining_ns"] <= 200_000_000
    wait_until(lambda: not is_paused(counting), "the pause to end")
    assert is_counting(counting, "cycles")


def test_a_pause_around_a_command_lasts_as_long_and_gives_its_status(counting, count):
    count(BASIC)
    done = counting.ctl.run("counters", "pause", "--", "sh", "-c", '"$0" counters resume; exit 7', PERFCMPCTL, status=7)
    assert done.stdout == "The PMU is lent out until 1 running command ends.\n"
    wait_until(lambda: not is_paused(counting), "the pause to end")

    assert "no-such-command" in counting.ctl.error("counters", "pause", "--", "no-such-command", status=None)
    wait_until(lambda: not is_paused(counting), "the pause to end")


def test_a_signal_goes_on_to_the_borrower(counting):
    script = "trap 'exit 9' TERM; echo ready; read line"
    with counting.ctl.popen("counters", "pause", "--", "sh", "-c", script, stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE) as borrower:
        assert borrower.stdout.readline() == b"ready\n"
        borrower.terminate()
        assert borrower.wait() == 9


def test_the_pmu_comes_back_when_its_last_borrower_is_killed(counting, count):
    count(BASIC)
    with (counting.ctl.popen("counters", "pause", "--", "cat", stdin=subprocess.PIPE) as first,
          counting.ctl.popen("counters", "pause", "--", "cat", stdin=subprocess.PIPE) as second):
        wait_until(lambda: counting.ctl.json("counters")["holders"] == 2, "both pauses")
        first.kill()
        wait_until(lambda: counting.ctl.json("counters")["holders"] == 1, "one pause to end")
        assert not is_counting(counting, "cycles")
        second.kill()
        wait_until(lambda: not is_paused(counting), "the other to end")
    assert is_counting(counting, "cycles")


def test_without_a_pmu_status_says_what_is_left(simulation, counting):
    simulation.set_machine("GenuineIntel-6-8F-8", [])
    try:
        counting.wait_epoch(reconfigure(counting, ""))
        assert "no PMU" in status_text(counting) and "page-faults" in status_text(counting)
        assert counting.ctl("counters", "pause", "--", "echo", "ran") == "ran\n"
    finally:
        simulation.set_machine("GenuineIntel-6-0-0", [pmu.Device()])
