"""`counters check` on this machine, and on a simulated PMU that both programs see.

A simulated event counts time, so no simulated PMU gives the instructions that a load's code executes. That row is a
mismatch here, and the arm64 guest has the pass.
"""
import errno
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import pmu
from harness.cores import Shares
from harness.counting import ONLINE, reconfigure, schedules
from harness.paths import PERFCMPCTL
from harness.wait import TIMEOUT, wait_until
from test_counters_families import CYCLES_PER_NS, FAMILIES, SHARES, rules_for
from test_counters_simulated import counting  # noqa: F401

pytestmark = [pytest.mark.host, pytest.mark.calm]

MISMATCH, UNCHECKED = 1, 4
LOADS = {"loop": SHARES[3], "memory": SHARES[1],
         "branches": Shares(0.15, 0.48, 0.27, 0.10, heavy=0.02, mispredicts=0.45, latency=0.2, memory=0.04)}
BRANCH_MISSES = 5
# Far more than any CPU executes.
INSTRUCTIONS_PER_NS = 1000
# One of each kind, on a hybrid.
CPUS = (ONLINE[0], ONLINE[-1])
ONLY_CYCLES = "events = cycles\ntopdown_level = 0"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def perf_counts():
    done = subprocess.run(["perf", "stat", "-x,", "-e", "instructions", "true"], capture_output=True, text=True)
    return any(line.partition(",")[0].isdigit() for line in done.stderr.splitlines())


def test_on_this_machine(daemon):
    if perf_counts():
        started = time.monotonic()
        done = daemon.ctl.run("counters", "check", status=None)
        assert done.returncode == 0 and "Counts: passed" in done.stdout, done.stdout
        assert time.monotonic() - started < 60
        return
    text = daemon.ctl("counters", "check", status=UNCHECKED)
    assert text.startswith("Nothing was checked: ")
    assert "no core PMU" in text or "the daemon counts nothing" in text
    result = daemon.ctl.json("counters", "check", status=UNCHECKED)
    assert result == {"result": "unchecked", "counts_result": "unchecked", "topdown_result": "unchecked",
                      "reason": result["reason"], "counts": [], "topdown": []}
    assert result["reason"] in text


class Host:
    """Runs the check in a cgroup of the test's, and sees that it leaves nothing there."""

    def __init__(self, simulation, daemon, group):
        self.simulation, self.daemon, self.group = simulation, daemon, group

    def folder(self, load):
        return f"{self.group.directory}/perfcmp-check-*/{load}"

    def become(self, name, settings="", *rules, shares=LOADS):
        family = FAMILIES[name]
        prefixes = [device.type << 32 for device in family.devices()] if len(family.models) > 1 else [0]
        self.simulation.set_machine(family.cpuid, family.devices(), family.smt)
        self.simulation.set_rules(
            *rules,
            *(pmu.rate(pmu.HARDWARE, prefix | event, per_ns) for prefix in prefixes
              for event, per_ns in ((pmu.CYCLES, CYCLES_PER_NS), (pmu.INSTRUCTIONS, INSTRUCTIONS_PER_NS))),
            *(rule for cpu in CPUS for load in shares
              for rule in rules_for(family, shares[load], self.folder(load), cpu)),
            *(rule for cpu in CPUS for rule in rules_for(family, SHARES[0], None, cpu)))
        self.daemon.wait_epoch(reconfigure(self.daemon, f"[counters]\nbudget = 100%\n{settings}\n") - 1)

    def start(self, *args, user=()):
        """USER is a command that runs it as another."""
        options = self.simulation.daemon_options()
        # A shell's background job, as the tests may be, inherits an ignored SIGINT.
        command = self.group.command("env", "--default-signal=INT", "taskset", "-c", ",".join(map(str, CPUS)),
                                     *options["prefix"], *user, PERFCMPCTL, "counters", "check", *args)
        return subprocess.Popen(command, env=self.daemon.ctl.environment(options["env"]), stdout=subprocess.PIPE,
                                text=True, start_new_session=True, umask=0o077)

    def finish(self, process, status):
        text, _ = process.communicate(timeout=TIMEOUT)
        print(text)
        assert process.returncode == status
        assert list(self.group.directory.glob("*/")) == []
        return text

    def check(self, status, *args, **options):
        return self.finish(self.start(*args, **options), status)

    def json(self, status, **options):
        return json.loads(self.check(status, "--json", **options))

    def wait_for_a_load(self):
        wait_until(lambda: any(path.read_text() for path in self.group.directory.glob("*/loop/cgroup.procs")),
                   "the first load", poll=0.01)

    def delegate(self):
        for path in self.group.directory, self.group.directory / "cgroup.procs":
            os.chown(path, 65534, 65534)


@pytest.fixture
def host(simulation, counting, cgroups):  # noqa: F811
    counting.socket.chmod(0o666)
    yield Host(simulation, counting, cgroups.make("user.slice/user-1000.slice/session-3.scope"))
    counting.ctl("counters", "resume")


def not_passed(result):
    return {(row["load"], row.get("event", "topdown"), row.get("source")): row["result"]
            for row in result["counts"] + result["topdown"] if row["result"] != "passed"}


def assert_shares(result):
    for row in result["topdown"]:
        for name, share in LOADS[row["load"]].level1().items():
            assert row[name] == pytest.approx(100 * share, abs=0.5)


