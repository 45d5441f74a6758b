"""The fixtures that tests/README.md describes."""
import contextlib
import functools
import os
import tempfile
from pathlib import Path

import pytest

from harness import paths, pmu
from harness.cgroup import Cgroup, mounts
from harness.ctl import Ctl
from harness.daemon import Daemon
from harness.load import Load
from harness.staging import stage_recording

pytest_plugins = ["harness.places", "harness.sanitizers"]


@pytest.fixture
def ctl(tmp_path):
    """perfcmpctl with no daemon to talk to."""
    return Ctl(tmp_path / "no-daemon")


@pytest.fixture
def stage(tmp_path):
    return functools.partial(stage_recording, tmp_path / "staged.pcmp")


@pytest.fixture(scope="session")
def shared_data():
    if not paths.SHARED_DATA.is_dir():
        pytest.skip(f"other people's files are not in {paths.SHARED_DATA}")
    return paths.SHARED_DATA


@pytest.fixture(scope="session")
def browser():
    # Guests need not pay for importing it.
    from harness.browser import Browser
    with Browser() as chromium:
        yield chromium


def _finish(daemon):
    """Stops a daemon that the test left running; one that died unnoticed fails the test."""
    if daemon.process is None:
        return
    print(f"perfcmpd's log:\n{daemon.log}")
    if daemon.process.returncode is None:
        daemon.stop()


def _daemons():
    with contextlib.ExitStack() as stack:
        def start_daemon(config="", start=True, **options):
            # Unlike tmp_path, this is short enough for a socket and open to the user that the daemon becomes.
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="perfcmp-")))
            directory.chmod(0o755)
            daemon = Daemon(directory, config, **options)
            stack.callback(_finish, daemon)
            return daemon.start() if start else daemon

        yield start_daemon


def _cgroups():
    if mounts()[0] is None:
        pytest.skip("cgroup v2 is not mounted")
    top = Cgroup(f"/perfcmp-test-{os.urandom(4).hex()}")
    try:
        # So that children compete as groups wherever the cpu controller is.
        top.enable()
        if top.cpu_directory == top.directory:
            (top.directory / "cgroup.subtree_control").write_text("+cpu")
        yield top
    finally:
        top.remove()


def _loads():
    with contextlib.ExitStack() as stack:
        def start_load(*args, **options):
            load = Load(*args, **options)
            stack.callback(load.stop)
            return load

        yield start_load


@pytest.fixture
def start_daemon():
    yield from _daemons()


@pytest.fixture
def cgroups():
    yield from _cgroups()


@pytest.fixture
def start_load():
    yield from _loads()


@pytest.fixture(scope="module")
def module_start_daemon():
    yield from _daemons()


@pytest.fixture(scope="module")
def module_cgroups():
    yield from _cgroups()


@pytest.fixture(scope="module")
def module_start_load():
    yield from _loads()


@pytest.fixture(scope="module")
def simulation():
    with tempfile.TemporaryDirectory() as directory:
        yield pmu.SimulatedPmu(directory)


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()
