"""Pages of a real incident whose names are markup, and the example hook that keeps them."""
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.browser import nanoseconds
from harness.paths import BUILD, SOURCE, tool
from harness.stretch import DOMINANT_WEIGHT, spare_cpus
from harness.wait import wait_until

pytestmark = pytest.mark.host
VICTIM, CULPRIT = "<img src=x onerror=alert(1)>", "\"'><script>alert(2)&amp;"
THREAD, SYMBOL, MARK = "<b>hog</b>", "</title></svg><script>alert(3)</script>]]>", "</li><!--<i>"


@pytest.fixture(scope="module")
def host(module_start_daemon, module_cgroups, module_start_load):
    """A daemon whose first incident is over."""
    module_cgroups.set_weight(DOMINANT_WEIGHT)
    victim, culprit, cpu = module_cgroups.make(VICTIM), module_cgroups.make(CULPRIT), spare_cpus(1)[0]
    daemon = module_start_daemon(f"[profile]\nrate = 199\n[alerts]\nenabled = no\ncalm = 0\n[rule slow]\n"
                                 f"cgroup = {module_cgroups.path}/<img*\nthreshold = 40%\n", interval="100ms")
    module_start_load("spin", victim, cpus=[cpu])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        program = Path(folder, "hog")
        subprocess.run(["objcopy", f"--redefine-sym=step_spin={SYMBOL}", tool("load"), program], check=True)
        daemon.wait_epochs(12)
        daemon.ctl("mark", MARK)
        culprit.set_weight(200)
        subprocess.run(culprit.command("taskset", "-c", str(cpu), program, "spin", "--name", THREAD, "--seconds", "2"),
                       check=True, stdout=subprocess.DEVNULL)
        wait_until(lambda: [row for row in daemon.ctl.json("alerts")["incidents"] if row["state"] == "resolved"],
                   "its end")
    return daemon


@pytest.mark.sanitized
@pytest.mark.parametrize("command", ["why", "diff"])
def test_names_stay_text(host, browser, tmp_path, command):
    browser.show_page(host.ctl(command, "--incident", "1", "--html"), tmp_path)
    text = browser.one("main").get_attribute("textContent")
    assert [name for name in (VICTIM, CULPRIT, THREAD, SYMBOL, MARK) if name not in text] == []
    assert len(browser.all("script")) == 1 and not browser.all("img, b, i") and browser.complaints() == []
    browser.one(".flame-graph input").send_keys(SYMBOL)
    assert SYMBOL in browser.point_at(browser.one(".found rect"))
    assert CULPRIT in browser.point_at(browser.one(".column .target"))


def test_the_strips_are_the_longest_waits_of_json(host, browser, tmp_path):
    browser.show_page(host.ctl("why", "--incident", "1", "--html"), tmp_path)
    waits = host.ctl.json("why", "--incident", "1")["longest_waits"]
    assert [nanoseconds(label.text) for label in browser.all(".strip-label")] == [pytest.approx(wait["ns"], rel=0.005)
                                                                                  for wait in waits]
    turn = waits[0]["behind"][0]
    told = browser.one(".strip > svg").get_attribute("aria-label")
    assert nanoseconds(told) == pytest.approx(turn["ns"], rel=0.005) and turn["thread"] in told
    assert any(re.search(r"incident 1: .* waited", note.text) for note in browser.all(".notes li"))


def test_the_example_hook_keeps_a_page_and_a_recording_within_its_limit(host, tmp_path):
    kept = tmp_path / "incidents"
    kept.mkdir()
    for age, name in enumerate(["98.pcmp", "97.pcmp"]):
        with open(kept / name, "wb") as old:
            os.posix_fallocate(old.fileno(), 0, 128 << 20)
        os.utime(kept / name, (1000 - age, 1000 - age))
    env = host.ctl.environment({"STATE_DIRECTORY": str(tmp_path), "PATH": f"{BUILD}:{os.environ['PATH']}",
                                "PERFCMP_ID": "1", "PERFCMP_ATTEMPT": "1"})
    hook = "sh", SOURCE / "conf/hooks.d/save-incident.example"
    subprocess.run(hook, env=env, check=True)
    assert sorted(os.listdir(kept)) == ["1.html", "1.pcmp", "98.pcmp"]
    headline = re.compile("<h1>.*")
    assert headline.search((kept / "1.html").read_text())[0] == headline.search(
        host.ctl("why", "-i", kept / "1.pcmp", "--incident", "1", "--html"))[0]

    statuses = [subprocess.call(hook, env={**env, "PERFCMP_ID": "7", "PERFCMP_ATTEMPT": attempt}) for attempt in "13"]
    assert statuses == [1, 0] and len(os.listdir(kept)) == 3
