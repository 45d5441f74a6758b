"""Topdown in `export` and `top`, from a simulated PMU with known shares."""
import re

import pytest

from harness.terminal import Terminal
from harness.wait import wait_until
from test_counters_families import FAMILIES, become, counting, placements  # noqa: F401

pytestmark = [pytest.mark.host, pytest.mark.calm]


@pytest.fixture(scope="module")
def steady(simulation, counting, placements, module_cgroups, module_start_load):  # noqa: F811
    """A cgroup that runs on one CPU, and so has one set of shares."""
    group, (_, cpu, shares) = module_cgroups.make("steady"), placements[0]
    counting.wait_epoch(become(FAMILIES["sapphire-rapids"], 1, simulation, counting,
                               [*placements, (group, cpu, shares)]))
    module_start_load("spin", group, cpus=[cpu])
    return counting, group, shares.level1()


def test_exported_slots_have_the_shares(steady):
    daemon, group, shares = steady
    pattern = rf'^perfcmp_cgroup_topdown_slots_total{{cgroup="{group.path}",category="(\w+)"}} (\d+)$'
    slots = dict(wait_until(lambda: re.findall(pattern, daemon.ctl("export"), re.M), "slots", poll=0.3))
    total = sum(map(int, slots.values()))
    assert {name: int(count) / total for name, count in slots.items()} == pytest.approx(shares, abs=0.002)


def test_top_draws_a_bar(steady, tmp_path):
    daemon, group, _ = steady
    with Terminal(tmp_path, daemon.ctl.command("top", "--socket", daemon.socket, "--last", "1s"), {}) as terminal:
        terminal.press("/", group.path, "Enter", "PageDown")
        terminal.wait("Topdown  RRRRRRRRRRSSFFFBBBBB  ret 52%  spec 8%  front 14%  back 26%")
