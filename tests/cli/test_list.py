"""The catalogue: built in, from perf's tree, and from a user."""
import json
import random
import re

import pytest

from harness.perf_stat import LEVEL_1, SAPPHIRE_RAPIDS, lines

TREE_CPUS = {
    "x86/skylakex": "GenuineIntel-6-55-4",
    "x86/icelakex": "GenuineIntel-6-6A-6",
    "x86/sapphirerapids": SAPPHIRE_RAPIDS,
    "x86/amdzen4": "AuthenticAMD-25-11-1",
    "x86/amdzen5": "AuthenticAMD-26-2-1",
    "arm64/arm/neoverse-n2-v2": "0x410fd493",
}


@pytest.fixture
def tree(shared_data):
    return shared_data / "topdown/pmu-events"


def entries(folder):
    files = (json.loads(path.read_text()) for path in folder.glob("*.json"))
    return [entry for content in files if isinstance(content, list) for entry in content]


@pytest.mark.parametrize("folder", TREE_CPUS)
def test_every_metric_of_perfs_tree_parses(ctl, tree, folder):
    expected = {entry.get("MetricName") or entry["ArchStdEvent"]: entry["MetricExpr"]
                for entry in entries(tree / folder) if "MetricExpr" in entry}
    listed = ctl.json("list", "metrics", "--cpuid", TREE_CPUS[folder], "--pmu-events", tree)["metrics"]
    formulas = {metric["MetricName"].lower(): metric["MetricExpr"] for metric in listed}
    assert len(expected) > 40
    assert {name: formulas[name.lower()] for name in expected} == expected


def test_perfs_standard_arm_metrics_parse(ctl, tree):
    listed = ctl.json("list", "metrics", "--pmu-events", tree / "arm64/sbsa.json")["metrics"]
    assert set(LEVEL_1) <= {metric["MetricName"] for metric in listed}


@pytest.mark.parametrize("folder", TREE_CPUS)
def test_built_in_encodings_equal_those_of_perfs_tree(ctl, tree, folder):
    fields = {"EventCode": "event", "UMask": "umask", "CounterMask": "cmask", "EdgeDetect": "edge", "Invert": "inv",
              "AnyThread": "any"}
    # These have a fixed counter, and perf lists the code for a general one under another name.
    twins = {"cpu_clk_unhalted.thread": "cpu_clk_unhalted.thread_p", "inst_retired.any": "inst_retired.any_p",
             "cpu_clk_unhalted.thread_any": "cpu_clk_unhalted.thread_p_any"}
    theirs = {entry["EventName"].lower(): entry
              for entry in entries(tree / folder) + entries(tree / folder.split("/")[0]) if "EventName" in entry}
    ours = [event for event in ctl.json("list", "events", "--cpuid", TREE_CPUS[folder])["events"]
            if event["Encoding"] and not event["EventName"].startswith("topdown-")]
    assert len(ours) >= 10
    for event in ours:
        entry = theirs[twins.get(event["EventName"], event["EventName"])]
        terms = {term: int(entry.get(field, "0"), 0) for field, term in fields.items()}
        assert event["Encoding"] == ",".join(f"{term}={n:#x}" for term, n in sorted(terms.items()) if n), entry


# In percent of the slots. Any other event is small.
PLAUSIBLE = {
    "topdown-retiring": 40, "topdown-bad-spec": 10, "topdown-fe-bound": 20, "topdown-be-bound": 30,
    "topdown-heavy-ops": 9, "topdown-br-mispredict": 6, "topdown-fetch-lat": 12, "topdown-mem-bound": 18,
    "topdown.slots": 100, "uops_retired.slots": 40, "uops_retired.retire_slots": 40, "uops_issued.any": 45,
    "idq_uops_not_delivered.core": 20, "inst_retired.any": 35, "idq.mite_uops": 20, "uops_decoded.dec0": 5,
    "cycle_activity.stalls_total": 8, "cycle_activity.stalls_mem_any": 5, "cpu_clk_unhalted.thread": 25,
    "ls_not_halted_cyc": 100 / 6, "ex_ret_ops": 40, "de_src_op_disp.all": 50, "ex_no_retire.not_complete": 6,
    "de_no_dispatch_per_slot.no_ops_from_frontend": 20, "de_no_dispatch_per_slot.backend_stalls": 29,
    "cpu_cycles": 20, "stall_slot": 55, "stall_slot_frontend": 25, "stall_slot_backend": 30, "op_spec": 45,
    "op_retired": 40,
}
AMD_NAMES = {"fetch_latency": "frontend_bound_latency", "fetch_bandwidth": "frontend_bound_bandwidth",
             "branch_mispredicts": "bad_speculation_mispredicts", "machine_clears": "bad_speculation_pipeline_restarts",
             "memory_bound": "backend_bound_memory", "core_bound": "backend_bound_cpu",
             "light_operations": "retiring_fastpath", "heavy_operations": "retiring_microcode"}


@pytest.mark.parametrize("folder, groups", [
    ("x86/skylakex", "TopdownL1,TopdownL2"), ("x86/icelakex", "TopdownL1,TopdownL2"),
    ("x86/sapphirerapids", "TopdownL1,TopdownL2"), ("x86/amdzen4", "PipelineL1,PipelineL2"),
    ("arm64/arm/neoverse-n2-v2", "TopdownL1")])
