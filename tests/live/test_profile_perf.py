"""Files that perf records here, read by perf and by us."""
import os
import random
import re
import shutil
import subprocess

import pytest

from harness import images, perf_data
from harness.paths import tool
from harness.perf_data import table_rows

pytestmark = pytest.mark.host

SYSTEM_CALLS = "dd if=/dev/zero of=/dev/null bs=64 count=50000 2>/dev/null"


class Recorder:
    """Has a home of its own, for perf's build-id cache."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"HOME": str(folder), "DEBUGINFOD_URLS": ""}

    def perf(self, *args, **options):
        return subprocess.run(["perf", *args], env={**os.environ, **self.env}, check=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options).stdout

    def table(self, *args):
        """Whether perf prints a C++ function's parameters depends on the demangler that it was built with."""
        return table_rows(self.perf(*args, text=True).replace("total()", "total"))

    def record(self, name, script, *options, events="cpu-clock"):
        self.perf("record", "--no-bpf-event", "-e", events, *options, "-o", self.folder / name, "sh", "-c", script)
        return self.folder / name


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    return Recorder(tmp_path_factory.mktemp("perf"))


@pytest.fixture(scope="module")
def pair(recorder):
    program = tool("hot-functions")
    return (recorder.record("before", f"{program} 150 50 >/dev/null; {SYSTEM_CALLS}"),
            recorder.record("after", f"{SYSTEM_CALLS} & {program} 50 150 30 >/dev/null; wait"))


@pytest.mark.parametrize("method", ["delta", "delta-abs", "ratio", "wdiff:3,7"])
def test_diff_equals_perfs(ctl, recorder, pair, method):
    def both(keys):
        options = ["diff", "-p", "-F", "-c", method, "-s", keys, *pair]
        return table_rows(ctl("profile", *options, env=recorder.env)), recorder.table(*options)

    ours, perfs = both("dso")
    assert sorted(ours) == sorted(perfs) and len(ours) >= 3
    ours, perfs = ([row for row in rows if row[-1].endswith(("_function", "total"))] for rows in both("dso,symbol"))
    assert sorted(ours) == sorted(perfs) and len(ours) == 3


def test_kernel_symbols_agree(ctl, recorder, pair):
    """Only the hottest, since one address may have several names."""
    ours = ctl.json("profile", "-s", "dso,symbol", "-d", "[kernel.kallsyms]", "-i", pair[0], env=recorder.env)["rows"]
    perfs = recorder.table("report", "--stdio", "-F", "period,dso,symbol", "-s", "dso,symbol", "-i", pair[0])
    assert [str(ours[0]["period"]), "[kernel.kallsyms]", f"[k] {ours[0]['symbol']}"] in [row[:3] for row in perfs]


@pytest.mark.parametrize("events, options", [
    ("cpu-clock", ["-z"]),
    ("cpu-clock,page-faults", ["-g"]),
    ("{cpu-clock,page-faults}:S", []),
    ("cpu-clock", ["-a", "--all-cgroups", "--call-graph", "dwarf,512", "-I", "-d", "-W"]),
    ("cpu-clock", ["--threads"]),
    ("cpu-clock", ["--threads", "-z"]),
], ids=["compressed", "two events", "group read", "every field", "folder", "compressed folder"])
def test_report_equals_perfs(ctl, recorder, events, options):
    file = recorder.record(events + "".join(options), f"exec {tool('hot-functions')} 60 20 >/dev/null", *options,
                           events=events)
    keys = "cgroup,comm,dso" if "-a" in options else "comm,dso"
    ours = table_rows(ctl("profile", "-n", "-p", "-s", keys, "-i", file, env=recorder.env))
    perfs = recorder.table("report", "--stdio", "--no-children", "--no-group", "-g", "none", "-n",
                           "--show-total-period", "-w", "10,12,14,200,40,80", "-s", keys, "-i", file)
    ours, perfs = (sorted(row for row in rows if "hot-functions" in row) for rows in (ours, perfs))
    assert ours == perfs != []


def test_a_folder_reads_as_the_file_that_perf_joins_it_into(ctl, recorder):
    folder = recorder.record("threads", f"{tool('hot-functions')} 60 20 >/dev/null & {SYSTEM_CALLS}; wait", "--threads")
    recorder.perf("inject", "-i", folder, "-o", recorder.folder / "joined")
    rows, joined = (ctl.json("profile", "-i", path, env=recorder.env)["rows"]
                    for path in (folder, recorder.folder / "joined"))
    assert rows == joined and {"dd", "hot-functions"} <= {row["comm"] for row in rows}
    assert "give their folder" in ctl.error("profile", "-i", folder / "data")


def test_pipe_mode(ctl, recorder):
    stream = recorder.perf("record", "--no-bpf-event", "-e", "cpu-clock", "-o", "-", "sh", "-c",
                           f"{tool('hot-functions')} 60 0 >/dev/null")
    done = ctl.run("profile", "-i", "-", input=stream, encoding=None)
    assert table_rows(done.stdout.decode())[0][1:] == ["hot-functions", "hot-functions", "[.] first_function"]


def test_a_rebuilt_program_is_read_from_the_cache(ctl, recorder):
    program = recorder.folder / "rebuilt"
    shutil.copy(tool("hot-functions"), program)
    file = recorder.record("rebuilt.data", f"{program} 60 0 >/dev/null")
    program.unlink()
    shutil.copy(tool("load"), program)
    assert ctl.json("profile", "-i", file, env=recorder.env)["rows"][0]["symbol"] == "first_function"
    assert ctl.json("profile", "-i", file, env={"HOME": "/nonexistent"})["rows"][0]["symbol"].startswith("0x")


def test_cycles_per_block_equal_perfs(ctl, tmp_path):
    """No CPU here has branch stacks, so these are made up. perf 6.1 crashes on them.

    The oldest entry has no cycles, since perf would add them to a block although it cannot know where they began.
    """
    program, base, files = tool("hot-functions"), 0x555500000000, [tmp_path / "before", tmp_path / "after"]
    start = base + perf_data.functions(program)["first_function"]
    for seed, file in enumerate(files):
        chance = random.Random(seed)
        samples = [perf_data.sample(7, start, time, branches=[
            (start + 10 * block + 5, start + 10 * (block + 1) % 30, chance.randrange(1, 50 + 200 * seed * block), 0)
            for block in (2, 1, 0)] + [(start + 25, start, 0, 0)]) for time in range(1, 50)]
        mapping = perf_data.mmap(7, base, 1 << 20, program, inode=program.stat().st_ino)
        file.write_bytes(perf_data.file_mode([mapping, *samples], branches=True))

    options = ["diff", "-c", "cycles", *files]
    # With -v, perf names a block by its offsets. By source lines it prints no row for some compilers' code.
    texts = ctl("profile", *options), subprocess.check_output([images.new_perf(), *options, "-v"], text=True)
    ours, perfs = (re.findall(r"-> .*?\] +(-?\d+)", text) for text in texts)
    assert ours == perfs and len(ours) == 3
