"""stat and topdown on saved output of perf stat."""
import csv
import json

import pytest

from harness.perf_stat import LEVEL_1, SAPPHIRE_RAPIDS, golden_cove, lines

TOPDOWN = ("topdown", "-i", "-", "--cpuid", SAPPHIRE_RAPIDS)
PER_CORE = (lines(golden_cove(40, 20, 30), "S0-D0-C0,2,", "system.slice")
            + lines(golden_cove(20, 10, 60, slots=3 * 10**9), "S0-D0-C4,2,", "system.slice", percent=25)
            + lines(golden_cove(70, 20, 30), "S0-D0-C0,2,", "system.slice/db.service")
            + lines(dict.fromkeys(golden_cove(0, 0, 0), "<not counted>"), "S0-D0-C4,2,", "system.slice/db.service", 0))


def level_1(row):
    return [row[share] if row[share] is None else round(row[share], 3) for share in LEVEL_1]


def values(row):
    return {figure.get("event") or figure["metric"]: figure["value"] for figure in row["events"] + row["metrics"]}


def test_the_table_is_perfs(ctl):
    assert ctl(*TOPDOWN, input=PER_CORE).splitlines() == [
        "",
        " Performance counter stats for 'system wide':",
        "",
        " " * 49 + "            retiring      bad speculation       frontend bound        backend bound",
        "S0-D0-C0              2  system.slice            "
        "               40.0%                10.0%                20.0%                30.0%",
        "S0-D0-C4              2  system.slice            "
        "               20.0%                10.0%                10.0%                60.0%  (25.00%)",
        "S0-D0-C0              2  system.slice/db.service "
        "                 n/a                  n/a                  n/a                  n/a"
        "  # impossible: bad speculation would be negative",
        "S0-D0-C4              2  system.slice/db.service "
        "                 n/a                  n/a                  n/a                  n/a"
        "  # TOPDOWN.SLOTS_P was not counted here",
        "",
        "               n/a seconds time elapsed",
        "",
    ]


def test_cores_add_up_and_a_child_is_not_added_to_its_parent_again(ctl):
    (row,) = ctl.json(*TOPDOWN, "--per-socket", "--for-each-cgroup", "system.slice", input=PER_CORE)["rows"]
    assert (row["label"], row["cpus"], row["cgroup"]) == ("S0", 4, "/system.slice")
    assert level_1(row) == [25, 10, 12.5, 52.5]
    assert "cannot be shown per cpu" in ctl.error(*TOPDOWN, "-A", input=PER_CORE)


@pytest.mark.parametrize("option, cgroups", [
    ("db,system.slice", ["/system.slice/db.service", "/system.slice"]),
    ("system.slice/*", ["/system.slice/db.service"]),
    ("^sys.*ce$", ["/system.slice", "/system.slice/db.service"]),
])
def test_cgroups_come_in_the_order_asked_for(ctl, option, cgroups):
    rows = ctl.json(*TOPDOWN, "--per-die", "--for-each-cgroup", option, input=PER_CORE)["rows"]
    assert [row["cgroup"] for row in rows] == cgroups


def as_json(text):
    return "".join(
        f'{{"core" : "{core}", "aggregate-number" : {n}, "counter-value" : "{value}", "unit" : "", '
        f'"event" : "{event}", "cgroup" : "{cgroup}", "event-runtime" : {ns}, "pcnt-running" : {percent}, '
        '"metric-value" : -nan, "metric-unit" : "(null)"}\n'
        for core, n, value, _, event, cgroup, ns, percent, *_ in csv.reader(text.splitlines()))


@pytest.mark.parametrize("change", [
    str.lower,
    as_json,
    lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
    lambda text: "$ perf stat -x, -a sleep 1\n# started on Mon Jan  4 10:00:00 2027\n\n" + text + "Some went wrong.\n",
    lambda text: text.replace(",", ";").replace(".00", ",00"),
    lambda text: text.replace(",", "\t"),
    lambda text: text.replace("000,", "000.0,"),
    lambda text: text.replace(",2,", ",2.0,").replace("000000000,", "E+09,"),
    lambda text: text.replace(",,\n", ",2.5,insn per cycle,,\n"),
    lambda text: text.replace(",,\n", ",2.5,\n"),
    lambda text: "#" + text.splitlines(keepends=True)[0] + text,
    lambda text: "[" + as_json(text).strip().replace("-nan", "0").replace("\n", ",\n") + "]",
    lambda text: text.replace(",,\n", "\n").replace(".00", ""),
    lambda text: "".join('"' + '","'.join(line.split(",")) + '"\n' for line in text.splitlines()),
    lambda text: text.replace(",,\n", ",,\nS0-D0-C0,2,,,,,,,12.5,%  tma_retiring\n"),
    lambda text: text.replace("UOPS_RETIRED.SLOTS", "cpu/event=0xc2,umask=0x02,period=7/"),
    lambda text: text.replace("TOPDOWN.SLOTS_P", "slots"),
    lambda text: text.replace(",system.slice", ":u,system.slice"),
])
def test_other_spellings_give_the_same(ctl, change):
    def table(text):
        rows = ctl.json(*TOPDOWN, input=text)["rows"]
        return [(row["label"], row["cgroup"], row["coverage"], level_1(row)) for row in rows]

    assert table(change(PER_CORE)) == table(PER_CORE)


