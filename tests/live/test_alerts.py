"""Staged contention, from the spike to the hook."""
import contextlib
import os
import re
import signal
import socket
import time
from pathlib import Path

import pytest

from harness.follower import Follower
from harness.paths import PLACE
from harness.wait import TIMEOUT, wait_until

INTERVAL = "250ms"
CPU = [max(os.sched_getaffinity(0))]


@pytest.fixture
def follow(tmp_path):
    followers = []

    def follow(daemon):
        followers.append(Follower(daemon.ctl, tmp_path))
        followers[-1].add_hook()
        return followers[-1].start()

    yield follow
    for follower in followers:
        follower.stop()


@pytest.mark.host
@pytest.mark.guests("v15")
def test_a_spike_runs_the_hook_once_naming_the_culprit_and_resolves_once(start_daemon, cgroups, start_load, follow,
                                                                         ctl, tmp_path):
    # The weights keep a busy machine's other tasks from delaying the victim, and the rule from looking at them.
    cgroups.set_weight(10000)
    web, batch = cgroups.make("web.service"), cgroups.make("batch.service", weight=300)
    start_load("spin", web, cpus=CPU, name="web")
    hog = start_load("spin", batch, cpus=CPU, held=True, name="batch")
    # An emulated CPU can stall while the victim waits. Four times such an epoch is more than one task can ever wait.
    spike = "" if PLACE == "host" else "spike = 1.25\n"
    daemon = start_daemon(f"[alerts]\ncgroup = {web.path}\ncalm = 1s\n{spike}", interval=INTERVAL)
    follower = follow(daemon)
    follower.add_hook("clock", 'date +%s%N >>"$OUT/times"')
    daemon.wait_epoch(36)

    hog.resume()
    began = daemon.epoch() + 1
    firing, = follower.records(1)
    assert (firing["state"], firing["rule"]) == ("firing", "run_delay")
    assert firing["last_epoch"] - firing["first_epoch"] == 2 and firing["last_epoch"] <= began + 3
    if PLACE == "host":     # Emulation takes several epochs to start a shell.
        ran_ns = int(wait_until(lambda: follower.lines("times"), "the other hook")[0])
        fifth = firing["first_epoch"] + 4
        daemon.wait_epoch(fifth)
        assert ran_ns <= daemon.ctl.json("cgroups", "--epochs", fifth)["window"]["end_ns"]
    victim = firing["victims"][0]
    assert (victim["path"], victim["label"]) == (web.path, "web.service")
    assert (victim["causes"][0]["kind"], victim["causes"][0]["path"]) == ("neighbour", batch.path)
    assert sum(cause["ns"] for cause in victim["causes"]) == victim["run_delay_ns"]
    assert follower.variables(0)["PERFCMP_CULPRIT"] == batch.path
    for name, value in ("VICTIM_THREAD", "web"), ("CULPRIT_PROCESS", "batch"), ("CULPRIT_POLICY", "SCHED_OTHER"):
        assert follower.variables(0)[f"PERFCMP_{name}"] == value
    assert "Unless it is meant to give way, raise it to 900" in firing["advice"]
    assert [follower.variables(0)[f"PERFCMP_{name.upper()}"] for name in ("advice", "command")] == [
        firing["advice"], ""]
    assert firing["summary"].endswith("behind batch.service (batch)")
    assert f"incident {firing['id']} (run_delay) firing: web.service waited" in daemon.log

    # It resolves although the daemon that raised it is gone, and only when the spike is.
    daemon.stop()
    daemon.start().wait_epochs(7)
    assert [incident["state"] for incident in daemon.ctl.json("alerts")["incidents"]] == ["firing"]
    daemon.ctl("save", "--epochs", daemon.epoch(), "-o", tmp_path / "midway.pcmp")
    assert [incident["id"] for incident in ctl.json("alerts", "-i", tmp_path / "midway.pcmp")["incidents"]] == [
        firing["id"]]
    hog.hold()
    follower.records(2)
    daemon.wait_epochs(4)
    assert [(record["id"], record["state"]) for record in follower.records()] == [
        (firing["id"], "firing"), (firing["id"], "resolved")]

    for epoch in firing["first_epoch"] - 1, daemon.epoch():
        daemon.ctl("save", "--epochs", epoch, "-o", tmp_path / "calm.pcmp")
        assert ctl.json("alerts", "-i", tmp_path / "calm.pcmp")["incidents"] == []
    recording = tmp_path / "spike.pcmp"
    daemon.ctl("save", "--last", "10m", "-o", recording)
    assert re.search(r"resolved .* web.service waited .* behind batch.service", ctl("alerts", "-i", recording))
    answer = ctl.json("why", "-i", recording, "--incident", firing["id"])
    assert answer["window"]["first_epoch"] == firing["first_epoch"]
    assert answer["victims"][0]["path"] == web.path and answer["victims"][0]["causes"][0]["path"] == batch.path
    assert answer["cgroups"] == [web.path] and answer["causes"][0]["path"] == batch.path
    text = " ".join(ctl("why", "-i", recording, "--incident", firing["id"]).split())
    assert "ended at" in text and "still going on" not in text
    replayed = ctl.json("alerts", "test", "-i", recording, "--config", daemon.config_path)["incidents"]
    assert [incident["first_epoch"] for incident in replayed] == [firing["first_epoch"]]


