"""`profile` on perf.data files that the tests write, so that every figure is known."""
import csv
import io
import re
import shutil
import struct
import subprocess

import pytest

from harness import perf_data as data
from harness.paths import tool
from harness.perf_data import table_rows

BASE = 0x555500000000
PROGRAM = tool("hot-functions")
FIRST, SECOND, THIRD = "first_function", "second_function", "shop::Cart::total"


@pytest.fixture(scope="module")
def at():
    """Where each function is, in a process that `started` describes."""
    addresses = {name: BASE + address for name, address in data.functions(PROGRAM).items()}
    return {**addresses, THIRD: addresses["_ZN4shop4Cart5totalEv"]}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name
    return write


def started(program=PROGRAM, inode=None):
    return [data.comm(7, "shop"), data.mmap(7, BASE, 1 << 20, program, inode=inode or program.stat().st_ino)]


def spending(at, periods):
    return started() + [data.sample(7, at[name], time, periods[name]) for time, name in enumerate(periods, 1)]


@pytest.fixture
def pair(at, write):
    return (write("before", data.file_mode(spending(at, {FIRST: 600, SECOND: 300, "main": 100}))),
            write("after", data.file_mode(spending(at, {FIRST: 400, SECOND: 1200, THIRD: 400}))))


def periods(result, *keys):
    return {tuple(row[key] for key in keys): row["period"] for row in result["rows"]}


def perf(*args):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    text = subprocess.run(["perf", *args], check=True, capture_output=True, text=True).stdout
    # Whether perf prints a C++ function's parameters depends on the demangler that it was built with.
    return text.replace(f"{THIRD}()", THIRD)


def test_report_layout(ctl, pair):
    assert ctl("profile", "-n", "-p", "-i", pair[1]).splitlines()[2:] == [
        "# Total Lost Samples: 0",
        "#",
        "# Samples: 3  of event 'cycles'",
        "# Event count (approx.): 2000",
        "#",
        "# Overhead       Samples        Period  Command  Shared Object  Symbol",
        "# ........  ............  ............  .......  .............  .....................",
        "#",
        "    60.00%             1          1200  shop     hot-functions  [.] second_function",
        "    20.00%             1           400  shop     hot-functions  [.] first_function",
        "    20.00%             1           400  shop     hot-functions  [.] shop::Cart::total",
    ]


@pytest.mark.parametrize("options", [
    "", "-p -F", "-c delta", "-c delta -o 0", "-c ratio -p -F", "-c wdiff:2,3 -F", "-t , -p", "-s comm,symbol",
    f"-S {FIRST},{SECOND}", f"-S {FIRST},{SECOND} --percentage relative",
])
def test_diff_is_perfs_to_the_character(ctl, pair, options):
    def lines(text):
        return [line.rstrip(" .") for line in text.splitlines()[1:]]
    assert lines(ctl("profile", "diff", *options.split(), *pair)) == lines(perf("diff", *options.split(), *pair))


def test_three_files(ctl, pair, at, write):
    files = [*pair, write("later", data.file_mode(spending(at, {FIRST: 100, "main": 700})))]
    for options in (["-p"], ["-c", "ratio", "-o", "2"]):
        assert table_rows(ctl("profile", "diff", *options, *files)) == table_rows(perf("diff", *options, *files))
    row = next(row for row in ctl.json("profile", "diff", *files)["rows"] if row["symbol"] == "main")
    assert (row["base_period"], row["period"], row["period_2"]) == (100, 0, 700)
    assert (row["result"], row["result_2"]) == (None, 77.5)


def test_baseline_only_and_filters_keep_the_totals(ctl, pair):
    shared = [["30.00%", "+30.00%", f"[.] {SECOND}"], ["60.00%", "-40.00%", f"[.] {FIRST}"]]
    assert table_rows(ctl("profile", "diff", "-b", "-c", "delta", "-s", "symbol", *pair)) == shared
    filters = ["-S", f"first, {SECOND}", "-C", "shop"]
    assert table_rows(ctl("profile", "diff", "-s", "symbol", *filters, *pair)) == shared[:1]
    assert table_rows(ctl("profile", "diff", "-d", "libc.so.6", *pair)) == []
    assert table_rows(ctl("profile", "diff", "-C", "sho", *pair)) == []


def test_json_and_csv_agree(ctl, pair):
    rows = ctl.json("profile", "diff", "-c", "wdiff:2,3", *pair)["rows"]
    assert [(row["dso"], row["symbol"], row["base_period"], row["period"], row["result"]) for row in rows] == [
        ("hot-functions", SECOND, 300, 1200, 3000), ("hot-functions", FIRST, 600, 400, 0),
        ("hot-functions", THIRD, 0, 400, None), ("hot-functions", "main", 100, 0, None)]
    table = list(csv.DictReader(io.StringIO(ctl("profile", "diff", "--csv", "-c", "wdiff:2,3", *pair))))
    assert [[*row, "gain"] for row in table] == [list(row) for row in rows]
    assert [row["result"] for row in table] == ["3000", "0", "", ""]


