"""Each family's live event groups, from a simulated PMU through daemon and client to the table by core and cgroup.

Every family runs on this machine, and in one of the guests, which have two sockets of two-thread cores.
"""
import itertools
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import cores, pmu
from harness.cores import Shares
from harness.counting import ONLINE, reconfigure
from harness.load import task_totals
from harness.paths import PLACE
from harness.wait import wait_until

pytestmark = pytest.mark.calm

CYCLES_PER_NS = 3
# Many times the fewest slots that topdown judges by.
WORK_NS = 5_000_000
SHARES = [Shares(0.52, 0.08, 0.14, 0.26, heavy=0.05, mispredicts=0.06, latency=0.09, memory=0.16),
          Shares(0.17, 0.05, 0.19, 0.59, heavy=0.03, mispredicts=0.02, latency=0.12, memory=0.44),
          Shares(0.31, 0.21, 0.36, 0.12, heavy=0.11, mispredicts=0.18, latency=0.27, memory=0.04),
          Shares(0.66, 0.04, 0.07, 0.23, heavy=0.02, mispredicts=0.03, latency=0.02, memory=0.07)]
AMD_SMT_CONTENTION = 0.15
E_CORES = (cores.gracemont, cores.crestmont, cores.skymont)


@dataclass
class Family:
    cpuid: str
    models: tuple           # on a hybrid, for the lower and the upper half of the CPUs
    smt: bool = True
    level: int = 2          # the deepest that it has
    slots: int | None = None

    def devices(self):
        if self.cpuid.startswith("0x"):
            return [pmu.Device("armv8_pmuv3_0", 8, pmu.ARM_FORMAT, ONLINE, self.slots)]
        if len(self.models) == 2:
            half = len(ONLINE) // 2
            return [pmu.Device("cpu_core", cpus=ONLINE[:half]), pmu.Device("cpu_atom", 10, cpus=ONLINE[half:])]
        return [pmu.Device(format=pmu.AMD_FORMAT if "AMD" in self.cpuid else pmu.INTEL_FORMAT)]

    def core_at(self, cpu):
        return next((device, model) for device, model in zip(self.devices(), self.models)
                    if cpu in (device.cpus or ONLINE))


def intel(model, *models, **options):
    return Family(f"GenuineIntel-6-{model}", models, **options)


def arm(midr, model, slots, level=1):
    return Family(f"{midr:#018x}", (model,), smt=False, level=level, slots=slots)


FAMILIES = {
    "broadwell": intel("4F-1", cores.broadwell),
    "broadwell-no-smt": intel("3D-4", cores.broadwell, smt=False),
    "skylake": intel("55-4", cores.skylake),
    "cascade-lake-no-smt": intel("55-7", cores.skylake, smt=False),
    "ice-lake": intel("6A-6", cores.icelake),
    "tiger-lake": intel("8C-1", cores.icelake),
    "sapphire-rapids": intel("8F-8", cores.golden_cove),
    "emerald-rapids": intel("CF-2", cores.golden_cove),
    "granite-rapids": intel("AD-1", cores.golden_cove),
    "sierra-forest": intel("AF-3", cores.crestmont, smt=False),
    "alder-lake-n": intel("BE-0", cores.gracemont, smt=False),
    "alder-lake": intel("97-2", cores.golden_cove, cores.gracemont),
    "meteor-lake": intel("AA-4", cores.golden_cove, cores.crestmont),
    "lunar-lake": intel("BD-1", cores.lion_cove, cores.skymont, smt=False),
    "zen2": Family("AuthenticAMD-23-31-0", (cores.zen2,), level=0),
    "zen3": Family("AuthenticAMD-25-1-1", (cores.zen2,), level=0),
    "zen4": Family("AuthenticAMD-25-11-1", (cores.zen4,)),
    "zen5": Family("AuthenticAMD-26-2-1", (cores.zen5,)),
    "neoverse-n1": arm(0x413fd0c1, cores.neoverse_n1, 0, level=0),
    "neoverse-n2-r0p0": arm(0x410fd490, cores.neoverse_n2_erratum, 5),
    "neoverse-n2-r0p3": arm(0x410fd493, cores.neoverse_n2, 5),
    "neoverse-v1": arm(0x411fd401, cores.neoverse_v1, 8),
    "neoverse-v2": arm(0x410fd4f1, cores.neoverse_v2, 8),
    "neoverse-v3": arm(0x410fd841, cores.neoverse_v3, 10),
    "neoverse-n3": arm(0x410fd8e0, cores.neoverse_n3, 5),
    "ampereone": arm(0xc00fac30, cores.ampereone, 0),
    "zen6": Family("AuthenticAMD-26-50-0", (cores.zen5,)),
}


