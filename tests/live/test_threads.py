"""Staged contention, and which threads `why` names on both sides of it."""
import os
import re
import subprocess
import sys
import time
from collections import Counter

import pytest

from harness.paths import PLACE, tool
from harness.stretch import DOMINANT_WEIGHT, SECOND, Stretch, advice, opening, source, spare_cpus, wait_for_total
from harness.wait import wait_until

host = pytest.mark.host
guests = pytest.mark.guests
CPU = spare_cpus(1)


@pytest.fixture(scope="module")
def daemon(module_start_daemon):
    return module_start_daemon("[profile]\n" + ("rate = 199\n" if PLACE == "host" else "enabled = no\n"))


@pytest.fixture
def load(cgroups, start_load):
    """Starts held loads on one CPU, which the rest of a busy machine can hardly get."""
    cgroups.set_weight(DOMINANT_WEIGHT)
    return lambda mode, group, name, **options: start_load(mode, group, held=True, name=name,
                                                           **{"cpus": CPU, **options})


def by_thread(tasks):
    times = Counter()
    for task in tasks:
        times[task["thread"]] += task["ns"]
    return times


def waited_ns(stretch, load):
    return stretch.truth[load]["run_delay_ns"]


@host
@guests
@pytest.mark.sanitized
def test_a_backup_in_the_victims_own_cgroup(daemon, cgroups, load):
    group = cgroups.make("redis.service")
    redis, backup = load("burst", group, "redis-server", work=2000, rate=500), load("spin", group, "backup", threads=3)
    with Stretch(daemon, redis, backup) as stretch:
        # A thread's share is estimated from a sample of the waits, whose error shrinks with their number.
        wait_for_total(redis, "run_delay_ns", 4 * SECOND)
    text = stretch.text(group)
    assert re.search(r"behind its own tasks \((mostly )?backup\)", opening(text))
    assert re.search(r"By thread: redis-server waited about [\d.]+ m?s, \d+% behind backup", text)
    assert "backup and redis-server compete" in advice(text) and "fewer threads" not in text

    why = stretch.why(group)
    assert by_thread(why["victims"][0]["tasks"])["redis-server"] == pytest.approx(waited_ns(stretch, redis), rel=0.1)
    assert sum(task["ns"] for task in why["causes"][0]["tasks"]) == why["causes"][0]["ns"]
    for option in ("--thread", "redis-server"), ("--process", "redis*"):
        assert stretch.why(group, *option)["run_delay_ns"] == pytest.approx(waited_ns(stretch, redis), rel=0.1)
    assert "redis-server in redis.service waited about" in opening(stretch.text(None, "--thread", "redis-server"))
    assert "no thread of that name" in daemon.ctl.error("why", *stretch.window, "--thread", "reddis-server")

    # The advice works.
    for thread in backup.workers():
        os.setpriority(os.PRIO_PROCESS, thread, 19)
    with Stretch(daemon, redis, backup) as cured:
        wait_for_total(redis, "cpu_time_ns", stretch.truth[redis]["cpu_time_ns"])
    assert waited_ns(cured, redis) < waited_ns(stretch, redis) / 3


@host
@guests
def test_the_culprit_is_the_thread_on_the_victims_cpu(daemon, cgroups, load):
    web, batch = cgroups.make("web.service"), cgroups.make("batch.service")
    victim, guilty = load("spin", web, "web"), load("spin", batch, "sha256sum")
    innocent = load("fault", batch, "md5sum", cpus=spare_cpus(2)[:1])
    with Stretch(daemon, victim, guilty, innocent) as stretch:
        wait_for_total(victim, "run_delay_ns", SECOND)
    assert stretch.truth[innocent]["cpu_time_ns"] > 0
    text = stretch.text(web)
    assert "behind batch.service (sha256sum)" in opening(text) and "md5sum" not in text
    why = stretch.why(web)
    assert why["causes"][0]["tasks"][0] == {"process": "sha256sum", "thread": "sha256sum", "policy": "SCHED_OTHER",
                                            "ns": pytest.approx(why["causes"][0]["ns"], rel=0.05)}
    if PLACE == "host":
        hottest = why["culprits"][0]["functions"][0]
        assert hottest["symbol"] == "step_spin" and hottest["percent"] > 80


@host
@guests
def test_a_realtime_neighbour_and_the_longest_waits_behind_it(daemon, cgroups, load):
    web, audio = cgroups.make("web.service"), cgroups.make("audio.service")
    audio.allow_realtime()
    victim, hog = load("spin", web, "web"), load("burst", audio, "mixer", work=40000, rate=20)
    hog.chrt("--fifo", 10)
    began_ns = time.time_ns()
    with Stretch(daemon, victim, hog) as stretch:
        wait_for_total(hog, "cpu_time_ns", SECOND)
    text = stretch.text(web)
    assert "behind audio.service (mixer, SCHED_FIFO)" in opening(text)
    assert "ordinary policy" in advice(text) and "CPUWeight" not in text

    why = stretch.why(web)
    longest = why["longest_waits"][0]
    assert longest["ns"] == why["longest_ns"] >= 39e6
    assert (longest["path"], longest["thread"], [longest["cpu"]]) == (web.path, "web", CPU)
    assert began_ns < longest["start_ns"] < time.time_ns() - longest["ns"]
    assert by_thread(turn for turn in longest["behind"] if turn["path"] == audio.path)["mixer"] > 38e6
    assert sum(turn["ns"] for turn in longest["behind"]) <= longest["ns"]