@pytest.mark.host
@pytest.mark.sanitized
def test_each_cause_is_one_incident_and_a_build_is_none(start_daemon, cgroups, start_load, follow):
    cgroups.set_weight(10000)
    other_cpu = [min(os.sched_getaffinity(0))]
    web, api, batch, build = (cgroups.make(f"{name}.service") for name in ("web", "api", "batch", "build"))
    start_load("serve", web, cpus=CPU, work=2000, rate=150)
    start_load("serve", api, cpus=other_cpu, work=2000, rate=150)
    hog = start_load("spin", batch, cpus=CPU, held=True, threads=2)
    compilers = start_load("spin", build, cpus=other_cpu, held=True, threads=4)
    batch.set_weight(1000)
    build.set_weight(1)
    for thread in compilers.workers():
        os.setpriority(os.PRIO_PROCESS, thread, 19)
    # Only the rule for spikes is tried here: a virtual machine's pauses are long waits too.
    daemon = start_daemon(f"[alerts]\ncgroup = {cgroups.path}/*\ncalm = 1s\nlong_waits = 0\nfloor = 250ms/s\n",
                          interval="100ms")
    follower = follow(daemon)
    daemon.wait_epoch(36)

    def told():
        return [(record["id"], record["state"], record["victims"][0]["path"]) for record in follower.records()]

    compilers.resume()
    daemon.wait_epochs(10)
    compilers.hold()
    assert daemon.ctl.json("alerts")["incidents"] == []

    api.set_limit(0.1)
    follower.records(1)
    for count in 3, 5:
        hog.resume()
        follower.records(count - 1)
        hog.hold()
        follower.records(count)
    assert told() == [(1, "firing", api.path)] + 2 * [(2, "firing", web.path), (2, "resolved", web.path)]
    assert [incident["victims"][0]["causes"][0]["kind"] for incident in daemon.ctl.json("alerts")["incidents"]] == [
        "throttled", "neighbour"]


@pytest.mark.host
def test_a_short_realtime_burst_in_every_epoch_is_an_incident(start_daemon, cgroups, start_load):
    cgroups.set_weight(10000)
    web, audio = cgroups.make("web.service"), cgroups.make("audio.service")
    audio.allow_realtime()
    start_load("serve", web, cpus=CPU, work=100, rate=500)
    hog = start_load("serve", audio, cpus=CPU, held=True, work=60000, rate=5, name="mixer")
    hog.chrt("--fifo", 10)
    # The bursts come five times as often as epochs usually do, and so they would be a spike of run delay too.
    daemon = start_daemon(f"[alerts]\ncgroup = {web.path}\nfloor = 500ms/s\n", interval="200ms")
    daemon.wait_epoch(32)
    hog.resume()
    incident, = wait_until(lambda: daemon.ctl.json("alerts")["incidents"], "an incident")
    assert incident["rule"] == "long_waits" and "behind audio.service (mixer, SCHED_FIFO)" in incident["summary"]
    assert "ordinary policy" in incident["advice"]


@pytest.mark.host
def test_a_spike_reaches_the_hook_while_the_disk_is_full(start_daemon, cgroups, start_load, follow):
    cgroups.set_weight(10000)
    web, batch = cgroups.make("web.service"), cgroups.make("batch.service", weight=300)
    start_load("spin", web, cpus=CPU)
    hog = start_load("spin", batch, cpus=CPU, held=True)
    # The arguments are the daemon's command, and the seventh is its state directory.
    mount = 'mkdir -p "$7"; mount -t tmpfs -o size=1m none "$7"; exec "$@"'
    small_disk = ["unshare", "--mount", "sh", "-ec", mount, "sh"]
    daemon = start_daemon(f"[alerts]\ncgroup = {web.path}\n", interval=INTERVAL, prefix=small_disk)
    follower = follow(daemon)
    filler = Path(f"/proc/{daemon.pid}/root{daemon.state_dir}/filler")
    with pytest.raises(OSError, match="No space left"):
        filler.write_bytes(bytes(1 << 20))
    daemon.wait_log("the disk is full")
    daemon.wait_epoch(36)

    hog.resume()
    firing, = follower.records(1)
    assert firing["victims"][0]["causes"][0]["path"] == batch.path
    assert [incident["id"] for incident in daemon.ctl.json("alerts")["incidents"]] == [firing["id"]]
    assert "the disk is full" in daemon.ctl("status")
    filler.unlink()


