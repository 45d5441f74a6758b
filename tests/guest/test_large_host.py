"""The switch probe's maps on a kernel that is ready for 256 CPUs, by the kernel's own account of their memory."""
from harness.guest import Guest

SCRIPT = """
cat /sys/devices/system/cpu/possible >/share/possible
start_daemon --config /share/perfcmpd.conf
in_cgroup busy load spin --seconds 1
wait_epochs 2
perfcmpctl cgroups --json >/share/cgroups.json
bpftool map --json >/share/maps.json
"""


def test_the_maps_for_256_cpus_fit_64_mib():
    files = {"perfcmpd.conf": "[counters]\nevents = page-faults\n[profile]\nenabled = no\n"}
    boot = Guest("v15", cpus=2, kernel_args="possible_cpus=256", files=files).run(SCRIPT)
    assert boot.read("possible").strip() == "0-255"
    assert any(row["path"] == "/busy" and row["cpu_time_ns"] for row in boot.json("cgroups.json")["cgroups"])
    mib = sum(entry["bytes_memlock"] for entry in boot.json("maps.json")) / 2**20
    print(f"BPF maps for 256 CPUs: {mib:.1f} MiB")
    assert 1 < mib <= 64
