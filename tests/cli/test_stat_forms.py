"""Forms of perf stat's output that are easily misread: locales, separators, quoting, repeats and default metrics."""
import json
import re
import subprocess

import pytest

from harness.perf_stat import LEVEL_1, SAPPHIRE_RAPIDS, lines


def events(ctl, text, *options):
    return [(row["label"], row["cgroup"], event["event"], event["value"], event["coverage"])
            for row in ctl.json("stat", "-i", "-", *options, input=text)["rows"] for event in row["events"]]


def written(rows, separator, mark):
    """Rows of fields, whose numbers have this decimal mark. As in perf, the time of an interval keeps its point."""
    return "".join(separator.join(re.sub(r"^(\d+)\.(\d{1,3}%?)$", rf"\1{mark}\2", field) for field in row) + "\n"
                   for row in rows)


@pytest.mark.parametrize("separator, mark", [(",", ","), (" ", "."), (" ", ","), (":", ",")])
@pytest.mark.parametrize("prefix, label", [
    ([], "all"), (["CPU12"], "CPU12"), (["     1.000306272", "S0-D0-C1", "12"], "S0-D0-C1")], ids=["all", "A", "I"])
@pytest.mark.parametrize("middle, cgroup", [([], None), (["2.52%"], None), (["a.slice", "10.00%"], "/a.slice")],
                         ids=["plain", "r", "G"])
def test_decimal_commas_and_every_separator(ctl, separator, mark, prefix, label, middle, cgroup):
    rows = [["250.50", "msec", "task-clock:u", *middle, "250500000", "100.00", "0", "CPUs utilized"],
            ["20", "", "cycles:u", *middle, "125250000", "50.25", "12.34", "GHz"],
            ["", "", "", "", "0.50", "stalled cycles per insn"],
            ["<not supported>", "", "branches:u", *middle, "0", "100.00", "", ""]]
    assert events(ctl, written([prefix + row for row in rows], separator, mark)) == [
        (label, cgroup, "task-clock:u", 250500000, 100),
        (label, cgroup, "cycles:u", 20, pytest.approx(50.25)),
        (label, cgroup, "branches:u", None, None)]


def test_a_decimal_comma_makes_no_cgroup(ctl):
    text = "2000000000,,cycles,1000000111,100,00,,\n3000000000,,instructions,1000000222,100,00,1,insn per cycle\n"
    (row,) = ctl.json("stat", "-i", "-", input=text)["rows"]
    assert (row["cgroup"], row["metrics"][0]["value"], row["metrics"][0]["coverage"]) == (None, 1.5, 100)
    assert events(ctl, "7,,cs,1234,5000,100,00,,\n") == [("all", "/1234", "cs", 7, 100)]
    assert "line 3: " in ctl.error("stat", "-i", "-", input=text + ",78,msec,task-clock,5000,100,00,0,CPUs utilized\n")


def test_decimal_commas_in_json(ctl):
    text = ('{"counter-value" : "250,500000", "unit" : "msec", "event" : "task-clock", "cgroup" : "a,1", '
            '"variance" : 3,78, "event-runtime" : 250500000, "pcnt-running" : 50,25, "metric-value" : 0,173445}\n')
    assert events(ctl, text) == [("all", "/a,1", "task-clock", 250500000, pytest.approx(50.25))]


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locale")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"], check=True)
    return {"LOCPATH": str(folder), "LC_ALL": "de_DE", "PATH": "/usr/bin:/bin"}


