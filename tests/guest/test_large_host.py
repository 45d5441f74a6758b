"""The switch probe on a guest that is ready for 256 CPUs, and on one with 1,000 active cgroups."""
import socket

import pytest

from harness.guest import Guest

FILES = {"perfcmpd.conf": "[counters]\nevents = page-faults:u\n[profile]\nenabled = no\n"}
MEASURE = """
cat /sys/devices/system/cpu/possible >/share/possible
start_daemon --config /share/perfcmpd.conf
perfcmpctl status --json >/share/status.json
bpftool map --json >/share/maps.json
"""
ADD_CPU = """
echo ready
wait_until test -e /sys/devices/system/cpu/cpu4/online
echo 1 >/sys/devices/system/cpu/cpu4/online
wait_epochs 6
first=$(($(epoch) + 1))
in_cgroup added taskset -c 4 load fault --steps 50
wait_epochs 2
perfcmpctl cgroups --json --per-cpu --cgroup /added --epochs "$first..$(epoch)" >/share/added.json
perfcmpctl stat --json -e page-faults:u --cgroup /added --epochs "$first..$(epoch)" >/share/counted.json
cp /sys/fs/cgroup/added/cpu.stat /share
"""


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    """It has four CPUs at first, and then gets a fifth."""
    monitor = tmp_path_factory.mktemp("qemu") / "monitor"
    qemu_args = ["-smp", "4,sockets=3,cores=1,threads=2,maxcpus=6", "-numa", "cpu,node-id=1,socket-id=2",
                 "-monitor", f"unix:{monitor},server,nowait"]
    guest = Guest("v15", cpus=4, kernel_args="possible_cpus=256", qemu_args=qemu_args, files=FILES)
    with guest.start(MEASURE + ADD_CPU) as boot, socket.socket(socket.AF_UNIX) as connection:
        boot.wait_for("ready")
        connection.connect(str(monitor))
        connection.sendall(b"device_add Nehalem-x86_64-cpu,socket-id=2,core-id=0,thread-id=0,node-id=1\n")
        assert boot.wait() == 0, boot.describe()
    return boot


def test_possible_cpus_cost_little_memory_and_no_capacity(ready):
    plain = Guest("v15", cpus=4, files=FILES).run(MEASURE)
    assert (plain.read("possible").strip(), ready.read("possible").strip()) == ("0-3", "0-255")
    mib = [sum(entry["bytes_memlock"] for entry in boot.json("maps.json")) / 2**20 for boot in (plain, ready)]
    print(f"BPF maps: {mib[0]:.1f} MiB, and {mib[1]:.1f} MiB when ready for 256 CPUs")
    assert 1 < mib[0] <= mib[1] <= 2 * mib[0]
    capacities = [source["details"]["cgroups_per_cpu"] for boot in (plain, ready)
                  for source in boot.json("status.json")["sources"] if source["name"] == "hook"]
    assert capacities[0] == capacities[1] > 0


def test_a_cpu_that_is_added_is_measured(ready):
    row, = ready.json("added.json")["cgroups"]
    usage_us = int(dict(map(str.split, ready.read("cpu.stat").splitlines()))["usage_usec"])
    assert row["cpu_time_ns"] == pytest.approx(usage_us * 1000, rel=0.05)
    assert next(cpu for cpu in row["cpus"] if cpu["cpu"] == 4)["minor_faults"] >= 50 * 64
    assert ready.json("counted.json")["rows"][0]["events"][0]["value"] >= 50 * 64


def test_a_crowd():
    """Time goes by instructions here. By the host's clock, the crowd would swamp the CPU, which would miss ticks."""
    guest = Guest("v16", cpus=1, kernel_args="tsc_early_khz=1000000", qemu_args=["-icount", "shift=1,sleep=off"])
    boot = guest.run("python3 -m pytest -qs --place host tests/live/test_crowded.py -k right_in_a_crowd")
    print(boot.output)
    assert "1 passed" in boot.output
