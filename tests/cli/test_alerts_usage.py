"""What `alerts`, `why` and `diff --fail-if` make of bad usage, and of files that lack what they need."""
import pytest


@pytest.mark.parametrize("args, message", [
    (("alerts", "replay"), "not 'replay'"),
    (("alerts", "--hooks", "."), "--hooks goes with --follow"),
    (("alerts", "--follow", "--timeout", "1s"), "--timeout goes with --hooks"),
    (("alerts", "--follow", "--hooks", ".", "--timeout", "soon"), "'soon' is not a duration"),
    (("alerts", "--follow", "--last", "1h"), "no file, window"),
    (("alerts", "--config", "x"), "alerts test"),
    (("why", "--incident", "3", "--last", "1h"), "chooses the window"),
    (("diff", "--fail-if", "run_delay"), "with the quotes"),
    (("diff", "--fail-if", "steal>+1%", "--cgroup", "/a"), "host only"),
])
def test_bad_usage(ctl, args, message):
    assert message in ctl.error(*args, status=2)


def test_a_missing_hook_folder_and_a_foreign_cursor_are_refused(ctl, tmp_path):
    assert "cannot read the hooks" in ctl.error("alerts", "--follow", "--hooks", tmp_path / "none")
    notes = tmp_path / "notes"
    notes.write_text("mine")
    assert "is not a cursor" in ctl.error("alerts", "--follow", "--cursor", notes)
    assert notes.read_text() == "mine"


def test_a_bad_rule_is_named_by_its_line(ctl, tmp_path):
    (tmp_path / "rules.conf").write_text("[daemon]\ninterval = 2s\n[rule slow]\nmetric = latency\n")
    assert "rules.conf:4:" in ctl.error("alerts", "test", "--config", tmp_path / "rules.conf")


def dumps(path, run_delay_ns):
    """Two readings of /proc/schedstat, 1000 jiffies apart."""
    path.write_text("".join(f"version 15\ntimestamp {1000 * n}\ncpu0 0 0 {9 * n} {n} {n} {n} {900_000_000 * n} "
                            f"{run_delay_ns * n} {50 * n}\n" for n in (1, 2)))
    return path


def test_fail_if_on_files_of_one_epoch_goes_by_the_figures(ctl, tmp_path):
    files = dumps(tmp_path / "a", 100_000_000), dumps(tmp_path / "b", 125_000_000)
    ctl.run("diff", *files, "--fail-if", "run_delay>+30%", "--fail-if", "run_delay>+20%", status=3)
    ctl.run("diff", *files, "--fail-if", "run_delay>+30%")
    assert "p99 was not measured" in ctl.error("diff", *files, "--fail-if", "p99>+20%")


def test_why_without_blame_gives_the_total_and_says_what_it_lacks(ctl, tmp_path):
    file = dumps(tmp_path / "a", 500_000_000)
    answer = ctl.json("why", "-i", file)
    assert answer["run_delay_ns"] == 500_000_000
    assert [(cause["kind"], cause["ns"]) for cause in answer["causes"]] == [("unattributed", 500_000_000)]
    assert "The causes are not known" in ctl("why", "-i", file)
