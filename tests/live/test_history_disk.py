"""History under another SQLite, and on file systems that fill up, lose its files or are read-only."""
import pytest

from harness.images import unpacked_tree

pytestmark = pytest.mark.host


def problems(daemon):
    return [row["problem"] for row in daemon.status()["store"]["problems"]]


def early(daemon):
    return daemon.ctl.json("cgroups", "--epochs", "1..2")


def test_debian_13s_sqlite_finds_a_healthy_history_healthy_and_a_damaged_one_damaged(start_daemon):
    libraries = unpacked_tree("sqlite", ("trixie",), "amd64", ["libsqlite3-0"]) / "usr/lib/x86_64-linux-gnu"
    daemon = start_daemon(prefix=[libraries / "ld-linux-x86-64.so.2", "--library-path", libraries])
    with open(f"/proc/{daemon.pid}/maps") as maps:
        assert f"{libraries}/libsqlite3" in maps.read()
    daemon.wait_epoch(2)
    before = early(daemon)
    daemon.stop()
    assert problems(daemon.start()) == [] and early(daemon) == before
    assert "damaged" not in daemon.log and not list(daemon.state_dir.glob("history/*damaged*"))

    daemon.stop()
    # The number of free pages, which only the check of the tree looks at.
    with open(daemon.state_dir / "history/history.db", "r+b") as file:
        file.seek(39)
        file.write(b"\x63")
    assert "is kept as history.damaged-1" in problems(daemon.start())[0] and early(daemon) == before
