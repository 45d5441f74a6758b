"""The figures of report and diff, on dumps whose right answers are worked out here."""
import csv
import io
import re

import pytest

from harness.paths import SOURCE
from harness.schedstat import Cpu, Domain, dump, from_zero, notes, parse_dumps, tables

DATA = SOURCE / "tests/data/schedstat"
ALL = "<ALL CPUS SUMMARY>"


@pytest.fixture
def report(ctl):
    return lambda text, *options: ctl("report", "-i", "-", *options, input=text)


@pytest.fixture
def diff(ctl, tmp_path):
    def run(baseline, current, *options):
        (tmp_path / "a").write_text(baseline)
        (tmp_path / "b").write_text(current)
        return ctl("diff", "a", "b", *options, cwd=tmp_path)
    return run


def rows(text, title=ALL):
    return dict(tables(text))[title]


def titles(text):
    return [title for title, _ in tables(text)]


def one_cpu(jiffies=1000, **values):
    return from_zero({0: Cpu(values)}, jiffies)


def two_cpus(version=17, name="MC", **values):
    return from_zero({n: Cpu({}, [Domain(name, (0, 1), values)]) for n in (0, 1)}, version=version)


def machine(levels, n_cpus, version, attempts):
    """LEVELS maps names to the number of CPUs spanned, and ATTEMPTS maps them to busy_lb_count."""
    def domain(n, name, size):
        return Domain(name, range(n - n % size, n - n % size + size), {"busy_lb_count": attempts[name]})
    return from_zero({n: Cpu({}, [domain(n, *level) for level in levels.items()]) for n in range(n_cpus)},
                     version=version)


def test_from_nothing_to_something_is_new(diff):
    cells = rows(diff(one_cpu(ttwu_count=7), one_cpu(yld_count=436)))
    assert cells["yld_count"] == ["0", "436", "new"]
    assert cells["ttwu_count"] == ["7", "0", "-100.00%"]
    assert cells["pcount"] == ["0", "0", "0.00%"]


@pytest.mark.parametrize("jiffies, change, by_rate", [
    (1000, "200.00%", False), (1010, "200.00%", False), (1011, "196.74%", True), (2000, "50.00%", True),
    (3000, "0.00%", True)])
def test_unequal_lengths_compare_rates(diff, jiffies, change, by_rate):
    text = diff(one_cpu(1000, ttwu_count=100), one_cpu(jiffies, ttwu_count=300))
    assert rows(text)["ttwu_count"] == ["100", "300", change]
    assert ("compares rates" in notes(text)) == by_rate


def test_files_of_unequal_hz(diff):
    four_seconds_at_250, four_seconds_at_1000 = one_cpu(1000, ttwu_count=100), one_cpu(4000, ttwu_count=110)
    assert "--hz" in notes(diff(four_seconds_at_250, four_seconds_at_1000))
    text = diff(four_seconds_at_250, four_seconds_at_1000, "--hz", "250,1000")
    assert rows(text)["ttwu_count"] == ["100", "110", "10.00%"]
    assert notes(text) == ""


def test_no_seconds_are_claimed_for_jiffies(report, ctl):
    assert not re.search(r"\d", report(one_cpu(1234)).splitlines()[0])
    assert ctl.json("report", "-i", "-", input=one_cpu(1234))["window"]["covered_ns"] is None


def test_summary_is_a_mean_of_wide_sums(report):
    cpus = {0: Cpu({"sched_count": 3_000_000_000, "yld_count": 1, "ttwu_count": 2, "ttwu_local": 1}),
            1: Cpu({"sched_count": 3_000_000_001, "ttwu_count": 1})}
    cells = rows(report(from_zero(cpus)))
    assert cells["sched_count"] == ["3000000000"]
    assert cells["yld_count"] == ["<1"]
    assert cells["ttwu_count"] == ["1"]
    assert cells["ttwu_local"] == ["<1", "33.33%"]


def test_derived_rows(report):
    cells = rows(report(two_cpus(idle_lb_count=40, idle_lb_balanced=30, idle_lb_failed=6, idle_lb_gained=10,
                                 busy_lb_count=2, busy_lb_balanced=1, busy_lb_failed=2)), f"{ALL} | DOMAIN: MC")
    assert cells["idle_lb_count"] == ["40", "25.00"]
    assert (cells["*idle_lb_success_count"], cells["*idle_lb_avg_pulled"]) == (["4"], ["2.50"])
    assert (cells["*busy_lb_success_count"], cells["*busy_lb_avg_pulled"]) == (["0"], ["0.00"])


