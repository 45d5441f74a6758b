"""Sampling where it takes another machine: a real PMU driver, isolated and hot-plugged CPUs, cgroup v1."""
from collections import Counter

import pytest

from harness.guest import Guest
from harness.stacks import parse_folded, share

ON_CYCLES = """
printf '[profile]\\nevent = cycles\\nrate = 1999\\nstack_rate = 5000\\nbranches = yes\\n' >/share/perfcmpd.conf
start_daemon --config /share/perfcmpd.conf --interval 250ms
in_cgroup shop hot-functions 3000 1000 </dev/null
wait_epochs 3
# In the emulator, the system call that reads the clock takes a third of the samples.
perfcmpctl profile --json --cgroup /shop -d hot-functions --percentage relative >/share/profile.json
# At this rate the one emulated CPU leaves little time for reading a new program's files, so its start is left out.
folded() { perfcmpctl profile --folded -C call-stacks --epochs "$1.." >"/share/$2.folded" 2>/dev/null; }
unwinds() { folded "$1" "$2" && grep -q "$3" "/share/$2.folded"; }
for mode in sort:main deep:deep_thread 'clock:read_clock;.*__kernel_clock_gettime'; do
    first=$(($(epoch) + 1))
    call-stacks "${mode%:*}" 100000 &
    wait_until unwinds $first "${mode%:*}" ";${mode#*:}[; ]"
    first=$(($(epoch) + 2))
    sleep 3
    # The callers' shares are right only over many of the load's rounds, which take long here.
    [ "$mode" != sort:main ] || sleep 12
    wait_until unwinds $first "${mode%:*}" ";${mode#*:}[; ]"
    kill $!
    wait_epochs 2
done
perfcmpctl profile -b 2>/share/branches.txt || true
perfcmpctl counters pause
wait_epochs 2
perfcmpctl profile --epochs "$(epoch)" 2>/share/paused.txt || true
perfcmpctl counters resume
resumed_in=$(($(epoch) + 1))
in_cgroup later hot-functions 100 0 </dev/null
wait_epochs 3
perfcmpctl profile --json --epochs "$resumed_in" >/share/partly-paused.json
perfcmpctl profile --json --cgroup /later -d hot-functions >/share/resumed.json
"""

ON_OTHER_CPUS = """
printf '[profile]\\nrate = 199\\n' >/share/perfcmpd.conf
cp "$(command -v hot-functions)" /tmp/isolated
cp /tmp/isolated /tmp/plugged
mkdir -p /sys/fs/cgroup/cpu/shop
echo 0 >/sys/devices/system/cpu/cpu1/online
start_daemon --config /share/perfcmpd.conf --interval 250ms
taskset -c 2 /tmp/isolated 300 0 </dev/null
echo 1 >/sys/devices/system/cpu/cpu1/online
wait_epochs 2
sh -c 'echo $$ >/sys/fs/cgroup/cpu/shop/cgroup.procs && exec taskset -c 1 /tmp/plugged 60000 0' </dev/null &
sampled() {
    perfcmpctl profile --json -s cgroup,comm,symbol --epochs "$1..$(epoch)" >/share/profile.json &&
        grep -q '"/shop","comm":"plugged","symbol":"first_function"' /share/profile.json
}
wait_until sampled 1
cp /share/profile.json /share/first.json

# Offline and back unseen: the CPU's events are dead, though it is online at every epoch.
kill -STOP "$DAEMON_PID"
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
taskset -p -c 1 $! >/dev/null
kill -CONT "$DAEMON_PID"
wait_epochs 3
wait_until sampled "$(epoch)"
perfcmpctl status --json >/share/status.json

kill $!
printf '[profile]\\nevent = page-faults\\n' >/share/perfcmpd.conf
kill -HUP "$DAEMON_PID"
wait_epochs 2
first=$(epoch)
faults_of_children() {
    read -r _ _ _ _ _ _ _ _ _ _ minor _ major _ </proc/$$/stat
    echo $((minor + major))
}
faults_of_children >/share/faults
taskset -c 1 load fault --steps 600
faults_of_children >>/share/faults
wait_epochs 3
perfcmpctl profile --json -s comm --epochs "$first..$(epoch)" >/share/faults.json
"""


def test_sampling_on_cycles():
    # Emulated CPUs take turns under one clock, so with two a task is charged for time in which it is not sampled.
    boot = Guest("arm64", cpus=1).run(ON_CYCLES)
    result = boot.json("profile.json")
    shares = {row["symbol"]: row["percent"] for row in result["rows"]}
    assert result["events"][0]["event"] == "cycles"
    assert (shares["first_function"], shares["second_function"]) == pytest.approx((75, 25), abs=5)
    # The emulated CPU has a cycle in each nanosecond, a third of what the first period is meant for. On a busy host
    # its interrupts come late, so the number of samples tells nothing.
    row = result["rows"][0]
    assert row["period"] / row["samples"] == pytest.approx(1e9 / 1999, rel=0.3)
    sort, deep, clock = (parse_folded(boot.read(f"{name}.folded")) for name in ("sort", "deep", "clock"))
    print(sort.total(), share(sort, "main"), share(sort, "heavy_caller"), deep.total(), share(deep, "[cut]"))
    assert share(sort, "main") >= 0.97 and share(sort, "heavy_caller") == pytest.approx(0.75, abs=0.05)
    # The vdso has no unwind table here.
    in_vdso = Counter({stack: n for stack, n in clock.items() if "__kernel_clock_gettime" in stack})
    print(clock.total(), in_vdso.total())
    assert share(in_vdso, "main") >= 0.97
    assert share(deep, lambda stack: stack.count("descend") == 100 and "[cut]" not in stack) >= 0.95
    assert "this CPU records no branch stacks" in boot.read("branches.txt")
    assert "the PMU is lent out" in boot.read("paused.txt")
    assert boot.json("partly-paused.json")["rows"]
    assert boot.json("resumed.json")["rows"][0]["symbol"] == "first_function"


def test_isolation_hotplug_and_cgroup_v1():
    boot = Guest("v15", cpus=3, cgroups="v1", kernel_args="isolcpus=2 nohz_full=2").run(ON_OTHER_CPUS)
    commands = {row["comm"] for row in boot.json("first.json")["rows"]}
    assert "plugged" in commands and "isolated" not in commands
    source = next(source for source in boot.json("status.json")["sources"] if source["name"] == "profile")
    assert (source["state"], source["details"]["sampled_cpus"]) == ("ok", 2)
    # Beside a nohz_full CPU, page faults have a fixed period.
    before, after = map(int, boot.read("faults").split())
    (load,) = (row for row in boot.json("faults.json")["rows"] if row["comm"] == "load")
    print(load["period"], after - before)
    assert load["period"] == pytest.approx(after - before, rel=0.1) and load["samples"] < load["period"] / 1000
