"""A query that meets a failed allocation says so and exits with 1, or gives the same answer as ever."""
import os
import random
import struct

import pytest

from harness import perf_data, perf_stat
from harness.paths import SOURCE, tool

SAMPLE = SOURCE / "tests/data/recording/sample.pcmp"
SCHEDSTAT = SOURCE / "tests/data/schedstat"
COUNTERS = struct.Struct("QQQ")
# Set ALLOCATIONS_TRIED high to fail every allocation in turn, not a seeded sample.
N_TRIED = int(os.environ.get("ALLOCATIONS_TRIED", 60))
FORMATS = {"text": [], "json": ["--json"], "csv": ["--csv"]}

QUERIES = [
    "diff --per-core --cgroup */main --fail-if run_delay>+1000%",
    "report",
    "cgroups --per-cpu --cgroup kubepods.slice",
    "why",
    "why --cgroup * --last 4s --vs 8s",
    "stat --per-socket --for-each-cgroup kubepods.slice",
    "profile",
    "profile diff",
    "timeline",
    "mark",
    "alerts",
    "alerts test --config rules.conf",
]
OTHERS = [
    f"why --html -i {SAMPLE}",
    f"diff --html -i {SAMPLE}",
    f"export -i {SAMPLE}",
    f"diff {SCHEDSTAT}/v15.txt {SCHEDSTAT}/v17.data",
    "stat -i counts.csv",
    "profile -b -i perf.data",
    "list --details --cpuid 0x410fd4f0",
]


@pytest.fixture
def failing(ctl, tmp_path):
    """run(args, n) fails the nth allocation, and gives the outcome and the number of allocations."""
    (tmp_path / "rules.conf").write_text("[rule busy]\nmetric = cpu_time\nthreshold = 1us/s\n")
    (tmp_path / "counts.csv").write_text(perf_stat.lines(perf_stat.golden_cove(40, 20, 30), "S0-D0-C0,2,", "web"))
    (tmp_path / "perf.data").write_bytes(perf_data.file_mode([
        perf_data.comm(1, "app"), perf_data.mmap(1, 0x1000, 0x1000, "/app"),
        perf_data.sample(1, 0x1100, 1, branches=[(0x1100, 0x1200, 3, 0)])], branches=True))
    counters = tmp_path / "allocations"
    env = {"LD_PRELOAD": str(tool("fail-allocation.so")), "ALLOCATIONS_FILE": str(counters), "TZ": "Europe/Berlin"}

    def run(args, n):
        counters.write_bytes(COUNTERS.pack(0, n, 0))
        done = ctl.run(*args, status=None, env=env, cwd=tmp_path)
        return (done.returncode, done.stdout, done.stderr), COUNTERS.unpack(counters.read_bytes())[0]

    return run


def check(failing, args, choose=None):
    usual, n_allocations = failing(args, 0)
    if n_allocations == 0:
        pytest.skip("this build has an allocator of its own")
    assert usual[0] == 0, usual[2]
    numbers = range(1, n_allocations + 1)
    chosen = choose or sorted(random.Random(" ".join(map(str, args))).sample(numbers, min(N_TRIED, n_allocations)))
    outcomes = {n: failing(args, n)[0] for n in chosen}
    refused = {n for n, (status, _, message) in outcomes.items() if status == 1 and "memory" in message}
    assert refused
    assert {n: (outcome[0], outcome[2]) for n, outcome in outcomes.items()
            if outcome != usual and n not in refused} == {}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("query", QUERIES)
def test_queries_on_a_recording(failing, query, form):
    check(failing, [*query.split(), "-i", SAMPLE, *FORMATS[form]])


@pytest.mark.parametrize("command", OTHERS, ids=lambda command: command.split()[0])
def test_other_commands_and_files(failing, command):
    check(failing, command.split())


def test_the_time_zone_is_never_lost(failing):
    check(failing, ["mark", "-i", SAMPLE], choose=range(1, 20))