@pytest.mark.parametrize("version, labels", [(17, ["SMT", "MC"]), (15, ["0", "1"])])
def test_unlike_levels_are_matched_and_averaged_over_their_own_cpus(report, version, labels):
    def cpu(*levels):
        return Cpu({}, [Domain(name, cpus, {"busy_lb_count": count}) for name, cpus, count in levels])
    cpus = {0: cpu(("MC", (0, 2, 3), 900)),
            2: cpu(("SMT", (2, 3), 10), ("MC", (0, 2, 3), 300)),
            3: cpu(("SMT", (2, 3), 30), ("MC", (0, 2, 3), 600)),
            5: cpu()}
    text = report(from_zero(cpus, version=version))
    assert [rows(text, f"{ALL} | DOMAIN: {label}")["busy_lb_count"][0] for label in labels] == ["20", "600"]
    assert titles(text)[-1] == "5"


def test_repeated_numa_levels_are_told_apart_by_span(ctl):
    near, far = Domain("NUMA", (0, 1), {"busy_lb_count": 1}), Domain("NUMA", (0, 1, 2), {"busy_lb_count": 100})
    text = from_zero({0: Cpu({}, [near, far]), 1: Cpu({}, [near, far]), 2: Cpu({}, [far])})
    domains = ctl.json("report", "-i", "-", input=text)["scheduler"]["summary"]["domains"]
    assert [(d["domain"], d["n_cpus"], d["totals"]["busy_lb_count"]) for d in domains] == [
        ("NUMA", 2, 2), ("NUMA#2", 3, 300)]


def test_versions_are_matched_by_field_name(diff):
    v15 = two_cpus(15, busy_lb_count=10, idle_lb_count=500, idle_lb_imbalance=8, idle_lb_gained=4)
    v16 = two_cpus(16, busy_lb_count=20, idle_lb_count=250, idle_lb_imbalance=16)
    v17 = two_cpus(17, busy_lb_count=30, idle_lb_imbalance_load=9, idle_lb_gained=5)
    cells = rows(diff(v15, v16), f"{ALL} | DOMAIN: 0")
    assert [cells[name][:3] for name in ("busy_lb_count", "idle_lb_count", "idle_lb_imbalance")] == [
        ["10", "20", "100.00%"], ["500", "250", "-50.00%"], ["8", "16", "100.00%"]]

    text = diff(v15, v17)
    cells = rows(text, f"{ALL} | DOMAIN: MC")
    assert cells["idle_lb_gained"] == ["4", "5", "25.00%"]
    assert cells["idle_lb_imbalance"] == ["8", "n/a", "n/a"]
    assert cells["idle_lb_imbalance_load"] == ["n/a", "9", "n/a"]
    assert "schedstat_version  15 -> 17" in text


def test_openeulers_version_16_has_idle_first(report):
    text = two_cpus(15, idle_lb_count=77).replace("version 15", "version 16")
    text = "".join(line + (" 1 2 3 4 5 6 7\n" if line.startswith("cpu") else "\n") for line in text.splitlines())
    assert rows(report(text), f"{ALL} | DOMAIN: 0")["idle_lb_count"][0] == "77"


def test_die_and_pkg_are_one_level(diff):
    text = diff(two_cpus(name="DIE", busy_lb_count=4), two_cpus(name="PKG", busy_lb_count=5))
    assert rows(text, f"{ALL} | DOMAIN: PKG")["busy_lb_count"][:3] == ["4", "5", "25.00%"]


@pytest.mark.parametrize("version, smt, mc", [(17, "SMT", "MC"), (15, "0", "1")])
def test_a_level_that_one_side_lacks_is_not_compared_with_another(diff, version, smt, mc):
    text = diff(machine({"SMT": 2, "MC": 4}, 8, version, {"SMT": 1000, "MC": 10}),
                machine({"MC": 4}, 4, version, {"MC": 15}))
    assert rows(text, f"{ALL} | DOMAIN: {smt}")["busy_lb_count"][:3] == ["1000", "n/a", "n/a"]
    assert rows(text, f"{ALL} | DOMAIN: {mc}")["busy_lb_count"][:3] == ["10", "15", "50.00%"]
    assert "0-7 -> 0-3" in text and "2, 4 -> 4" in text


def test_nameless_levels_of_equally_deep_hosts_are_paired_by_order(diff):
    text = diff(machine({"MC": 4}, 4, 15, {"MC": 10}), machine({"MC": 8}, 8, 15, {"MC": 11}))
    assert rows(text, f"{ALL} | DOMAIN: 0")["busy_lb_count"][:3] == ["10", "11", "10.00%"]
    assert "by their order" in notes(text)