def test_the_pseudo_events_and_skylakes_core_wide_ones(ctl):
    pseudo = {"slots": 10**9, "topdown-retiring": 4 * 10**8, "topdown-bad-spec": 10**8,
              "topdown-fe-bound": 2 * 10**8, "topdown-be-bound": 3 * 10**8}
    result = ctl.json(*TOPDOWN, input=lines(pseudo))
    assert level_1(result["rows"][0]) == [40, 10, 20, 30]
    assert "uncorrected" in result["remarks"][0]

    core_wide = {"topdown-total-slots": 10**9, "topdown-slots-retired": 4 * 10**8, "topdown-slots-issued": 45 * 10**7,
                 "topdown-recovery-bubbles": 5 * 10**7, "topdown-fetch-bubbles": 2 * 10**8}
    text = lines(core_wide, "S0-D0-C0,2,") + lines(core_wide, "S0-D0-C0,2,", "web")
    system, cgroup = ctl.json("topdown", "-i", "-", "--cpuid", "GenuineIntel-6-5E", input=text)["rows"]
    assert level_1(system) == [40, 10, 20, 30]
    assert level_1(cgroup) == [None] * 4 and "whole cores" in cgroup["reason"]


def test_repeated_events_belong_to_the_group_that_ran_with_them(ctl):
    text = (lines({"ls_not_halted_cyc": 10**9, "ex_ret_ops": 24 * 10**8, "de_src_op_disp.all": 3 * 10**9},
                  running_ns=500, percent=50)
            + lines({"de_no_dispatch_per_slot.no_ops_from_frontend": 24 * 10**8, "ls_not_halted_cyc": 2 * 10**9,
                     "de_no_dispatch_per_slot.backend_stalls": 3 * 10**9}, running_ns=499, percent=50))
    (row,) = ctl.json("topdown", "-i", "-", "--cpuid", "AuthenticAMD-25-11-1", input=text)["rows"]
    assert (level_1(row), row["smt_contention"]) == ([40, 10, 20, 25], pytest.approx(5))


def test_other_metrics_can_stand_beside_the_shares(ctl):
    text = lines({**golden_cove(40, 20, 30), "cycles": 10**8, "instructions": 2 * 10**8})
    (row,) = csv.DictReader(ctl(*TOPDOWN, "-M", "ipc", "--csv", input=text).splitlines())
    assert (row["insn_per_cycle"], row["%  tma_retiring"]) == ("2.000", "40.000")


def test_intervals_add_up_without_their_summary(ctl):
    text = ("     1.000000000,500.00,msec,task-clock,1000,100.00,,\n     1.000000000,30,,cs,1000,100.00,,\n"
            "     2.000000000,1000.25,msec,task-clock,1000,100.00,,\n     2.000000000,<not counted>,,cs,0,0.00,,\n"
            "         summary,1500.25,msec,task-clock,2000,100.00,,\n1500.25,msec,task-clock,2000,100.00,,\n")
    result = ctl.json("stat", "-i", "-", input=text)
    assert result["elapsed_ns"] == 2 * 10**9
    assert values(result["rows"][0]) == {"task-clock": 1500250000, "cs": 60, "CPUs_utilized": 0.750125,
                                         "cs_per_second": pytest.approx(60 / 1.50025)}
    assert result["rows"][0]["events"][1]["coverage"] == 50


def test_events_with_different_modifiers_make_no_ratio(ctl):
    (row,) = ctl.json("stat", "-i", "-", "-M", "IPC", input=lines({"cycles": 10**9, "instructions:u": 10**9}))["rows"]
    assert values(row)["insn_per_cycle"] is None


@pytest.mark.parametrize("name", ["a,b", "1234", "=1+1", 'say "hi', "a\\x2db.slice", "\x1b[2J", "50%x"])
def test_names_of_cgroups_stay_text(ctl, name):
    shown = "/" + name.replace("\x1b", "\\x{1B}")
    text = lines({"cs": 7}, "CPU3,", name)
    assert ctl.json("stat", "-i", "-", input=text)["rows"][0]["cgroup"] == shown
    assert "\x1b" not in ctl("stat", "-i", "-", input=text)
    (row,) = csv.DictReader(ctl("stat", "-i", "-", "--csv", input=text).splitlines())
    assert (row["cpu"], row["value"], row["cgroup"]) == ("CPU3", "7", "'=1+1" if name == "=1+1" else shown[1:])


def test_a_number_is_a_cgroup_even_if_it_did_not_run(ctl):
    text = lines({"cs": "<not counted>"}, cgroup="1234", running_ns=0)
    assert ctl.json("stat", "-i", "-", input=text)["rows"][0]["cgroup"] == "/1234"


def test_backslashes_that_perf_leaves_unescaped_in_json(ctl):
    text = as_json(lines({"cs": 7}, "S0-D0-C0,1,", "a\\x2db.slice"))
    with pytest.raises(json.JSONDecodeError):
        json.loads(text)
    assert ctl.json("stat", "-i", "-", input=text)["rows"][0]["cgroup"] == "/a\\x2db.slice"


