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

pytestmark = [pytest.mark.host, pytest.mark.calm]


@pytest.fixture(scope="module")
def daemon(module_start_daemon, module_cgroups):
    # A load that is being killed can wait behind other work, which would be an incident too.
    return module_start_daemon(f"[alerts]\nenabled = no\ncalm = 0\n[rule busy]\ncgroup = {module_cgroups.path}/*\n"
                               "cause = self\nthreshold = 30%\nduration = 1 epoch\n",
                               interval="50ms" if PLACE == "host" else "200ms")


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


def stop_after_runs(follower, count):
    """A run of the recording hook that is stopped before it is reaped would be repeated."""
    follower.records(count)
    process = Path("/proc", follower.lines("runs")[count - 1])
    wait_until(lambda: not process.exists(), "the hook to end")
    follower.stop()


def states(records):
    return [(record["id"], record["state"]) for record in records]


def both_states(*ids):
    return [(number, state) for number in ids for state in ("firing", "resolved")]


@pytest.mark.guests("v15")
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
    follower.start("--timeout", "2s" if PLACE == "host" else "6s", "--retries", "0")
    first = raise_incident()
    assert states(follower.records(2)) == both_states(first)

    wait_until(lambda: follower.lines("seen") == ["firing", "resolved"], "the later record")
    assert "hook stubborn timed out" in follower.log
    # A zombie would still have its folder.
    pids = follower.lines("pids")[0].split()
    wait_until(lambda: not any(Path("/proc", pid).exists() for pid in pids), "the hook's group to be gone")


@pytest.mark.guests("v15")
@pytest.mark.sanitized
def test_hostile_names_reach_a_hook_as_data(follower, raise_incident, module_cgroups):
    follower.add_hook()
    follower.start()
    raise_incident(b"$(touch x) `touch y`;'\" =1+1 \\x2d \x1b[31m\x7f\xe9")
    path = module_cgroups.path + "/$(touch x) `touch y`;'\" =1+1 \\x2d \\x{1B}[31m\\x{7F}\\x{E9}"
    assert follower.records(2)[0]["victims"][0]["path"] == follower.variables(0)["PERFCMP_VICTIM"] == path
    assert not (follower.out / "x").exists() and not (follower.out / "y").exists()
    assert path in follower.log and "\x1b" not in follower.log


@pytest.mark.sanitized
def test_what_was_raised_while_it_was_down_is_delivered_once(follower, raise_incident):
    raise_incident()
    follower.add_hook()
    follower.start().stop()
    missed = raise_incident()
    follower.start()
    stop_after_runs(follower, 2)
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


def test_by_default_a_failing_hook_is_tried_on_through_restarts(follower, raise_incident):
    follower.add_hook("failing", 'echo $PERFCMP_STATE $PERFCMP_ATTEMPT >>"$OUT/tries"; [ -e "$OUT/mended" ]')
    follower.add_hook()
    follower.start()
    number = raise_incident()
    assert states(follower.records(2)) == both_states(number)
    # A new follower tries at once, so this need not sit out the pauses, which soon last minutes.
    for _ in range(6):
        follower.stop()
        failures = follower.log.count("it will be tried again")
        follower.start()
        wait_until(lambda: follower.log.count("it will be tried again") > failures, "another attempt")
    follower.stop()
    attempts = follower.log.count("it will be tried again")
    (follower.out / "mended").touch()
    follower.start()
    wait_until(lambda: follower.lines("tries")[-1] == "resolved 1", "both records to be delivered")
    assert follower.lines("tries")[-2] == f"firing {attempts + 1}" and "giving up" not in follower.log


@pytest.mark.parametrize("hours, outcome", [(23.9, "it will be tried again"), (24, "giving up")])
def test_a_record_is_given_up_after_a_day(start_daemon, tmp_path, hours, outcome):
    daemon = start_daemon(start=False)
    daemon.backfill(incidents=1)
    follower = Follower(daemon.start().ctl, tmp_path)
    follower.add_hook("failing", "exit 1")
    (follower.state / "cursor").write_text(json.dumps(
        {"sequence": 0, "failing": {"failing": {"attempts": 290, "for_ns": round(hours * 3600e9)}}}))
    try:
        follower.start()
        wait_until(lambda: "attempt" in follower.log, "an attempt")
    finally:
        follower.stop()
    assert f"attempt 291; {outcome}" in follower.log