@pytest.mark.parametrize("numbers", [(0, 2), (1, 2)])
def test_only_the_cpus_that_are_there_count(report, numbers):
    text = report(from_zero({n: Cpu({"run_delay": delay}) for n, delay in zip(numbers, (100, 300))}))
    assert titles(text) == [ALL, *map(str, numbers)]
    assert rows(text)["run_delay"][0] == "200"


def test_a_cpu_that_goes_and_returns(report, diff):
    def at(second, *numbers):
        return dump({n: Cpu({"run_delay": 10**12 + 100 * second}) for n in numbers}, 1000 * second)
    assert titles(report(at(0, 0, 1) + at(1, 0))) == [ALL, "0"]

    bumpy = at(0, 0, 1) + at(1, 0, 1) + at(2, 0) + at(3, 0, 1) + at(4, 0, 1)
    text = report(bumpy)
    assert [rows(text, cpu)["run_delay"][0] for cpu in "01"] == ["400", "200"]
    assert "(offline) on CPU 1;" in notes(text) and "50%" in notes(text)
    assert rows(diff(at(0, 0, 1) + at(4, 0, 1), bumpy))["run_delay"][:3] == ["400", "300", "0.00%"]


def test_32_bit_counters_and_jiffies_wrap(report):
    def at(timestamp, value):
        domain = Domain("MC", (0,), {"idle_lb_count": value, "idle_lb_imbalance_load": value, "busy_lb_count": 9})
        return dump({0: Cpu({"sched_count": value, "pcount": value}, [domain])}, timestamp)
    text = report(at(2**32 - 10, 4294967290) + at(100, 5))
    assert (rows(text)["sched_count"], rows(text)["pcount"]) == (["11"], ["11"])
    cells = rows(text, f"{ALL} | DOMAIN: MC")
    assert (cells["idle_lb_count"], cells["idle_lb_imbalance_load"]) == (["11", "10.00"], ["11"])
    assert notes(text) == ""


@pytest.mark.parametrize("before", [
    {"idle_lb_count": 5000, "idle_lb_balanced": 4000},
    {"idle_lb_count": 3_000_000_000},
    {"busy_lb_imbalance_load": 700},
    {f"{kind}_lb_{name}": 4294967290 for kind in ("busy", "idle", "newidle")
     for name in ("count", "balanced", "failed")},
])
def test_a_reset_is_left_out_of_its_whole_partition(report, before):
    def at(timestamp, first, others):
        return dump({n: Cpu({}, [Domain("MC", (0, 1) if n < 2 else (2, 3), {"idle_lb_count": others} if n else first)])
                     for n in range(4)}, timestamp)
    text = report(at(0, before, 1) + at(100, {"idle_lb_count": 3}, 5) + at(400, {"idle_lb_count": 13}, 15))
    counts = [cells["idle_lb_count"] for title, cells in tables(text) if "DOMAIN_CPUS" in title]
    assert counts == [["10", "30.00"], ["10", "30.00"], ["14", "28.57"], ["14", "28.57"]]
    assert "reset" in notes(text) and "CPUs 0-1;" in notes(text) and "25%" in notes(text)


def test_run_delay_that_falls_is_flagged_and_left_out(report):
    def at(second, run_delay):
        return dump({0: Cpu({"rq_cpu_time": 1000 * second, "run_delay": run_delay})}, 100 * second)
    assert rows(report(at(1, 500) + at(2, 499)))["run_delay"] == ["n/a", "n/a"]
    text = report(at(1, 500) + at(2, 499) + at(3, 599))
    assert rows(text)["run_delay"] == ["100", "10.00%"]
    assert "backwards" in notes(text)


def test_statistics_that_are_off_are_not_zero(report):
    text = report(from_zero({0: Cpu({"pcount": 50, "rq_cpu_time": 8, "run_delay": 2}, [Domain("MC", (0,))])}))
    assert rows(text)["sched_goidle"] == ["n/a", "n/a"]
    assert rows(text)["run_delay"] == ["2", "25.00%"]
    assert {cell for cells in rows(text, f"{ALL} | DOMAIN: MC").values() for cell in cells} == {"n/a"}
    assert "switched off" in notes(text)


@pytest.mark.parametrize("name, whole_steps", [("hotplug", [1, 3]), ("cpuset", [1, 2, 3, 5]), ("toggle", [3])])
def test_a_real_kernels_upheavals(ctl, name, whole_steps):
    """In the other steps the domains of CPU 0 were rebuilt, or the sysctl was off for some of the time."""
    path = DATA / f"v16-{name}.txt"
    readings = [cpus[0] for _, cpus in parse_dumps(path.read_text())]
    attempts = [reading.domains[0].values["idle_lb_count"] for reading in readings]
    cpu0 = ctl.json("report", "-i", path)["scheduler"]["breakdown"][0]
    assert cpu0["domains"][0]["totals"]["idle_lb_count"] == sum(attempts[i + 1] - attempts[i] for i in whole_steps)
    assert cpu0["totals"]["run_delay"] == readings[-1].values["run_delay"] - readings[0].values["run_delay"]


