"""The daemon's scheduler statistics and host facts, against the kernel's own files and against perf."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.paths import PERFCMPD, PLACE, tool
from harness.schedstat import notes, parse_dumps, tables
from harness.stretch import SECOND, wait_for_total
from harness.wait import wait_until

SCHEDSTAT = Path("/proc/schedstat")
SYSCTL = Path("/proc/sys/kernel/sched_schedstats")
ALL = "<ALL CPUS SUMMARY>"
LEVELS = ["SMT", "MC", "NUMA"]
CLOCK_MONOTONIC_COARSE = 6
LEAN = "[profile]\nenabled = no\n"


@pytest.fixture(scope="module")
def running(module_start_daemon):
    return module_start_daemon()


def scheduler(daemon, first, last, *options):
    return daemon.ctl.json("report", "--epochs", f"{first}..{last}", *options)["scheduler"]


def compare(daemon, baseline, current):
    return daemon.ctl.json("diff", "--epochs", f"{current}..{current}", "--vs", f"epochs:{baseline}..{baseline}")


def source(daemon):
    return next(row for row in daemon.status()["sources"] if row["name"] == "schedstat")


def kernel_totals():
    """Since boot, over all CPUs."""
    (_, cpus), = parse_dumps(SCHEDSTAT.read_text())
    return {name: sum(cpu.values[name] for cpu in cpus.values()) for name in ("sched_count", "run_delay", "pcount")}


def kill_outright(daemon):
    """Ends both processes so that neither can undo anything."""
    pids = daemon.pids()
    os.killpg(daemon.pid, signal.SIGSTOP)
    daemon.kill()

    def is_dead(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
        except (FileNotFoundError, ProcessLookupError):
            return True
    wait_until(lambda: all(map(is_dead, pids)), "the opener's end")


# These come first, as the daemon that the others share holds the sysctl on.
@pytest.mark.guests
def test_the_sysctl_is_set_unless_forbidden_and_restored(start_daemon):
    assert SYSCTL.read_text() == "0\n"
    daemon = start_daemon("[schedstat]\nset_sysctl = no\n")
    summary = scheduler(daemon, 1, 1)["summary"]
    assert SYSCTL.read_text() == "0\n"
    assert summary["totals"]["sched_count"] is None and summary["totals"]["pcount"] > 0
    assert summary["domains"][0]["totals"]["idle_lb_count"] is None
    assert "set_sysctl" in source(daemon)["reason"]
    assert daemon.log.count("kernel.sched_schedstats is 0") == 1

    daemon.reload("")
    wait_until(lambda: SYSCTL.read_text() == "1\n", "the sysctl")
    last = daemon.wait_epochs(2)
    assert scheduler(daemon, last, last)["summary"]["totals"]["sched_count"] > 0
    daemon.stop()
    assert SYSCTL.read_text() == "0\n"


@pytest.mark.guests("v16")
def test_the_sysctl_ends_as_it_was_found(start_daemon):
    killed = start_daemon(LEAN)
    killed.signal(signal.SIGKILL)
    killed.process.wait()
    wait_until(lambda: SYSCTL.read_text() == "0\n", "the sysctl to be restored")

    SYSCTL.write_text("1")
    try:
        kill_outright(start_daemon(LEAN))
        subprocess.run([PERFCMPD, "--restore-sysctl"], check=True)
        start_daemon(LEAN).stop()
        assert SYSCTL.read_text() == "1\n"
    finally:
        SYSCTL.write_text("0")


@pytest.mark.guests("v15")
def test_the_sysctl_is_restored_by_the_last_daemon_after_both_processes_were_killed(start_daemon):
    kill_outright(start_daemon(LEAN))
    assert SYSCTL.read_text() == "1\n"
    first, second = start_daemon(LEAN), start_daemon(LEAN)
    first.stop()
    assert SYSCTL.read_text() == "1\n"
    second.stop()
    assert SYSCTL.read_text() == "0\n"


@pytest.mark.guests
def test_diff_shows_named_domains_that_move(running):
    running.wait_epoch(4)
    found = dict(tables(running.ctl("diff", "--epochs", "3..4", "--per-cpu", "-C", "0-7")))
    assert [title for title in found if title.startswith(ALL)] == [ALL, *(f"{ALL} | DOMAIN: {name}" for name in LEVELS)]
    for name in LEVELS:
        rows = found[f"{ALL} | DOMAIN: {name}"]
        for side in (0, 1):
            assert {rows[f"{kind}_lb_count"][side] for kind in ("idle", "busy", "newidle")} - {"0", "n/a"}
    assert [title for title in found if title.startswith("5 |")] == [
        f"5 | DOMAIN: {name} | DOMAIN_CPUS: {cpus}" for name, cpus in zip(LEVELS, ("4-5", "4-7", "0-7"))]

    die = Path("/sys/devices/system/cpu/cpu4/topology/die_id").read_text().strip()
    for option, labels in ("--per-cache", ["S0-D0-L3-ID0", f"S1-D{die}-L3-ID4"]), ("--per-node", ["N0", "N1"]):
        assert [group["scope"] for group in scheduler(running, 3, 4, option)["breakdown"]] == labels


@pytest.mark.host
@pytest.mark.guests
def test_two_spinners_on_one_cpu_wait_as_long_as_they_run(running, start_load):
    cpu = max(os.sched_getaffinity(0))
    load = start_load("spin", cpus=[cpu], threads=2, held=True)
    first, before = running.epoch() + 1, load.totals()
    load.resume()
    wait_for_total(load, "cpu_time_ns", 10 * SECOND)
    load.hold()
    truth, last = load.totals() - before, running.wait_epochs(1)

    result = running.ctl.json("report", "--epochs", f"{first}..{last}", "-C", cpu)
    totals, window_ns = result["scheduler"]["summary"]["totals"], result["window"]["covered_ns"]
    assert 0.98 * truth["cpu_time_ns"] <= totals["rq_cpu_time"] <= 1.05 * window_ns
    assert totals["run_delay"] >= 0.98 * truth["run_delay_ns"] >= 0.8 * truth["cpu_time_ns"]
    if PLACE != "host":  # where nothing else competes
        assert totals["run_delay"] <= 1.5 * window_ns
    tick_ns = round(1e9 * time.clock_getres(CLOCK_MONOTONIC_COARSE))
    assert result["scheduler"]["elapsed_jiffies"] == pytest.approx(window_ns / tick_ns, rel=0.05)


@pytest.mark.host
def test_without_the_file_the_switch_probe_stands_in(start_daemon):
    hide = ["unshare", "--mount", "sh", "-c", 'mount --bind /dev/null /proc/schedstat && exec "$@"', "sh"]
    daemon = start_daemon(prefix=hide if SCHEDSTAT.exists() else ())
    daemon.wait_epoch(4)
    text = daemon.ctl("diff", "--epochs", "3..4")
    (title, rows), = tables(text)
    assert title == ALL and rows["ttwu_count"] == ["n/a"] * 3
    assert all(int(count) > 0 for name in ("rq_cpu_time", "pcount") for count in rows[name][:2])
    assert notes(text).count("/proc/schedstat") == 1 and daemon.log.count("/proc/schedstat") == 1

    by_cgroup = daemon.ctl.json("cgroups", "--epochs", "3..4")["cgroups"]
    root = next(row for row in by_cgroup if row["path"] == "/")
    assert scheduler(daemon, 3, 4)["summary"]["totals"]["run_delay"] == pytest.approx(root["run_delay_ns"], rel=0.01)


@pytest.mark.guests("v17")
def test_a_window_agrees_with_perf_around_the_same_load(running, tmp_path):
    load = ["taskset", "-c", "4-7", tool("load"), "pingpong", "--threads=6", "--steps=4000"]
    recording = tmp_path / "perf.data"
    own_cpus = os.sched_getaffinity(0)
    # All but the load stays off the CPUs compared, as the two windows cannot have the same ends.
    os.sched_setaffinity(0, range(4))
    for pid in running.pids():
        os.sched_setaffinity(pid, range(4))
    try:
        before = running.epoch()
        with subprocess.Popen(["perf", "sched", "stats", "record", "-o", recording, "--", "sh", "-c", "echo; cat"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as perf:
            perf.stdout.readline()
            first = running.wait_epochs(1) + 1
            subprocess.run(load, check=True)
            last = running.wait_epochs(1)
            perf.communicate()
        after = running.wait_epochs(2)
    finally:
        for pid in 0, *running.pids():
            os.sched_setaffinity(pid, own_cpus)

    perf_report = ["perf", "sched", "stats", "report", "-i", recording, "-C", "4-7"]
    theirs = tables(subprocess.check_output(perf_report, text=True))
    ours = tables(running.ctl("report", "--epochs", f"{first}..{last}", "-C", "4-7"))
    assert [title for title, _ in ours] == [title for title, _ in theirs]
    # Kernel threads still run there, so perf's window is held between one inside it and one around it.
    around = tables(running.ctl("report", "--epochs", f"{before}..{after}", "-C", "4-7"))
    for name in ("sched_count", "ttwu_count", "pcount", "rq_cpu_time", "run_delay"):
        inner, their_count, outer = (int(report[0][1][name][0]) for report in (ours, theirs, around))
        print(name, inner, their_count, outer)
        assert 2000 < inner <= their_count <= outer < 1.25 * inner


def assert_no_spike(daemon, first, last):
    result = scheduler(daemon, first, last)
    assert "reset" in " ".join(result["notes"])
    for name, so_far in kernel_totals().items():
        assert 0 < result["summary"]["totals"][name] <= so_far
    assert [domain["domain"] for domain in result["summary"]["domains"]] == LEVELS
    for domain in result["summary"]["domains"]:
        assert domain["totals"]["idle_lb_count"] > 0
        for name, total in domain["totals"].items():
            assert (total or 0) < (10**8 if "imbalance" in name else 10**6), name
    return result


@pytest.mark.guests
def test_hotplug_makes_no_spike(running):
    online = Path("/sys/devices/system/cpu/cpu3/online")
    first = running.epoch()
    try:
        online.write_text("0")
        without = running.wait_epochs(3)
    finally:
        online.write_text("1")
    running.wait_epochs(1)
    online.write_text("0")
    online.write_text("1")
    last = running.wait_epochs(3)

    assert "(offline) on CPU 3;" in " ".join(assert_no_spike(running, first, last)["notes"])
    cpus = {row["scope"]: row for row in scheduler(running, without, without)["breakdown"]}
    assert list(cpus) == list("0124567")
    assert [(domain["domain"], domain["cpus"]) for domain in cpus["2"]["domains"]] == [
        ("MC", "0-2"), ("NUMA", "0-2,4-7")]
    returned = scheduler(running, last, last, "-C", "3")
    assert returned["notes"] == [] and returned["summary"]["domains"][0]["totals"]["idle_lb_count"] is not None
    changes = compare(running, without, last)["differences"]
    assert {"name": "cpus", "baseline": "0-2,4-7", "current": "0-7"} in changes


@pytest.mark.guests
def test_a_cpuset_partition_makes_no_spike(running):
    top = Path("/sys/fs/cgroup")
    partition = top / "perfcmp-test-partition"
    first = running.epoch()
    (top / "cgroup.subtree_control").write_text("+cpuset")
    partition.mkdir()
    try:
        (partition / "cpuset.cpus").write_text("4-7")
        (partition / "cpuset.cpus.partition").write_text("root")
        running.wait_epochs(1)
        (partition / "cpuset.cpus.partition").write_text("isolated")
        isolated = running.wait_epochs(2)
    finally:
        (partition / "cpuset.cpus.partition").write_text("member")
        partition.rmdir()
        (top / "cgroup.subtree_control").write_text("-cpuset")
    assert_no_spike(running, first, running.wait_epochs(2))
    assert [len(row["domains"]) for row in scheduler(running, isolated, isolated)["breakdown"]] == [2] * 4 + [0] * 4


@pytest.mark.guests("v15")
def test_the_heading_names_changed_settings_and_a_toggled_sysctl_is_left_out(running):
    debugfs = Path("/sys/kernel/debug")
    if not (debugfs / "sched").exists():
        subprocess.run(["mount", "-t", "debugfs", "none", debugfs], check=True)
    running.reload("")
    before = running.wait_epochs(2)
    try:
        (debugfs / "sched/features").write_text("NO_WAKEUP_PREEMPTION")
        SYSCTL.write_text("0")
        wait_until(lambda: len(compare(running, before, running.epoch())["differences"]) >= 2,
                   "the settings to be read again")
        # The sources of that epoch may have sampled on either side of the change.
        result = compare(running, before, running.wait_epochs(1))
        assert "turned off by something else" in source(running)["reason"]
    finally:
        SYSCTL.write_text("1")
        (debugfs / "sched/features").write_text("WAKEUP_PREEMPTION")
    assert result["differences"] == [
        {"name": "kernel.sched_schedstats", "baseline": "1", "current": "0"},
        {"name": "sched.features", "baseline": "WAKEUP_PREEMPTION ...", "current": "NO_WAKEUP_PREEMPTION ..."}]
    summary = result["scheduler"]["summary"]
    assert summary["baseline"]["totals"]["sched_count"] > 0 and summary["current"]["totals"]["sched_count"] is None
