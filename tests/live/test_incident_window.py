"""--incident is a window of every command that reads history, from the daemon and from a recording."""
import subprocess

import pytest

from harness.paths import PERFCMPCTL, SOURCE
from harness.terminal import Terminal

pytestmark = pytest.mark.host


@pytest.fixture(scope="module")
def history(module_start_daemon, tmp_path_factory):
    """A daemon with two old incidents, a recording of both, and the epochs of the second."""
    daemon = module_start_daemon(start=False)
    daemon.backfill(incidents=2)
    daemon.start()
    incident = daemon.ctl.json("alerts")["incidents"][1]
    recording = tmp_path_factory.mktemp("incidents") / "both.pcmp"
    daemon.ctl("save", "--epochs", f"1..{incident['last_epoch'] + 3}", "-o", recording)
    return daemon, recording, (incident["first_epoch"], incident["last_epoch"])


@pytest.fixture(params=["daemon", "recording"])
def source(request, history):
    daemon, recording, _ = history
    return ["--socket", daemon.socket] if request.param == "daemon" else ["-i", recording]


@pytest.fixture
def epochs(history):
    return history[2]


def bounds(window):
    return window["first_epoch"], window["last_epoch"]


@pytest.mark.parametrize("command, member", [
    (["why"], "window"), (["report"], "window"), (["cgroups"], "window"), (["timeline"], "window"),
    (["stat"], "window"), (["profile"], "window"), (["alerts", "test", "--config", "/dev/null"], "window"),
    (["diff"], "current"), (["profile", "diff"], "window"), (["topdown", "--cpuid", "GenuineIntel-6-8F"], "window"),
])
def test_it_is_the_window(ctl, source, epochs, command, member):
    assert bounds(ctl.json(*command, *source, "--incident", 2)[member]) == epochs


def test_the_baseline_is_the_time_before_unless_another_is_named(ctl, source, epochs):
    assert ctl.json("diff", *source, "--incident", 2)["baseline"]["last_epoch"] == epochs[0] - 1
    assert bounds(ctl.json("diff", *source, "--incident", 2, "--vs", "epochs:1..2")["baseline"]) == (1, 2)


def test_each_file_of_a_diff_gives_its_own(ctl, history, epochs):
    answer = ctl.json("diff", history[1], history[1], "--incident", 2)
    assert bounds(answer["baseline"]) == bounds(answer["current"]) == epochs


def test_why_has_its_record(ctl, source):
    assert ctl.json("why", *source, "--incident", 2)["incident"]["id"] == 2
    assert "incident" not in ctl.json("why", *source, "--epochs", 1)


def test_alerts_lists_what_overlaps_it(ctl, source):
    assert [incident["id"] for incident in ctl.json("alerts", *source, "--incident", 2)["incidents"]] == [2]


def test_save_keeps_its_epochs_and_its_record(ctl, source, epochs, tmp_path):
    ctl("save", *source, "--incident", 2, "-o", tmp_path / "one.pcmp")
    assert bounds(ctl.json("cgroups", "-i", tmp_path / "one.pcmp")["window"]) == epochs
    assert bounds(ctl.json("cgroups", "-i", tmp_path / "one.pcmp", "--incident", 2)["window"]) == epochs


def test_top_starts_there(ctl, source, tmp_path):
    began = ctl("cgroups", *source, "--incident", 2, env={"TZ": "UTC0"}).split()[2]
    with Terminal(tmp_path, ctl.command("top", *source, "--incident", 2), {"TZ": "UTC0"}) as terminal:
        assert "LIVE" not in terminal.wait(began)


def test_an_unknown_one_is_an_error(ctl, source):
    assert "there is no incident 99" in ctl.error("cgroups", *source, "--incident", 99)
    assert "whole number" in ctl.error("cgroups", *source, "--incident", "last", status=2)


def test_completion_offers_the_ids(source):
    lines = subprocess.run([SOURCE / "completion/candidates", PERFCMPCTL, "profile", *source, "--incident", ""],
                           check=True, capture_output=True, text=True).stdout
    assert lines == "word\t1\tresolved\nword\t2\tresolved\n"