def test_a_single_dump_is_since_boot(report, diff):
    single = dump({0: Cpu({"sched_count": 80, "sched_goidle": 20}, [Domain("MC", (0,), {"idle_lb_count": 6})])}, 2**32)
    text = report(single)
    assert "since boot" in notes(text)
    assert rows(text)["sched_goidle"] == ["20", "25.00%"]
    assert rows(text, f"{ALL} | DOMAIN: MC")["idle_lb_count"] == ["6", "n/a"]
    assert rows(diff(single, one_cpu(sched_count=8)))["sched_count"] == ["80", "8", "n/a"]


def test_diff_of_chosen_cpus(diff):
    def host(*delays):
        return from_zero({n: Cpu({"run_delay": delay}) for n, delay in enumerate(delays)})
    text = diff(host(100, 200, 400), host(100, 300, 600, 50), "-C", "1-3", "--per-cpu")
    assert [(title, cells["run_delay"][:3]) for title, cells in tables(text)] == [
        (ALL, ["300", "316", "5.56%"]), ("1", ["200", "300", "50.00%"]), ("2", ["400", "600", "50.00%"]),
        ("3", ["n/a", "50", "n/a"])]


@pytest.mark.parametrize("option, groups", [
    ("--per-core", {"S0-D0-C0": (0, 1), "S0-D0-C1": (2, 3), "S1-D1-C0": (4, 5), "S1-D1-C1": (6, 7)}),
    ("--per-socket", {"S0": range(4), "S1": range(4, 8)}),
    ("--per-die", {"S0-D0": range(4), "S1-D1": range(4, 8)}),
])
def test_diff_by_topology(ctl, option, groups):
    """The older of the two kernels calls the second socket's die D0."""
    def means(version):
        (_, before), (_, after) = parse_dumps((DATA / f"{version}.txt").read_text())
        return [str(sum(after[n].values["run_delay"] - before[n].values["run_delay"] for n in cpus) // len(cpus))
                for cpus in groups.values()]
    text = ctl("diff", DATA / "v15.data", DATA / "v17.data", option)
    assert [tuple(rows(text, f"<{label} SUMMARY>")["run_delay"][:2]) for label in groups] == list(
        zip(means("v15"), means("v17")))


def test_changed_hides_what_did_not_move(diff, report):
    text = diff(two_cpus(busy_lb_gained=5, alb_count=2), two_cpus(busy_lb_gained=5, alb_count=3), "--changed")
    assert [(title, list(cells)) for title, cells in tables(text)] == [(f"{ALL} | DOMAIN: MC", ["alb_count"])]
    assert text.count("<Category") == 1
    assert "No scheduler statistic moved" in diff(one_cpu(yld_count=3), one_cpu(yld_count=3), "--changed")
    assert list(rows(report(one_cpu(yld_count=3), "--changed"))) == ["yld_count"]


def test_verbose_describes_each_row_once_and_in_its_column(report):
    plain, verbose = (tables(report(two_cpus(), *options)) for options in ((), ("-v",)))
    assert [list(cells.values()) for _, cells in verbose] == [list(cells.values()) for _, cells in plain]
    assert "time that tasks waited to run (ns)" in verbose[0][1]


def test_json_and_csv(ctl, diff, report, tmp_path):
    def host(*delays, **values):
        return from_zero({n: Cpu({"run_delay": delay, **values}) for n, delay in enumerate(delays)})
    baseline, current = host(2**60, 1, rq_cpu_time=2**60), host(1, 2, ttwu_count=4)
    table = {row["field"]: row for row in csv.DictReader(io.StringIO(diff(host(1, 2), host(3, 3), "--csv")))}
    assert list(table["run_delay"].values()) == ["cpu", "all", "", "run_delay", "1.5000", "3", "100"]

    diff(baseline, current)
    summary = ctl.json("diff", "a", "b", cwd=tmp_path)["scheduler"]["summary"]
    assert (summary["baseline"]["totals"]["run_delay"], summary["current"]["n_cpus"]) == (2**60 + 1, 2)
    assert (summary["new"], summary["pct_change"]["ttwu_count"], summary["pct_change"]["rq_cpu_time"]) == (
        ["ttwu_count"], None, -100)

    lines = report(baseline, "--csv").splitlines()
    assert lines[0] == "section,scope,domain,field,count,total,share,avg_jiffies"
    assert f"cpu,0,,run_delay,{2**60},{2**60},100," in lines