@host
@guests
def test_a_deadline_task_that_yields_is_throttled_by_itself(daemon, cgroups, load):
    group = cgroups.make("control.service")
    task = load("yield", group, "control", cpus=None)
    hogs = load("spin", cgroups.make("hog"), "hog", cpus=spare_cpus(2), threads=2)
    task.chrt("--deadline", "--sched-runtime", 10**7, "--sched-period", 10**8, 0)
    with Stretch(daemon, task, hogs) as stretch:
        wait_for_total(task, "run_delay_ns", SECOND)
    causes = stretch.causes(group)
    assert causes["all"] == pytest.approx(waited_ns(stretch, task), rel=0.01)
    assert causes["throttled", "(deadline)"] > 0.85 * causes["all"]
    assert max(wait["throttled_ns"] for wait in stretch.why(group)["longest_waits"]) > 80e6
    text = stretch.text(group)
    assert "throttled by its own SCHED_DEADLINE budget" in opening(text) and "CPU limit" not in text


@host
@guests("v15")
@pytest.mark.sanitized
def test_pools_fold_and_names_stay_text(daemon, cgroups, load):
    web, batch = cgroups.make("web"), cgroups.make("batch")
    victim, hog = load("spin", web, "java11", pool="pool-2-t", threads=3), load("spin", batch, "\x1b[2J\"$(x)")
    with Stretch(daemon, victim, hog) as stretch:
        wait_for_total(victim, "run_delay_ns", SECOND)
    why = stretch.why(web)
    assert why["tasks"][0] == {"process": "java11", "thread": "pool-*-t*",
                               "ns": pytest.approx(why["run_delay_ns"], rel=0.1)}
    assert stretch.why(web, "--thread", "pool-2-t1")["tasks"][0]["thread"] == "pool-*-t*"
    neighbour = next(cause for cause in why["causes"] if cause["path"] == batch.path)
    assert neighbour["tasks"][0]["thread"] == r'\x{1B}[2J"$(x)' and "\x1b" not in stretch.text(web)


@host
@guests("v15")
def test_a_hog_and_short_lived_processes_get_their_shares_in_every_tier(start_daemon, cgroups, load, tmp_path):
    slept = tmp_path / "slept"
    slept.write_bytes(bytes(8))
    # An incident would keep its epochs in every tier.
    daemon = start_daemon("[alerts]\nenabled = no\n[profile]\nenabled = no\n"
                          "[history]\nkeep_epochs = 1s\nkeep_10s = 1s\nkeep_1m = 1s\n",
                          env={"LD_PRELOAD": tool("suspend.so"), "SUSPENDED_NS_FILE": slept})
    group = cgroups.make("app")
    victim, hog = load("spin", group, "victim"), load("spin", group, "hog")
    # On 6.1 each new process first sits out a round, so jobs of under a tick hardly run.
    jobs = load("jobs", group, "launcher", work=4000)
    with Stretch(daemon, victim, hog, jobs) as stretch:
        wait_for_total(victim, "run_delay_ns", 13 * SECOND)
    ran = {"hog": stretch.truth[hog]["cpu_time_ns"], "job": jobs.children_cpu_ns(),
           "launcher": stretch.truth[jobs]["cpu_time_ns"]}
    assert ran["job"] > 0.2 * ran["hog"]

    def check():
        why = stretch.why(group, "--thread", "victim")
        behind = by_thread(why["causes"][0]["tasks"])
        print(why["run_delay_ns"], waited_ns(stretch, victim), behind, ran)
        assert why["causes"][0]["kind"] == "self"
        assert why["run_delay_ns"] == pytest.approx(waited_ns(stretch, victim), rel=0.1)
        for name in "hog", "job":
            assert behind[name] / why["run_delay_ns"] == pytest.approx(ran[name] / sum(ran.values()), abs=0.05)

    check()
    covered_ns = stretch.why(group)["window"]["covered_ns"]
    # After a suspend no sum can grow, so each tier is rolled up and the finer ones go.
    with open(slept, "r+b") as file:
        file.write((3600 * SECOND).to_bytes(8, sys.byteorder))
    woke = time.monotonic()

    def only_the_top_tier_has_it():
        *finer, top = (tier["covered_ns"] for tier in daemon.status()["store"]["tiers"])
        return top >= covered_ns and max(finer) < (time.monotonic() - woke + 2) * SECOND

    wait_until(only_the_top_tier_has_it, "the finer tiers to go", poll=0.5)
    check()


