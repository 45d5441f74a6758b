"""The other live tests take the harness's cgroups, loads and totals as the truth, so these check them."""
from pathlib import Path

import pytest

from harness.wait import wait_until

pytestmark = pytest.mark.host


@pytest.mark.guests("v15")
def test_a_load_runs_in_its_cgroup_and_holds_still(cgroups, start_load):
    group = cgroups.make(b"outer/odd \xe9$(id)")
    load = start_load("migrate", group, threads=3, held=True)
    assert b"0::" + cgroups.path.encode() + b"/outer/odd \xe9$(id)\n" in Path(f"/proc/{load.pid}/cgroup").read_bytes()
    before, usage_before = load.totals(), group.cpu_stat()["usage_usec"]
    load.resume()
    wait_until(lambda: (load.totals() - before)["cpu_time_ns"] > 200e6)
    load.hold()
    used = load.totals() - before
    assert used["cpu_time_ns"] == pytest.approx((group.cpu_stat()["usage_usec"] - usage_before) * 1000, rel=0.01)
    assert load.totals() - before == used


def test_a_limit_throttles(cgroups, start_load):
    group = cgroups.make("outer/limited", weight=200, limit=0.02)
    start_load("spin", group)
    wait_until(lambda: group.cpu_stat()["throttled_ns"] > 0)


@pytest.mark.parametrize("mode, figure", [("fault", "page_faults"), ("pingpong", "pcount"), ("sleep", "pcount"),
                                          ("fork", "pcount")])
def test_each_mode_moves_its_figure(start_load, mode, figure):
    load = start_load(mode, cpus=[0], held=True)
    before = load.totals()
    load.resume()
    wait_until(lambda: (load.totals() - before)[figure] > 20)
    load.hold()


def test_removal_ends_what_runs_inside(cgroups, start_load):
    outer = cgroups.make("outer")
    load = start_load("sleep", outer.make("inner"))
    outer.remove()
    assert load.process.wait() == -9
    assert not outer.directory.exists() and not outer.cpu_directory.exists()
