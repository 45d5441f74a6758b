"""A host with cgroup v1 only, which then becomes a hybrid one whose two hierarchies disagree."""
import re

import pytest

from harness.guest import Guest

SCRIPT = """
start_daemon --interval 500ms
v1=/sys/fs/cgroup/cpu v2=/sys/fs/cgroup/unified
mkdir $v1/web.service $v1/batch.service $v1/capped
echo 10000 >$v1/capped/cpu.cfs_quota_us
in_v1() {
    sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$@"
}
in_v1 $v1/capped taskset -c 2 load spin --seconds 4 & capped=$!
in_v1 $v1/batch.service taskset -c 1 load spin --name hog --seconds 4 & hog=$!
in_v1 $v1/web.service taskset -c 1 load spin --name victim --seconds 4
wait $capped $hog
wait_epochs 2
grep -H . $v1/*/cpuacct.usage >/share/v1-usage
perfcmpctl status --json >/share/v1-status.json
perfcmpctl cgroups --json >/share/v1-cgroups.json
perfcmpctl why --cgroup web --json >/share/v1-why.json
perfcmpctl why --cgroup capped --json >/share/v1-capped.json
perfcmpctl profile --cgroup batch --json >/share/v1-profile.json
perfcmpctl profile --cgroup batch --folded >/share/v1-folded
stop_daemon

mkdir $v2 && mount -t cgroup2 cgroup2 $v2
STATE_DIR=$TMPDIR/hybrid start_daemon --interval 500ms
mkdir $v1/same $v1/a $v1/b $v2/same $v2/a $v2/b
echo 10000 >$v1/same/cpu.cfs_quota_us
echo 10000 >$v1/b/cpu.cfs_quota_us
wait_epochs 1
spin() {
    sh -c 'echo $$ >$0/cgroup.procs; echo $$ >$1/cgroup.procs; exec load spin --seconds 2' "$v1/$1" "$v2/$2"
}
spin same same & same=$!
spin b a & crossed=$!
spin a b
wait $same $crossed
wait_epochs 2
perfcmpctl cgroups --json >/share/cgroups.json
perfcmpctl why --cgroup /a --json >/share/why.json
"""


@pytest.fixture(scope="module")
def boot():
    return Guest("v15", cpus=4, cgroups="v1").run(SCRIPT)


def test_v1_only_is_measured_by_the_cpu_controllers_cgroups(boot):
    sources = {entry["name"]: entry for entry in boot.json("v1-status.json")["sources"]}
    assert [sources[name]["state"] for name in ("cgroups", "hook")] == ["ok", "ok"]
    assert sources["cgroups"]["details"]["layout"] == "v1"
    rows = {row["path"]: row for row in boot.json("v1-cgroups.json")["cgroups"]}
    truths = re.findall(r"cpu(/.*)/cpuacct.usage:(\d+)", boot.read("v1-usage"))
    assert len(truths) == 3
    for path, ns in truths:
        assert rows[path]["cpu_time_ns"] == pytest.approx(int(ns), rel=0.02, abs=20e6)
    assert rows["/capped"]["throttled_ns"] > 0

    cause = boot.json("v1-why.json")["causes"][0]
    assert (cause["kind"], cause["path"], cause["tasks"][0]["thread"]) == ("neighbour", "/batch.service", "hog")
    cause = boot.json("v1-capped.json")["causes"][0]
    assert (cause["kind"], cause["path"]) == ("throttled", "/capped")
    assert boot.json("v1-profile.json")["rows"][0]["symbol"] == "step_spin"
    assert re.search(r"^hog;.*;step_spin ", boot.read("v1-folded"), re.M)


def test_hybrid_hierarchies_that_disagree(boot):
    rows = {row["path"]: row for row in boot.json("cgroups.json")["cgroups"]}
    assert rows["/same"]["throttled_ns"] > 0
    assert rows["/a"]["throttled_ns"] is None and rows["/b"]["throttled_ns"] == 0
    cause = boot.json("why.json")["causes"][0]
    assert (cause["kind"], cause["path"]) == ("throttled", None)
