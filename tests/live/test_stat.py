"""stat against the kernel's own figures, and against perf."""
import os
import re
import subprocess

import pytest

EVENTS = "task-clock,context-switches,software/config=2,period=100/,duration_time"


def values(row):
    """Some perfs put the PMU after a name."""
    return {(figure.get("event") or figure["metric"]).removesuffix(" [software]"): figure["value"]
            for figure in row["events"] + row["metrics"]}


@pytest.mark.host
def test_a_cgroup_includes_its_descendants_and_its_cpus_add_up(daemon, cgroups, start_load):
    parent = cgroups.make("parent")
    cpu = min(os.sched_getaffinity(0))
    loads = [start_load("spin", cgroups.make(f"parent/{name}"), cpus=[cpu], held=True) for name in "ab"]
    first, before = daemon.wait_epochs(1) + 1, [load.totals() for load in loads]
    for load in loads:
        load.resume()
    daemon.wait_epochs(4)
    for load in loads:
        load.hold()
    last = daemon.wait_epochs(2)
    truths = [load.totals() - start for load, start in zip(loads, before)]
    options = ("stat", "--epochs", f"{first}..{last}", "--for-each-cgroup", parent.path)

    (whole,) = map(values, daemon.ctl.json(*options)["rows"])
    cpu_time, run_delay = (sum(truth[name] for truth in truths) for name in ("cpu_time_ns", "run_delay_ns"))
    assert whole["task-clock"] == pytest.approx(cpu_time, rel=0.02)
    assert whole["run-delay"] == pytest.approx(run_delay, rel=0.02)
    assert whole["run_delay_share"] == pytest.approx(100 * run_delay / (run_delay + cpu_time), abs=1)

    by_cpu = {row["label"]: values(row)["task-clock"] for row in daemon.ctl.json(*options, "-A")["rows"]}
    assert by_cpu[f"CPU{cpu}"] == sum(by_cpu.values()) == whole["task-clock"]

    if not any(name.startswith(("cpu", "arm")) for name in os.listdir("/sys/bus/event_source/devices")):
        assert re.search("no core PMU.*`perfcmpctl stat` still shows", daemon.ctl.error("topdown"))


def perf_stat(*options):
    command = ["perf", "stat", "-a", "-e", EVENTS, *options, "sleep", "0.03"]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=True,
                          env={**os.environ, "LC_ALL": "C"}).stderr


@pytest.mark.host
@pytest.mark.guests("v17")
@pytest.mark.parametrize("options", [["--per-core", "-I", "20"], ["-A"], ["--per-socket", "-r", "2"], []], ids=str)
def test_what_perf_saves_is_read(ctl, options):
    for form, pattern in (("-x,", r"(\d+),,context-switches"), ("-j", r'"(\d+)\.0+", "unit" : "", "event" : "context')):
        saved = perf_stat(form, *options)
        rows = ctl.json("stat", "-i", "-", input=saved)["rows"]
        assert sum(values(row)["context-switches"] for row in rows) == sum(map(int, re.findall(pattern, saved))) > 0
        assert all(values(row)["CPUs_utilized"] > 0 for row in rows)


@pytest.mark.guests("v17")
@pytest.mark.parametrize("options", [["--per-core"], ["--per-cache"], ["--per-node"], ["-A"], []], ids=str)
def test_the_columns_are_where_perf_has_them(ctl, options):
    def skeleton(table):
        """Each line up to its metric, with the count blanked out."""
        lines = [line.partition("#")[0].rstrip() for line in table.splitlines() if "task-clock" in line]
        return [re.sub(r" *[\d.]+ msec", lambda count: " " * len(count[0]), line) for line in lines]

    theirs = skeleton(perf_stat(*options))
    assert theirs and skeleton(ctl("stat", "-i", "-", input=perf_stat("-x,", *options))) == theirs
