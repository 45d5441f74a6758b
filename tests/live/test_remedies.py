"""Each kind of remedy that `why` prints is applied, and the kernel's account of the victim's waiting must halve."""
import os
import re
import time

import pytest

from harness.stretch import CONFIG, DOMINANT_WEIGHT, SECOND, Stretch, paste, spare_cpus
from harness.wait import wait_until

pytestmark = pytest.mark.host
OTHER_CPU, CPU = spare_cpus(2)
TRIAL_SECONDS = 1.2


@pytest.fixture(scope="module")
def daemon(module_start_daemon):
    return module_start_daemon(CONFIG)


@pytest.fixture
def load(cgroups, start_load):
    cgroups.set_weight(DOMINANT_WEIGHT)
    return lambda mode, group, **options: start_load(mode, group, **{"cpus": [CPU], **options})


def pin(load, *cpus):
    for thread in load.workers():
        os.sched_setaffinity(thread, cpus)


class Trial:
    """Measures a running victim's waiting, and asks `why` about that time."""

    def __init__(self, daemon, group, victim, seconds=TRIAL_SECONDS):
        self.victim = victim
        with Stretch(daemon) as self.stretch:
            self.before = self.waiting(seconds)
        why = self.stretch.why(group)
        self.advice, self.command = why["advice"], why["command"]
        text = self.stretch.text(group)
        assert self.advice in " ".join(text.split()) and (not self.command or f"\n  {self.command}\n" in text)
        assert self.before > 0.05

    def waiting(self, seconds=TRIAL_SECONDS):
        """In seconds a second."""
        began, before = time.monotonic(), self.victim.totals()
        time.sleep(seconds)
        return (self.victim.totals() - before)["run_delay_ns"] / SECOND / (time.monotonic() - began)

    def assert_cured(self):
        after = self.waiting()
        print(f"waiting went from {self.before:.3f} to {after:.3f}")
        assert after <= self.before / 2


@pytest.mark.guests("v15", "v17")
@pytest.mark.parametrize("victim", [("spin", {}), ("serve", {"work": 5000, "rate": 110, "seed": 1})],
                         ids=lambda v: v[0])
def test_lower_a_neighbours_weight(daemon, cgroups, load, victim):
    web, batch = cgroups.make("web"), cgroups.make("$(batch)")
    load("spin", batch, threads=2)
    trial = Trial(daemon, web, load(victim[0], web, **victim[1]))
    assert re.search(r"Lower the CPU weight of \S+batch\) from 100 to 10 ", trial.advice)
    paste(trial.command)
    trial.assert_cured()


def test_lower_the_weight_of_a_slice_of_many_small_culprits(daemon, cgroups, load):
    web, batch = cgroups.make("web"), cgroups.make("batch")
    for job in range(30):
        load("spin", batch.make(f"job{job}"))
    trial = Trial(daemon, web, load("spin", web), seconds=3)
    assert f"Lower the CPU weight of {batch.path} " in trial.advice
    paste(trial.command)
    trial.assert_cured()


def test_raise_the_weight_among_many_small_culprits(daemon, cgroups, load):
    web = cgroups.make("web")
    for job in range(30):
        load("serve", cgroups.make(f"job{job}"), work=2000, rate=10, seed=job + 1)
    trial = Trial(daemon, web, load("spin", web), seconds=3)
    assert f"Raise the CPU weight of {web.path} to" in trial.advice
    paste(trial.command)
    trial.assert_cured()


def test_raise_a_weight_that_is_low(daemon, cgroups, load):
    web = cgroups.make("web", weight=30)
    load("spin", cgroups.make("batch"))
    trial = Trial(daemon, web, load("spin", web))
    assert trial.command is None
    web.set_weight(int(re.search(r"raise it to (\d+)", trial.advice)[1]))
    trial.assert_cured()


def test_part_from_a_neighbour_whose_weight_is_low_already(daemon, cgroups, load):
    web = cgroups.make("web")
    hog = load("spin", cgroups.make("batch", weight=10))
    trial = Trial(daemon, web, load("spin", web))
    assert "on different CPUs" in trial.advice and trial.command is None
    pin(hog, OTHER_CPU)
    trial.assert_cured()


def test_raise_a_pods_request(daemon, cgroups, load):
    pods = [cgroups.make(f"kubepods.slice/kubepods-pod{'_'.join(digit * n for n in (8, 4, 4, 4, 12))}.slice", weight=39)
            for digit in "ab"]
    web, batch = (pod.make(f"cri-containerd-{digit * 64}.scope") for pod, digit in zip(pods, "ab"))
    load("spin", batch)
    trial = Trial(daemon, web, load("spin", web))
    assert "Raise the CPU request of" in trial.advice and trial.command is None
    # The kubelet gives a pod a weight in proportion to its request.
    pods[0].set_weight(39 * int(re.search(r"to (\d+) times", trial.advice)[1]))
    trial.assert_cured()


def test_lengthen_a_short_period(daemon, cgroups, load):
    web = cgroups.make("web")
    web.set_limit(0.5, period_us=10_000)
    trial = Trial(daemon, web, load("serve", web, work=20000, rate=10), seconds=11)
    assert "a period of 100 ms" in trial.advice
    paste(trial.command)
    trial.assert_cured()


