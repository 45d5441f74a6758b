"""Thousands of cgroups on one CPU, against cpu.stat and each thread's own totals."""
import contextlib
import subprocess
from pathlib import Path

import pytest

from harness.cgroup import mounts
from harness.paths import PLACE, tool
from harness.stretch import CONFIG, SECOND, Stretch, source, spare_cpus, stopped, wait_for_total
from harness.varlink import RECORDER, Connection
from harness.wait import wait_until

host = pytest.mark.host
guests = pytest.mark.guests

CPU = spare_cpus(1)
N_SERVICES, TASKS_EACH = (3000, 2) if PLACE == "host" else (1000, 1)
SLICE_DESCENDANTS = 8


def churn(group, *args):
    return ["taskset", "-c", str(*CPU), tool("cgroup-churn"), group.directory, *map(str, args)]


def usage_ns(directory):
    return 1000 * int(dict(map(str.split, (directory / "cpu.stat").read_text().splitlines()))["usage_usec"])


def probe(daemon):
    return source(daemon, "hook")["details"]


def root_usage_ns():
    """The root's cpu.stat only samples at ticks. A hybrid host has the exact figure too."""
    exact = Path("/sys/fs/cgroup/cpuacct/cpuacct.usage")
    return int(exact.read_text()) if exact.exists() else usage_ns(mounts()[0])


def close_epoch(daemon):
    """Returns its number, and the root's CPU time just before and after."""
    with Connection(daemon.socket) as connection:
        before_ns = root_usage_ns()
        epoch = connection.call(f"{RECORDER}.Mark")["parameters"]["epoch"]
        return epoch, (before_ns, root_usage_ns())


def run_job(group):
    """Computes for about 100 ms. Returns the cgroup's CPU time."""
    spin = """read -r began _ </proc/self/schedstat
              while read -r ran _ </proc/self/schedstat && [ $((ran - began)) -lt 100000000 ]; do :; done"""
    subprocess.run(["taskset", "-c", str(*CPU), *group.command("sh", "-c", spin)], check=True)
    return usage_ns(group.directory)


@contextlib.contextmanager
def contending(victim, hog):
    """The victim wants the CPU throughout, so it waits for as long as the hog runs. Gives the totals of both."""
    before, truth = {load: load.totals() for load in (victim, hog)}, {}
    victim.resume()
    hog.resume()
    yield truth
    hog.hold()
    victim.hold()
    truth.update({load: load.totals() - totals for load, totals in before.items()})


@host
def test_totals_jobs_and_blame_are_right_in_a_crowd(start_daemon, cgroups, start_load):
    """guest/test_large_host.py runs this in a guest of its own."""
    services, pods, job = cgroups.make("services"), cgroups.make("pods"), cgroups.make("services/job")
    web, batch = cgroups.make("web"), cgroups.make("batch")
    rule = (f"[alerts]\ncalm = 0\n[rule slow]\nmetric = run_delay\ncgroup = {web.path}\nthreshold = 100ms/s\n"
            "duration = 3 epochs\n")
    daemon = start_daemon(CONFIG + rule, interval="1s")
    subprocess.run(churn(services, N_SERVICES, "services", TASKS_EACH), check=True)
    victim, hog = (start_load("spin", group, cpus=CPU, held=True) for group in (web, batch))
    daemon.wait_epochs(2)

    stretch = Stretch(daemon)
    before, root_before_ns = close_epoch(daemon)
    with contending(victim, hog) as truth, subprocess.Popen(churn(pods, 50, "jobs")) as jobs:
        job_ns = run_job(job)
        wait_for_total(victim, "run_delay_ns", 4 * SECOND)
    stretch.first, (stretch.last, root_after_ns) = before + 1, close_epoch(daemon)
    assert jobs.returncode == 0

    rows = stretch.cgroups()
    assert "(other)" not in rows
    assert sum(path.startswith(f"{services.path}/") and "(other)" not in path for path in rows) > N_SERVICES
    least_ns, most_ns = min(root_after_ns) - max(root_before_ns), max(root_after_ns) - min(root_before_ns)
    print("/", rows["/"]["cpu_time_ns"], least_ns, most_ns)
    assert 0.98 * least_ns <= rows["/"]["cpu_time_ns"] <= 1.02 * most_ns
    for path, truth_ns, error in [(pods.path, usage_ns(pods.directory), 0.02), (job.path, job_ns, 0.05)]:
        print(path, rows[path]["cpu_time_ns"], truth_ns)
        assert rows[path]["cpu_time_ns"] == pytest.approx(truth_ns, rel=error), path

    causes = stretch.causes(web)
    true_share = truth[hog]["cpu_time_ns"] / truth[victim]["run_delay_ns"]
    print(causes["neighbour", batch.path] / causes["all"], true_share)
    assert causes["neighbour", batch.path] / causes["all"] == pytest.approx(true_share, abs=0.05)

    def resolved():
        return [incident for incident in daemon.ctl.json("alerts")["incidents"]
                if (incident["rule"], incident["state"]) == ("slow", "resolved")]
    incident, = wait_until(resolved, "the incident to end")
    why = daemon.ctl.json("why", "--incident", incident["id"])
    recorded, told = why["incident"]["victims"][0], why["victims"][0]
    print(recorded["run_delay_ns"], told["run_delay_ns"])
    assert recorded["path"] == told["path"] == web.path and recorded["run_delay_ns"] > 3 * SECOND
    assert recorded["run_delay_ns"] == pytest.approx(told["run_delay_ns"], rel=0.02)
    behind_hog = [next(cause["ns"] for cause in victim["causes"] if cause["path"] == batch.path)
                  for victim in (recorded, told)]
    assert behind_hog[0] == pytest.approx(behind_hog[1], rel=0.02)