def test_a_pmu_whose_only_fault_is_in_every_reading_fails_by_the_code_alone(host):
    host.become("sapphire-rapids", "events = {cycles,instructions,branch-misses}", pmu.counters(8),
                pmu.rate(pmu.HARDWARE, BRANCH_MISSES, 0.1))
    result = host.json(MISMATCH)
    assert not_passed(result) == {("loop", "instructions", "code"): "mismatch"}
    assert (result["result"], result["counts_result"], result["topdown_result"]) == ("mismatch", "mismatch", "passed")
    assert sorted((row["load"], row["event"]) for row in result["counts"] if row["source"] == "thread") == sorted(
        [("branches", "branch-misses"), *((load, event) for load in LOADS for event in ("cycles", "instructions"))])
    assert [row["load"] for row in result["topdown"]] == list(LOADS)
    assert "part_time" in schedules(host.daemon).values()
    assert_shares(result)


def test_each_kind_of_core_is_checked(host):
    host.become("alder-lake", "part_time = 100%",
                pmu.rate(pmu.HARDWARE, 10 << 32 | pmu.INSTRUCTIONS, 0.8 * INSTRUCTIONS_PER_NS, host.folder("memory")))
    result = host.json(MISMATCH)
    assert {(row["pmu"], row["load"], row["event"], row["source"])
            for row in result["counts"] if row["result"] != "passed"} == {
        ("cpu_atom", "loop", "instructions", "code"), ("cpu_core", "loop", "instructions", "code"),
        ("cpu_atom", "memory", "instructions", "thread")}
    assert [row["result"] for row in result["topdown"]] == ["passed"] * 2 * len(LOADS)
    assert_shares(result)


def test_a_daemon_that_miscounts_fails_and_one_that_counts_too_little_does_not_pass(host):
    host.become("zen3", ONLY_CYCLES)
    host.delegate()
    with_perf = [*NOBODY, "--inh-caps=+perfmon,+sys_admin", "--ambient-caps=+perfmon,+sys_admin"]
    text = host.check(UNCHECKED, user=with_perf)
    assert text.count(" passed\n") == len(LOADS) and "Counts: checked only in part." in text
    assert "loop, instructions: the daemon does not count it" in text
    assert text.endswith("Topdown: not measured here, so not checked.\n"
                         "  topdown is switched off in the daemon's settings\n")

    host.become("zen3", ONLY_CYCLES, pmu.rate(pmu.HARDWARE, pmu.CYCLES, 1.2 * CYCLES_PER_NS, host.folder("memory")))
    wrong, = (row for row in host.json(MISMATCH)["counts"] if row["result"] == "mismatch")
    assert (wrong["load"], wrong["event"], wrong["difference"]) == ("memory", "cycles", pytest.approx(20, abs=10))


def test_a_wrong_leading_share_fails(host):
    host.become("zen4", "events =\npart_time = 100%", shares={**LOADS, "memory": SHARES[2]})
    text = host.check(MISMATCH)
    assert text.endswith("Topdown: MISMATCH.\n  memory: frontend bound leads, and not backend bound\n")


def test_paused_counters_are_not_checked(host):
    host.become("zen3", ONLY_CYCLES)
    process = host.start()
    host.wait_for_a_load()
    process.send_signal(signal.SIGSTOP)
    host.daemon.ctl("counters", "pause")
    process.send_signal(signal.SIGCONT)
    assert "The check was cut short: the daemon's counters are paused" in host.finish(process, UNCHECKED)
    assert host.check(UNCHECKED).startswith("Nothing was checked: the daemon's counters are paused")


def test_it_says_which_privilege_it_lacks(host):
    host.become("zen3")
    assert "Nothing was checked: this user lacks the privileges to make cgroups" in host.check(UNCHECKED, user=NOBODY)
    host.simulation.set_rules(pmu.rate(pmu.ANY, pmu.ANY, 1), pmu.refuse(errno.EACCES))
    assert "Nothing was checked: this user lacks the privileges to count" in host.check(UNCHECKED)
    host.daemon.socket.chmod(0o600)
    assert "Nothing was checked: no permission to use" in host.check(UNCHECKED, user=NOBODY)


def test_a_thread_that_gets_no_counter_is_no_mismatch(host):
    host.become("zen3", "topdown_level = 0")
    host.simulation.set_rules(pmu.rate(pmu.ANY, pmu.ANY, 1), pmu.counters(6, free=0))
    row = host.json(UNCHECKED)["counts"][0]
    assert row["count"] > 0 and row["expected"] is None and "got no counter" in row["reason"]


@pytest.mark.parametrize("kill, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM),
                                          (os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL)])
def test_a_signal_leaves_no_cgroup(host, kill, number):
    host.become("zen3")
    process = host.start()
    host.wait_for_a_load()
    kill(process.pid, number)
    assert host.finish(process, -number) == ""


def test_killing_by_name_leaves_no_cgroup(host):
    """As killall does, but only among the command's own processes."""
    host.become("zen3")
    process = host.start()
    host.wait_for_a_load()
    # Stopped, it reaps no child, so the pids stay those of its children.
    process.send_signal(signal.SIGSTOP)
    for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
        if Path(f"/proc/{pid}/comm").read_text() == "perfcmpctl\n":
            os.kill(int(pid), signal.SIGKILL)
    process.kill()
    assert host.finish(process, -signal.SIGKILL) == ""
