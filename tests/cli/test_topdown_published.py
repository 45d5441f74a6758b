"""Counts that people published together with the shares that perf made of them."""
import json

import pytest

from harness.perf_stat import LEVEL_1, lines

# By the start of a case's name: its CPU, and the PMU where that is a hybrid one.
CPUS = {
    "cometlake": ("GenuineIntel-6-A5-2", None),
    "cascadelake": ("GenuineIntel-6-55-7", None),
    "skylake": ("GenuineIntel-6-55-4", None),
    "legacy": ("GenuineIntel-6-55-4", None),
    "tigerlake": ("GenuineIntel-6-8C-1", None),
    "icelake": ("GenuineIntel-6-6A-6", None),
    "spr": ("GenuineIntel-6-8F-8", None),
    "arrowlake-p": ("GenuineIntel-6-C6-2", "cpu_core"),
    "arrowlake-e": ("GenuineIntel-6-C6-2", "cpu_atom"),
    "alderlake-p": ("GenuineIntel-6-97-2", "cpu_core"),
    "alderlake-e": ("GenuineIntel-6-97-2", "cpu_atom"),
    "zen4": ("AuthenticAMD-25-11-1", None),
    "zen5": ("AuthenticAMD-26-2-1", None),
    "neoverse-n2": ("0x410fd490", None),
}
REASONS = {"legacy-nonsense": "impossible", "icelake-inflated": "do not add up", "arrowlake-e-zeros": "dead"}


@pytest.fixture
def cases(shared_data):
    content = json.loads((shared_data / "topdown/vectors.json").read_text())
    return content if isinstance(content, list) else content["cases"]


def shares(ctl, case, counts, name_pmu=True):
    cpuid, pmu = next(cpu for start, cpu in CPUS.items() if case["id"].startswith(start))
    if case["formula"].endswith("no-mispredict-term"):
        counts = {**counts, "br_mis_pred": 0}
    spelt = {f"{pmu or 'cpu'}/{event}/" if pmu and name_pmu or "," in event else event: count
             for event, count in counts.items()}
    (row,) = ctl.json("topdown", "-i", "-", "--cpuid", cpuid, "--td-level", 2, input=lines(spelt))["rows"]
    return row


@pytest.mark.parametrize("name_pmu", [True, False])
def test_valid_cases_agree_within_a_tenth_of_a_point(ctl, cases, name_pmu):
    valid = [case for case in cases if case["valid_measurement"]]
    assert len(valid) == 24
    for case in valid:
        whole = shares(ctl, case, case["counts"], name_pmu)
        for share, expected in case["expected"].items():
            own = case.get("per_metric_counts", {}).get(share)
            row = shares(ctl, case, {**case["counts"], **own}, name_pmu) if own else whole
            assert row[share] == pytest.approx(expected, abs=0.1), (case["id"], share, row["reason"])


def test_invalid_cases_are_withheld(ctl, cases):
    invalid = {case["id"]: shares(ctl, case, case["counts"]) for case in cases if not case["valid_measurement"]}
    assert invalid.keys() == REASONS.keys()
    for name, row in invalid.items():
        assert [row[share] for share in LEVEL_1] == [None] * 4
        assert REASONS[name] in row["reason"]


def test_a_missing_event_is_not_taken_for_zero(ctl, cases):
    # Each of these is unused at level 1, or refines a result that is defined, and marked as such, without it.
    optional = {"INT_MISC.UOP_DROPPING", "INT_MISC.CLEARS_COUNT", "topdown-heavy-ops", "UOPS_RETIRED.SLOTS",
                "de_no_dispatch_per_slot.smt_contention"}
    for case in cases:
        if case["valid_measurement"] and set(case["expected"]) <= {*LEVEL_1, "smt_contention"}:
            for missing in case["counts"].keys() - optional:
                row = shares(ctl, case, {event: n for event, n in case["counts"].items() if event != missing})
                assert [row[share] for share in LEVEL_1] == [None] * 4, (case["id"], missing)
                assert row["reason"]
