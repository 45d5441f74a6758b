"""The first things that a new user does, in a clone of the last commit."""
import os
import re
import subprocess

import pytest

from harness.paths import SOURCE
from harness.wait import wait_until

pytestmark = pytest.mark.host

ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("PERFCMP_BUILD", "PYTHONPATH")}


def run(*command, cwd, **extra_environment):
    return subprocess.run(command, cwd=cwd, env={**ENVIRONMENT, **extra_environment}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True, check=True).stdout


def assert_real_diff(text):
    counts = re.search(r"^rq_cpu_time\s*:\s*(\d+),\s*(\d+)", text, re.M)
    assert counts and int(counts[1]) > 0 and int(counts[2]) > 0, text


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git checkout")
    directory = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", f"file://{SOURCE}", ".", cwd=directory)
    return directory


def test_dev_run_prints_a_diff_and_cleans_up(clone, tmp_path):
    assert_real_diff(run("./dev", "run", cwd=clone, TMPDIR=str(tmp_path)))
    assert list(tmp_path.iterdir()) == []
    assert subprocess.run(["pgrep", "-f", f"^{clone}/build/perfcmpd"]).returncode == 1
    assert run("git", "status", "--porcelain", cwd=clone) == ""


def test_the_installed_programs_print_a_diff(clone, tmp_path):
    run("meson", "setup", *(["--reconfigure"] if (clone / "build").exists() else []), "-Dtests=disabled", "build",
        cwd=clone)
    run("meson", "install", "-C", "build", "--destdir", tmp_path, cwd=clone)
    (clone / "build").rename(clone / "build-moved-away")
    socket = tmp_path / "socket"
    perfcmpctl = [tmp_path / "usr/local/bin/perfcmpctl", "--socket", socket]
    with subprocess.Popen([tmp_path / "usr/local/sbin/perfcmpd", "--config", tmp_path / "etc/perfcmp/perfcmpd.conf",
                           "--socket", socket, "--state-dir", tmp_path / "state", "--interval", "200ms"]) as daemon:
        try:
            wait_until(lambda: subprocess.run([*perfcmpctl, "report", "--epochs", "4"]).returncode == 0, poll=0.2)
            assert_real_diff(run(*perfcmpctl, "diff", "--epochs", "3..4", cwd="/"))
        finally:
            daemon.terminate()
