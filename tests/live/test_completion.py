"""Presses Tab in real shells, and looks at the arguments that the completed line would pass."""
import os
import subprocess

import pytest

from harness.paths import BUILD, SOURCE
from harness.wait import wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]

SHELLS = {
    "bash": ("bash --norc", "perfcmpctl", ". /usr/share/bash-completion/bash_completion; . ./perfcmpctl"),
    "zsh": ("zsh -f", "_perfcmpctl", "bindkey -e; fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
}
ODD_NAMES = ["a b", r"unit\x2dname.slice", "colon:ed", "sub$(touch ran)`touch ran`", "quote'\"d"]


@pytest.fixture(scope="module")
def recorder(module_start_daemon, module_cgroups, module_start_load):
    daemon = module_start_daemon()
    for name in ODD_NAMES:
        module_start_load("sleep", module_cgroups.make(name), rate=10)
    daemon.wait_epochs(2)
    return daemon


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, recorder, tmp_path_factory):
    """A function from the typed words, where a tab character is the Tab key, to the resulting arguments."""
    directory = tmp_path_factory.mktemp(request.param)
    shell, name, load = SHELLS[request.param]
    template = (SOURCE / f"completion/perfcmpctl.{request.param}.in").read_text()
    (directory / name).write_text(template.replace("@candidates@", str(SOURCE / "completion/candidates")))
    (directory / "recording.pcmp").touch()
    result = directory / "arguments"
    environment = recorder.ctl.environment({"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(directory)})

    def tmux(*args):
        subprocess.run(["tmux", "-S", directory / "tmux", "-f", "/dev/null", *args], env=environment, check=True)

    def complete(typed):
        result.unlink(missing_ok=True)
        # Ctrl-A goes back to put `show` in front.
        tmux("send-keys", "-l", f"perfcmpctl {typed}\x01show \r")
        wait_until(result.exists, "the shell")
        assert not (directory / "ran").exists()
        return result.read_text().splitlines()[1:]

    show = "show() { printf '%s\\n' \"$@\" >new; mv new arguments; }"
    tmux("new-session", "-d", "-c", directory, shell)
    try:
        tmux("send-keys", "-l", f"{load}; {show}; show\r")
        wait_until(result.exists, "the shell")
        yield complete
    finally:
        tmux("kill-server")


@pytest.mark.parametrize("typed, expected", [
    ("cgr\t", ["cgroups"]),
    ("--no-pager cgr\t--per-\t", ["--no-pager", "cgroups", "--per-cpu"]),
    ("counters ch\t", ["counters", "check"]),
    ("status --per-\t", ["status", "--per-"]),
    ("cgroups -i rec\t", ["cgroups", "-i", "recording.pcmp"]),
    ("cgroups --last rec\t", ["cgroups", "--last", "rec"]),
])
def test_commands_options_and_files(complete, typed, expected):
    assert complete(typed) == expected


def test_cgroups_come_from_the_daemon_and_stay_text(complete, module_cgroups):
    top = module_cgroups.path
    for name in ODD_NAMES:
        assert complete(f"cgroups --cgroup {top}/{name[0]}\t")[2:] == [f"{top}/{name}"]
    assert complete(f"cgroups --cgroup={top}/colon:\t")[1:] == [f"--cgroup={top}/colon:ed"]
    assert complete(f"cgroups --cgroup '{top}/q\t")[2:] == [f"{top}/{ODD_NAMES[-1]}"]


def test_marks_come_from_the_daemon(complete, recorder):
    recorder.ctl("mark", "deploy-42")
    assert complete("diff --around dep\t") == ["diff", "--around", "deploy-42"]
