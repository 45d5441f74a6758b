"""The switch probe's figures, against the kernel's own account of each thread."""
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness.load import task_totals
from harness.paths import PLACE, tool
from harness.stretch import CONFIG, SECOND, Stretch, scaled, source, spare_cpus, wait_for_total
from harness.wait import wait_until

host = pytest.mark.host
guests = pytest.mark.guests


@pytest.fixture(scope="module")
def daemon(module_start_daemon):
    return module_start_daemon(CONFIG)


def switches_and_migrations(pid):
    totals = Counter()
    for thread in Path(f"/proc/{pid}/task").iterdir():
        totals["switches"] += sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", (thread / "status").read_text())))
        totals["migrations"] += int(re.search(r"nr_migrations *: *(\d+)", (thread / "sched").read_text())[1])
    return totals


def busy_ns(cpu):
    return int(re.search(rf"^cpu{cpu} .*", Path("/proc/schedstat").read_text(), re.M)[0].split()[7])


def host_run_delay_ns():
    lines = Path("/proc/schedstat").read_text().splitlines()
    return sum(int(line.split()[8]) for line in lines if line.startswith("cpu"))


@host
@guests
@pytest.mark.sanitized
def test_migrating_threads_agree_with_their_own_totals(daemon, cgroups, start_load):
    group = cgroups.make("web")
    load = start_load("migrate", group, cpus=spare_cpus(3), threads=6, held=True)
    before = switches_and_migrations(load.pid)
    with Stretch(daemon, load) as stretch:
        wait_for_total(load, "run_delay_ns", 2 * SECOND)
    truth = stretch.truth[load] + switches_and_migrations(load.pid) - before
    row = stretch.cgroups("--per-cpu")[group.path]
    assert truth["migrations"] > 20
    for name in "cpu_time_ns", "run_delay_ns", "pcount", "switches", "migrations":
        print(name, row[name], truth[name])
        assert row[name] == pytest.approx(truth[name], rel=0.01), name
        assert sum(cpu[name] for cpu in row["cpus"]) == row[name]
    assert [cpu["cpu"] for cpu in row["cpus"]] == spare_cpus(3)


@host
@guests
def test_involuntary_switches_agree_with_the_kernel_in_every_command(daemon, cgroups, start_load, tmp_path):
    def involuntary(load):
        return sum(int(re.search(r"nonvoluntary_ctxt_switches:\s*(\d+)", (thread / "status").read_text())[1])
                   for thread in Path(f"/proc/{load.pid}/task").iterdir())

    group, ctl = cgroups.make("crowd"), daemon.ctl
    loads = [start_load(mode, group, cpus=spare_cpus(1), held=True, **options)
             for mode, options in [("spin", {"threads": 2}), ("sleep", {"rate": 200})]]
    before = sum(map(involuntary, loads))
    with Stretch(daemon, *loads) as stretch:
        wait_until(lambda: sum(map(involuntary, loads)) - before > 500, "preemptions")
    truth = sum(map(involuntary, loads)) - before
    row = stretch.cgroups()[group.path]
    count = row["involuntary_switches"]
    assert count == pytest.approx(truth, rel=0.01) and count < 0.9 * row["switches"]

    chosen = *stretch.window, "--cgroup", group.path
    _, line = ctl.json("timeline", *chosen, "--metric", "involuntary_switches")["series"]
    assert sum(line["involuntary_switches"]) == count
    diff = ctl.run("diff", *chosen, "--json", "--fail-if", "involuntary_switches>1/s", status=3)
    assert json.loads(diff.stdout)["cgroups"][0]["current"]["involuntary_switches"] == count
    rules = tmp_path / "rules.conf"
    rules.write_text(f"[rule preempted]\nmetric = involuntary_switches\ncgroup = {group.path}\nthreshold = 1/s\n"
                     "duration = 1 epoch\n")
    incidents = ctl.json("alerts", "test", *stretch.window, "--config", rules)["incidents"]
    assert "preempted" in [incident["rule"] for incident in incidents]
    ctl("save", *stretch.window, "-o", tmp_path / "crowd.pcmp")
    assert f'perfcmp_cgroup_involuntary_switches_total{{cgroup="{group.path}"}} {count}\n' in ctl(
        "export", "-i", tmp_path / "crowd.pcmp")