@pytest.mark.guests("v15")
def test_a_run_delay_that_falls_is_flagged_and_raises_nothing(start_daemon, cgroups, tmp_path):
    fake = tmp_path / "schedstat"
    fake.write_text("version 15\ntimestamp 1000\ncpu0 0 0 0 0 0 0 9000 5000 7\n")
    faked = ["unshare", "--mount", "sh", "-ec", f'mount --bind {fake} /proc/schedstat; exec "$@"', "sh"]
    daemon = start_daemon(f"[alerts]\ncgroup = {cgroups.path}\n", interval="100ms", prefix=faked)
    wait_until(lambda: (alerts := daemon.status()["alerts"])["armed"] == alerts["rules"], "the rules to be armed")
    first = daemon.epoch()
    with fake.open("r+") as file:
        file.write("version 15\ntimestamp 1001\ncpu0 0 0 0 0 0 0 9000 4999 7\n")
    window = "--epochs", f"{first}..{daemon.wait_epochs(6)}"
    assert daemon.ctl.json("report", *window)["scheduler"]["summary"]["totals"]["run_delay"] == 0
    assert "ran backwards on CPU 0" in daemon.ctl("report", *window)
    assert daemon.ctl.json("alerts")["incidents"] == []


@contextlib.contextmanager
def set_to(value, *paths):
    saved = {path: path.read_text() for path in paths}
    try:
        for path in paths:
            path.write_text(value)
        yield
    finally:
        for path, text in saved.items():
            path.write_text(text)


@pytest.fixture
def journal():
    """Stands in for journald, which a guest without systemd lacks."""
    path = Path("/run/systemd/journal/socket")
    path.parent.mkdir(parents=True, exist_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(str(path))
        path.chmod(0o666)
        receiver.settimeout(TIMEOUT)
        yield lambda: dict(line.split("=", 1) for line in receiver.recv(1 << 20).decode().splitlines())
    path.unlink()


@pytest.mark.guests
def test_a_task_woken_behind_a_real_time_hog_fires_before_it_ever_runs(start_daemon, cgroups, start_load, journal):
    debug = Path("/sys/kernel/debug")
    web, hog = cgroups.make("web"), cgroups.make("hog")
    victim, spinner = start_load("spin", web, cpus=CPU, held=True), start_load("spin", hog, cpus=CPU)
    # The CPU's kernel threads starve too, and could open the incident before the victim is woken.
    daemon = start_daemon(f"[alerts]\ncgroup = {web.path}\ncalm = 1s\n", interval=INTERVAL,
                          prefix=["taskset", "-c", "0"], env={"JOURNAL_STREAM": "1:1"})

    def incidents():
        return [incident for incident in daemon.ctl.json("alerts")["incidents"] if incident["rule"] == "starving"]

    def of_victim():
        return [(incident, entry) for incident in incidents() for entry in incident["victims"]
                if entry["path"] == web.path]

    allowed = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, allowed - set(CPU))
        stack.enter_context(set_to("-1", Path("/proc/sys/kernel/sched_rt_runtime_us")))
        stack.enter_context(set_to("0", *debug.glob(f"sched/fair_server/cpu{CPU[0]}/runtime")))
        stack.callback(spinner.stop)
        for thread in os.listdir(f"/proc/{spinner.pid}/task"):
            os.sched_setscheduler(int(thread), os.SCHED_FIFO, os.sched_param(1))
        before = victim.totals()
        victim.process.send_signal(signal.SIGUSR2)

        (incident, entry), = wait_until(of_victim, "the incident")
        assert victim.totals()["pcount"] == before["pcount"]
        assert incident["state"] == "firing" and entry["starving_ns"] > 1.5e9
        assert (entry["causes"][0]["kind"], entry["causes"][0]["path"]) == ("neighbour", hog.path)
        assert f"A task of {web.path} was starved" in daemon.ctl("why", "--cgroup", web.path)
    wait_until(lambda: [incident["state"] for incident in incidents()] == ["resolved"], "it to resolve")
    fields = journal()
    assert [fields[f"PERFCMP_{name}"] for name in ("ID", "STATE", "RULE", "CULPRIT")] == [
        str(incident["id"]), "firing", "starving", hog.path]


@pytest.mark.guests
def test_hotplug_and_a_stopped_daemon_raise_nothing_under_steady_contention(start_daemon, cgroups, start_load):
    start_load("spin", cgroups.make("steady"), cpus=CPU, threads=2)
    daemon = start_daemon(f"[alerts]\ncgroup = {cgroups.path}\n", interval="100ms")
    wait_until(lambda: daemon.status()["alerts"]["armed"] == 3, "the rules to be armed")
    with set_to("0", Path("/sys/devices/system/cpu/cpu2/online")):
        daemon.wait_epochs(4)
    daemon.signal(signal.SIGSTOP)
    time.sleep(2.5)
    daemon.signal(signal.SIGCONT)
    daemon.wait_epochs(4)
    assert daemon.ctl.json("alerts")["incidents"] == []