def test_separated_output_can_be_read_back(ctl):
    again = ctl("stat", "-i", "-", "--cpuid", SAPPHIRE_RAPIDS, "-x", ";", input=PER_CORE)
    assert ctl(*TOPDOWN, "--csv", input=again) == ctl(*TOPDOWN, "--csv", input=PER_CORE)


def test_two_files_are_compared(ctl, tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    before.write_text(lines({**golden_cove(40, 20, 30), "cs": 0, "duration_time": 10**9}))
    after.write_text(lines({**golden_cove(25, 20, 45, slots=3 * 10**9), "cs": 5, "duration_time": 2 * 10**9}))
    options = ("-i", after, "--vs", before, "--cpuid", SAPPHIRE_RAPIDS)

    (row,) = ctl.json("topdown", *options)["rows"]
    assert [level_1(side) for side in (row["baseline"], row, row["change"])] == [
        [40, 10, 20, 30], [25, 10, 20, 45], [-15, 0, 0, 15]]
    assert ["change", "-15.0", "+0.0", "+0.0", "+15.0"] in map(str.split, ctl("topdown", *options).splitlines())
    text = ctl("stat", *options, "-e", "slots,cs", "--rates")
    assert ["0", "5", "cs", "new"] in map(str.split, text.splitlines())
    assert "+50.00%" in text and "compares rates" in text

    diff = ctl.json("diff", before, after, env={"PERF_CPUID": SAPPHIRE_RAPIDS})
    assert diff["topdown"]["rows"] == [row]


@pytest.mark.parametrize("text, cause", [
    ("\n Performance counter stats for 'true':\n\n     0.31 msec task-clock\n", "-x, or -j"),
    (lines({"cs": 1}) + "12,,cyc", "line 2: expected a count"),
    (lines({"cs": 1, "faults": "0x1f"}), 'line 2: "0x1f" is not a count'),
    (lines({"cs": 1, "faults": ""}), 'line 2: "" is not a count'),
    (lines({"cs": 1, "faults": "#DIV/0!"}), 'line 2: "#DIV/0!" is not a count'),
    (lines({"cs": 1, "faults": "#N/A"}), 'line 2: "#N/A" is not a count'),
    (lines({"cs": 1, "faults": '"4,149"'}), 'line 2: "4,149" may be thousands'),
    (lines({"cs": 1, "faults": "4.149"}), 'line 2: "4.149" may be thousands'),
    ('139.53,msec,task-clock,"139,531,770",100.00,2.264,CPUs utilized\n', "line 1: expected a count"),
    ("139.53,msec.,task-clock,139531770,100.00,2.264,CPUs utilized\n", 'line 1: a clock\'s unit is msec or ns'),
    ("137;;cs;139.514.605;100,00;;\n", "line 1: expected a count"),
    (as_json(PER_CORE).replace("\n", ","), "line 1: each JSON object needs one line"),
    (as_json(PER_CORE).replace("{", "{\n").replace(", ", ",\n"), "each JSON object needs one line"),
    (lines({"cs": "NaN", "faults": 1}), 'line 1: "NaN" is not a count'),
    (lines({"cs": 1, "faults": "#REF!"}, "1.000000000,"), 'line 2: "#REF!" is not a count'),
    (lines({"cs": 1, "faults": 2**64}), "64 bits"),
    (lines({"cs": 1}) + "86,160,,faults,86160481,100.00,,\n", "LC_ALL=C"),
    (lines({"cs": 1}) + "# started on Mon\n" + lines({"cs": 1}), "second run"),
    (lines({"cs": 1}) + lines({"cs": 1}, "CPU0,"), "another run"),
    (lines({"cs": 1}, "sleep-4711,"), "by thread"),
    (lines({"cs": 1}, "CPU70000,"), "more than 65536 CPUs"),
    (lines({f"e{n}": 1 for n in range(2049)}), "more than 2048 events"),
], ids=lambda value: value[-20:])
def test_bad_files_are_named(ctl, text, cause):
    assert cause in ctl.error("stat", "-i", "-", input=text)


@pytest.mark.parametrize("options, status, cause", [
    (["topdown"], 1, "--cpuid"),
    (["topdown", "--cpuid", "GenuineIntel-6-3F"], 1, "is unknown"),
    (["topdown", "--cpuid", "AuthenticAMD-25-1"], 1, "stat -M IPC,Stalls"),
    (["topdown", "--td-level", "3"], 2, "td-level"),
    (["stat", "-e", "nonesuch"], 2, "no event is named nonesuch"),
    (["stat", "-M", "nonesuch"], 2, "no metric or metric group"),
    (["stat", "--per-core", "-A"], 2, "do not go together"),
    (["stat", "-x", ""], 2, "separator"),
    (["stat", "--for-each-cgroup", "nonesuch"], 1, "no cgroup"),
])
def test_bad_options_are_named(ctl, options, status, cause):
    assert cause in ctl.error(*options, "-i", "-", input=PER_CORE, status=status)