@host
@guests("v16")
def test_long_waits_are_divided_rightly_in_short_windows(daemon, cgroups, load):
    arena = cgroups.make("arena", weight=100)
    groups = {name: arena.make(name) for name in ("victim", "hog", "fast", "slow")}
    loads = {"victim": load("spin", None, "victim"), "hog": load("spin", None, "hog"),
             "fast": load("burst", None, "fast", work=1000, rate=250),
             "slow": load("burst", None, "slow", work=9000, rate=60)}
    for name, each in loads.items():
        groups[name].add_apart(each.pid)
    os.setpriority(os.PRIO_PROCESS, *loads["victim"].workers(), 19)
    victim = loads.pop("victim")
    for each in *loads.values(), victim:
        each.resume()

    for _ in range(3):
        with Stretch(daemon) as stretch:
            before = {name: each.totals() for name, each in loads.items()}
            time.sleep(3)
            ran = {name: (each.totals() - before[name])["cpu_time_ns"] for name, each in loads.items()}
        causes, why = stretch.causes(groups["victim"]), stretch.why(groups["victim"])
        print(ran)
        assert why["longest_ns"] is None or why["longest_ns"] > 50e6
        assert 0.93 < causes["all"] / why["window"]["covered_ns"] < 1.02
        for name, ns in ran.items():
            assert causes["neighbour", groups[name].path] / causes["all"] == pytest.approx(ns / sum(ran.values()),
                                                                                           abs=0.03)


@host
@guests("v17")
def test_a_wait_that_outlasts_the_window_counts_for_its_part(daemon, cgroups, load):
    hog, light = cgroups.make("hog", weight=DOMINANT_WEIGHT), cgroups.make("light", weight=100)
    victim, hogging = load("spin", light, "victim"), load("spin", hog, "hog")
    with Stretch(daemon, victim, hogging) as whole:
        wait_until(victim.only_workers_run, "the load's main thread to sleep")
        light.set_weight(1)
        wait_until(lambda: daemon.ctl.json("cgroups", "--epochs", daemon.wait_epochs(1), "--cgroup",
                                           light.path)["cgroups"][0]["pcount"] == 0, "an epoch within one wait")
        with Stretch(daemon) as part:
            time.sleep(1)
        hogging.hold()
        light.set_weight(100)
    why = part.why(light)
    assert why["causes"][0]["path"] == hog.path
    assert why["run_delay_ns"] == pytest.approx(why["window"]["covered_ns"], rel=0.1)
    assert whole.causes(light)["all"] == pytest.approx(waited_ns(whole, victim), rel=0.01)


@host
@guests("v15")
def test_a_small_pod_starves_like_any_other(daemon, cgroups, load):
    pod, audio = cgroups.make("pod", weight=5), cgroups.make("audio")
    audio.allow_realtime()
    victim, hog = load("spin", pod, "web"), load("burst", audio, "mixer", work=550000, rate=2)
    hog.chrt("--fifo", 10)
    with Stretch(daemon, victim, hog) as stretch:
        wait_for_total(hog, "cpu_time_ns", (1 if PLACE == "host" else 3) * SECOND)
    lines = daemon.ctl.json("timeline", *stretch.window, "--metric", "starving", "--cgroup", pod.path)["series"]
    assert max(next(line for line in lines if line.get("path") == pod.path)["starving_ns"]) >= SECOND / 4


@guests("v17")
def test_under_sched_ext(start_daemon, cgroups, load):
    web, batch = cgroups.make("web.service"), cgroups.make("batch.service")
    subprocess.run(["/usr/sbin/bpftool", "struct_ops", "register", tool("plain-scheduler.bpf.o")], check=True)
    try:
        daemon = start_daemon("[profile]\nenabled = no\n")
        victim, hog = load("spin", web, "web"), load("spin", batch, "gzip")
        with Stretch(daemon, victim, hog) as stretch:
            wait_for_total(victim, "run_delay_ns", SECOND)
        hook = source(daemon, "hook")
        os.sched_setaffinity(*hog.workers(), spare_cpus(2)[:1])
        with Stretch(daemon, victim, hog) as parted:
            wait_for_total(victim, "cpu_time_ns", stretch.truth[victim]["cpu_time_ns"])
    finally:
        subprocess.run(["/usr/sbin/bpftool", "struct_ops", "unregister", "name", "plain"], check=True)
    text = stretch.text(web)
    assert "behind batch.service (gzip)" in opening(text) and "CPUWeight" not in text
    assert "on different CPUs" in advice(text) and waited_ns(parted, victim) < waited_ns(stretch, victim) / 2
    assert "The sched_ext scheduler plain ran. Under it, starving is not measured" in text
    assert stretch.causes(web)["all"] == pytest.approx(waited_ns(stretch, victim), rel=0.01)
    assert "not measured" in daemon.ctl.error("timeline", *stretch.window, "--metric", "starving")
    assert "sched_ext" in hook["reason"]
