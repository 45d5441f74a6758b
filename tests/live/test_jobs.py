"""Recordings of a job compare totals, and all others rates."""
import sys

import pytest

pytestmark = pytest.mark.host


def spin(seconds):
    return sys.executable, "-S", "-c", f"import time\nwhile time.process_time() < {seconds}: pass"


def test_twice_the_work_fails_a_gate(daemon, cgroups, tmp_path):
    group = cgroups.make("job")
    files, used_us = (tmp_path / "a.pcmp", tmp_path / "b.pcmp"), [0]
    for path, seconds in zip(files, (0.3, 0.6)):
        daemon.ctl("record", "-o", path, "--", *group.command(*spin(seconds)))
        used_us.append(group.cpu_stat()["usage_usec"] - sum(used_us))

    diff = "diff", *files, "--cgroup", group.path
    assert "CPU time went from" in daemon.ctl.error(*diff, "--fail-if", "cpu_time>+50%", status=3)
    result = daemon.ctl.json(*diff)
    assert result["compares"] == "totals"
    # The timeslice in which the job changes its cgroup may count for either.
    assert result["cgroups"][0]["cpu_time_pct_change"] == pytest.approx(100 * (used_us[2] / used_us[1] - 1), abs=20)
    assert daemon.ctl.json("stat", "-i", files[1], "--vs", files[0])["compares"] == "totals"
    assert daemon.ctl.json(*diff, "--rates")["compares"] == "rates"


@pytest.mark.parametrize("command, basis", [
    (["sleep", "0.01"], "rates"),
    (["sh", "-c", "sleep 0.01"], "rates"),
    (["true", "--sleep-ms=0", "./nosleep", "--sleep"], "totals"),
    (["sh", "-c", 'sleep 0.01; "$@"', "sh", *spin(0.15)], "totals"),
], ids=["sleep", "shell", "idle client", "sleep and work"])
def test_a_command_that_only_sleeps_is_no_job(daemon, tmp_path, command, basis):
    path, copy = tmp_path / "a.pcmp", tmp_path / "copy.pcmp"
    daemon.ctl("record", "-o", path, "--", *command)
    daemon.ctl("save", "-i", path, "-o", copy)
    assert daemon.ctl.json("diff", path, copy)["compares"] == basis


def test_parts_of_a_job_and_history_since_it_are_windows(daemon, tmp_path):
    job, part, since = (tmp_path / name for name in ("job", "part", "since"))
    daemon.ctl("record", "-o", job, "--", *daemon.ctl.command("mark", "half"))
    daemon.ctl("save", "-i", job, "--until", "half", "-o", part)
    daemon.ctl("save", "--since", "record", "-o", since)
    for files in [job, job, "--until", "half"], [part, part], [since, since], [job, since]:
        assert daemon.ctl.json("diff", *files)["compares"] == "rates"
    assert daemon.ctl.json("diff", job, job)["compares"] == "totals"
