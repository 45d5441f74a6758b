"""What `counters` refuses before it asks the daemon."""
import pytest


@pytest.mark.parametrize("words, cause", [
    (["stop"], "expected check, pause or resume, not 'stop'"),
    (["pause", "perf"], "goes after --"),
    (["pause", "perf", "stat"], "goes after `pause --`"),
    (["pause", "0"], "at least 1ms"),
    (["pause", "5s", "--", "true"], "`pause` alone"),
    (["resume", "--", "true"], "`pause` alone"),
    (["check", "now"], "too many words at 'now'"),
    (["check", "--", "true"], "`pause` alone"),
    (["check", "-H", "elsewhere.invalid"], "takes no --host"),
    (["resume", "now"], "too many words at 'now'"),
])
def test_bad_usage(ctl, words, cause):
    assert cause in ctl.error("counters", *words, status=2)


def test_the_command_does_not_run_without_its_pause(ctl, tmp_path):
    assert "perfcmpd" in ctl.error("counters", "pause", "--", "touch", tmp_path / "ran")
    assert not (tmp_path / "ran").exists()
