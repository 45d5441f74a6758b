"""Whether a comparison of files is of totals or of rates."""
import csv

import pytest

from harness.paths import SOURCE
from harness.perf_stat import lines

SAMPLE = SOURCE / "tests/data/recording/sample.pcmp"


def job(seconds, prefix="", cgroup=None):
    """The same work, in this time."""
    counts = {"duration_time": seconds * 10**9, "task-clock": seconds * 10**9, "instructions": 4 * 10**9}
    return lines(counts, prefix, cgroup, running_ns=seconds * 10**9)


@pytest.fixture
def pair(tmp_path):
    def write(before, after):
        (tmp_path / "before").write_text(before)
        (tmp_path / "after").write_text(after)
        return tmp_path / "before", tmp_path / "after"
    return write


def changes(result):
    return {event["event"]: event["change"] for event in result["rows"][0]["events"]}


@pytest.mark.parametrize("place, options, basis", [
    ({}, [], "totals"),
    ({}, ["--rates"], "rates"),
    ({"prefix": "CPU0,"}, [], "rates"),
    ({"cgroup": "web"}, [], "rates"),
    ({"cgroup": "web"}, ["--totals", "--cgroup", "web"], "totals"),
])
def test_runs_of_a_command_compare_totals_and_the_whole_system_rates(ctl, pair, place, options, basis):
    before, after = pair(job(1, **place), job(2, **place))
    stat, diff = ("stat", "-i", after, "--vs", before, *options), ("diff", before, after, *options)
    expected = {"task-clock": 100, "instructions": 0} if basis == "totals" else {"task-clock": 0, "instructions": -50}
    assert changes(ctl.json(*stat)) == changes(ctl.json(*diff)["counters"]) == expected
    rows = csv.DictReader(ctl(*diff, "--csv").splitlines())
    assert {row["field"]: float(row["pct_change"]) for row in rows if row["field"] in expected} == expected

    heading = "totals; time elapsed 1.00 s -> 2.00 s, +100.00%" if basis == "totals" else "rates"
    for command in stat, diff:
        result, text = ctl.json(*command), ctl(*command)
        assert (result["compares"], result["elapsed_pct_change"]) == (basis, 100)
        assert text.splitlines()[2].split(maxsplit=1)[1] == heading and "instructions" in text
    status = 3 if basis == "totals" else 0 if options else 2
    assert ("--totals for a job" in ctl.error(*diff, "--fail-if", "cpu_time>+20%", status=status)) == (status == 2)


@pytest.mark.parametrize("condition, status", [
    ("cpu_time\u00a0>\u00a0+20\u202f%", 3), ("elapsed>+20%", 3), ("elapsed>+1.5s", 0), ("elapsed>1.5s", 3),
    ("cpu_time>+900ms", 3), ("cpu_time>+900ms/s", 0), ("cpu_time>1.5s", 3), ("cpu_time>1.5s/s", 0),
    ("run_delay>+20%", 1), ("switches>+20%", 1), ("elapsed>1s/s", 2),
])
def test_conditions_on_a_job(ctl, pair, condition, status):
    message = ctl.error("diff", *pair(job(1), job(2)), "--fail-if", condition, status=status)
    assert ("went from 1.00 s to 2.00 s" in message) == (status == 3)


def test_what_cannot_be_compared_is_refused(ctl, pair):
    before, after = pair(lines({"cs": 1}), job(2))
    assert "does not tell how long" in ctl.error("diff", before, after, "--rates")
    assert "do not go together" in ctl.error("diff", before, after, "--rates", "--totals", status=2)
    assert "need --vs" in ctl.error("stat", "-i", after, "--totals", status=2)
    assert "holds no counters" in ctl.error("diff", SOURCE / "tests/data/schedstat/v15.txt", after)


def test_totals_of_windows_on_request(ctl):
    windows = "-i", SAMPLE, "--epochs", "3..8", "--vs", "epochs:1..2"
    for options, basis, length_ratio in ([], "rates", 3), (["--totals"], "totals", 1):
        diff = ctl.json("diff", *windows, *options)
        root, summary = diff["cgroups"][0], diff["scheduler"]["summary"]
        (clock,) = ctl.json("stat", *windows, *options, "-e", "task-clock")["rows"][0]["events"]
        pcounts = [summary[side]["totals"]["pcount"] for side in ("baseline", "current")]
        assert diff["compares"] == basis
        for change, before, after in (
                (root["cpu_time_pct_change"], root["baseline"]["cpu_time_ns"], root["current"]["cpu_time_ns"]),
                (summary["pct_change"]["pcount"], *pcounts),
                (clock["change"], clock["baseline"]["value"], clock["value"])):
            assert change == pytest.approx(100 * (after / before / length_ratio - 1))
        ctl.run("diff", *windows, *options, "--fail-if", "cpu_time>+100%", status=3 if options else 0)


def test_a_total_with_a_gap_is_not_judged(ctl):
    options = "diff", "-i", SAMPLE, "--epochs", "7..12", "--vs", "epochs:1..6", "--totals", "--fail-if", "cpu_time>+90%"
    assert "not measured throughout" in ctl.error(*options)