def test_a_file_is_a_baseline(ctl, pair):
    assert ctl("profile", "diff", "-i", pair[1], "--vs", pair[0]) == ctl("profile", "diff", *pair)


@pytest.mark.parametrize("container", [
    lambda records: data.file_mode(records, size=64),
    lambda records: data.file_mode(records, size=200),
    lambda records: data.pipe_mode(records, size=144),
    lambda records: data.file_mode(data.compressed(records, 23)),
    lambda records: data.pipe_mode(data.compressed(records, 1000)),
], ids=["oldest attribute", "future attribute", "pipe", "compressed", "compressed pipe"])
def test_records_apply_in_time_order(ctl, write, container):
    """One CPU's buffer holds the samples, and another's, written later, what they depend on."""
    records = [
        data.comm(1, "shell"), data.mmap(1, 0x1000, 0x3000, "/nowhere/shell"),
        data.sample(2, 0x1100, 20, 1), data.sample(2, 0x1100, 40, 10), data.sample(2, 0x3100, 41, 100),
        data.sample(1, 0x2100, 60, 1000), data.sample(1, 0x3100, 61, 10000), data.sample(9, 0x1100, 62, 100000),
        data.ROUND,
        data.fork(2, 1, 10), data.comm(2, "child", 30, is_exec=True),
        data.mmap(2, 0x1000, 0x1000, "/nowhere/child", 31),
        data.mmap(1, 0x2000, 0x1000, "/nowhere/plugin", 50), data.lost(5, 70), data.ROUND,
    ]
    result = ctl.json("profile", "-i", "-", stdin=write("file", container(records)).open("rb"))
    assert result["lost_samples"] == 5
    assert {row["period"]: (row["comm"], row["dso"], int(row["symbol"], 16)) for row in result["rows"]} == {
        1: ("shell", "shell", 0x100), 10: ("child", "child", 0x100), 100: ("child", "[unknown]", 0x3100),
        1000: ("shell", "plugin", 0x100), 10000: ("shell", "shell", 0x2100), 100000: (":9", "[unknown]", 0x1100)}


def test_another_file_at_the_same_path_lends_no_symbols(ctl, at, write):
    file = write("file", data.file_mode(started(inode=PROGRAM.stat().st_ino + 1) + [data.sample(7, at[FIRST], 1)]))
    assert periods(ctl.json("profile", "-i", file), "symbol") == {(f"0x{at[FIRST] - BASE:016x}",): 1}


def test_names_stay_text(ctl, write):
    file = write("file", data.file_mode([data.comm(7, b"=\x1b[2J,\xe9"), data.sample(7, 1, 1)]))
    assert r"=\x{1B}[2J,\x{E9}" in ctl("profile", "-i", file)
    assert r"=\x{1B}[2J.\x{E9}" in ctl("profile", "-t", ",", "-i", file)
    assert r'''"'=\x{1B}[2J,\x{E9}"''' in ctl("profile", "--csv", "-i", file)


@pytest.mark.parametrize("container", [data.file_mode, data.pipe_mode])
def test_truncated_file_gives_what_is_intact(ctl, at, write, container):
    whole = container(spending(at, {FIRST: 1, SECOND: 10, THIRD: 100}))
    done = ctl.run("profile", "-s", "symbol", "-i", write("cut", whole[:-9]))
    assert [row[1] for row in table_rows(done.stdout)] == [f"[.] {SECOND}", f"[.] {FIRST}"]
    assert f"cut short at byte {len(whole) - 9}" in done.stderr


def test_damage_is_named(ctl, at, write):
    records = spending(at, {FIRST: 1})
    unfinished = bytearray(data.file_mode(records))
    unfinished[48:56] = bytes(8)
    for content, message in ((unfinished, "never finished"),
                             (data.file_mode([*records, bytes(8), *records]), f"byte {len(unfinished)} is damaged"),
                             (data.file_mode([data.record(9, bytes(8)), *records]), "1 of its records")):
        done = ctl.run("profile", "-i", write("file", content))
        assert message in done.stderr and len(table_rows(done.stdout)) == 1

    bomb = [data.record(81, data.ZSTD_HEADER + data.zstd_block(b"\x40", 1 << 17) * 10000)]
    for content, message in ((unfinished[:60], "cut short at byte 60"),
                             (b"2ELIFREP" + struct.pack(">Q", 104) + bytes(200), "other byte order"),
                             (data.file_mode(bomb), "decompresses to more than 1000 times")):
        assert message in ctl.error("profile", "-i", write("file", content))


