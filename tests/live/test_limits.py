"""What `limits` predicts and recommends, against cpu.stat. bench/limit_accuracy.py has more loads, for longer."""
import csv
import re
from types import SimpleNamespace

import pytest

from harness.paths import PLACE
from harness.stretch import CONFIG, DOMINANT_WEIGHT, SECOND, Stretch, advice, paste, spare_cpus, wait_for_total
from harness.wait import wait_until

pytestmark = pytest.mark.host
OTHER_CPU, CPU = spare_cpus(2)
# Requests of 20 ms, at a rate that puts them in every part of a period: 0.08 CPUs on average, and up to 0.2.
LOAD = {"work": 20000, "rate": 3.82, "held": True}
N_PERIODS = 130


def wait_periods(group, count):
    goal = group.cpu_stat()["nr_periods"] + count
    wait_until(lambda: group.cpu_stat()["nr_periods"] >= goal, f"{count} periods", poll=0.3)


@pytest.fixture(scope="module")
def run(module_start_daemon, module_cgroups, module_start_load):
    """The same load without a limit, under a tight one and under a roomy one; and a spinner under a limit."""
    daemon = module_start_daemon(CONFIG)
    module_cgroups.set_weight(DOMINANT_WEIGHT)
    free, tight, roomy, spinner = (module_cgroups.make(name, limit=limit) for name, limit in [
        ("free", None), ("it's tight", 0.15), ("roomy", 1.5), ("spinner", 0.05)])
    loads = {free: module_start_load("serve", free.make("child"), cpus=[CPU], **LOAD),
             tight: module_start_load("serve", tight, cpus=[OTHER_CPU], **LOAD),
             roomy: module_start_load("serve", roomy, cpus=[CPU], held=True, work=500, rate=20),
             spinner: module_start_load("spin", spinner, cpus=[OTHER_CPU], held=True)}
    before = tight.cpu_stat()
    with Stretch(daemon, *loads.values()) as stretch:
        wait_periods(tight, N_PERIODS)
    return SimpleNamespace(daemon=daemon, stretch=stretch, loads=loads, free=free, tight=tight, roomy=roomy,
                           spinner=spinner, tight_share=tight.throttled_share(before))


@pytest.mark.guests("v16")
@pytest.mark.sanitized
def test_a_cgroup_without_a_limit_predicts_its_twins_throttling(run):
    row = run.stretch.limits(run.free, "--try", "150m", "--try", "50%", "--try", "0.05")
    print(row, run.tight_share)
    twin, ample, starved = row["tried"]
    assert (row["limit_cpus"], twin["limit_cpus"], ample["limit_cpus"]) == (None, 0.15, 0.5)
    assert twin["low"] == twin["throttled_share"] == twin["high"]
    # So few periods are good for no more than this.
    assert twin["throttled_share"] == pytest.approx(run.tight_share, abs=0.1)
    assert ample["throttled_share"] == 0 and starved["throttled_share"] > 0.95
    # An emulated CPU that the host holds up in the middle of a request books that as the request's own time.
    assert 0.2 <= row["recommended_cpus"] <= (0.3 if PLACE == "host" else 0.55)


def test_a_spinner_is_unbounded_and_a_short_window_is_too_short(run):
    row = run.stretch.limits(run.spinner)
    assert (row["recommended_cpus"], row["reason"], row["setting"]) == (None, "unbounded", None)
    assert "Its demand is unbounded" in run.daemon.ctl("limits", *run.stretch.window, "--cgroup", run.spinner.path)
    row = run.stretch.limits(run.free, "--target", "0.1%")
    assert (row["recommended_cpus"], row["reason"]) == (None, "too short")


@pytest.mark.sanitized
def test_those_in_need_come_first_then_those_with_most_to_give_back(run):
    ctl, window = run.daemon.ctl, run.stretch.window
    rows = ctl.json("limits", *window)["cgroups"]
    ours = [row["path"] for row in rows if row["path"].startswith(run.free.parent.path)]
    assert ours == [run.spinner.path, run.tight.path, run.roomy.path, f"{run.free.path}/child"]
    table = list(csv.DictReader(ctl("limits", *window, "--csv", "--try", 1).splitlines()))
    assert [(row["path"], row["tried_cpus"]) for row in table] == [(row["path"], "1") for row in rows]

    text = ctl("limits", *window, "--socket", run.daemon.socket)
    assert re.search(r"0\.0\d +1\.50 +0\.0% +0\.10 .*roomy", text), text
    assert "< now" in paste(text.splitlines()[-1])


def test_why_and_export_have_the_same_recommendation(run, tmp_path):
    row = run.stretch.limits(run.tight)
    assert f"from 0.15 to {row['recommended_cpus']:g} CPUs" in advice(run.stretch.text(run.tight))
    assert run.stretch.why(run.tight)["command"] == row["setting"]

    gauge = f'perfcmp_cgroup_recommended_limit_cpus{{cgroup="{run.tight.path}"}}'
    run.daemon.ctl("save", *run.stretch.window, "-o", tmp_path / "run.pcmp")
    assert f"{gauge} {row['recommended_cpus']:.2f}\n" in run.daemon.ctl("export", "-i", tmp_path / "run.pcmp")
    live = run.daemon.ctl("export")
    assert gauge in live and f'recommended_limit_cpus{{cgroup="{run.spinner.path}"' not in live


@pytest.mark.guests("v16")
def test_from_a_throttled_run_the_recommendation_works_at_once(run):
    row = run.stretch.limits(run.tight, "--try", 0.15)
    print(row)
    assert row["measured_share"] == pytest.approx(run.tight_share, abs=0.03) and run.tight_share > 0.2
    assert row["tried"][0]["low"] <= row["measured_share"] <= row["tried"][0]["high"]
    # A request takes 0.2 of a period.
    assert 0.2 < row["recommended_cpus"] <= (0.3 if PLACE == "host" else 0.4)
    load = run.loads[run.tight]
    paste(row["setting"])
    before = run.tight.cpu_stat()
    with Stretch(run.daemon, load) as cured:
        wait_for_total(load, "cpu_time_ns", SECOND // 3)
    assert run.tight.throttled_share(before) <= 0.01
    waits = [each.truth[load]["run_delay_ns"] / each.truth[load]["cpu_time_ns"] for each in (run.stretch, cured)]
    assert waits[1] < waits[0] / 2


@pytest.mark.guests("v16")
def test_a_spinners_limit_is_lifted_but_not_on_a_few_seconds_evidence(run):
    first = run.stretch.first
    query = run.daemon.ctl.json("why", "--epochs", f"{first}..{first + 5}", "--cgroup", run.spinner.path,
                                "--socket", run.daemon.socket)["command"]
    assert query.startswith("perfcmpctl limits ") and "< now" in paste(query)

    why, load = run.stretch.why(run.spinner), run.loads[run.spinner]
    assert "Remove the CPU limit" in why["advice"]
    paste(why["command"])
    with Stretch(run.daemon, load) as cured:
        wait_for_total(load, "cpu_time_ns", SECOND // 2)
    assert cured.truth[load]["run_delay_ns"] < cured.truth[load]["cpu_time_ns"] / 2


@pytest.mark.parametrize("args, message", [
    (["--try", "lots"], "1.5, 150% or 1500m"), (["--try", "0"], "from 0.01 to 900"),
    (["--target", "100%"], "below 100%")])
def test_bad_options_name_their_fault(ctl, args, message):
    assert message in ctl.error("limits", *args, status=2)