def test_built_in_formulas_agree_with_perfs(ctl, tree, folder, groups):
    listed = ctl.json("list", "events", "--cpuid", TREE_CPUS[folder])["events"]
    events = [event["EventName"].replace("slots_p", "slots") for event in listed if event["Encoding"]]
    events = [event for event in events if not re.search("_any$|one_thread", event) or "stalls" in event]
    events += ["cpu/uops_decoded.dec0,cmask=1/", "cpu/de_no_dispatch_per_slot.no_ops_from_frontend,cmask=0x6/"]
    small = random.Random(1)
    text = lines({event: round(1e7 * PLAUSIBLE.get(event, small.uniform(0.2, 1))) for event in events})
    options = ("-i", "-", "--cpuid", TREE_CPUS[folder], "--smt", "off")

    (ours,) = ctl.json("topdown", *options, "--td-level", 2, input=text)["rows"]
    (row,) = ctl.json("stat", *options, "--pmu-events", tree, "-M", groups, input=text)["rows"]
    theirs = {metric["metric"]: metric["value"] for metric in row["metrics"]}
    shares = ours.keys() - {"label", "cpus", "cgroup", "coverage", "reason"}
    assert ours["reason"] is None and len(shares) >= 4
    for share in shares:
        name = f"tma_{share}" if "TopdownL2" in groups else AMD_NAMES.get(share, share)
        assert ours[share] == pytest.approx(theirs[name], abs=0.01), share


def test_layout_is_perfs(ctl):
    text = ctl("list", "metricgroups", "topdownl1", "--cpuid", SAPPHIRE_RAPIDS, "--details")
    assert re.match(r"\nMetric Groups:\n\nTopdownL1: \[[^\n]+\]\n  tma_backend_bound\n {7}\[Slots", text)
    assert "       [tma_backend_bound > 0.2]\n" in text
    assert "tma_memory_bound" not in text
    assert ctl("list", "metric", "insn_per*").startswith("\nMetrics:\n\n  insn_per_cycle\n       [")
    assert "        cpu_atom/event=0x71/\n" in ctl("list", "events", "--details", "--cpuid", "genuineintel-6-97")


def test_what_this_host_can_measure(ctl):
    listed = ctl.json("list", "--cpuid", "GenuineIntel-6-3D-4", env={"PERF_CPUID": "AuthenticAMD-25-11-1"})
    metrics = {metric["MetricName"]: metric for metric in listed["metrics"]}
    assert metrics["run_delay_share"]["measurable"]
    assert (metrics["tma_retiring"]["measurable"], metrics["tma_retiring"]["reason"]) == (
        False, "this host has another CPU")
    assert all(entry["BriefDescription"] for part in ("events", "metrics", "metricgroups") for entry in listed[part])


def test_an_unknown_cpu_gets_generic_entries_only(ctl):
    listed = ctl.json("list", "--cpuid", "AuthenticAMD-26-F0-0")
    assert not listed["known"]
    assert not any(event["Encoding"] for event in listed["events"])
    assert not any(metric["MetricName"].startswith("tma_") for metric in listed["metrics"])


def test_a_users_metrics(ctl, tmp_path):
    (tmp_path / "metricgroups.json").write_text('{"Mine": "What \\u001b[2J matters"}')
    (tmp_path / "own.json").write_text("\ufeff" + json.dumps([
        {"MetricName": "twice", "MetricExpr": "2 * insn_per_cycle", "MetricGroup": "Mine", "ScaleUnit": "10things"},
        {"MetricName": "loop", "MetricExpr": "1 + loop", "MetricGroup": "Mine"},
        {"MetricName": "floored", "MetricExpr": "max(absent, 0)", "MetricGroup": "Mine"},
    ], indent=1).replace("\n", "\r\n"))
    assert "Mine: [What \\x{1B}[2J matters]" in ctl("list", "metricgroups", "--pmu-events", tmp_path)

    text = lines({"cycles": 10**6, "instructions": 3 * 10**6})
    (row,) = ctl.json("stat", "-i", "-", "--pmu-events", tmp_path, "-M", "mine", input=text)["rows"]
    assert [(metric["value"], metric["reason"]) for metric in row["metrics"]] == [
        (60, None), (None, "loop is defined in terms of itself"), (None, "absent was not measured")]


@pytest.mark.parametrize("content, cause", [
    ('[{"MetricName": "m", "MetricExpr": "a +"}]', "own.json: entry 1, m: MetricExpr: expected"),
    ('[{"MetricName": "m"}]', "MetricExpr is missing"),
    ('[{"EventName": "e", "EventCode": "zz"}]', "EventCode"),
    ('[{"ArchStdEvent": "CPU_CYCLES"}]', "name the whole tree"),
    ('{"MetricName": "m", "MetricExpr": "1"}', "JSON array"),
    ('[{"metricname": "m", "metricexpr": "1"}]', "entry 1: it has neither a MetricName nor an EventName"),
    ('[{"EventName": "e", "EventCode": "0x00000000000000000000000000000003c"}]', "not a number"),
    ('[{"MetricName": ', "bad JSON"),
    ('[\n  {"MetricName": "m", "MetricExpr": "1"},\n]', "bad JSON at line 3, column 1"),
])
def test_bad_files_are_named(ctl, tmp_path, content, cause):
    (tmp_path / "own.json").write_text(content)
    assert cause in ctl.error("list", "--pmu-events", tmp_path)


def test_bad_options_are_named(ctl, tmp_path):
    assert "not a CPU id" in ctl.error("list", "--cpuid", "skylake", status=2)
    assert "nothing matches" in ctl.error("list", "no-such-thing")
    assert "neither a mapfile.csv" in ctl.error("list", "--pmu-events", tmp_path)
    (tmp_path / "mapfile.csv").write_text("GenuineIntel-6-01,v1,old,core\n")
    assert "no row for" in ctl.error("list", "--pmu-events", tmp_path, "--cpuid", SAPPHIRE_RAPIDS)
