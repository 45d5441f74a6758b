"""A regression in a caller, in the languages that fleets run; and our files in the tools that they use."""
import os
import re
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.action_chains import ActionChains

from harness import images
from harness.paths import SOURCE, tool
from harness.stacks import comparable, parse_folded, perf_script, share
from harness.stretch import Stretch

pytestmark = [pytest.mark.host, pytest.mark.calm]
PROGRAMS = SOURCE / "tests/programs"


@pytest.fixture(scope="module")
def daemon(module_start_daemon):
    return module_start_daemon("[profile]\nrate = 499\nstack_rate = 5000\n")


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as path:
        Path(path).chmod(0o755)
        yield Path(path)


def run_go(group, folder, rounds):
    if not (folder / "shop").exists():
        subprocess.run(["go", "build", "-ldflags=-s -w", "-o", folder / "shop", PROGRAMS / "shop.go"], check=True)
    return subprocess.Popen(group.command(folder / "shop", rounds, "800"))


def run_node(group, folder, rounds, flags=("--perf-basic-prof", "--interpreted-frames-native-stack")):
    # Inlined, a caller has no frame.
    return subprocess.Popen(group.command("node", *flags, "--no-turbo-inlining", PROGRAMS / "shop.js", rounds, "1200"),
                            cwd=folder)


def run_java(group, folder, rounds):
    if not (folder / "Shop.class").exists():
        subprocess.run(["javac", "-Xlint", "-Werror", "-d", folder, PROGRAMS / "Shop.java"], check=True)
    java = subprocess.Popen(["java", "-XX:+PreserveFramePointer", "-XX:-Inline", "-cp", folder, "Shop", rounds, "1000"],
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert java.stdout.readline() == b"ready\n"
    subprocess.run(["jcmd", str(java.pid), "Compiler.perfmap"], check=True, stdout=subprocess.DEVNULL)
    group.add(java.pid)
    java.stdin.close()
    return java


def record(daemon, group, run, *args):
    with Stretch(daemon) as stretch:
        with run(group, *args) as process:
            assert process.wait() == 0
        Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
        daemon.wait_epochs(2)
    return *stretch.window, "--cgroup", group.path


@pytest.mark.parametrize("run", [run_go, run_node, run_java])
def test_the_top_rows_of_a_diff_name_the_caller(daemon, cgroups, folder, run):
    before, after = (record(daemon, cgroups, run, folder, rounds) for rounds in ("1", "12"))
    rows = daemon.ctl.json("profile", "diff", "-g", *after, "--vs", f"epochs:{before[1]}")["rows"]
    print(*((row["symbol"], row["base_percent"], row["percent"]) for row in rows[:8]), sep="\n")
    assert any("auditOrder" in row["symbol"] for row in rows[:2])
    assert share(parse_folded(daemon.ctl("profile", "--folded", *after)), "[cut]") < 0.1


def test_the_output_says_which_flag_a_runtime_needs(daemon, cgroups, folder):
    assert "--perf-basic-prof" in daemon.ctl("profile", *record(daemon, cgroups, run_node, folder, "1", ()))


@pytest.fixture(scope="module", params=["fp", "dwarf"])
def perf_file(request, folder):
    file, env = folder / f"{request.param}.data", {**os.environ, "HOME": str(folder), "DEBUGINFOD_URLS": ""}
    script = f"{tool('call-stacks')} sort 600; dd if=/dev/zero of=/dev/null bs=64 count=50000 status=none"
    subprocess.run(["perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock", "--call-graph", request.param, "-o",
                    file,
                    "sh", "-c", script], env=env, check=True)
    return file, env


def test_folded_stacks_equal_perf_scripts(ctl, perf_file):
    file, env = perf_file
    ours, perfs = comparable(parse_folded(ctl("profile", "--folded", "-i", file,
                                              env=env))), comparable(perf_script(file, env))
    print((ours - perfs).most_common(3), (perfs - ours).most_common(3), sep="\n")
    assert ours.total() == perfs.total() and (ours & perfs).total() >= 0.99 * perfs.total()


def test_children_equal_perf_reports(ctl, perf_file):
    file, env = perf_file
    perfs = subprocess.run([images.new_perf(), "report", "--stdio", "--children", "--no-inline", "-i", file], env=env,
                           check=True,
                           capture_output=True, text=True).stdout
    ours, perfs = (list(map(float, re.search(r"^ +([\d.]+)% +([\d.]+)% .*\] compare_numbers$", text, re.M).groups()))
                   for text in (ctl("profile", "-g", "-i", file, env=env), perfs))
    assert ours == pytest.approx(perfs, abs=1)


def test_pprof_and_the_flame_graph_have_the_same_totals(ctl, perf_file, tmp_path):
    file, env = perf_file
    answer = ctl.json("profile", "-g", "-s", "symbol", "-i", file, "--pprof", tmp_path / "out.pb.gz", "--flamegraph",
                      tmp_path / "out.svg", env=env)
    total, = (event["samples"] for event in answer["events"])
    row, = (row for row in answer["rows"] if row["symbol"] == "compare_numbers")
    top = subprocess.check_output(["go", "tool", "pprof", "-top", "-sample_index=samples", tmp_path / "out.pb.gz"],
                                  text=True)
    assert f"of {total} total" in top
    assert re.search(rf"^ +{row['self_samples']} +\S+ +\S+ +{row['samples']} +\S+ +compare_numbers$", top, re.M), top
    titles = [title.text for title in ElementTree.parse(tmp_path / "out.svg").iterfind(".//{*}title")]
    assert titles[0] == f"all ({total} samples, 100.00%)"


def test_the_flame_graph_zooms_and_searches(ctl, perf_file, tmp_path, browser):
    file, env = perf_file
    rows = ctl.json("profile", "-g", "-s", "symbol", "-i", file, "--flamegraph", tmp_path / "out.svg", env=env)["rows"]
    browser.show(tmp_path / "out.svg")
    ActionChains(browser).click(browser.one("input")).send_keys("COMPARE_num").perform()
    found = float(re.search(r"([\d.]+)%", browser.one("output").text)[1])
    assert found == pytest.approx(next(row["percent"] for row in rows if row["symbol"] == "compare_numbers"), abs=0.1)

    whole, frame = browser.one(".frame rect"), max(browser.all(".found rect"), key=lambda rect: rect.size["width"])
    assert frame.size["width"] < whole.size["width"]
    frame.click()
    assert frame.size["width"] == whole.size["width"] and browser.all(".hidden")
    whole.click()
    assert not browser.all(".hidden") and not browser.complaints()