def core_label(cpu):
    topology = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology")
    return "S{}-D{}-C{}".format(*(int((topology / f"{name}_id").read_text())
                                  for name in ("physical_package", "die", "core")))


@pytest.fixture(scope="module")
def counting(simulation, module_start_daemon):
    return module_start_daemon(interval="50ms" if PLACE == "host" else "200ms", **simulation.daemon_options())


@pytest.fixture(scope="module")
def placements(module_cgroups, module_start_load):
    """Two cgroups that share the first and the last core, as (cgroup, CPU, shares). Shares differ by both."""
    web, batch = module_cgroups.make("web"), module_cgroups.make("batch")
    first_core = [cpu for cpu in ONLINE if core_label(cpu) == core_label(ONLINE[0])]
    placed = [*((web, cpu, SHARES[0]) for cpu in first_core), (batch, first_core[-1], SHARES[1]),
              (web, ONLINE[-1], SHARES[2]), (batch, ONLINE[-1], SHARES[3])]
    for group, cpu, _ in placed:
        module_start_load("spin", group, cpus=[cpu], rate=1000 if PLACE == "host" else 20)
    return placed


def rules_for(family, shares, cgroup, cpu, cycles_per_ns=CYCLES_PER_NS):
    device, model = family.core_at(cpu)
    events = model(shares.times(1 - AMD_SMT_CONTENTION) if model in (cores.zen4, cores.zen5) else shares, family.smt)
    prefix = device.type << 32 if len(family.models) > 1 else 0
    generic = {prefix | pmu.CYCLES: 1, prefix | pmu.INSTRUCTIONS: events.get(0xc0) or events[0x08]}
    return [pmu.rate(event_type, config, per_cycle * cycles_per_ns, cgroup, cpu)
            for event_type, rates in ((pmu.HARDWARE, generic), (device.type, events))
            for config, per_cycle in rates.items()]


def expected_percents(family, shares, cpu, level):
    _, model = family.core_at(cpu)
    extra = {}
    if model in (cores.zen4, cores.zen5):
        shares, extra = shares.times(1 - AMD_SMT_CONTENTION), {"smt_contention": AMD_SMT_CONTENTION}
    deeper = shares.level2() if level == 2 else {}
    if deeper and model in E_CORES:
        # They do not split retiring, and what is not core bound there is not known to be memory bound.
        deeper = {name: share for name, share in deeper.items() if not name.endswith(("_operations", "memory_bound"))}
    return {name: pytest.approx(100 * share, abs=0.1) for name, share in {**shares.level1(), **extra, **deeper}.items()}


def rows_by_place(daemon, first, placements, command, *options, n_epochs=0):
    """Waits until the kernel has seen each load work in those epochs, and returns its row."""
    groups = {group for group, _, _ in placements}
    pids = [pid for group in groups for pid in (group.directory / "cgroup.procs").read_text().split()]
    daemon.wait_epoch(first - 1)
    goals = {pid: task_totals(pid)["cpu_time_ns"] + WORK_NS for pid in pids}
    wait_until(lambda: all(task_totals(pid)["cpu_time_ns"] > goals[pid] for pid in pids), "each load to work")
    daemon.wait_epoch(first + n_epochs - 1)
    window = "--epochs", f"{first}..{daemon.wait_epochs(1)}"
    paths = ",".join(group.path for group in groups)
    rows = daemon.ctl.json(command, *window, "--per-core", "--for-each-cgroup", paths, *options)["rows"]
    by_place = {(row["cgroup"], row["label"]): row for row in rows}
    return [by_place[group.path, core_label(cpu)] for group, cpu, _ in placements]


def set_rates(family, simulation, placements, *rules, cycles_per_ns=CYCLES_PER_NS):
    background = [(None, cpu, SHARES[0]) for cpu in ONLINE]
    simulation.set_rules(*rules, *(rule for group, cpu, shares in placements + background
                                   for rule in rules_for(family, shares, group, cpu, cycles_per_ns)))