def test_events_must_pair(ctl, pair, at, write):
    clock = write("clock", data.file_mode(spending(at, {FIRST: 1}), kind=1))
    assert "the baseline samples cycles" in ctl.error("profile", "diff", pair[0], clock)


def looping(at, inner_cycles, exit_cycles):
    """FIRST is entered, jumps back twice and returns. The oldest entry's cycles belong to no block."""
    start, main = at[FIRST], at["main"]
    return data.file_mode(started() + [
        data.sample(7, start, time, branches=[
            (start + 30, main + 9, exit_cycles, data.MISPREDICTED),
            (start + 20, start + 8, cycles, data.PREDICTED | data.IN_TX),
            (start + 12, start + 16, 0, data.ABORT),
            (main + 4, start, 40000, data.PREDICTED)])
        for time, cycles in enumerate(inner_cycles, 1)], branches=True)


def test_branch_keys(ctl, at, write):
    file = write("file", looping(at, [10, 15], 3))
    keys = "symbol_from,symbol_to,dso_to,mispredict,in_tx,abort,weight,local_weight"
    first, main = f"[.] {FIRST}", "[.] main"
    assert table_rows(ctl("profile", "-b", "-s", keys, "-i", file)) == [
        ["25.00%", main, first, "hot-functions", "N", ".", ".", "80000", "40000.00"],
        ["25.00%", first, first, "hot-functions", "N", "T", ".", "25", "12.50"],
        ["25.00%", first, main, "hot-functions", "Y", ".", ".", "6", "3.00"],
        ["25.00%", first, first, "hot-functions", "N/A", ".", "A", "2", "1.00"]]

    def entries(text):
        return [line.rstrip() for line in text.splitlines() if line.startswith("..... ")]
    assert entries(ctl("profile", "-D", "-i", file)) == entries(perf("report", "-D", "-i", file)) != []


def test_cycles_per_block(ctl, at, write):
    files = write("before", looping(at, [10, 15], 3)), write("after", looping(at, [40, 41, 41], 2))
    rows = ctl.json("profile", "diff", "-c", "cycles", *files)["rows"]
    assert [(row["symbol"], row["block_start"], row["block_end"], row["result"]) for row in rows] == [
        (FIRST, 16, 20, 28), (FIRST, 8, 30, -1)]
    assert rows[0]["start_line"].startswith("hot-functions.c:")
    assert re.search(r"100.00% +\[hot-functions.c:\d+ -> hot-functions.c:\d+\]   28  hot-functions  ",
                     ctl("profile", "diff", "-c", "cycles", *files))


@pytest.mark.parametrize("arguments, message", [
    ("-s pid", "no sort key"), ("-s cycles", "profile -b"), ("-c ratio", "profile diff"), ("file", "use -i"),
    ("diff one", "2 to 32 files"), ("diff -c wdiff:0,1", "two whole weights"), ("diff -c mean", "none of delta"),
    ("diff -o 2", "--order"), ("diff --last 1m a b", "compared whole"), ("-D", "keeps no addresses"),
    ("diff -c cycles -s dso", "needs the sort key symbol"),
])
def test_bad_usage(ctl, arguments, message):
    assert message in ctl.error("profile", *arguments.split(), status=2)


def test_no_branches(ctl, pair):
    for option in ("-b", "-D"):
        assert "perf record -b" in ctl.error("profile", option, "-i", pair[0])


@pytest.mark.parametrize("name", ["=1+1", "+1", "@SUM(A1)", " -1", '"=1+1"', '"open'])
def test_separated_names_stay_text_in_a_spreadsheet(ctl, at, write, name):
    file = write("named", data.file_mode([data.comm(7, name), data.sample(7, at[FIRST], 1)]))
    lines = [line for line in ctl("profile", "-t", ",", "-s", "comm,dso", "-i", file).splitlines() if line[0] != "#"]
    assert [[cell.rstrip() for cell in row] for row in csv.reader(lines)] == [["100.00", f"'{name}", "[unknown]"]]


def test_a_hardware_trace_is_not_passed_over_in_silence(ctl, at, write):
    trace = data.record(71, struct.pack("<3Q4I", 64, 0, 0, 0, 7, 0, 0)) + bytes(64)
    message = ctl.error("profile", "-i", write("trace", data.file_mode([*started(), trace])))
    assert "no samples, only a hardware trace (Intel PT" in message and "perf inject --itrace" in message
    done = ctl.run("profile", "-i", write("both", data.file_mode([*spending(at, {FIRST: 1}), trace])))
    assert FIRST in done.stdout and "hardware trace" in done.stderr
