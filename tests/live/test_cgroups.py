"""Cgroups that come and go, and have odd names or changing limits."""
import contextlib
import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.paths import tool
from harness.stretch import CONFIG, SECOND, Stretch, scaled, source, stopped, wait_for_total
from harness.wait import wait_until

host = pytest.mark.host
guests = pytest.mark.guests

ODD_NAMES = {
    rb"a\x2db": r"a\x2db", b"a-b": "a-b", b"a:b": "a:b", b"a b": "a b", b"a\"b'": "a\"b'", b"$(id)": "$(id)",
    b"=1+1": "=1+1", b"\x1b[31m": r"\x{1B}[31m", b"\x7f": r"\x{7F}", b"caf\xe9": r"caf\x{E9}",
    b"n" * 254 + b"1": "n" * 254 + "1", b"n" * 254 + b"2": "n" * 254 + "2",
}


@pytest.fixture(scope="module")
def daemon(module_start_daemon):
    return module_start_daemon(CONFIG)


def run_briefly(group):
    """Returns the cgroup's CPU time in nanoseconds."""
    subprocess.run(group.command(tool("load"), "spin", "--steps=300"), check=True, stdout=subprocess.DEVNULL)
    return group.cpu_stat()["usage_usec"] * 1000


def descriptors_and_watches(daemon):
    """Clients' sockets are left out."""
    kept = []
    for fd in Path(f"/proc/{daemon.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if re.match(r"/sys/fs/cgroup|anon_inode:(inotify|bpf)", os.readlink(fd)):
                kept.append((fd.parents[1] / "fdinfo" / fd.name).read_text())
    return len(kept), sum(info.count("inotify wd:") for info in kept)


def limit_marks(daemon, group):
    marks = daemon.ctl.json("timeline")["marks"]
    return [mark["name"] for mark in marks if mark["kind"] == "limit" and group.path in mark["name"]]


@host
@guests("v15", "v17")
def test_a_brief_cgroup_keeps_its_name_and_a_path_can_be_made_again(daemon, cgroups):
    used_ns = 0
    with Stretch(daemon) as stretch, stopped(daemon):
        for _ in range(2):
            group = cgroups.make("job/step")
            used_ns += run_briefly(group)
            group.parent.remove()
    assert stretch.cgroups()[group.path]["cpu_time_ns"] == pytest.approx(used_ns, rel=0.05)


@host
@pytest.mark.parametrize("removed", [False, True])
@pytest.mark.sanitized
def test_odd_names_stay_distinct_and_printable(daemon, cgroups, removed):
    with Stretch(daemon) as stretch, stopped(daemon):
        for name in ODD_NAMES:
            group = cgroups.make(name)
            subprocess.run([tool("cgroup-churn"), group.directory, "1"], check=True)
            if removed:
                group.remove()
    expected = {f"{cgroups.path}/{shown}" for shown in ODD_NAMES.values()}
    assert expected <= set(stretch.cgroups())
    table = daemon.ctl("cgroups", *stretch.window)
    assert all(path in table for path in expected) and table.replace("\n", "").isprintable()
    rows = csv.reader(io.StringIO(daemon.ctl("cgroups", "--csv", *stretch.window)))
    assert expected <= {cell for row in rows for cell in row}


@host
@guests("v17")
def test_churn_leaves_nothing_behind(daemon, cgroups):
    daemon.wait_epochs(1)
    descriptors, _ = descriptors_and_watches(daemon)
    memory = daemon.working_memory()
    count = scaled(100_000)
    with Stretch(daemon) as stretch:
        subprocess.run([tool("cgroup-churn"), cgroups.directory, str(count)], check=True)

    # The allowance is for the names that are remembered, and for the pages that they are strewn over.
    wait_until(lambda: daemon.working_memory() < memory + (12 << 20), "memory to be given back")
    rows = stretch.cgroups()
    assert rows[cgroups.path]["pcount"] >= count
    wait_until(lambda: "nr_dying_descendants 0" in (cgroups.directory / "cgroup.stat").read_text(), "cgroups to die")
    wait_until(lambda: source(daemon, "cgroups")["details"]["removed_cgroups"] <= 4096, "names to be forgotten")
    descriptors_now, watches = descriptors_and_watches(daemon)
    assert descriptors_now == descriptors
    directories = sum(1 for _ in os.walk("/sys/fs/cgroup"))
    assert watches <= directories + 10


@host
@guests("v17")
def test_the_throttling_of_a_cgroup_that_is_gone_is_not_zero(start_daemon, cgroups, start_load):
    daemon = start_daemon(CONFIG, interval="1m", start=False).start(wait=False)
    wait_until(lambda: daemon.ctl.run("status", status=None).returncode == 0, "the daemon")
    with Stretch(daemon) as stretch:
        group = cgroups.make("job", limit=0.1)
        load = start_load("spin", group)
        wait_for_total(load, "run_delay_ns", SECOND // 4)
        load.stop()
        group.remove()
    assert stretch.cgroups()[group.path]["throttled_ns"] is None
    assert stretch.causes(group)["throttled"] > 0


REWRITE_WEIGHTS = """
import os, sys
files = [os.open(path, os.O_WRONLY) for path in sys.argv[1:]]
print(flush=True)
while True:
    for file in files:
        os.pwrite(file, b"200", 0)
"""


@host
def test_epochs_go_on_while_weights_are_rewritten_without_pause(daemon, cgroups):
    groups = [cgroups.make(name, weight=100) for name in "ab"]
    files = [path for group in groups for name in ("cpu.weight", "cpu.shares")
             if (path := group.cpu_directory / name).exists()]
    daemon.wait_epochs(1)
    with subprocess.Popen(cgroups.make("writer").command(sys.executable, "-c", REWRITE_WEIGHTS, *files),
                          stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            daemon.wait_epochs(5)
            assert writer.poll() is None
        finally:
            writer.kill()


@host
@guests("v16")
@pytest.mark.sanitized
def test_a_change_of_limit_is_marked(daemon, cgroups, start_load):
    group = cgroups.make("service", limit=0.5)
    load = start_load("spin", group, held=True)
    with Stretch(daemon, load):
        wait_for_total(load, "cpu_time_ns", SECOND // 100)
    for limit in 0.5, 0.25, None:
        group.set_limit(limit)
        daemon.wait_epochs(2)
    assert limit_marks(daemon, group) == [f"limit 0.25 CPUs for {group.path}", f"limit none for {group.path}"]


@guests("v17")
def test_in_a_cgroup_namespace_outside_tasks_are_not_charged_to_its_root(cgroups, start_daemon, start_load):
    container, outsider = cgroups.make("container"), cgroups.make("outsider")
    remount = 'umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec "$@"'
    inside = start_daemon(CONFIG, prefix=container.command("unshare", "--cgroup", "--mount", "sh", "-c", remount, "sh"))
    loads = start_load("spin", container.make("app"), held=True), start_load("spin", outsider, threads=3, held=True)
    with Stretch(inside, *loads) as stretch:
        wait_for_total(loads[0], "cpu_time_ns", SECOND // 2)
    rows = stretch.cgroups()
    assert set(rows) == {"/", "/app", "(outside)"}
    assert rows["/app"]["cpu_time_ns"] == pytest.approx(stretch.truth[loads[0]]["cpu_time_ns"], rel=0.01)
    assert rows["(outside)"]["cpu_time_ns"] >= 0.99 * stretch.truth[loads[1]]["cpu_time_ns"]
    assert "namespace" in source(inside, "cgroups")["reason"]


@host
@guests("v17")
def test_a_v2_hierarchy_without_controllers_is_found(start_daemon):
    """libcgroup 2.0 passes over such a mount, which systemd's hybrid layout has."""
    hide = ('for list in /sys/fs/cgroup/cgroup.controllers /sys/fs/cgroup/unified/cgroup.controllers; do '
            '[ ! -e $list ] || mount --bind /dev/null $list; done; exec "$@"')
    daemon = start_daemon(CONFIG, prefix=["unshare", "--mount", "sh", "-ec", hide, "sh"])
    assert source(daemon, "cgroups")["details"]["cgroups"] > 0


@guests("v15", "v17")
def test_a_v2_hierarchy_in_an_unusual_place_is_found(start_daemon):
    move = 'umount -R /sys/fs/cgroup; mount -t cgroup2 none /mnt; exec "$@"'
    daemon = start_daemon(CONFIG, prefix=["unshare", "--mount", "sh", "-ec", move, "sh"])
    assert source(daemon, "cgroups")["details"]["cgroups"] > 0
