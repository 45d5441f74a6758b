"""What holds tasks up besides waiting for a CPU: interrupts, softirqs after a wake-up, I/O and memory."""
import contextlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.paths import PLACE, tool
from harness.stretch import DOMINANT_WEIGHT, SECOND, Stretch, advice, opening, spare_cpus, wait_for_total
from harness.wait import wait_until

pytestmark = pytest.mark.guests
host = pytest.mark.host
OTHER_CPU, CPU = spare_cpus(2)


@pytest.fixture(scope="module")
def daemon(module_start_daemon):
    return module_start_daemon("[profile]\n" + ("rate = 997\n" if PLACE == "host" else "enabled = no\n"))


@contextlib.contextmanager
def udp_load(group, cpu, *args):
    with subprocess.Popen(group.command("taskset", "-c", str(cpu), tool("udp-load"), *map(str, args)),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def softirq_ns(cpu):
    line = next(line for line in Path("/proc/stat").read_text().splitlines() if line.startswith(f"cpu{cpu} "))
    return int(line.split()[7]) * SECOND // os.sysconf("SC_CLK_TCK")


@host
@pytest.mark.sanitized
def test_packets_steered_to_the_victims_cpu(daemon, cgroups, start_load):
    if PLACE == "host":
        cgroups.set_weight(DOMINANT_WEIGHT)
    web = cgroups.make("web.service")
    victim = start_load("spin", web, cpus=[CPU], held=True)
    with Stretch(daemon, victim) as stretch:
        before_ns = softirq_ns(CPU)
        with udp_load(cgroups.make("sender"), OTHER_CPU, "flood", CPU):
            wait_until(lambda: softirq_ns(CPU) - before_ns > 1.5 * SECOND, "softirqs", poll=0.3)
    truth_ns = softirq_ns(CPU) - before_ns

    lines = daemon.ctl.json("timeline", *stretch.window, "--metric", "softirq", "--cpus")["series"]
    assert sum(next(line for line in lines if line.get("cpu") == CPU)["softirq_ns"]) == pytest.approx(truth_ns, rel=0.1)
    text = stretch.text(web)
    assert "rps_cpus" in advice(text) and "CPUWeight" not in text
    if PLACE == "host":
        for text in text, stretch.text(None):
            assert re.search(r"web.service lost .* to softirqs \(network receive\)", opening(text))
    else:   # Emulation is so slow that the kernel may leave the work to its thread.
        assert re.search(r"web.service (lost .* to softirqs|waited .*ksoftirqd/)", opening(text))
    why = stretch.why(web)
    # The rest is ksoftirqd's, which the victim waits behind.
    assert 0.9 * truth_ns - why["run_delay_ns"] < why["interrupted"]["softirq_ns"] < 1.1 * truth_ns
    assert why["run_delay_ns"] == pytest.approx(stretch.truth[victim]["run_delay_ns"], rel=0.02, abs=1e6)
    assert stretch.cgroups()[web.path]["softirq_ns"] == why["interrupted"]["softirq_ns"]

    # The advice works.
    with Stretch(daemon, victim) as cured, udp_load(cgroups.make("sender"), OTHER_CPU, "flood", OTHER_CPU):
        before_ns = softirq_ns(CPU)
        wait_for_total(victim, "cpu_time_ns", SECOND // 2)
    lost = [ns / each.truth[victim]["cpu_time_ns"] for ns, each in [(truth_ns, stretch),
                                                                    (softirq_ns(CPU) - before_ns, cured)]]
    assert lost[1] < lost[0] / 2


@host
def test_a_wake_up_held_behind_a_softirq(daemon, cgroups):
    group = cgroups.make("reader.service")
    group.allow_realtime()
    with udp_load(cgroups.make("sender"), CPU, "wake") as load:
        pid = load.stdout.readline().strip()
        group.add(pid)
        subprocess.run(["chrt", "--fifo", "--pid", "10", pid], check=True)
        with Stretch(daemon) as stretch:
            print(file=load.stdin, flush=True)
            median_ns = int(load.stdout.readline())
    why = stretch.why(group)
    print(median_ns, why["p50_ns"], why["run_delay_ns"])
    assert median_ns / 2 < why["p50_ns"] < median_ns * 2
    assert stretch.cgroups()[group.path]["hidden_wait_ns"] > 0
    assert re.search(r"reader.service waited .* for the softirqs that woke it", opening(stretch.text(group)))


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory(dir="/var/tmp" if PLACE == "host" else "/disk") as directory:
        yield Path(directory)


@host
@pytest.mark.sanitized
def test_fsync_beside_a_bulk_writer(daemon, cgroups, start_load, disk):
    cgroups.set_weight(DOMINANT_WEIGHT)
    redis, backup = cgroups.make("redis.service"), cgroups.make("backup.service")
    victim = start_load("fsync", redis, cpus=[CPU], held=True, work=4, file=disk / "log")
    bulk = start_load("fsync", backup, cpus=[OTHER_CPU], held=True, work=8192, file=disk / "dump")
    before_ns = redis.pressure_ns("io")
    with Stretch(daemon, victim, bulk) as stretch:
        wait_until(lambda: redis.pressure_ns("io") - before_ns > 1.5 * SECOND, "I/O pressure", poll=0.3)
    why = stretch.why(redis)
    assert why["blocked"]["io_ns"] == pytest.approx(redis.pressure_ns("io") - before_ns, rel=0.2)
    assert why["blocked"]["memory_ns"] < 0.05 * why["blocked"]["io_ns"]
    text = stretch.text(redis)
    assert re.search(r"redis.service was blocked on I/O for .* and waited only", opening(text))
    assert "More CPU would not help" in advice(text) and "CPUWeight" not in text
    text = stretch.text(redis, "--thread", "load")
    assert "in the whole cgroup, time blocked on I/O came to" in text and "CPUWeight" not in text


def test_a_cgroup_held_at_its_memory_limit(daemon, cgroups, start_load):
    group = cgroups.make("cache.service")
    group.enable("memory")
    load = start_load("fault", group, held=True)
    # With no swap, nothing can be reclaimed, and the kernel makes the task sleep instead.
    (group.directory / "memory.high").write_text((group.directory / "memory.current").read_text())
    before_ns = group.pressure_ns("memory")
    with Stretch(daemon, load) as stretch:
        wait_until(lambda: group.pressure_ns("memory") - before_ns > SECOND, "memory pressure", poll=0.3)
        (group.directory / "memory.high").write_text("max")
    why = stretch.why(group)
    assert why["blocked"]["memory_ns"] == pytest.approx(group.pressure_ns("memory") - before_ns, rel=0.2)
    text = stretch.text(group)
    assert "cache.service was blocked on memory" in opening(text) and "memory.high" in advice(text)

    # With the limit lifted, the same work is not held up.
    before_ns = group.pressure_ns("memory")
    with Stretch(daemon, load):
        wait_for_total(load, "minor_faults", stretch.truth[load]["minor_faults"])
    assert group.pressure_ns("memory") - before_ns < why["blocked"]["memory_ns"] / 2
