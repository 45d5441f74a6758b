"""History under another SQLite, and on file systems that fill up, lose its files or are read-only."""
import contextlib
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness.images import unpacked_tree
from harness.wait import TIMEOUT, wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]
MIB = 1 << 20


class Mounts:
    """A mount namespace that outlasts the daemons in it."""

    def __init__(self, pid):
        self.prefix = ["nsenter", "--mount", "--target", str(pid)]
        self._root = f"/proc/{pid}/root"

    def mount(self, *args):
        subprocess.run([*self.prefix, "mount", *args], check=True)

    def small_disk(self, directory, size):
        """Mounts a tmpfs, and returns the path that reaches it from outside."""
        directory.mkdir()
        self.mount("-t", "tmpfs", "-o", f"size={size}", "none", directory)
        return Path(f"{self._root}{directory}")


@pytest.fixture
def mounts():
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", "echo; read _"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield Mounts(holder.pid)


def fill(disk):
    with open(disk / "filler", "ab", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(MIB))
    assert shutil.disk_usage(disk).free == 0


def marks(daemon):
    return [mark["name"] for mark in daemon.ctl.json("mark")["marks"] if mark["kind"] == "user"]


def stop_with_loss(daemon):
    daemon.signal(signal.SIGTERM)
    assert daemon.process.wait(TIMEOUT) == 1 and "only in memory is lost" in daemon.log.splitlines()[-1]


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


@pytest.fixture(scope="module")
def eight_days(module_start_daemon):
    daemon = module_start_daemon(start=False)
    daemon.backfill()
    daemon.start().stop()
    # How many pages are free depends on how far the compactor lagged behind.
    file = daemon.state_dir / "history/history.db"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("VACUUM")
    return file


def put_on_small_disk(daemon, mounts, history, size):
    disk = mounts.small_disk(daemon.state_dir, size)
    (disk / "history").mkdir()
    shutil.copy(history, disk / "history")
    return disk


