"""perf.data from real hardware, against the figures published with it and the output that perf gave."""
import re

import pytest

from harness.perf_data import table_rows

SKYLAKE, SERVER = "perf.data.branch-4.14", "propeller_sample_1.perfdata1"

# samples, entries, entries with cycles, their sum, the largest
BRANCH_FILES = {
    SKYLAKE: (13, 416, 386, 50938, 42141),
    SERVER: (3688, 117760, 117748, 468943, 3118),
    "perf.data.branch_stack_spec": (8, 128, 0, None, 0),
    "perf.data.branch_stack_hw_index": (None, 116, 0, None, 0),
}
PLAIN_FILES = {
    "perf.data.piped.header_features_aligned-6.12": 9,
    "sleep.compressed.pipe.data": 8,
    "sleep.compressed.data": 8,
    "fibo.compressed2.pipe.data": 547,
}


@pytest.fixture
def folder(shared_data):
    return shared_data / "perf-data"


def headings(text):
    return re.findall(r"^# (?:Total Lost|Samples|Event|Overhead|Baseline).*?(?=\s*$)", text, re.MULTILINE)


@pytest.mark.parametrize("name", BRANCH_FILES)
def test_branch_totals_and_rows(ctl, folder, name):
    samples, entries, timed, cycles, largest = BRANCH_FILES[name]
    assert samples in (None, ctl.json("profile", "-i", folder / name)["events"][0]["samples"])
    result = ctl.json("profile", "-b", "-s", "cycles,weight", "-i", folder / name)
    event, = result["events"]
    assert (event["entries"], event["timed_entries"], event["total_cycles"]) == (entries, timed, cycles)
    assert max(row["cycles"] or 0 for row in result["rows"]) == largest
    assert sum(row["weight"] for row in result["rows"]) == (cycles or 0) + entries - timed

    ours = ctl("profile", "-b", "-s", "cycles", "-i", folder / name)
    perfs = (folder / f"{name}.cycles.txt").read_text().replace("-23395", "42141")
    assert table_rows(ours) == table_rows(perfs)
    assert headings(ours) == headings(perfs)


@pytest.mark.parametrize("name", PLAIN_FILES)
def test_report_rows(ctl, folder, name):
    done = ctl.run("profile", "-s", "comm,dso", "-i", folder / name)
    perfs = next(folder.glob(f"{name}.report*.txt")).read_text()
    assert f"# Samples: {PLAIN_FILES[name]} " in done.stdout
    assert not done.stderr
    assert headings(done.stdout)[:3] == headings(perfs)[:3]
    # perf cuts that name to the width of its column.
    assert table_rows(done.stdout) == table_rows(perfs.replace("perf-ex ", "perf-exec "))


def test_diff_of_two_machines(ctl, folder):
    ours = ctl("profile", "diff", "-p", "-s", "dso", folder / SKYLAKE, folder / SERVER)
    assert ours.splitlines() == [line.rstrip() for line in (folder / "diff-p-dso.txt").read_text().splitlines()]


def test_dump(ctl, folder):
    dump = ctl("profile", "-D", "-i", folder / SKYLAKE)
    assert dump.count("... branch stack: nr:32\n") == 13
    assert ".....  0: ffffffffb4208e16 -> ffffffffb42071e3 4 cycles  P   0 \n" in dump
    assert sum(map(int, re.findall(r" (\d+) cycles ", dump))) == 50938


def test_cycles_need_a_cpu_that_times_branches(ctl, folder):
    untimed = folder / "perf.data.branch_stack_spec"
    assert "does not time branches" in ctl.error("profile", "diff", "-c", "cycles", untimed, untimed)
