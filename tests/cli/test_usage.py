"""Command lines, and the messages for what goes wrong before any data is read."""
import re
import subprocess
from pathlib import Path

import pytest

from harness.paths import PERFCMPD

SOURCE = Path(__file__).resolve().parents[2]


def perfcmpd(*args):
    return subprocess.run([PERFCMPD, *args], capture_output=True, text=True)


def test_with_no_daemon_it_says_what_to_do(ctl):
    message = ctl.error("diff", "--last", "60s")
    assert "not running" in message and "systemctl start perfcmpd" in message and str(ctl.socket) in message


@pytest.mark.parametrize("args, cause", [
    ([], "name a command"),
    (["dif"], "unknown command 'dif'"),
    (["cgroups", "--frobnicate"], "unknown or ambiguous option --frobnicate"),
    (["cgroups", "--last"], "--last needs a value"),
    (["cgroups", "--last", "soon"], "'soon' is not a duration"),
    (["cgroups", "--last", "1M"], "'1M' is ambiguous: write min for minutes, or mo for months"),
    (["timeline", "--step", "1M"], "'1M' is ambiguous"),
    (["alerts", "--follow", "--hooks", ".", "--retry-for", "1M"], "'1M' is ambiguous"),
    (["counters", "pause", "1M"], "'1M' is ambiguous"),
    *((["diff", "-i", SOURCE / "tests/data/recording/sample.pcmp", option, "1M"], "'1M' is ambiguous")
      for option in ("--vs", "--since", "--until", "--around")),
    (["cgroups", "--json", "--csv"], "do not go together"),
    (["cgroups", "--sort", "size"], "--sort: 'size' is not a metric"),
    (["cgroups", "web"], "unexpected argument 'web'"),
    (["status", "--last", "1m"], "unknown or ambiguous option --last"),
    (["status", "-H", "-oProxyCommand=false"], "is not a host"),
    (["\033[2J"], "\\x{1B}[2J"),
])
def test_bad_usage_exits_with_2(ctl, args, cause):
    assert cause in ctl.error(*args, status=2)


def test_options_go_before_or_after_the_command(ctl):
    for args in (["--socket", "top", "--sort", "cpu", "cgroups"], ["cgroups", "--sort=cpu", "--socket=top"]):
        assert "nothing listens on top" in ctl.error(*args)


def test_every_command_has_help_with_examples(ctl):
    commands = re.findall(r"^  ([a-z]+)  ", ctl("--help"), re.M)
    assert "diff" in commands
    for command in commands:
        text = ctl(command, "--help")
        assert text.startswith(f"Usage: perfcmpctl {command}") and "perfcmpctl" in text.split("Examples:")[1]
    assert ctl("help", "diff") == ctl("diff", "-h")


@pytest.mark.parametrize("content, cause", [(b"", "is empty"), (b"hello\n", "none of these"),
                                            ("version 15\n".encode("utf-16"), "UTF-16")])
def test_a_foreign_file_is_named(ctl, tmp_path, content, cause):
    (tmp_path / "foreign").write_bytes(content)
    message = ctl.error("report", "-i", tmp_path / "foreign")
    assert cause in message and str(tmp_path / "foreign") in message


def test_a_folder_is_named(ctl, tmp_path):
    assert f"{tmp_path} is a folder, and not one that perf record made" in ctl.error("report", "-i", tmp_path)


@pytest.mark.parametrize("text, cause", [
    ("[history]\nkeep_10m = 3M", "'3M' is ambiguous: write min for minutes, or mo for months"),
    ("[history]\nkeep_10m = 6 m", "'6 m' is ambiguous here"),
    *((f"[history]\nkeep_{tier} = 30", "'30' needs a unit") for tier in ("epochs", "10s", "1m", "10m")),
    ('[history]\nkeep_10m = "30 "', "needs a unit"),
    ("[history]\nkeep_10m = \u202f3m\u200b", "is ambiguous here"),
    ("[alerts]\nrelearn = 1M", "'1M' is ambiguous"),
    ("[alerts]\nduration = 1M", "'1M' is ambiguous"),
    *((f"[history]\nkeep_10m = {length}", None) for length in ("3mo", "1y", "30min", "1h30m", "2 Months")),
])
def test_a_retention_is_never_guessed(tmp_path, text, cause):
    (tmp_path / "conf").write_text(text)
    done = perfcmpd("--config", tmp_path / "conf", "--check-config")
    assert (done.returncode == 1 and cause in done.stderr) if cause else done.returncode == 0, done.stderr


def test_the_sample_configuration_shows_every_default(tmp_path):
    sample = (SOURCE / "conf/perfcmpd.conf").read_text()
    assert sample == perfcmpd("--print-config").stdout, "run `perfcmpd --print-config >conf/perfcmpd.conf`"
    enabled = tmp_path / "enabled.conf"
    enabled.write_text(re.sub(r"^#(\w+ =)", r"\1", sample.split("#[rule")[0], flags=re.M))
    assert perfcmpd("--config", enabled, "--check-config").returncode == 0


def test_a_bad_configuration_is_refused_with_its_place(tmp_path):
    config = tmp_path / "bad.conf"
    config.write_text("# mine\r\n[daemon]\r\ninterval = 1ms\r\n")
    done = perfcmpd("--config", config, "--socket", tmp_path / "socket", "--state-dir", tmp_path / "state")
    assert done.returncode == 1 and f"{config}:3: interval: 1ms is below the minimum of 10ms" in done.stderr
    assert list(tmp_path.iterdir()) == [config]
    assert "No such file" in perfcmpd("--config", tmp_path / "missing").stderr
    assert "256 KiB" in perfcmpd("--config", "/dev/zero").stderr
    assert perfcmpd("--interval", "often").returncode == 2