@host
@guests("v15")
@pytest.mark.sanitized
def test_what_finds_no_room_goes_to_its_slice_and_the_heavy_keep_their_rows(start_daemon, cgroups, start_load):
    daemon = start_daemon(CONFIG)
    before = probe(daemon)
    early, late, job = cgroups.make("early"), cgroups.make("a/b/late"), cgroups.make("job")
    for i in range(SLICE_DESCENDANTS):
        cgroups.make(f"a/b/late/empty{i}")
    web, batch, busy = cgroups.make("web"), cgroups.make("batch"), cgroups.make("busy")
    victim, hog = (start_load("spin", group, cpus=CPU, held=True) for group in (web, batch))
    with Stretch(daemon) as stretch, stopped(daemon):
        subprocess.run(churn(early, before["cgroups_per_cpu"] + 50, "keep"), check=True)
        # These are heavy enough to take the cells that are held back for the pools of small parents.
        subprocess.run(churn(busy, 36, "jobs"), check=True)
        subprocess.run(churn(late, 50, "keep"), check=True)
        job_ns = run_job(job)
        with contending(victim, hog) as truth:
            wait_for_total(victim, "run_delay_ns", SECOND // 2)

    rows = stretch.cgroups()
    assert "(other)" not in rows
    print({path: row["cpu_time_ns"] for path, row in rows.items() if "(other)" in path})
    for group in early, late:
        assert rows[f"{group.path}//(other)"]["switches"] > 0
        assert rows[group.path]["cpu_time_ns"] == pytest.approx(usage_ns(group.directory), rel=0.02)
    print(rows[job.path]["cpu_time_ns"], job_ns)
    assert rows[job.path]["cpu_time_ns"] == pytest.approx(job_ns, rel=0.05)
    causes = stretch.causes(web)
    assert causes["neighbour", batch.path] == pytest.approx(truth[hog]["cpu_time_ns"], rel=0.05)

    after = source(daemon, "hook")
    assert after["state"] == "partial" and "(other)" in after["reason"]
    assert after["details"]["cgroup_overflows"] > before["cgroup_overflows"]


@host
def test_tables_grow_with_a_crowd_and_shrink_after_it(start_daemon, cgroups):
    daemon = start_daemon("[daemon]\ninterval = 1m\n", interval=None, start=False).start(wait=False)
    wait_until(lambda: daemon.ctl.run("mark", "start", status=None).returncode == 0, "the daemon")
    before, count = probe(daemon), 2000
    with Stretch(daemon) as stretch:
        subprocess.run(churn(cgroups, count, "keep"), check=True)
    # They grew long before the epoch was due to end.
    n_named = sum(path.startswith(f"{cgroups.path}/") for path in stretch.cgroups())
    assert n_named > count / 2 + before["cgroups_per_cpu"]
    crowded = probe(daemon)
    assert crowded["cgroups_per_cpu"] > 1.5 * before["cgroups_per_cpu"] and crowded["map_bytes"] > before["map_bytes"]

    daemon.reload("[daemon]\ninterval = 10ms\n")
    wait_until(lambda: probe(daemon)["map_bytes"] == before["map_bytes"], "the tables to shrink", poll=0.2)
    assert probe(daemon)["cgroups_per_cpu"] == before["cgroups_per_cpu"]
