"""Software events through the real kernel: what needs no PMU."""
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.counting import (ONLINE, count_by_cpu, count_of, epochs_from, keep_awake, reading_time_ns, reconfigure,
                              run_for, schedules)
from harness.stretch import source, stopped

# `stat` has page-faults from the switch probe as well, so that name cannot show that a perf event counts.
USER_FAULTS = "page-faults:u"
# Emulated CPUs are slow enough to run into the default budget.
CONFIG = f"[counters]\nevents = page-faults,{USER_FAULTS}\ntopdown_level = 0\nbudget = 100%\n"


@pytest.fixture(scope="module")
def counting(module_start_daemon):
    """It may run on one CPU only, and must cover them all."""
    return module_start_daemon(CONFIG, prefix=["taskset", "-c", str(ONLINE[0])])


def faults_by_path(daemon, window):
    return {row["path"]: row["counters"]["page-faults"] for row in daemon.ctl.json("cgroups", *window)["cgroups"]}


@pytest.mark.host
@pytest.mark.guests
@pytest.mark.sanitized
def test_page_faults_by_cgroup_match_the_threads_own(counting, cgroups, start_load):
    keep_awake(start_load, ONLINE[:-1])
    busy, calm, spinning = cgroups.make("busy"), cgroups.make("calm"), cgroups.make("spinning")
    loads = [start_load("fault", busy, threads=3, rate=1000, held=True),
             start_load("fault", calm, cpus=ONLINE[-1:], rate=1000, held=True),
             start_load("spin", spinning, cpus=ONLINE[-1:], rate=100, held=True)]
    window, truths = run_for(counting, *loads, faulting=loads[:2])

    faults = faults_by_path(counting, window)
    assert truths[0]["page_faults"] > 0 and truths[1]["page_faults"] > 0
    for group, truth in zip((busy, calm, spinning), truths):
        assert faults[group.path] == pytest.approx(truth["page_faults"], rel=0.01)
    assert faults[cgroups.path] == faults[busy.path] + faults[calm.path] + faults[spinning.path]

    by_cpu = count_by_cpu(counting, window, USER_FAULTS)
    assert {cpu: count["coverage"] for cpu, count in by_cpu.items()} == dict.fromkeys(ONLINE, 100)
    assert by_cpu[ONLINE[-1]]["value"] >= 0.99 * truths[1]["page_faults"]


def perf_descriptors(daemon):
    links = subprocess.run(["find", *(f"/proc/{pid}/fd" for pid in daemon.pids()), "-lname", "*perf_event*"],
                           stdout=subprocess.PIPE, check=False)
    return len(links.stdout.splitlines())


@pytest.mark.host
def test_descriptors_do_not_grow_with_cgroups(counting, cgroups, start_load):
    counts = []
    for numbers in (range(10), range(10, 5000)):
        for number in numbers:
            (cgroups.directory / str(number)).mkdir()
        for number in numbers[:10]:
            start_load("fault", cgroups.make(str(number)), rate=10)
        counting.wait_epochs(2)
        counts.append(perf_descriptors(counting))
    assert counts[0] == counts[1] >= len(ONLINE)


VISIT_CGROUPS = """
import mmap, os, sys, time
for directory in sys.argv[1:]:
    with open(directory + "/cgroup.procs", "w") as procs:
        procs.write("0")
    time.sleep(1e-5)
    with mmap.mmap(-1, 64 * mmap.PAGESIZE) as memory:
        memory[::mmap.PAGESIZE] = bytes(64)
    time.sleep(1e-5)
"""


@pytest.mark.host
def test_counts_of_cgroups_that_find_no_room_go_to_their_parent(counting, cgroups):
    n_cgroups = source(counting, "hook")["details"]["cgroups_per_cpu"] + 200
    for number in range(n_cgroups):
        (cgroups.directory / str(number)).mkdir()
    first = counting.wait_epochs(1) + 1
    with stopped(counting):
        visit = [sys.executable, "-c", VISIT_CGROUPS, *map(str, range(n_cgroups))]
        subprocess.run(["taskset", "-c", str(ONLINE[-1]), *visit], cwd=cgroups.directory, check=True)
    window = epochs_from(counting, first, counting.epoch() + 2 - first)

    faults = faults_by_path(counting, window)
    assert faults[f"{cgroups.path}//(other)"] >= 64 * 100
    whole = count_of(counting, window, USER_FAULTS, cgroups)
    assert whole["value"] == pytest.approx(64 * n_cgroups, rel=0.05) and whole["coverage"] == 100
    assert count_by_cpu(counting, window, USER_FAULTS)[ONLINE[-1]]["value"] >= 64 * n_cgroups


def calls_to(cpu):
    """The interrupts in which it ran a function for another CPU."""
    heading, *lines = Path("/proc/interrupts").read_text().splitlines()
    return int(next(line for line in lines if "CAL:" in line).split()[1 + heading.split().index(f"CPU{cpu}")])


@pytest.mark.guests
def test_an_idle_cpu_is_not_interrupted(counting):
    """The kernel makes such calls of its own now and then. The daemon's would come in every epoch."""
    os.sched_setaffinity(0, ONLINE[:1])
    try:
        readings = []
        for _ in range(5):
            readings.append([calls_to(cpu) for cpu in ONLINE])
            counting.wait_epochs(2)
    finally:
        os.sched_setaffinity(0, ONLINE)
    calls = [[after - before for before, after in zip(*pair)] for pair in zip(readings, readings[1:])]
    assert any(0 in by_cpu for by_cpu in calls), calls


