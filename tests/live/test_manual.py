"""The manual's examples run, and it documents every option and setting."""
import os
import re
import shutil
import subprocess
import tempfile

import pytest

from harness import perf_data, perf_stat, pmu
from harness.paths import BUILD, PERFCMPD, SOURCE
from harness.wait import TIMEOUT, wait_until
from test_counters_families import FAMILIES, SHARES, ONLINE, rules_for

pytestmark = pytest.mark.calm

PAGES = {path.name.removesuffix(".scd"): path.read_text() for path in sorted((SOURCE / "man").glob("*.scd"))}
DATA = SOURCE / "tests/data/schedstat"
# A rule that any host breaks, so that there are incidents to ask about.
CONFIG = "".join(f"[rule always-{n}]\nmetric = cpu_time\nthreshold = 1us/s\nduration = 1 epoch\n" for n in range(3))


def examples(text):
    """The lines of code blocks that run perfcmpctl."""
    blocks = "".join(re.findall(r"^```\n(.*?)^```", text, re.M | re.S))
    return re.findall(r"^(?:.*\| )?perfcmpctl .*", blocks, re.M)


def needs_schedstat(example):
    return "/proc/schedstat" in example


def plain(text):
    return re.sub(r"[*\\]", "", text)


def write_inputs(directory, page):
    """The files that a page's examples take for granted."""
    if "profile" in page:
        records = [perf_data.comm(1, "app"), perf_data.mmap(1, 0x1000, 0x1000, "/app"),
                   perf_data.sample(1, 0x1100, 1, branches=[(0x1100, 0x1200, 3, 0)])]
        for name in "perf.data", "perf.data.old":
            (directory / name).write_bytes(perf_data.file_mode(records, branches=True))
    else:
        shutil.copy(DATA / "v17.data", directory / "perf.data")
        shutil.copy(DATA / "v15.data", directory / "perf.data.old")
    shutil.copy(DATA / "v15.txt", directory / "old-kernel.txt")
    shutil.copy(DATA / "v17.txt", directory / "new-kernel.txt")
    (directory / "counts.csv").write_text(perf_stat.lines(perf_stat.golden_cove(40, 20, 30), prefix="S0-D0-C0,2,"))
    (directory / "new.conf").write_text(CONFIG)
    (directory / "hooks").mkdir()

    # The examples' pauses are cut short.
    (directory / "sleep").write_text(f"#!/bin/sh\nexec {shutil.which('sleep')} 0.3\n")
    (directory / "sleep").chmod(0o755)
    for version in "old", "new":
        if "diff" in page:
            shutil.copy(SOURCE / "tests/data/recording/sample.pcmp", directory / f"{version}.pcmp")
        (directory / version).mkdir()
        shutil.copy(directory / "sleep", directory / version / "benchmark")


def run_example(example, directory, ctl):
    environment = ctl.environment({"PATH": f"{directory}:{BUILD}:{os.environ['PATH']}", "HOME": str(directory),
                                   "STATE_DIRECTORY": str(directory)})
    follows = "--follow" in example
    done = subprocess.run(["bash", "-o", "pipefail", "-c", f"timeout 1 {example}" if follows else example],
                          cwd=directory, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          errors="replace", timeout=TIMEOUT)
    assert done.returncode in ([124] if follows else [0, 3] if "--fail-if" in example else [0]), (example, done.stderr)


@pytest.fixture(scope="module")
def host(module_cgroups, module_start_daemon, module_start_load):
    """A daemon with a week of history, a PMU that has topdown, incidents, and the services that the examples name."""
    module_start_load("burst", module_cgroups.make("system.slice/nginx.service"), cpus=ONLINE[-1:], threads=3, rate=100,
                      name="nginx")
    for name in "system.slice/web.service", "system.slice/db.service", "user.slice/api.service":
        module_start_load("spin", module_cgroups.make(name), rate=500)
    with tempfile.TemporaryDirectory() as directory:
        simulation, family = pmu.SimulatedPmu(directory), FAMILIES["sapphire-rapids"]
        simulation.set_machine(family.cpuid, family.devices(), family.smt)
        simulation.set_rules(*(rule for cpu in ONLINE for rule in rules_for(family, SHARES[0], None, cpu)))
        daemon = module_start_daemon(CONFIG + "[profile]\nrate = 500\n", **simulation.daemon_options())
        daemon.wait_epochs(5)
        daemon.ctl("save", "-o", daemon.directory / "seed.pcmp")
        daemon.stop()
        for old in (daemon.state_dir / "history").iterdir():
            old.unlink()
        daemon.backfill(daemon.directory / "seed.pcmp")
        daemon.start()
        wait_until(lambda: daemon.status()["alerts"]["fired"] >= 3, "three incidents")
        yield daemon
        daemon.stop()


@pytest.mark.host
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if examples(text)])
def test_examples_run(host, tmp_path, page):
    write_inputs(tmp_path, page)
    for example in examples(PAGES[page]):
        if not needs_schedstat(example):
            run_example(example, tmp_path, host.ctl)
        if " mark " in example:
            host.wait_epochs(4)


@pytest.mark.guests("v17")
def test_examples_that_read_proc_schedstat_run(ctl, tmp_path):
    write_inputs(tmp_path, "")
    chosen = [example for text in PAGES.values() for example in examples(text) if needs_schedstat(example)]
    assert chosen
    for example in chosen:
        run_example(example, tmp_path, ctl)


@pytest.mark.host
def test_every_option_is_documented(ctl):
    def undocumented(help_text, *pages):
        forms = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", help_text, re.M)
        assert forms
        text = "".join(plain(PAGES.get(page, "")) for page in pages)
        return [form for pair in forms for form in pair if form and not re.search(rf"(?<![\w-]){form}(?![\w-])", text)]

    commands = re.findall(r"^  ([a-z]+)  ", ctl("--help"), re.M)
    # The page of topdown refers to that of stat for the options that they share.
    missing = {command: undocumented(ctl(command, "--help"), f"perfcmpctl-{command}.1", "perfcmpctl.1",
                                     *(["perfcmpctl-stat.1"] if command == "topdown" else []))
               for command in commands}
    missing["perfcmpd"] = undocumented(subprocess.check_output([PERFCMPD, "--help"], text=True), "perfcmpd.8")
    assert {command: options for command, options in missing.items() if options} == {}
    assert [command for command in commands if f"*{command}*" not in PAGES["perfcmpctl.1"]] == []


@pytest.mark.host
def test_every_setting_is_documented_with_its_default():
    def settings(text, heading, setting):
        parts = re.split(heading, text, flags=re.M)[1:]
        return {section: re.findall(setting, body, re.M) for section, body in zip(parts[::2], parts[1::2])}

    sample = subprocess.check_output([PERFCMPD, "--print-config"], text=True)
    assert settings(PAGES["perfcmpd.conf.5"], r"^# \[(.*)\]$", r"^\*(\w+)\* =(.*)") == settings(
        sample, r"^#?\[(.*)\]$", r"^#(\w+) =(.*)")


@pytest.mark.host
def test_references_lead_to_pages():
    named = {f"{name}.{section}" for text in PAGES.values()
             for name, section in re.findall(r"\*(perfcmp[\w.-]*)\*\((\d)\)", text)}
    assert named - PAGES.keys() == set()