@pytest.mark.parametrize("options", [["-x,"], ["-x,", "-r2"], ["-x", " "], ["-j"]], ids=" ".join)
def test_real_perf_in_german(ctl, german, options):
    done = subprocess.run(["perf", "stat", *options, "-e", "task-clock,page-faults", "true"], env=german,
                          stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        pytest.skip("this user may not count events")
    whole, fraction = re.search(r"(\d+),(\d+)", done.stderr).groups()
    clock, faults = events(ctl, done.stderr)
    assert (clock[1], clock[3], clock[4]) == (None, pytest.approx(float(f"{whole}.{fraction}") * 1e6), 100)
    assert faults[1] is None and faults[3] > 0
    assert "second run" in ctl.error("stat", "-i", "-", input=done.stderr * 2)


def test_between_blanks_a_programs_output_is_skipped_and_damage_is_not(ctl):
    counts = "7  cs 5000 100.00  \n9  cycles [cpu_core] 5000 100.00  \n"
    assert [event[2:4] for event in events(ctl, "3 runs of 1000 50 took 2 s\n" + counts)] == [
        ("cs", 7), ("cycles [cpu_core]", 9)]
    assert "line 3: expected a count" in ctl.error("stat", "-i", "-", input=counts + "12  cyc")


def test_between_colons_a_tracepoint_is_not_taken_for_a_cgroup(ctl):
    assert "may be a cgroup" in ctl.error("stat", "-i", "-", input="1::sched:sched_switch:5000:100.00::\n")


def in_json(rows):
    return "".join(json.dumps({"counter-value": str(value), "unit": "", "event": event, "event-runtime": ns,
                               "pcnt-running": percent}) + "\n" for value, event, ns, percent in rows)


def in_csv(rows):
    return "".join(f"{value},,{event},{ns},{percent:.2f},,\n" for value, event, ns, percent in rows)


@pytest.mark.parametrize("form", [in_csv, in_json])
@pytest.mark.parametrize("quote", ["> ", ">", "> > ", ">> >\t", " | ", ">\u00a0"])
def test_quoted_in_mail(ctl, form, quote):
    run = quote + "# started on Monday\n" + quote + "\n" + quote + form([(10**9, "cycles", 5000, 100)])
    assert events(ctl, "You wrote:\n" + run) == [("all", None, "cycles", 10**9, 100)]
    assert "line 6: a second run" in ctl.error("stat", "-i", "-", input=run * 2)


@pytest.mark.parametrize("form", [in_csv, in_json])
@pytest.mark.parametrize("rows", [
    [(9, "L1-dcache-loads", 10**6, 0.1), (2, "L1-dcache-loads", 999 * 10**6, 99.9)],
    [(9, "LLC-loads", 80, 100), (2, "LLC-loads", 160, 100), (3, "LLC-stores", 80, 100), (4, "LLC-stores", 160, 100)],
    [(1, "cs", 500, 100), (1, "cs", 500, 100)],
    [(1, "cs", 500, 100), (1, "context-switches", 500, 100)],
    [(5, "cycles", 500, 50), (6, "branches", 500, 50), (7, "cycles", 250, 25), (8, "instructions", 250, 25)],
], ids=["hybrid task", "hybrid system", "named twice", "alias", "groups"])
def test_a_repeated_event_keeps_every_row(ctl, form, rows):
    expected = [("all", None, event, value, pytest.approx(percent)) for value, event, _, percent in rows]
    assert events(ctl, form(rows)) == expected
    assert events(ctl, form(rows), "-e", rows[0][1])[1][3] in (rows[1][0], rows[2 % len(rows)][0])


def test_a_metric_does_not_rest_on_the_row_that_was_hardly_counted(ctl):
    rows = [(90 * 10**9, "cycles", 10**6, 0.1), (2 * 10**9, "cycles", 999 * 10**6, 99.9),
            (45 * 10**9, "instructions", 10**6, 0.1), (4 * 10**9, "instructions", 999 * 10**6, 99.9)]
    (metric,) = ctl.json("stat", "-i", "-", input=in_csv(rows))["rows"][0]["metrics"]
    assert (metric["value"], metric["coverage"]) == (2, pytest.approx(99.9))


def run_of(names, ns, percent=100):
    return [(70, name, ns, percent) for name in names]


@pytest.mark.parametrize("text, line", [
    *((form(run_of("ab", 100) + run_of("ab", 200) + run_of("ab", 600)), 3) for form in (in_csv, in_json)),
    (in_csv(run_of("ab", 1000, 50)) * 2, 3),
    (in_csv(run_of("a", 1000) + run_of("a", 1001)), 2),
    (in_csv(run_of("aab", 1000)) * 2, 4),
    (in_csv(run_of("ab", 1000) + run_of("ac", 2000)), 3),
    (in_csv(run_of("ab", 10**8) + run_of("abc", 105 * 10**6)), 3),
    (in_csv(run_of("ab", 10**8) + run_of("ab", 105 * 10**6) + run_of("a", 10**8)), 3),
    (in_csv(run_of("a", 1000)) + in_json(run_of("b", 1000)), 2),
    ((lines({"cs": 1}, "CPU0,") + lines({"cs": 1}, "CPU1,")) * 2, 3),
    ((lines({"cs": 1}, cgroup="a") + lines({"cs": 1}, cgroup="b")) * 2, 3),
    (lines({"cs": 1}, "1.000000000,") + lines({"cs": 1}, running_ns=5000), 2),
], ids=["csv", "json", "multiplexed", "one event", "repeats", "other events", "one more", "cut", "other form", "A",
        "G", "after I"])
def test_several_runs_in_one_file_are_refused(ctl, text, line):
    message = ctl.error("stat", "-i", "-", input=text)
    assert f"line {line}: " in message and "keep each in a file of its own" in message


@pytest.mark.parametrize("text", [
    lines({"cs": 1}) + "\n Performance counter stats for 'true':\n\n     7      cs\n",
    "#           time             counts unit events\n     1.000306272              2.003      cs\n",
], ids=["appended", "intervals"])
def test_the_plain_table_is_named(ctl, text):
    assert "table for reading" in ctl.error("stat", "-i", "-", input=text)


@pytest.mark.parametrize("suffix", [":u", ":k", ":uk", ":h", ":G", ":H", ":I", ":upp"])
def test_events_with_other_modifiers_are_not_compared(ctl, tmp_path, suffix):
    whole, part = tmp_path / "whole", tmp_path / "part"
    whole.write_text(lines({"cycles": 10**9, "instructions": 2 * 10**9}))
    part.write_text(lines({"cycles" + suffix: 6 * 10**8, "instructions" + suffix: 15 * 10**8}))
    for current, baseline in (part, whole), (whole, part):
        for options in [], ["-e", "cycles"]:
            result = ctl.json("stat", "-i", current, "--vs", baseline, *options)
            (row,) = result["rows"]
            assert {figure["change"] for figure in row["events"] + row["metrics"]} == {None}
            assert "modifiers differ" in result["remarks"][0]
    assert ctl.json("stat", "-i", part, "--vs", part)["rows"][0]["metrics"][0]["change"] == 0


def test_a_length_that_is_not_known_is_not_made_up(ctl, tmp_path):
    path = tmp_path / "counts"
    path.write_text(lines({"cycles": 10**9}))
    assert ctl.json("stat", "-i", path)["window"]["covered_ns"] is None
    assert f"Baseline {path}, length n/a\n" in ctl("stat", "-i", path, "--vs", path)


SHARES = {"backend_bound": "40.5", "bad_speculation": "4.5", "frontend_bound": "25.0", "retiring": "30.0"}


def default_output(prefix=(), pmu="", shares=SHARES, separator=",", mark=".", unit="%  tma_"):
    rows = [["5000000000", "", f"{pmu}/cycles/" if pmu else "cycles", "2000000000", "100.00", "2.500", "GHz"],
            ["", "1000000000", "50.00", "", "", "", f"TopdownL1 ({pmu})" if pmu else "TopdownL1"],
            *(["", "", "", "", "", value, unit + name] for name, value in shares.items())]
    return written([[*prefix, *row] for row in rows], separator, mark)


def topdown(ctl, text, *options):
    return [[row[share] for share in LEVEL_1] + [row["reason"] or row["coverage"]]
            for row in ctl.json("topdown", "-i", "-", *options, input=text)["rows"]]


@pytest.mark.parametrize("text", [
    default_output(),
    default_output(mark=","),
    default_output(separator=" "),
    default_output(["CPU1"], separator=";", mark=","),
    default_output(["     1.000000000", "S0", "4"], separator=" "),
    default_output(pmu="cpu_core"),
    default_output(unit="percent of slots  "),
    in_json([(5 * 10**9, "cycles", 2 * 10**9, 100)])
    + '{"event-runtime" : 1000000000, "pcnt-running" : 50,00, "metricgroup" : "TopdownL1"}\n'
    + "".join(f'{{"metric-value" : "{value}", "metric-unit" : "%  tma_{name}"}}\n' for name, value in SHARES.items()),
], ids=["csv", "comma", "blank", "A", "I", "hybrid", "arm", "json"])
def test_the_shares_of_perfs_default_output(ctl, text):
    for options in [], ["--cpuid", SAPPHIRE_RAPIDS], ["--cpuid", "GenuineIntel-6-55-4"]:
        assert topdown(ctl, text, *options) == [[30, 4.5, 25, 40.5, 50]]
    assert len(events(ctl, text)) == 1


@pytest.mark.parametrize("text, options, reason", [
    (default_output(["1.000000000"]) + default_output(["2.000000000"]), [], "cannot be added up"),
    (default_output(["S0-D0-C0", "1"]) + default_output(["S0-D0-C1", "1"]), ["--per-socket"], "cannot be added up"),
    (default_output(pmu="cpu_core") + default_output(pmu="cpu_atom"), [], "kinds of core"),
    (default_output(shares={**SHARES, "retiring": "-20.0"}), [], "would be negative"),
    (default_output(shares={"retiring": "30.0"}), [], "no share for bad speculation"),
], ids=["intervals", "cores", "hybrid", "negative", "missing"])
def test_printed_shares_are_withheld_where_they_mislead(ctl, text, options, reason):
    (row,) = topdown(ctl, text, *options)
    assert row[:4] == [None] * 4 and reason in row[4]


@pytest.mark.parametrize("key", ["Events", "Metrics"])
def test_intels_perfmon_files_are_named(ctl, tmp_path, key):
    path = tmp_path / "core.json"
    path.write_text(json.dumps({"Header": {"Info": "made up"}, key: [{"EventName": "MY.EVENT"}]}))
    assert "Intel's perfmon format, not perf's" in ctl.error("list", "events", "--pmu-events", path)
