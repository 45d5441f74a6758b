"""A host with cgroup v1 only, which then becomes a hybrid one whose two hierarchies disagree."""
from harness.guest import Guest

SCRIPT = """
start_daemon --interval 500ms
load spin --threads 3 --seconds 1
wait_epochs 1
perfcmpctl status --json >/share/v1-status.json
perfcmpctl cgroups 2>/share/v1-error && exit 1
perfcmpctl report --json >/share/v1-report.json

v1=/sys/fs/cgroup/cpu v2=/sys/fs/cgroup/unified
mkdir $v2 && mount -t cgroup2 cgroup2 $v2
kill -HUP "$DAEMON_PID"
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


def test_v1_only_and_then_hybrid():
    boot = Guest("v15", cpus=4, cgroups="v1").run(SCRIPT)

    sources = {entry["name"]: entry for entry in boot.json("v1-status.json")["sources"]}
    assert "cgroup v1 only" in sources["cgroups"]["reason"] and "cgroup v1 only" in boot.read("v1-error")
    assert sources["hook"]["state"] == "partial" and sources["hook"]["failed_epochs"] == 0
    assert boot.json("v1-report.json")["scheduler"]["summary"]["totals"]["run_delay"] > 0

    rows = {row["path"]: row for row in boot.json("cgroups.json")["cgroups"]}
    assert rows["/same"]["throttled_ns"] > 0
    assert rows["/a"]["throttled_ns"] is None and rows["/b"]["throttled_ns"] == 0
    cause = boot.json("why.json")["causes"][0]
    assert (cause["kind"], cause["path"]) == ("throttled", None)
