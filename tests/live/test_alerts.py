"""Staged contention, from the spike to the hook."""
import os
import re

import pytest

from harness.follower import Follower
from harness.paths import PLACE

INTERVAL = "100ms" if PLACE == "host" else "250ms"
CPU = [max(os.sched_getaffinity(0))]


@pytest.fixture
def follow(tmp_path):
    followers = []

    def follow(daemon):
        followers.append(Follower(daemon.ctl, tmp_path))
        followers[-1].add_hook()
        return followers[-1].start()

    yield follow
    for follower in followers:
        follower.stop()


@pytest.mark.host
@pytest.mark.guests
def test_a_spike_runs_the_hook_once_naming_the_culprit_and_resolves_once(start_daemon, cgroups, start_load, follow,
                                                                         ctl, tmp_path):
    # The weights keep a busy machine's other tasks from delaying the victim, and the rule from looking at them.
    cgroups.set_weight(10000)
    web, batch = cgroups.make("web.service"), cgroups.make("batch.service", weight=300)
    start_load("spin", web, cpus=CPU)
    hog = start_load("spin", batch, cpus=CPU, held=True)
    daemon = start_daemon(f"[alerts]\ncgroup = {web.path}\n", interval=INTERVAL)
    follower = follow(daemon)
    daemon.wait_epoch(36)

    hog.resume()
    began = daemon.epoch() + 1
    firing, = follower.records(1)
    assert (firing["state"], firing["rule"]) == ("firing", "run_delay")
    assert firing["last_epoch"] - firing["first_epoch"] == 2 and firing["last_epoch"] <= began + 3
    victim = firing["victims"][0]
    assert (victim["path"], victim["label"]) == (web.path, "web.service")
    assert (victim["causes"][0]["kind"], victim["causes"][0]["path"]) == ("neighbour", batch.path)
    assert sum(cause["ns"] for cause in victim["causes"]) == victim["run_delay_ns"]
    assert follower.variables(0)["PERFCMP_CULPRIT"] == batch.path
    assert f"incident {firing['id']} (run_delay) firing: web.service waited" in daemon.log

    # It resolves although the daemon that raised it is gone, and only when the spike is.
    daemon.stop()
    daemon.start().wait_epochs(7)
    assert [incident["state"] for incident in daemon.ctl.json("alerts")["incidents"]] == ["firing"]
    hog.hold()
    follower.records(2)
    daemon.wait_epochs(4)
    assert [(record["id"], record["state"]) for record in follower.records()] == [
        (firing["id"], "firing"), (firing["id"], "resolved")]

    recording = tmp_path / "spike.pcmp"
    daemon.ctl("save", "--last", "10m", "-o", recording)
    assert re.search(r"resolved .* web.service waited .* behind batch.service", ctl("alerts", "-i", recording))
    answer = ctl.json("why", "-i", recording, "--incident", firing["id"])
    assert answer["window"]["first_epoch"] == firing["first_epoch"]
    assert answer["victims"][0]["path"] == web.path and answer["victims"][0]["causes"][0]["path"] == batch.path
    replayed = ctl.json("alerts", "test", "-i", recording, "--config", daemon.config_path)["incidents"]
    assert [incident["first_epoch"] for incident in replayed] == [firing["first_epoch"]]