READERS = """
import os, threading
def read():
    while os.read(0, 1):
        pass
for _ in range(4):
    threading.Thread(target=read).start()
print(flush=True)
"""


def settled_totals(pid):
    def asleep():
        before = task_totals(pid)
        states = {(thread / "stat").read_text().split()[2] for thread in Path(f"/proc/{pid}/task").iterdir()}
        return states == {"S"} and task_totals(pid) == before and before
    return wait_until(asleep, "every thread to sleep")


@host
@guests("v17")
def test_threads_woken_from_another_cgroup_wait_in_their_own(daemon, cgroups):
    waiter, waker, pinned = cgroups.make("waiter"), cgroups.make("waker"), ("taskset", "-c", str(*spare_cpus(1)))
    with subprocess.Popen(waiter.command(*pinned, sys.executable, "-c", READERS), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as readers:
        readers.stdout.readline()
        before = settled_totals(readers.pid)
        with Stretch(daemon) as stretch:
            subprocess.run(waker.command(*pinned, "sh", "-c", "for _ in $(seq 20); do /bin/echo 1234567; done"),
                           stdout=readers.stdin, check=True)
            truth = settled_totals(readers.pid) - before
    row = stretch.cgroups()[waiter.path]
    assert truth["pcount"] >= 20
    for name in "cpu_time_ns", "run_delay_ns", "pcount":
        assert row[name] == pytest.approx(truth[name], rel=0.01), name


@guests
def test_run_delay_of_all_cgroups_agrees_with_proc_schedstat(daemon, cgroups, start_load):
    loads = [start_load(mode, cgroups.make(mode), cpus=spare_cpus(2), threads=8, held=True)
             for mode in ("migrate", "spin", "sleep")]
    stretch = Stretch(daemon, *loads)
    before_ns = host_run_delay_ns()
    with stretch:
        wait_for_total(loads[1], "run_delay_ns", 8 * SECOND)
    truth_ns = host_run_delay_ns() - before_ns
    delay_ns = stretch.cgroups()["/"]["run_delay_ns"]
    print(delay_ns, truth_ns)
    assert delay_ns == pytest.approx(truth_ns, rel=0.02)


@host
@guests("v17")
def test_a_task_that_never_switches_is_booked_in_every_epoch(daemon, cgroups, start_load):
    group = cgroups.make("faulter")
    load = start_load("fault", group, cpus=spare_cpus(1), held=True)
    interrupts = source(daemon, "hook")["details"]["cpu_interrupts"]
    with Stretch(daemon, load) as stretch:
        last = daemon.wait_epochs(4)
    row = stretch.cgroups()[group.path]
    assert row["minor_faults"] == stretch.truth[load]["minor_faults"]
    assert row["cpu_time_ns"] == pytest.approx(stretch.truth[load]["cpu_time_ns"], rel=0.01)
    for epoch in range(last - 2, last + 1):
        report = daemon.ctl.json("cgroups", "--epochs", epoch, "--cgroup", group.path)
        assert 0 < report["cgroups"][0]["cpu_time_ns"] < 1.5 * report["covered_ns"]
        assert report["cgroups"][0]["minor_faults"] > 0
    if source(daemon, "counters")["state"] != "ok":
        assert source(daemon, "hook")["details"]["cpu_interrupts"] - interrupts < 3


@host
@guests("v16")
def test_a_running_task_that_is_moved_leaves_its_past_behind(daemon, cgroups, start_load):
    old, new = cgroups.make("old"), cgroups.make("new")
    load = start_load("spin", old, cpus=spare_cpus(1), held=True)
    start_ns = load.totals()["cpu_time_ns"]
    with Stretch(daemon, load) as stretch:
        wait_for_total(load, "cpu_time_ns", SECOND // 4)
        with open(new.directory / "cgroup.procs", "wb", buffering=0) as members:
            earliest_ns = load.totals()["cpu_time_ns"] - start_ns
            members.write(b"%d" % load.pid)
            latest_ns = load.totals()["cpu_time_ns"] - start_ns
        wait_for_total(load, "cpu_time_ns", SECOND // 4)
    rows = stretch.cgroups()
    assert 0.99 * earliest_ns <= rows[old.path]["cpu_time_ns"] <= 1.01 * latest_ns + SECOND / 100
    for name in "cpu_time_ns", "run_delay_ns":
        assert rows[cgroups.path][name] == pytest.approx(stretch.truth[load][name], rel=0.01), name


@host
@guests("v16")
def test_tasks_from_before_the_start_bring_no_past(start_daemon, cgroups, start_load):
    group = cgroups.make("veteran")
    load = start_load("migrate", group, cpus=spare_cpus(2), threads=4)
    wait_for_total(load, "run_delay_ns", SECOND)
    load.hold()
    late = start_daemon(CONFIG)
    with Stretch(late, load) as stretch:
        wait_for_total(load, "run_delay_ns", SECOND // 4)
    stretch.first = 1
    row = stretch.cgroups()[group.path]
    for name in "cpu_time_ns", "run_delay_ns", "pcount":
        assert row[name] == pytest.approx(stretch.truth[load][name], rel=0.01), name


@guests("v16")
def test_the_idle_task_is_charged_nothing(daemon, cgroups, start_load):
    group, cpus = cgroups.make("sleeper"), spare_cpus(1)
    load = start_load("sleep", group, cpus=cpus, held=True)
    before_ns = busy_ns(cpus[0])
    with Stretch(daemon, load) as stretch:
        wait_for_total(load, "pcount", 300)
    kernel_ns = busy_ns(cpus[0]) - before_ns
    truth = stretch.truth[load]
    rows = stretch.cgroups("--per-cpu")
    assert rows[group.path]["cpu_time_ns"] == pytest.approx(truth["cpu_time_ns"], rel=0.01)
    whole_cpu = next(row for row in rows["/"]["cpus"] if row["cpu"] == cpus[0])
    assert whole_cpu["pcount"] < 1.5 * truth["pcount"]
    assert whole_cpu["cpu_time_ns"] < kernel_ns + SECOND / 20
    causes = stretch.causes(group)
    assert causes["idle"] > 0


@host
@guests("v15")
def test_short_tasks_with_reused_pids_keep_their_time(daemon, cgroups):
    group, count = cgroups.make("forks"), scaled(100_000)
    forks = group.command(tool("load"), "fork", "--threads=2", f"--steps={count // 4}")
    with Stretch(daemon) as stretch:
        last_pid = Path("/proc/sys/kernel/ns_last_pid").read_text()
        subprocess.run(forks, check=True)
        memory = daemon.working_memory()
        if PLACE != "host":
            Path("/proc/sys/kernel/ns_last_pid").write_text(last_pid)
        subprocess.run(forks, check=True)
    wait_until(lambda: daemon.working_memory() < memory + (2 << 20), "memory to be as it was half way")
    row = stretch.cgroups()[group.path]
    assert row["cpu_time_ns"] == pytest.approx(group.cpu_stat()["usage_usec"] * 1000, rel=0.01)
    assert row["pcount"] >= count


@host
@guests("v17")
def test_perf_still_counts_switches(daemon, tmp_path):
    count = f"perf stat -x, -o {tmp_path}/out -e sched:sched_switch -- {tool('load')} sleep --steps 50"
    mount = "[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing"
    subprocess.run(["unshare", "--mount", "sh", "-ec", f"{mount}; {count}"], check=True)
    assert int(re.search(r"^(\d+),", (tmp_path / "out").read_text(), re.M)[1]) >= 50


@guests("v15")
def test_a_cpu_counts_again_after_it_was_offline(daemon, cgroups, start_load):
    group, cpus = cgroups.make("returning"), spare_cpus(1)
    online = Path(f"/sys/devices/system/cpu/cpu{cpus[0]}/online")
    load = start_load("spin", group, cpus=cpus, threads=2, held=True)
    with Stretch(daemon, load) as stretch:
        online.write_text("0")
        try:
            offline = daemon.wait_epochs(3)
        finally:
            online.write_text("1")
        for thread in os.listdir(f"/proc/{load.pid}/task"):
            os.sched_setaffinity(int(thread), cpus)
        wait_for_total(load, "run_delay_ns", SECOND // 2)
    row = stretch.cgroups()[group.path]
    for name in "cpu_time_ns", "run_delay_ns":
        assert row[name] == pytest.approx(stretch.truth[load][name], rel=0.01), name
    whole_host = daemon.ctl.json("cgroups", "--epochs", offline, "--cgroup", "/", "--per-cpu")["cgroups"][0]
    assert cpus[0] not in [cpu["cpu"] for cpu in whole_host["cpus"]]
    assert source(daemon, "hook")["failed_epochs"] == 0