def become(family, level, simulation, daemon, placements, *rules, settings="part_time = 100%\n"):
    simulation.set_machine(family.cpuid, family.devices(), family.smt)
    set_rates(family, simulation, placements, *rules)
    return reconfigure(daemon, f"[counters]\ntopdown_level = {level}\nbudget = 100%\n{settings}")


def cases(condition):
    guests = itertools.cycle(["v16", "v15", "v17"])
    return [pytest.param(family, id=name, marks=[pytest.mark.host, pytest.mark.guests(next(guests))])
            for name, family in FAMILIES.items() if condition(family)]


def check_topdown(family, level, simulation, daemon, placements):
    first = become(family, level, simulation, daemon, placements)
    rows = rows_by_place(daemon, first, placements, "topdown", "--td-level", level)
    for row, (_, cpu, shares) in zip(rows, placements):
        expected = expected_percents(family, shares, cpu, level)
        assert {name: row.get(name) for name in expected} == expected, row["reason"]
        assert row["cpus"] == sum(core_label(other) == core_label(cpu) for other in ONLINE)


@pytest.mark.parametrize("family", cases(lambda family: family.level > 0))
def test_topdown_at_the_deepest_level(family, simulation, counting, placements):
    check_topdown(family, family.level, simulation, counting, placements)


@pytest.mark.host
@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.level == 2])
def test_level_1_needs_only_its_own_groups(name, simulation, counting, placements):
    check_topdown(FAMILIES[name], 1, simulation, counting, placements)


@pytest.mark.host
@pytest.mark.parametrize("name, size, free, sampled, n_groups", [
    ("neoverse-v1", 5, 5, "cpu-clock", 2), ("neoverse-v2", 6, 6, "cpu-clock", 2), ("neoverse-v2", 7, 7, "cpu-clock", 1),
    ("neoverse-n2-r0p0", 3, 3, "cpu-clock", 3), ("neoverse-v3", 5, 5, "cpu-clock", 2), ("zen4", 6, 5, "cpu-clock", 1),
    ("zen5", 6, 6, "cpu-clock", 1), ("zen5", 6, 5, "cycles", 2)])
def test_topdown_on_few_counters_never_overbooks_them(name, size, free, sampled, n_groups, simulation, counting,
                                                      placements):
    family = FAMILIES[name]
    first = become(family, 1, simulation, counting, placements, pmu.counters(size, free),
                   settings=f"[profile]\nevent = {sampled}\n")
    counting.wait_epoch(first)
    # A pause has everything opened anew, so that the trace sees it all.
    simulation.start_trace()
    counting.ctl("counters", "pause")
    events = counting.ctl.json("counters", "resume")["events"]
    assert [event["problem"] for event in events] == [None] * len(events)
    assert len({event["name"].partition("#")[2] for event in events} - {""}) == n_groups

    # Each group gets a turn at least, and they do not meet the two speeds alike.
    first = counting.epoch() + 2
    counting.wait_epoch(first + 4)
    set_rates(family, simulation, placements, pmu.counters(size, free), cycles_per_ns=5 * CYCLES_PER_NS)
    rows = rows_by_place(counting, first, placements, "topdown", n_epochs=8 * n_groups + 4)
    for row, (_, cpu, shares) in zip(rows, placements):
        expected = expected_percents(family, shares, cpu, 1)
        assert {name: row.get(name) for name in expected} == expected, row["reason"]
        assert row["coverage"] < 50
    assert 2 < simulation.trace().most_on <= free


@pytest.mark.parametrize("family", cases(lambda family: family.level == 0))
def test_ipc_and_stalls_where_there_is_no_topdown(family, simulation, counting, placements):
    first = become(family, 1, simulation, counting, placements)
    for row, (_, _, shares) in zip(rows_by_place(counting, first, placements, "stat"), placements):
        metrics = {metric["metric"]: metric["value"] for metric in row["metrics"]}
        assert metrics["insn_per_cycle"] == pytest.approx(4 * shares.ret, rel=0.001)
        assert metrics["frontend_cycles_idle"] == pytest.approx(100 * shares.fe, abs=0.1)
