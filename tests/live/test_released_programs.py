"""The programs of release 0.1.0 beside these: they share files and a socket, or say which one to upgrade."""
import os
import subprocess
from pathlib import Path

import pytest

from harness.ctl import Ctl
from harness.paths import BUILD, PERFCMPD, RELEASE_COMMIT, SOURCE

pytestmark = [pytest.mark.host, pytest.mark.calm]

QUERIES = ["cgroups", "diff", "report", "why", "stat", "timeline"]


@pytest.fixture(scope="module")
def release():
    """The folder of the release's programs: $PERFCMP_RELEASED, or else they are built once from git's history."""
    if "PERFCMP_RELEASED" in os.environ:
        return Path(os.environ["PERFCMP_RELEASED"])
    source = BUILD / f"release-{RELEASE_COMMIT}"
    if not (source / "meson.build").exists():
        archive = subprocess.run(["git", "-C", SOURCE, "archive", RELEASE_COMMIT], capture_output=True)
        if archive.returncode != 0:
            pytest.skip(f"this source has no commit {RELEASE_COMMIT}; set PERFCMP_RELEASED")
        source.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    if not (source / "build/build.ninja").exists():
        subprocess.run(["meson", "setup", "-Doptimization=0", "build"], cwd=source, check=True)
    subprocess.run(["ninja", "-C", source / "build", "perfcmpd", "perfcmpctl"], check=True)
    return source / "build"


def released_ctl(release, socket):
    ctl = Ctl(socket)
    ctl.command = lambda *args: [release / "perfcmpctl", *map(str, args)]
    return ctl


def run_as(daemon, program):
    command = [program if word == PERFCMPD else word for word in type(daemon).command(daemon)]
    daemon.command = lambda: command
    daemon.start().wait_epochs(3)
    return daemon


def totals(ctl, *options):
    return ctl.json("cgroups", *options)["cgroups"]


def test_the_released_client_is_told_to_upgrade(release, daemon, tmp_path):
    old = released_ctl(release, daemon.socket)
    daemon.wait_epochs(3)
    for command in [[name] for name in QUERIES] + [["profile"], ["save", "-o", tmp_path / "a.pcmp"]]:
        message = old.error(*command)
        assert "upgrade perfcmpctl" in message and "damaged" not in message

    assert old.json("status")["pid"] == daemon.status()["pid"]
    old("mark", "deploy")
    assert [mark["name"] for mark in old.json("mark")["marks"]] == ["start", "deploy"]
    assert old.json("alerts")["incidents"] == daemon.ctl.json("alerts")["incidents"]

    daemon.ctl("save", "-o", tmp_path / "new.pcmp")
    assert "format 2 and needs a newer perfcmp" in old.error("cgroups", "-i", tmp_path / "new.pcmp")


def test_the_released_daemon_and_its_recordings_are_read(release, start_daemon, tmp_path):
    daemon = run_as(start_daemon(start=False), release / "perfcmpd")
    new, old = daemon.ctl, released_ctl(release, daemon.socket)
    for name in QUERIES + ["status", "alerts", "mark"]:
        assert new(name)
    assert "upgrade and restart it" in new.error("mark", "deploy")

    old("save", "--epochs", "1..3", "-o", tmp_path / "old.pcmp")
    new("save", "--epochs", "1..3", "-o", tmp_path / "new.pcmp")
    expected = totals(new, "--epochs", "1..3")
    assert totals(new, "-i", tmp_path / "old.pcmp") == totals(new, "-i", tmp_path / "new.pcmp") == expected
    assert ({row["path"]: row["cpu_time_ns"] for row in expected} ==
            {row["path"]: row["cpu_time_ns"] for row in totals(old, "--epochs", "1..3")})


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_history_survives_an_upgrade_and_a_downgrade(release, start_daemon, end):
    daemon = run_as(start_daemon(start=False), release / "perfcmpd")
    ctl, file = daemon.ctl, daemon.state_dir / "history/history.db"
    before = totals(ctl, "--epochs", "1..3")
    daemon.stop()

    run_as(daemon, PERFCMPD)
    both = "1..{}".format(ctl.json("mark", "upgraded")["epoch"])
    assert totals(ctl, "--epochs", "1..3") == before
    mixed = totals(ctl, "--epochs", both)
    assert mixed[0]["cpu_time_ns"] > before[0]["cpu_time_ns"]
    assert mixed[0]["involuntary_switches"] is None
    assert totals(ctl, "--since", "restart")[0]["involuntary_switches"] is not None
    getattr(daemon, end)()

    upgraded = file.read_bytes()
    run_as(daemon, release / "perfcmpd")
    assert "history.db has format 2, from a newer perfcmp; it is left as it is" in daemon.log
    daemon.stop()
    assert file.read_bytes() == upgraded and "damaged" not in daemon.log

    run_as(daemon, PERFCMPD)
    assert totals(ctl, "--epochs", both) == mixed
    assert daemon.status()["store"]["problems"] == []
