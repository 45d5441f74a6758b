"""The first things that a new user does, in a clone of the last commit."""
import json
import os
import re
import shlex
import subprocess

import pytest

from harness import images
from harness.paths import SOURCE
from harness.wait import wait_until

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


@pytest.fixture(scope="module")
def first_run(clone, tmp_path_factory):
    """What `./dev run` prints and leaves behind, on a machine that does not have the tests' packages yet."""
    pkg_config, temporary = tmp_path_factory.mktemp("bin") / "pkg-config", tmp_path_factory.mktemp("tmp")
    pkg_config.write_text('#!/bin/sh\ncase "$*" in *cmocka*) exit 1 ;; esac\nexec pkg-config "$@"\n')
    pkg_config.chmod(0o755)
    text = run("./dev", "run", cwd=clone, TMPDIR=str(temporary), PKG_CONFIG=str(pkg_config), CMAKE="false")
    assert not (clone / "build/tests").exists()
    pkg_config.write_text('#!/bin/sh\nexec pkg-config "$@"\n')
    return text, list(temporary.iterdir())


def compiler_commands(build):
    return [shlex.split(entry["command"]) for entry in json.loads((build / "compile_commands.json").read_text())]


def test_dev_run_prints_a_diff_and_cleans_up(clone, first_run):
    text, left_behind = first_run
    assert_real_diff(text)
    assert left_behind == []
    assert subprocess.run(["pgrep", "-f", f"^{clone}/build/perfcmpd"]).returncode == 1
    assert run("git", "status", "--porcelain", cwd=clone) == ""


def test_warnings_are_errors_for_developers_and_not_for_packagers(clone, first_run, tmp_path):
    run("meson", "setup", tmp_path, cwd=clone)
    assert {"-Werror" in command for command in compiler_commands(clone / "build")} == {True}
    assert "-Werror" not in (tmp_path / "build.ninja").read_text()


def test_it_compiles_where_bsearch_and_strchr_are_macros(clone, first_run):
    include = images.unpacked_package("libc6-dev", suites=("forky",)) / "usr/include"
    assert int(re.search(r"__GLIBC_MINOR__\s+(\d+)\n", (include / "features.h").read_text())[1]) >= 43
    for command in compiler_commands(clone / "build"):
        flags = [word for word in command[:command.index("-MD")] if word != "-Werror"]
        run(*flags, "-isystem", include, "-isystem", include / "x86_64-linux-gnu", "-Werror=discarded-qualifiers",
            "-fsyntax-only", command[-1], cwd=clone / "build")


def test_a_later_command_builds_the_tests(clone, first_run):
    assert run("./dev", "guest", "v15", "--cpus=1", "-c", "load spin --steps 1", cwd=clone) == "running\n"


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