def test_add_a_burst(daemon, cgroups, load):
    web = cgroups.make("web", limit=0.25)
    # Mostly small requests, so that the cgroup runs in every period, and a large one in each second.
    load("serve", web, work=500, rate=20)
    # In step with the periods, every one of them could lie across two, and fit.
    victim = load("serve", web, work=40000, rate=0.97)
    with Stretch(daemon) as stretch:
        before = web.cpu_stat()
        wait_until(lambda: web.cpu_stat()["nr_periods"] - before["nr_periods"] > 40, "40 periods", poll=0.3)
    throttled_ns = web.cpu_stat()["throttled_ns"] - before["throttled_ns"]
    row = stretch.limits(web, "--target", "3%")
    assert row["recommended_with_burst_cpus"] < row["recommended_cpus"]
    paste(row["burst_setting"])
    before, goal = web.cpu_stat(), victim.totals()["cpu_time_ns"] + 0.16 * SECOND
    wait_until(lambda: victim.totals()["cpu_time_ns"] > goal, "four large requests", poll=0.3)
    assert web.cpu_stat()["throttled_ns"] - before["throttled_ns"] < throttled_ns / 2


def test_use_the_idle_cpus(daemon, cgroups, load):
    web = cgroups.make("web")
    victim = load("spin", web, threads=2)
    trial = Trial(daemon, web, victim)
    assert "Let the work use the idle CPUs" in trial.advice or "give it more CPUs" in trial.advice
    for thread, cpu in zip(victim.workers(), (CPU, OTHER_CPU)):
        os.sched_setaffinity(thread, [cpu])
    trial.assert_cured()


def test_use_fewer_threads(daemon, cgroups, load):
    web = cgroups.make("web")
    load("spin", cgroups.make("other"), cpus=sorted(os.sched_getaffinity(0) - {CPU}),
         threads=len(os.sched_getaffinity(0)) - 1)
    victim = load("spin", web, threads=4)
    trial = Trial(daemon, web, victim)
    assert f"Use fewer threads in {web.path}" in trial.advice
    victim.stop()
    trial.victim = load("spin", web)
    trial.assert_cured()


@pytest.mark.parametrize("remedy", ["other CPUs", "an ordinary policy"])
def test_tame_a_realtime_neighbour(daemon, cgroups, load, remedy):
    web, audio = cgroups.make("web"), cgroups.make("audio")
    audio.allow_realtime()
    hog = load("burst", audio, work=40000, rate=20)
    hog.chrt("--fifo", 10)
    trial = Trial(daemon, web, load("spin", web))
    assert remedy in trial.advice and trial.command is None
    if remedy == "other CPUs":
        pin(hog, OTHER_CPU)
    else:
        hog.chrt("--other", 0)
        audio.set_weight(10)
    trial.assert_cured()


def test_a_realtime_victim_is_told_nothing_of_weights(daemon, cgroups, load):
    control, audio = cgroups.make("control"), cgroups.make("audio")
    for group in control, audio:
        group.allow_realtime(0.3)
    victim, hog = load("burst", control, work=1000, rate=100), load("burst", audio, work=20000, rate=12)
    victim.chrt("--fifo", 5)
    hog.chrt("--fifo", 10)
    trial = Trial(daemon, control, victim)
    assert "ordinary policy" in trial.advice and trial.command is None
    hog.chrt("--other", 0)
    trial.assert_cured()


def test_raise_a_deadline_tasks_runtime(daemon, cgroups, load):
    group = cgroups.make("control")
    task = load("serve", group, cpus=None, work=15000, rate=10)
    task.chrt("--deadline", "--sched-runtime", 10**7, "--sched-period", 10**8, 0)
    trial = Trial(daemon, group, task)
    assert "raise its runtime" in trial.advice
    task.chrt("--deadline", "--sched-runtime", 5 * 10**7, "--sched-period", 10**8, 0)
    task.hold()
    task.resume()
    trial.assert_cured()


@pytest.mark.guests("v17")
@pytest.mark.parametrize("how", ["cpu.idle", "SCHED_IDLE", "nice"])
def test_work_that_gives_way_is_no_victim_and_has_no_remedy(daemon, cgroups, load, how):
    web, batch = cgroups.make("web"), cgroups.make("batch")
    load("serve", web, work=5000, rate=100)
    job = load("spin", batch, threads=2)
    if how == "cpu.idle":
        (batch.cpu_directory / "cpu.idle").write_text("1")
    elif how == "SCHED_IDLE":
        job.chrt("--idle", 0)
    else:
        for thread in job.workers():
            os.setpriority(os.PRIO_PROCESS, thread, 19)
    wait_until(lambda: daemon.ctl.json("cgroups", "--epochs", daemon.wait_epochs(1), "--cgroup",
                                       batch.path)["cgroups"][0]["background_wait_ns"], "the setting to be seen")
    trial = Trial(daemon, batch, job)
    assert trial.advice.startswith("Nothing: ") and trial.command is None
    why = trial.stretch.why(cgroups)
    assert why["victims"][0]["path"] == web.path
    assert f"Lower the CPU weight of {web.path}" not in (why["advice"] or "")


def test_a_suggested_query_works_when_pasted(daemon, cgroups, load):
    web = cgroups.make("it's web")
    victim = load("spin", web)
    with Stretch(daemon) as before:
        daemon.wait_epochs(8)
    load("spin", cgroups.make("batch"))
    with Stretch(daemon) as after:
        daemon.wait_epochs(8)
    victim.hold()
    text = daemon.ctl("diff", *after.window, "--vs", f"epochs:{before.window[1]}", "--cgroup", web.path,
                      "--socket", daemon.socket)
    command, = re.findall(r"^  (perfcmpctl why .*)", text, re.M)
    assert paste(command) == after.text(web)
