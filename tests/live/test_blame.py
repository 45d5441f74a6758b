"""Staged contention, and whom `why` blames for it."""
import subprocess

import pytest

from harness.load import task_totals
from harness.paths import PLACE, tool
from harness.stretch import CONFIG, DOMINANT_WEIGHT, SECOND, Stretch, spare_cpus, wait_for_total
from harness.wait import wait_until

host = pytest.mark.host
guests = pytest.mark.guests


@pytest.fixture(scope="module")
def daemon(module_start_daemon):
    return module_start_daemon(CONFIG)


@pytest.fixture
def spin(cgroups, start_load):
    """Starts held spinners on one CPU, which the rest of a busy machine can hardly get."""
    cgroups.set_weight(DOMINANT_WEIGHT)
    return lambda group, **options: start_load("spin", group, held=True, **{"cpus": spare_cpus(1), **options})


def contend(daemon, victim, *others, delay_ns=SECOND // 2):
    with Stretch(daemon, victim, *others) as stretch:
        wait_for_total(victim, "run_delay_ns", delay_ns)
    return stretch


@host
@guests
def test_one_hog_is_a_neighbour_and_seen_from_above_self(daemon, cgroups, spin):
    victim, hog = cgroups.make("victim"), cgroups.make("hog")
    stretch = contend(daemon, spin(victim), spin(hog))
    causes = stretch.causes(victim)
    assert causes["neighbour", hog.path] >= 0.95 * causes["all"]
    above = stretch.causes(cgroups)
    assert above["self"] >= 0.95 * above["all"]


def wait_behind(daemon, victim, hogs, name, amount):
    """Returns the stretch and each hog's totals in it. The hogs outlast it, or the last to stop would run alone."""
    for hog in hogs:
        hog.resume()
    with Stretch(daemon, victim) as stretch:
        before = [hog.totals() for hog in hogs]
        wait_for_total(victim, name, amount)
        totals = [hog.totals() - earlier for hog, earlier in zip(hogs, before)]
    for hog in hogs:
        hog.hold()
    return stretch, totals


@host
@guests
def test_hogs_are_blamed_by_their_shares_of_the_cpu(daemon, cgroups, spin):
    victim, heavy, light = cgroups.make("victim"), cgroups.make("heavy", weight=300), cgroups.make("light", weight=100)
    stretch, hogs = wait_behind(daemon, spin(victim), (spin(heavy), spin(light)), "run_delay_ns", 2 * SECOND)
    heavy_ns, light_ns = (hog["cpu_time_ns"] for hog in hogs)
    causes = stretch.causes(victim)
    assert heavy_ns > 2 * light_ns
    assert causes["neighbour", heavy.path] / causes["all"] == pytest.approx(heavy_ns / (heavy_ns + light_ns), abs=0.05)
    assert causes["neighbour", light.path] / causes["all"] == pytest.approx(light_ns / (heavy_ns + light_ns), abs=0.05)


@host
def test_waits_behind_more_changes_of_holder_than_are_kept_exactly(daemon, cgroups, spin):
    victim, heavy, light = cgroups.make("victim", weight=2), cgroups.make("heavy", weight=200), cgroups.make("light")
    waiter = spin(victim)
    # A wait gets some 30 samples, so 20 waits give a standard error of 2 points.
    stretch, hogs = wait_behind(daemon, waiter, (spin(heavy), spin(light)), "pcount", 22)
    waited, (heavy_ns, light_ns) = stretch.truth[waiter], (hog["cpu_time_ns"] for hog in hogs)
    assert sum(hog["pcount"] for hog in hogs) > 31 * waited["pcount"]
    causes = stretch.causes(victim)
    assert stretch.why(victim)["longest_ns"] >= waited["run_delay_ns"] / waited["pcount"]
    assert causes["neighbour", heavy.path] / causes["neighbour"] == pytest.approx(heavy_ns / (heavy_ns + light_ns),
                                                                                  abs=0.08)
    assert causes["neighbour"] > 0.95 * causes["all"]


@host
@guests
@pytest.mark.parametrize("whose, threads", [("own", 1), ("ancestor's", 1), ("own", 4)])
def test_throttling_beside_a_hog(daemon, cgroups, spin, whose, threads):
    limited, hog = cgroups.make("limited"), cgroups.make("hog")
    victim = limited if whose == "own" else limited.make("child", weight=100)
    loads = spin(victim, threads=threads), spin(hog)
    limited.set_limit(0.2)
    with Stretch(daemon, *loads) as stretch:
        wait_for_total(loads[0], "run_delay_ns", threads * SECOND)
        # The thread that takes the signal to hold would be one more that is throttled.
        limited.set_limit(None)
    stat = limited.cpu_stat()
    causes = stretch.causes(victim)
    assert causes["throttled", limited.path] == pytest.approx(threads * stat["throttled_ns"],
                                                              rel=0.05 if threads == 1 else 0.15)
    assert causes["neighbour", hog.path] > 0.7 * (causes["all"] - causes["throttled"] - causes["self"]) > 0
    row = stretch.cgroups()[limited.path]
    assert (row["throttled_ns"], row["throttled_periods"]) == (stat["throttled_ns"], stat["nr_throttled"])


@host
@guests
def test_a_cgroup_fighting_itself(daemon, cgroups, spin):
    group = cgroups.make("crowded")
    causes = contend(daemon, spin(group, threads=3), delay_ns=SECOND).causes(group)
    assert causes["self"] >= 0.95 * causes["all"]


@host
@guests
def test_unpinned_behind_a_neighbour(daemon, cgroups, spin):
    victim, hog = cgroups.make("victim"), cgroups.make("hog", weight=400)
    cpus = spare_cpus(2)
    stretch = contend(daemon, spin(victim, cpus=cpus), spin(hog, cpus=cpus, threads=6))
    causes = stretch.causes(victim)
    assert causes["neighbour", hog.path] > 0.8 * (causes["all"] - causes["asleep"])


@host
@guests
def test_migrating_threads_under_a_limit(daemon, cgroups, start_load):
    cgroups.set_weight(DOMINANT_WEIGHT)
    victim = cgroups.make("victim")
    load = start_load("migrate", victim, cpus=spare_cpus(2), threads=2, rate=1000, held=True)
    victim.set_limit(0.05)
    causes = contend(daemon, load, delay_ns=2 * SECOND).causes(victim)
    assert causes["throttled", victim.path] > 0.8 * (causes["all"] - causes["asleep"])


@host
@guests
def test_sleep_that_the_kernel_books_as_delay_is_told_apart(daemon, cgroups, start_load):
    # The sleeper must compete within its hogs' group to be left on the queue, and yet be counted apart.
    arena = cgroups.make("arena", weight=100)
    group, cpus = arena.make("sleeper"), spare_cpus(2)
    # On one CPU only: busy emulated CPUs take turns, and the hogs would be in debt for those pauses.
    hogs = start_load("spin", arena, cpus=cpus[:1], threads=3, held=True)
    rounds = []
    with subprocess.Popen([tool("timed-sleeper"), *map(str, cpus)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as sleeper:
        pid = int(sleeper.stdout.readline())
        group.add_apart(pid)

        def staged():
            """Runs a round. 6.12 errs only if the move finds the sleeper still queued."""
            print(file=sleeper.stdin, flush=True)
            least_ns, most_ns = map(int, sleeper.stdout.readline().split())
            kernel_ns = (task_totals(pid) - before)["run_delay_ns"]
            rounds.append((least_ns, most_ns, kernel_ns))
            return len(rounds) >= 6 and (PLACE != "v16" or kernel_ns > 1.1 * most_ns)

        with Stretch(daemon, hogs) as stretch:
            before = task_totals(pid)
            wait_until(staged, "the kernel to book sleep as delay", poll=0)
    least_ns, most_ns, kernel_ns = rounds[-1]
    print(f"in {len(rounds)} rounds the sleeper measured {least_ns} to {most_ns} ns, and the kernel {kernel_ns}")
    causes = stretch.causes(group)
    assert causes["all"] == pytest.approx(kernel_ns, rel=0.01)
    assert 0.97 * least_ns < causes["all"] - causes["asleep"] < 1.03 * most_ns


@host
@guests("v16")
def test_a_wait_in_progress_shows_unless_it_is_throttled_or_light(daemon, cgroups, spin):
    hog = cgroups.make("hog", weight=DOMINANT_WEIGHT)
    victim, light, throttled = groups = [cgroups.make(name, weight=100) for name in ("victim", "light", "throttled")]
    hogging = spin(hog)
    # The weights are unequal only in between, or the light loads would take a minute to answer.
    with Stretch(daemon, *map(spin, groups)) as stretch:
        throttled.set_limit(0.001, period_us=1_000_000)
        for group, weight in (throttled, DOMINANT_WEIGHT), (light, 1), (victim, 11):
            group.set_weight(weight)
        with Stretch(daemon, hogging) as unequal:
            wait_for_total(hogging, "cpu_time_ns", 3 * SECOND)
        for group in groups:
            group.set_weight(1)
        throttled.set_limit(None)
    assert unequal.why(victim)["starving"]["holder"] == hog.path
    assert unequal.why(light)["starving"] is None and stretch.why(throttled)["starving"] is None
    assert all(stretch.why(group)["longest_ns"] > SECOND / 2 for group in (light, throttled))
