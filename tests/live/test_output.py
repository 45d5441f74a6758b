"""What perfcmpctl prints, to pipes and to terminals."""
import csv
import io
import os
import pty
import subprocess

import pytest

pytestmark = [pytest.mark.host, pytest.mark.calm]


@pytest.fixture(scope="module")
def busy(module_start_daemon, module_cgroups, module_start_load):
    """A daemon, a cgroup with two spinners on one CPU, and the options for a fixed window in which they ran."""
    daemon = module_start_daemon()
    group = module_cgroups.make("shop/web.service")
    load = module_start_load("spin", group, cpus=[0], threads=2)
    last = daemon.wait_epochs(5)
    load.stop()
    return daemon, group, ["--epochs", f"{last - 1}..{last}"]


def on_terminal(ctl, *args, env):
    primary, secondary = pty.openpty()
    with open(primary, "rb", buffering=0) as screen:
        process = ctl.popen(*args, stdout=secondary, env={"TERM": "xterm", "NO_COLOR": "", **env})
        os.close(secondary)
        shown = b""
        try:
            while chunk := screen.read(65536):
                shown += chunk
        except OSError:
            pass
    assert process.wait() == 0
    return shown.decode()


def test_text_json_and_csv_agree(busy):
    daemon, group, window = busy
    [row] = daemon.ctl.json("cgroups", "--cgroup", "web", *window)["cgroups"]
    assert row["path"] == group.path and row["run_delay_ns"] > 0
    [line] = csv.DictReader(io.StringIO(daemon.ctl("cgroups", "--csv", "--cgroup", group.path, *window)))
    for name in ("cpu_time_ns", "run_delay_ns", "pcount", "switches", "wait_p99_ns", "throttled_ns"):
        assert line[name] == ("" if row[name] is None else str(row[name]))
    assert f" {row['pcount']} " in daemon.ctl("cgroups", "--wide", "--cgroup", "web.*", *window).splitlines()[-1]


def test_cpus_add_up_to_the_cgroup(busy):
    daemon, _, window = busy
    for row in daemon.ctl.json("cgroups", "--per-cpu", *window)["cgroups"]:
        assert sum(cpu["cpu_time_ns"] for cpu in row["cpus"]) == row["cpu_time_ns"]


def test_a_diff_narrows_to_a_cgroup(busy):
    daemon, group, window = busy
    [row] = daemon.ctl.json("diff", "--cgroup", group.path, *window)["cgroups"]
    [alone] = daemon.ctl.json("cgroups", "--cgroup", group.path, *window)["cgroups"]
    assert row["current"]["run_delay_ns"] == alone["run_delay_ns"]
    assert group.path in daemon.ctl("diff", "--cgroup", group.path, *window)
    assert "no cgroup" in daemon.ctl.error("diff", "--cgroup", "/no/such/group", *window)


def test_pager_and_colour_are_for_terminals_only(busy):
    daemon, _, window = busy
    pager = {"PERFCMP_PAGER": "sed s/^/paged:/"}
    piped = daemon.ctl("cgroups", *window, env=pager)
    assert "\033" not in piped and "paged:" not in piped

    shown = on_terminal(daemon.ctl, "cgroups", *window, env=pager)
    assert "\033[" in shown and shown.startswith("paged:")
    plain = on_terminal(daemon.ctl, "cgroups", "--no-pager", *window, env={**pager, "NO_COLOR": "1"})
    assert plain.replace("\r\n", "\n") == piped
    assert on_terminal(daemon.ctl, "cgroups", "--json", *window, env=pager).startswith("{")


def test_a_failed_write_is_a_failure(busy):
    with open("/dev/full", "w") as full:
        assert "cannot write" in busy[0].ctl.error("cgroups", stdout=full)


@pytest.mark.parametrize("language", ["de_DE", "fr_FR"])
def test_the_locale_changes_nothing(busy, start_daemon, tmp_path, language):
    subprocess.run(["localedef", "-i", language, "-f", "ISO-8859-1", tmp_path / language], check=True)
    foreign = {"LOCPATH": str(tmp_path), "LC_ALL": language}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=foreign) == b"1,0"

    daemon, _, window = busy
    for command in ("cgroups", "diff", "report", "stat", "why"):
        for form in ("--json", "--csv"):
            assert daemon.ctl(command, form, *window, env=foreign) == daemon.ctl(command, form, *window)
    other = start_daemon("[daemon]\ninterval = 0.25s\n", interval=None, env=foreign)
    assert other.status()["interval_ns"] == 250_000_000
