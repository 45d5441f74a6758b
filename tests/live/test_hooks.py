"""Delivering incidents to hooks, well and badly behaved."""
import http.server
import json
import os
import shutil
import threading
from pathlib import Path

import pytest

from harness.follower import Follower
from harness.paths import PLACE, SOURCE
from harness.wait import wait_until

pytestmark = pytest.mark.host


@pytest.fixture(scope="module")
def daemon(module_start_daemon, module_cgroups):
    return module_start_daemon(f"[alerts]\nenabled = no\n[rule busy]\ncgroup = {module_cgroups.path}/*\n"
                               "threshold = 30%\nduration = 1 epoch\n", interval="50ms" if PLACE == "host" else "200ms")


@pytest.fixture
def raise_incident(daemon, module_cgroups, start_load):
    """Returns the id of a new incident, once that is resolved."""
    def count(member):
        return daemon.status()["alerts"][member]

    def raise_incident(name="crowded"):
        before = count("fired")
        load = start_load("spin", module_cgroups.make(name), cpus=[min(os.sched_getaffinity(0))], threads=3)
        wait_until(lambda: count("fired") > before, "an incident")
        load.hold()
        wait_until(lambda: count("firing") == 0, "its end")
        return daemon.ctl.json("alerts")["incidents"][-1]["id"]

    return raise_incident


@pytest.fixture
def follower(daemon, tmp_path):
    follower = Follower(daemon.ctl, tmp_path)
    yield follower
    print(follower.log)
    follower.stop()


def states(records):
    return [(record["id"], record["state"]) for record in records]


def both_states(*ids):
    return [(number, state) for number in ids for state in ("firing", "resolved")]


@pytest.mark.guests
def test_a_hook_that_ignores_sigterm_and_leaves_a_child_is_gone_after_the_timeout(follower, raise_incident):
    follower.add_hook("stubborn", """
        echo $PERFCMP_STATE >>"$OUT/seen"
        [ $PERFCMP_STATE = firing ] || exit 0
        trap '' TERM
        sleep 600 &
        echo $$ $! >>"$OUT/pids"
        wait
    """)
    follower.add_hook()
    follower.start("--timeout", "1s" if PLACE == "host" else "4s", "--retries", "0")
    first = raise_incident()
    assert states(follower.records(2)) == both_states(first)

    wait_until(lambda: follower.lines("seen") == ["firing", "resolved"], "the later record")
    assert "hook stubborn timed out" in follower.log
    # A zombie would still have its folder.
    pids = follower.lines("pids")[0].split()
    wait_until(lambda: not any(Path("/proc", pid).exists() for pid in pids), "the hook's group to be gone")


@pytest.mark.guests
def test_hostile_names_reach_a_hook_as_data(follower, raise_incident, module_cgroups):
    follower.add_hook()
    follower.start()
    raise_incident(b"$(touch x) `touch y`;'\" =1+1 \\x2d \x1b[31m\x7f\xe9")
    path = module_cgroups.path + "/$(touch x) `touch y`;'\" =1+1 \\x2d \\x{1B}[31m\\x{7F}\\x{E9}"
    assert follower.records(2)[0]["victims"][0]["path"] == follower.variables(0)["PERFCMP_VICTIM"] == path
    assert not (follower.out / "x").exists() and not (follower.out / "y").exists()
    assert path in follower.log and "\x1b" not in follower.log


def test_what_was_raised_while_it_was_down_is_delivered_once(follower, raise_incident):
    raise_incident()
    follower.add_hook()
    follower.start().stop()
    missed = raise_incident()
    follower.start().records(2)
    follower.stop()
    follower.start()
    later = raise_incident()
    assert states(follower.records(4)) == both_states(missed, later)


def test_a_failing_hook_is_retried_a_bounded_number_of_times_and_in_order(follower, raise_incident):
    follower.add_hook("failing", 'echo $PERFCMP_STATE $PERFCMP_ATTEMPT >>"$OUT/tries"; exit 7')
    follower.add_hook("failing~", 'touch "$OUT/backup"')
    follower.start("--retries", "1")
    raise_incident()
    wait_until(lambda: follower.log.count("giving up") == 2, "both records to be given up")
    assert follower.lines("tries") == ["firing 1", "firing 2", "resolved 1", "resolved 2"]
    assert "exited with status 7" in follower.log and not (follower.out / "backup").exists()


def test_a_hook_that_was_cut_off_runs_again_and_the_others_do_not(follower, raise_incident):
    follower.add_hook()
    follower.add_hook("slow", 'echo $PERFCMP_STATE >>"$OUT/slow"; [ -e "$OUT/hurry" ] || exec sleep 600')
    follower.start("--timeout", "10m")
    number = raise_incident()
    wait_until(lambda: len(follower.records()) == 2 and follower.lines("slow"), "both hooks")
    record_hook = Path(f"/proc/{follower.lines('runs')[1]}")
    wait_until(lambda: not record_hook.exists(), "the quick hook to end")
    follower.stop()
    (follower.out / "hurry").touch()
    follower.start()
    wait_until(lambda: follower.lines("slow") == ["firing", "firing", "resolved"], "the slow hook to catch up")
    assert states(follower.records()) == both_states(number)


def test_no_more_hooks_run_at_once_than_allowed(follower, raise_incident):
    for name in "abc":
        follower.add_hook(name, 'echo in >>"$OUT/trace"; sleep 0.05; echo out >>"$OUT/trace"')
    follower.start("--jobs", "1")
    raise_incident()
    wait_until(lambda: len(follower.lines("trace")) == 12, "six runs")
    assert follower.lines("trace") == ["in", "out"] * 6


def test_a_second_follower_is_kept_off_the_cursor(follower):
    follower.start()
    assert "another follower" in follower.ctl.error("alerts", "--follow", "--cursor", follower.state / "cursor")


def test_the_webhook_example_is_off_until_installed_and_then_posts(follower, raise_incident):
    posts = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.path, self.headers["Content-Type"],
                          json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(503 if len(posts) == 1 else 204)
            self.end_headers()

    example = SOURCE / "conf/hooks.d/webhook.example"
    assert not example.stat().st_mode & 0o111
    for name in "webhook.example", "webhook":
        shutil.copy(example, follower.hooks / name)
        (follower.hooks / name).chmod(0o755)
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        follower.start(env={"WEBHOOK_URL": f"http://127.0.0.1:{server.server_port}/token", "no_proxy": "127.0.0.1"})
        number = raise_incident()
        wait_until(lambda: any(record["state"] == "resolved" for _, _, record in posts), "the last post")
        server.shutdown()
    assert {post[:2] for post in posts} == {("/token", "application/json")}
    assert states(record for _, _, record in posts) == [(number, "firing"), *both_states(number)]