@pytest.mark.host
def test_a_cpu_that_switches_is_seldom_interrupted_and_a_long_slice_is_on_time(start_daemon, cgroups, start_load):
    daemon = start_daemon(CONFIG, interval="500ms", prefix=["taskset", "-c", str(ONLINE[0])])
    group = cgroups.make("busy")
    restless = start_load("pingpong", group, cpus=ONLINE[-1:])
    visits, first = source(daemon, "hook")["details"]["cpu_interrupts"], daemon.epoch()
    time.sleep(4)   # Asking would keep the daemon's own CPU busy.
    assert source(daemon, "hook")["details"]["cpu_interrupts"] - visits < (daemon.epoch() - first) / 2

    restless.stop()
    start_load("fault", group, cpus=ONLINE[-1:])
    last = daemon.wait_epochs(3)
    for epoch in last - 1, last:
        window = "--epochs", epoch
        truth = daemon.ctl.json("cgroups", *window, "--cgroup", group.path)["cgroups"][0]["minor_faults"]
        assert count_of(daemon, window, USER_FAULTS, group)["value"] == pytest.approx(truth, rel=0.02)


def set_online(cpu, online):
    Path(f"/sys/devices/system/cpu/cpu{cpu}/online").write_text(str(int(online)))


@pytest.mark.guests
@pytest.mark.parametrize("within_one_epoch", [False, True])
def test_a_cpu_that_returns_counts_again(counting, cgroups, start_load, within_one_epoch):
    cpu = ONLINE[-1]
    try:
        if within_one_epoch:
            counting.signal(signal.SIGSTOP)
        set_online(cpu, False)
        if not within_one_epoch:
            keep_awake(start_load, ONLINE[:-1])
            window = epochs_from(counting, counting.epoch() + 3)
            assert sorted(count_by_cpu(counting, window, USER_FAULTS)) == ONLINE[:-1]
    finally:
        set_online(cpu, True)
        counting.signal(signal.SIGCONT)

    load = start_load("fault", cgroups.make("back"), cpus=[cpu], rate=50, held=True)
    window, (truth,) = run_for(counting, load)
    count = count_by_cpu(counting, window, USER_FAULTS, "--cgroup", cgroups.path)[cpu]
    assert (count["value"], count["coverage"]) == (pytest.approx(truth["page_faults"], rel=0.01), 100)


@pytest.mark.host
def test_past_the_budget_counts_are_estimated_from_part_of_the_time(start_daemon, cgroups, start_load):
    daemon = start_daemon("[counters]\nevents = page-faults:u,cpu-clock\ntopdown_level = 0\nbudget = 0.02%\n")
    group = cgroups.make("restless")
    load = start_load("fault", group, rate=20000, threads=2, held=True)
    began, spent_before = time.monotonic(), reading_time_ns(daemon)
    window, (truth,) = run_for(daemon, load, epochs=10)
    spent, elapsed = reading_time_ns(daemon) - spent_before, time.monotonic() - began

    count = count_of(daemon, window, USER_FAULTS, group)
    assert 0 < count["coverage"] < 50
    assert count["value"] == pytest.approx(truth["page_faults"], rel=0.25)
    # A CPU may run up a second's debt.
    assert 0 < spent < 0.0002 * (elapsed + 1) * 1e9 * len(ONLINE)


@pytest.mark.host
@pytest.mark.sanitized
def test_a_reload_changes_the_events_and_a_bad_one_changes_nothing(start_daemon, cgroups, start_load):
    daemon = start_daemon("[counters]\nevents =\ntopdown_level = 0\n")
    assert schedules(daemon) == {}

    daemon.wait_epoch(reconfigure(daemon, CONFIG))
    load = start_load("fault", cgroups.make("a"), rate=5000, held=True)
    window, (truth,) = run_for(daemon, load, faulting=[load])
    assert faults_by_path(daemon, window)[cgroups.path] == pytest.approx(truth["page_faults"], rel=0.01)

    first = reconfigure(daemon, "[counters]\nevents = {minor-faults\n")
    daemon.wait_log("braces")
    daemon.wait_epoch(first)
    assert schedules(daemon) == {"page-faults": "always", USER_FAULTS: "always"}


@pytest.mark.host
def test_without_the_switch_probe_cpus_are_still_counted(start_daemon, start_load):
    hide_btf = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
    daemon = start_daemon(CONFIG, prefix=hide_btf)
    load = start_load("fault", cpus=ONLINE[-1:], rate=100, held=True)
    window, (truth,) = run_for(daemon, load)

    count = count_by_cpu(daemon, window, USER_FAULTS)[ONLINE[-1]]
    assert count["coverage"] == 100
    assert count["value"] >= truth["page_faults"] > 0
    assert "by CPU only" in daemon.ctl("status")


@pytest.mark.host
def test_without_root_status_gives_the_remedy(start_daemon):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 0:
        pytest.skip("kernel.perf_event_paranoid lets everyone count")
    daemon = start_daemon(CONFIG, user="nobody")
    assert schedules(daemon) == {"page-faults": "never", USER_FAULTS: "never"}
    assert f"{USER_FAULTS}: permission denied; start perfcmpd as root" in " ".join(daemon.ctl("status").split())