def test_each_record_gets_its_time_and_a_removed_hook_is_let_go(follower, raise_incident):
    follower.add_hook("failing", 'echo $PERFCMP_STATE >>"$OUT/tries"; exit 1')
    follower.start("--retry-for", "1s")
    raise_incident()
    wait_until(lambda: follower.log.count("giving up") == 2, "both records to be given up")
    assert follower.lines("tries")[:2] == ["firing"] * 2
    follower.stop()

    # However long the hook has failed, a new record is not given up.
    cursor = follower.state / "cursor"
    progress = json.loads(cursor.read_text())
    assert progress["failing"]["failing"]["for_ns"] >= 10**9
    progress["failing"]["failing"]["for_ns"] = 10**15
    cursor.write_text(json.dumps(progress))
    follower.add_hook("failing", 'rm "$0"; exit 1')
    follower.start()
    number = raise_incident()
    wait_until(lambda: json.loads(cursor.read_text())["hooks"] == {}, "the hook to be forgotten")
    assert f"incident {number} (firing), attempt 1; it will be tried again" in follower.log


def test_a_failing_hook_holds_up_no_other_however_long_its_backlog(start_daemon, tmp_path):
    def rules(number):
        """Each of them fires at once, and is resolved when the next set replaces it."""
        return "[alerts]\nenabled = no\n[profile]\nenabled = no\n" + "".join(
            f"[rule r{number}-{n}]\nmetric = cpu_time\nthreshold = 1us/s\nduration = 1 epoch\n" for n in range(32))

    def fire(number):
        daemon.reload(rules(number))
        wait_until(lambda: follower.log.count(f"(r{number}-") >= 32, f"set {number} to be followed")

    daemon = start_daemon("[alerts]\nenabled = no\n[profile]\nenabled = no\n", interval="50ms")
    follower = Follower(daemon.ctl, tmp_path)
    follower.add_hook("failing", "exit 1")
    try:
        follower.start()
        for number in range(40):
            fire(number)
        follower.add_hook("working", 'echo $PERFCMP_RULE >>"$OUT/rules"')
        fire(40)
        wait_until(lambda: {f"r40-{n}" for n in range(32)} <= set(follower.lines("rules")), "the working hook")
    finally:
        follower.stop()
    assert follower.log.count("giving up") == follower.log.count("giving up all but its newest 2000 records") == 1


def test_a_hook_that_was_cut_off_runs_again_and_the_others_do_not(follower, raise_incident):
    follower.add_hook()
    follower.add_hook("slow", 'echo $PERFCMP_STATE >>"$OUT/slow"; [ -e "$OUT/hurry" ] || exec sleep 600')
    follower.start("--timeout", "10m")
    number = raise_incident()
    wait_until(lambda: follower.lines("slow"), "the slow hook")
    stop_after_runs(follower, 2)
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


def test_the_webhook_example_is_off_until_installed_and_then_posts(follower, raise_incident, tmp_path):
    posts, shown = [], []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.path, self.headers["Content-Type"],
                          json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            for children in Path(f"/proc/{follower.process.pid}/task").glob("*/children"):
                for pid in children.read_text().split():
                    shown.extend(Path("/proc", pid, name).read_text() for name in ("cmdline", "environ"))
            self.send_response(503 if len(posts) == 1 else 204)
            self.end_headers()

    example = SOURCE / "conf/hooks.d/webhook.example"
    assert not example.stat().st_mode & 0o111
    for name in "webhook.example", "webhook":
        shutil.copy(example, follower.hooks / name)
        (follower.hooks / name).chmod(0o755)
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        (tmp_path / "perfcmp.webhook-url").write_text(f"http://127.0.0.1:{server.server_port}/s3cret[1]\n")
        follower.start(env={"CREDENTIALS_DIRECTORY": str(tmp_path), "no_proxy": "127.0.0.1"})
        number = raise_incident()
        wait_until(lambda: any(record["state"] == "resolved" for _, _, record in posts), "the last post")
        server.shutdown()
    assert {post[:2] for post in posts} == {("/s3cret[1]", "application/json")}
    assert shown[0].startswith("curl") and not any("s3cret" in text for text in (*shown, follower.log))
    assert states(record for _, _, record in posts) == [(number, "firing"), *both_states(number)]
