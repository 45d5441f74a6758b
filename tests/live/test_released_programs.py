"""The programs of release 0.1.0 beside these: they share files and a socket, or say which one to upgrade."""
import os
from pathlib import Path

import pytest

from harness.ctl import Ctl
from harness.paths import PROGRAMS, RELEASE_COMMIT
from harness.release import build_release

pytestmark = [pytest.mark.host, pytest.mark.calm]

QUERIES = ["cgroups", "diff", "report", "why", "stat", "timeline"]


@pytest.fixture(scope="module")
def release():
    """The folder of the release's programs: $PERFCMP_RELEASED, or else they are built once from git's history."""
    if "PERFCMP_RELEASED" in os.environ:
        return Path(os.environ["PERFCMP_RELEASED"])
    return build_release(0) or pytest.skip(f"this source has no commit {RELEASE_COMMIT}; set PERFCMP_RELEASED")


def run_as(daemon, programs):
    daemon.programs = programs
    daemon.start().wait_epochs(3)
    return daemon


def totals(ctl, *options):
    return ctl.json("cgroups", *options)["cgroups"]


def test_the_released_client_is_told_to_upgrade(release, daemon, tmp_path):
    old = Ctl(daemon.socket, release)
    daemon.wait_epochs(3)
    for command in [[name] for name in QUERIES] + [["profile"], ["save", "-o", tmp_path / "a.pcmp"]]:
        message = old.error(*command)
        assert "upgrade perfcmpctl" in message and "damaged" not in message

    assert old.json("status")["pid"] == daemon.status()["pid"]
    old("mark", "deploy")
    assert [mark["name"] for mark in old.json("mark")["marks"]] == ["start", "deploy"]
    assert old.json("alerts")["incidents"] == daemon.ctl.json("alerts")["incidents"]

    daemon.ctl("save", "-o", tmp_path / "new.pcmp")
    assert "format 3 and needs a newer perfcmp" in old.error("cgroups", "-i", tmp_path / "new.pcmp")


def cpu_times(ctl, *options):
    return {row["path"]: row["cpu_time_ns"] for row in totals(ctl, *options)}


def test_the_released_daemon_is_told_to_restart_and_its_recordings_are_read(release, start_daemon, tmp_path):
    daemon = run_as(start_daemon(start=False), release)
    new, old = daemon.ctl, Ctl(daemon.socket, release)
    for name in "status", "alerts", "mark":
        assert new(name)
    for command in [[name] for name in QUERIES] + [["mark", "deploy"]]:
        assert "upgrade and restart it" in new.error(*command)

    old("save", "--epochs", "1..3", "-o", tmp_path / "old.pcmp")
    new("save", "-i", tmp_path / "old.pcmp", "-o", tmp_path / "new.pcmp")
    assert totals(new, "-i", tmp_path / "old.pcmp") == totals(new, "-i", tmp_path / "new.pcmp")
    assert cpu_times(new, "-i", tmp_path / "new.pcmp") == cpu_times(old, "--epochs", "1..3")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_history_survives_an_upgrade_and_a_downgrade(release, start_daemon, end):
    daemon = run_as(start_daemon(start=False), release)
    ctl, file = daemon.ctl, daemon.state_dir / "history/history.db"
    before = cpu_times(Ctl(daemon.socket, release), "--epochs", "1..3")
    daemon.stop()

    run_as(daemon, PROGRAMS)
    both = "1..{}".format(ctl.json("mark", "upgraded")["epoch"])
    assert cpu_times(ctl, "--epochs", "1..3") == before
    mixed = totals(ctl, "--epochs", both)
    assert mixed[0]["cpu_time_ns"] > before["/"]
    assert mixed[0]["involuntary_switches"] is None
    assert totals(ctl, "--since", "restart")[0]["involuntary_switches"] is not None
    getattr(daemon, end)()

    upgraded = file.read_bytes()
    run_as(daemon, release)
    assert "history.db has format 3, from a newer perfcmp; it is left as it is" in daemon.log
    daemon.stop()
    assert file.read_bytes() == upgraded and "damaged" not in daemon.log

    run_as(daemon, PROGRAMS)
    assert totals(ctl, "--epochs", both) == mixed
    assert daemon.status()["store"]["problems"] == []
