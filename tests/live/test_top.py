"""`top`, driven through tmux."""
import re

import pytest

from harness.terminal import Terminal

pytestmark = [pytest.mark.host, pytest.mark.calm]


@pytest.fixture(scope="module")
def scene(module_cgroups, module_start_daemon, module_start_load):
    """A daemon on a host where web waits behind batch, and capped is throttled."""
    module_cgroups.set_weight(10000)
    daemon = module_start_daemon()
    module_start_load("spin", module_cgroups.make("web.service", weight=25), cpus=[0])
    module_start_load("spin", module_cgroups.make("batch.service"), cpus=[0], name="gzip")
    module_start_load("spin", module_cgroups.make(b"capped\x1b[2J", limit=0.02), threads=3)
    daemon.wait_epochs(12)
    return daemon


@pytest.fixture
def top(scene, tmp_path):
    return lambda *args, env={}, **size: Terminal(tmp_path, scene.ctl.command("top", "--socket", scene.socket, *args),
                                                  env, **size)


def row(screen, name):
    return next(line for line in screen.splitlines() if line.lstrip().startswith(name))


def order(screen):
    return re.findall(r"^ +(web|batch|capped)", screen, re.M)


def test_it_fits_80_by_24_and_names_the_cause(top):
    with top("--last", "1s") as terminal:
        screen = terminal.wait("web.service")
        assert screen.startswith("LIVE") and "q quit" in screen.splitlines()[23]
        assert "batch.service" in row(screen, "web.service") and re.search("[▁-█]{5}", row(screen, "web.service"))
        assert "(throttled)" in row(screen, r"capped\x{1B}[2J")
        assert re.search(r"^Busy +\d+% [▁-█]", screen, re.M) and re.search(r"^Waiting +\d+% [▁-█]", screen, re.M)
        assert re.search(r"\x1b\[3[1-6]m", terminal.screen(with_colours=True))
        terminal.wait(lambda later: later.splitlines()[0] != screen.splitlines()[0])
        terminal.press("q")
        terminal.wait("exit status 0")


@pytest.mark.sanitized
def test_keys_sort_filter_and_open_why(top):
    with top("--last", "2s") as terminal:
        terminal.wait(lambda screen: order(screen) == ["capped", "web", "batch"])
        terminal.press("s")
        terminal.wait(lambda screen: "*CPU%" in screen and order(screen) == ["batch", "web", "capped"])
        terminal.press("/", "WEB", "Enter")
        terminal.wait(lambda screen: order(screen) == ["web"])
        terminal.press("PageDown", "Enter")
        assert "batch.service" in terminal.wait("q back")
        terminal.press("q", "t")
        screen = terminal.wait("Threads of web.service")
        assert re.search(r"gzip .* SCHED_OTHER +batch.service", screen) and "while gzip ran for" in screen
        terminal.press("q", "Escape")
        terminal.wait(lambda screen: len(order(screen)) == 3)


def test_stepping_back_and_pinning_a_baseline(top):
    def end_time(screen):
        return re.match(r"\w+ +(\S+ \S+)", screen)[1]

    with top("--last", "1s") as terminal:
        terminal.wait("web.service")
        terminal.press("Space")
        paused = terminal.wait("PAUSED")
        terminal.press("Left")
        earlier = terminal.wait(lambda screen: end_time(screen) < end_time(paused))
        terminal.press("b", "End")
        screen = terminal.wait(lambda screen: screen.startswith("LIVE") and "CHANGE" in screen)
        assert end_time(earlier) in row(screen, "Baseline") and re.search(r"[+-]\d+%", row(screen, "web.service"))


def test_a_recording_shows_what_cgroups_does_without_colour_or_unicode(scene, top, tmp_path):
    recording = tmp_path / "spike.pcmp"
    scene.ctl("save", "--last", "2s", "-o", recording)
    answer = scene.ctl.json("cgroups", "-i", recording, "--cgroup", "web.service")
    with top("-i", recording, env={"NO_COLOR": "1", "LC_ALL": "C"}) as terminal:
        screen = terminal.wait("web.service")
        assert screen.startswith("FILE") and screen.isascii()
        assert not re.search(r"\x1b\[3[1-6]m", terminal.screen(with_colours=True))
        shown = [float(cell) for cell in row(screen, "web.service").split()[1:3]]
        assert shown == pytest.approx([100 * answer["cgroups"][0][figure] / answer["covered_ns"]
                                       for figure in ("cpu_time_ns", "run_delay_ns")], abs=0.06)
        terminal.press("Left")
        terminal.wait("start of the history")


@pytest.mark.sanitized
def test_it_survives_resizes_and_a_restart_of_the_daemon(scene, top):
    with top() as terminal:
        terminal.wait("web.service")
        terminal.resize(12, 3)
        terminal.wait(lambda screen: len(screen.splitlines()) == 3 and "s sort" in screen)
        terminal.resize(130, 40)
        terminal.wait(lambda screen: "web.service" in screen and "q quit" in screen.splitlines()[39])

        scene.stop()
        screen = terminal.wait("perfcmpd is not running")
        assert screen.startswith("STALE") and "web.service" in screen
        scene.start()
        terminal.wait(lambda screen: screen.startswith("LIVE"))


def test_it_refuses_a_pipe(ctl):
    assert "needs a terminal" in ctl.error("top")