def test_history_that_fills_its_file_system_sheds_its_oldest_and_goes_on(start_daemon, mounts, eight_days):
    daemon = start_daemon(interval="10ms", prefix=mounts.prefix, start=False)
    size = eight_days.stat().st_size
    disk = put_on_small_disk(daemon, mounts, eight_days, 3 * size)
    (disk / "filler").write_bytes(bytes(2 * size - size // 7 - MIB // 8))
    daemon.start()
    # A mark is written at once, with all before it.
    problem, = wait_until(lambda: daemon.ctl("mark", "hurry") and problems(daemon), "the disk to fill", poll=0.2)
    store = daemon.status()["store"]
    assert "has shed its oldest" in problem and "has shed its oldest" in daemon.log
    assert store["shed_bytes"] > 0 and store["disk_bytes"] >= size

    last = daemon.wait_epochs(100)
    before = daemon.ctl.json("cgroups", "--epochs", f"{last - 9}..{last}")
    daemon.stop()
    assert daemon.start().ctl.json("cgroups", "--epochs", f"{last - 9}..{last}") == before
    assert "cannot write" not in daemon.log


@pytest.fixture
def crowded(start_daemon, mounts, eight_days):
    """A daemon whose history takes over half of a file system, and that file system."""
    daemon = start_daemon(interval="50ms", prefix=mounts.prefix, start=False)
    disk = put_on_small_disk(daemon, mounts, eight_days, eight_days.stat().st_size * 7 // 4)
    return daemon.start(), disk


@pytest.mark.parametrize("end", ["stop", "kill"])
@pytest.mark.sanitized
def test_a_start_on_a_file_system_without_a_free_byte_makes_room(crowded, end):
    """A kill leaves a log, whose pages the file has no space to take."""
    daemon, disk = crowded
    daemon.wait_epochs(5)
    daemon.ctl("mark", "before")
    getattr(daemon, end)()
    fill(disk)
    daemon.start().ctl("mark", "after")
    problem, = problems(daemon)
    assert "has shed its oldest" in problem
    daemon.stop()
    assert marks(daemon.start())[-2:] == ["before", "after"] and "damaged" not in daemon.log


def test_others_cannot_take_more_than_half_of_the_file_system_from_history(crowded):
    daemon, disk = crowded
    file, half = disk / "history/history.db", shutil.disk_usage(disk).total // 2
    for _ in range(4):
        daemon.signal(signal.SIGTERM)
        daemon.process.wait(TIMEOUT)
        fill(disk)
        daemon.start()
    assert half * 0.95 < file.stat().st_size <= half
    assert "the disk is full" in problems(daemon)[0]
    assert "is not on disk" in daemon.ctl.error("mark", "lost")
    stop_with_loss(daemon)

    fill(disk)
    daemon.config_path.write_text("[history]\ndisk_limit = 4M\n")
    daemon.start().ctl("mark", "kept")
    assert 3 * MIB < file.stat().st_size <= 4 * MIB * 7 // 8
    daemon.stop()
    assert marks(daemon.start()) == ["kept"]


def replace(file):
    file.with_name("new").write_text("someone's")
    file.with_name("new").rename(file)


LOSSES = {
    "state removed": shutil.rmtree,
    "state moved": lambda state: state.rename(state.with_name("moved")),
    "folder removed": lambda state: shutil.rmtree(state / "history"),
    "file removed": lambda state: (state / "history/history.db").unlink(),
    "file moved": lambda state: (state / "history/history.db").rename(state / "moved"),
    "file replaced": lambda state: replace(state / "history/history.db"),
    "log removed": lambda state: (state / "history/history.db-wal").unlink(),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.sanitized
def test_history_that_is_taken_away_is_written_again(start_daemon, loss):
    daemon = start_daemon(interval="50ms")
    if loss == "folder removed":
        # As under systemd, where the folder is made without root.
        shutil.chown(daemon.state_dir, daemon.status()["uid"])
    daemon.wait_epoch(2)
    before = early(daemon)
    # From here on, those epochs are in the file only.
    daemon.stop()
    daemon.start().ctl("mark", "before")
    LOSSES[loss](daemon.state_dir)
    daemon.ctl("mark", "after")
    if loss != "log removed":
        problem, = problems(daemon)
        assert "a new file has all of history" in problem and problem in daemon.log
    if loss == "file replaced":
        assert "found-1" in problem and (daemon.state_dir / "history/found-1").read_text() == "someone's"
    if loss == "state removed":
        assert subprocess.run(["flock", "--nonblock", daemon.state_dir, "true"]).returncode == 1

    daemon.kill()
    assert marks(daemon.start()) == ["before", "after"] and early(daemon) == before and problems(daemon) == []


def test_a_removed_file_that_cannot_be_copied_gives_its_space_back(crowded):
    daemon, disk = crowded
    (disk / "history/history.db").unlink()
    daemon.ctl("mark", "after")
    assert "what was in memory, and the rest is lost" in problems(daemon)[0]
    assert shutil.disk_usage(disk).used < MIB
    daemon.stop()
    assert marks(daemon.start())[-1] == "after"


def test_a_state_directory_that_a_sandbox_cannot_make_again_is_a_problem_until_it_can(start_daemon, mounts, tmp_path):
    """The mounts are those of StateDirectory= under ProtectSystem=strict."""
    daemon = start_daemon(prefix=mounts.prefix, start=False)
    parent, daemon.state_dir = daemon.state_dir, daemon.state_dir / "perfcmp"
    daemon.state_dir.mkdir(parents=True)
    mounts.mount("--bind", parent, parent)
    mounts.mount("--bind", daemon.state_dir, daemon.state_dir)
    mounts.mount("-o", "remount,bind,ro", parent)
    daemon.start().wait_epoch(2)
    before = early(daemon)
    shutil.rmtree(daemon.state_dir)
    assert "is not on disk" in daemon.ctl.error("mark", "after")
    problem, = problems(daemon)
    assert "its folder was removed" in problem and "Read-only file system" in problem
    daemon.ctl("save", "--epochs", "1..2", "-o", tmp_path / "saved.pcmp")

    mounts.mount("-o", "remount,bind,rw", parent)
    daemon.stop()
    assert marks(daemon.start()) == ["after"] and early(daemon) == before


@pytest.mark.parametrize("end", ["stop", "kill"])
@pytest.mark.sanitized
def test_history_on_a_read_only_file_system_is_served(start_daemon, mounts, end):
    """A kill leaves everything in the log."""
    daemon = start_daemon(interval="50ms", prefix=mounts.prefix, start=False)
    mounts.small_disk(daemon.state_dir, 12 * MIB)
    daemon.start().wait_epoch(2)
    before = early(daemon)
    daemon.ctl("mark", "before")
    getattr(daemon, end)()
    mounts.mount("-o", "remount,ro", daemon.state_dir)
    assert early(daemon.start()) == before
    problem, = problems(daemon)
    assert "Read-only file system" in problem
    stop_with_loss(daemon)

    assert "is not on disk" in daemon.start().ctl.error("mark", "during")
    mounts.mount("-o", "remount,rw", daemon.state_dir)
    daemon.ctl("mark", "after")
    assert problems(daemon) == []
    daemon.stop()
    assert marks(daemon.start()) == ["before", "during", "after"] and early(daemon) == before
