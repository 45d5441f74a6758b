"""The main job on a kernel that cannot run the BPF programs."""
import pytest

from .schedstat import tables

SCRIPT = """
printf '[alerts]\\nspike = 2\\n[counters]\\nevents = cpu-clock\\n' >/share/perfcmpd.conf
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/web.service
echo 20000 >/sys/fs/cgroup/web.service/cpu.max
start_daemon --config /share/perfcmpd.conf --interval 500ms
# Asking would disturb the baseline.
sleep 20
first=$(epoch)
in_cgroup web.service taskset -c 0 "$LOAD" spin --seconds 8 &
in_cgroup batch.service taskset -c 1 "$LOAD" spin --threads 41 --seconds 8
wait $!
wait_epochs 2
window="--epochs $first..$(epoch)"
cd /share
for name in web batch; do cp /sys/fs/cgroup/$name.service/cpu.stat $name.stat; done
for command in status alerts; do perfcmpctl $command --json >$command.json; done
for command in cgroups why stat; do perfcmpctl $command --json $window >$command.json; done
perfcmpctl profile --json --cgroup batch >profile.json
perfcmpctl why $window >why.txt
perfcmpctl diff $window >diff.txt
perfcmpctl stat --json --for-each-cgroup /web.service >web.json
"""


def check(boot):
    sources = {entry["name"]: entry for entry in boot.json("status.json")["sources"]}
    assert sources["hook"]["state"] == "failed" and "BPF helpers of Linux 5.15" in sources["hook"]["reason"]
    assert "CPU time and throttling only" in sources["cgroups"]["reason"]
    assert "stack probe" in sources["profile"]["reason"] and sources["schedstat"]["state"] == "ok"

    rows = {row["path"]: row for row in boot.json("cgroups.json")["cgroups"]}
    for name in "web", "batch":
        truth = {key: int(value) for key, value in map(str.split, boot.read(f"{name}.stat").splitlines())}
        row = rows[f"/{name}.service"]
        assert row["cpu_time_ns"] == pytest.approx(truth["usage_usec"] * 1000, rel=0.001)
        assert (row["throttled_periods"], row["run_delay_ns"]) == (truth["nr_throttled"], None)
    assert rows["/web.service"]["throttled_periods"] > 10

    # Forty threads waited for most of eight seconds.
    assert boot.json("why.json")["run_delay_ns"] > 200e9
    text = " ".join(boot.read("why.txt").split())
    assert "The causes are not known" in text and "went to batch.service" in text
    assert "web.service hit its CPU limit" in text
    assert float(tables(boot.read("diff.txt"))[0][1]["run_delay"][2].rstrip("%")) > 100
    (incident,) = boot.json("alerts.json")["incidents"]
    print(incident)
    assert incident["rule"] == "run_delay" and "waited 0" not in incident["summary"]
    assert boot.json("profile.json")["rows"][0]["symbol"] == "step_spin"

    def counts(name):
        return {event["event"]: event["value"] for event in boot.json(name)["rows"][0]["events"]}

    assert counts("stat.json")["cpu-clock"] > 0
    assert counts("web.json")["task-clock"] > 0 and counts("web.json")["context-switches"] is None
