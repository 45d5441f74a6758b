"""Commands agree with each other, and a result is the same on a terminal, in a pipe and in JSON."""
import csv
import re

import pytest

from harness.terminal import Terminal

HELD, THROTTLED, IDLE, ASLEEP = range(4)
SECOND = 10**9


def top(ctl, tmp_path, *args):
    return Terminal(tmp_path, ctl.command("top", *args), {})


def words_of(text, name):
    return next(line for line in text.splitlines() if name in line.split()).split()


def by_path(rows):
    return {row["path"]: row for row in rows if row.get("path")}


def surge(i):
    return [("run", "/web", 0.5), ("wait", "/web", 0.5 if i >= 20 else 0.01, HELD, "/batch")]


def test_standouts_are_the_same_in_a_pipe_in_json_and_in_csv(ctl, stage):
    path = stage(40, surge)
    assert re.search(r"^  run delay +10.0 ms/s +500 ms/s +50x +/web$", ctl("diff", "-i", path), re.M)
    standouts = ctl.json("diff", "-i", path)["standouts"]
    assert [(row["metric"], row["path"], row["baseline"], row["current"], row["pct_change"]) for row in standouts] == [
        ("run_delay", where, SECOND // 100, SECOND // 2, 4900) for where in (None, "/web")]
    rows = [row for row in csv.reader(ctl("diff", "-i", path, "--csv").splitlines()) if row[0] == "standout"]
    assert rows == [["standout", where, "", "run_delay", "10000000", "500000000", "4900"] for where in ("all", "/web")]


def test_no_standouts_differ_from_too_few_epochs_to_tell(ctl, stage):
    path = stage(20, surge)
    assert ctl.json("diff", "-i", path)["standouts"] == []
    assert ctl.json("diff", "-i", path, "--epochs", "3..4")["standouts"] is None


def test_throttled_is_the_time_that_tasks_were_held_back_by_any_limit(ctl, stage, tmp_path):
    path = stage(10, lambda i: [("run", "/pod/app", 0.5), ("wait", "/pod/app", 3.25, THROTTLED, "/pod"),
                                ("limit", "/pod", 1.5)])
    rows = by_path(ctl.json("cgroups", "-i", path)["cgroups"])
    assert [(rows[name]["throttled_wait_ns"], rows[name]["throttled_ns"]) for name in ("/pod", "/pod/app")] == [
        (32.5 * SECOND, 15 * SECOND), (32.5 * SECOND, 0)]

    text = ctl("cgroups", "-i", path, "--wide")
    titles = words_of(text, "THROTTLED")
    assert titles.index("THROTTLED") < titles.index("AT_OWN_LIMIT")
    assert re.search(r" 32.5 s( +0){4} +15.0 s .*/pod$", text, re.M)
    assert re.search(r" 32.5 s( +0){5} .*/pod/app$", text, re.M)
    assert re.search(r"16.2 s +16.2 s +/pod/app$", ctl("diff", "-i", path, "--cgroup", "app"), re.M)
    series = by_path(ctl.json("timeline", "-i", path, "--metric", "throttled")["series"])
    assert series["/pod/app"]["throttled_wait_ns"] == [3.25 * SECOND] * 10
    with top(ctl, tmp_path, "-i", path) as terminal:
        assert words_of(terminal.wait("app"), "app")[4] == "325"


def test_miscounted_sleep_is_waiting_nowhere(ctl, stage, tmp_path):
    path = stage(10, lambda i: [("run", "/web", 0.5), ("wait", "/web", 0.25, IDLE),
                                ("wait", "/web", 4 if i >= 5 else 0, ASLEEP)])
    assert ctl.json("why", "-i", path)["victims"][0]["ns_per_s"] == SECOND // 4
    for options in [], ["--cpus"]:
        series = ctl.json("timeline", "-i", path, *options)["series"]
        assert [line["run_delay_ns"] for line in series] == [[SECOND // 4] * 10] * 2
    with top(ctl, tmp_path, "-i", path) as terminal:
        screen = terminal.wait("web")
        assert words_of(screen, "Waiting")[1] == "25%"
        _, _, delay, _, _, trend, _ = words_of(screen, "web")
        assert (delay, trend) == ("25.0", "█" * 10)


def deploy(i):
    path = "/new" if i >= 100 else "/old"
    return [("name", path, f"shop/web{path}", "pod:shop/web"), ("run", path, 0.5),
            ("wait", path, 0.3 + i % 2 / 100, HELD, path)]


@pytest.mark.parametrize("options", [["--cgroup", "/new"], ["--cgroup", "/new", "--vs", "90s"],
                                     ["--cgroup", "/old", "--vs", "90s"]])
def test_a_deploy_is_no_beginning_for_why(ctl, stage, options):
    path = stage(160, deploy)
    why = ctl.json("why", "-i", path, "--last", "60s", *options)
    assert why["run_delay_ns"] == pytest.approx(60 * 0.305 * SECOND)
    assert (why["onset"], why["stands_out"], why["rise"]) == (None, False, None)
    assert "run delay is 305 ms/s, and was 305 ms/s" in ctl("why", "-i", path, "--last", "60s", *options)


def replica(path, waits, behind="/batch"):
    return [("name", path, f"shop/web{path}", "pod:shop/web"), ("run", path, 0.5), ("wait", path, waits, HELD, behind)]


def one_replica_suffers(i):
    """/a is steady, /b meets a hog, and /c joins late."""
    return [*replica("/a", 0.05 + i % 2 / 1000), *replica("/b", 0.9 if i >= 120 else 0.05, "/hog"),
            *(replica("/c", 0.1) if i >= 150 else []), ("run", "/batch", 0.1), ("run", "/hog", 0.1)]


def test_a_replica_is_not_told_the_trouble_of_another(ctl, stage):
    last = "-i", stage(160, one_replica_suffers), "--last", "60s"
    steady = ctl.json("why", *last, "--cgroup", "/a")
    assert (steady["onset"], steady["stands_out"], steady["rise"]) == (None, False, None)
    assert steady["victims"][0]["before_ns_per_s"] == pytest.approx(0.0505 * SECOND)
    for name in "/a", "/c":
        assert "/hog" not in ctl("why", *last, "--cgroup", name)
    assert "the run delay of all its replicas rose" in ctl("why", *last, "--cgroup", "/c")
    assert [victim["path"] for victim in ctl.json("why", *last)["victims"] if victim["stands_out"]][0] == "/b"


def test_a_standout_names_the_replica_that_changed(ctl, stage):
    last = "-i", stage(150, one_replica_suffers), "--last", "30s"
    assert [(row["path"], row["workload"]) for row in ctl.json("diff", *last)["standouts"]] == [
        (None, None), ("/b", "pod:shop/web")]
    assert "shop/web/b and its replicas\n" in ctl("diff", *last)


def test_time_without_a_cgroups_name_is_not_lost(ctl, stage):
    path = stage(10, lambda i: [("run", "", 0.5), ("wait", "", 0.5, HELD, "/batch"), ("run", "/batch", 0.5)])
    assert by_path(ctl.json("cgroups", "-i", path)["cgroups"])["(other)"]["run_delay_ns"] == 5 * SECOND


def test_top_takes_more_cgroups_than_a_timeline_takes_values(ctl, stage, tmp_path):
    path = stage(40, lambda i: [("run", f"/jobs/{i}-{k}", 0.001) for k in range(3000)])
    with top(ctl, tmp_path, "-i", path) as terminal:
        assert "STALE" not in terminal.wait("jobs")


def test_diff_has_each_column_once(ctl, stage):
    path = stage(10, lambda i: [("run", "/app", 0.5), ("wait", "/app", 1, THROTTLED, "/app"), ("limit", "/app", 1)])
    for metric, title in ("throttled", "THROTTLED1"), ("p99", "WAIT_P99_1"), ("cpu_time", "CPU_TIME1"):
        assert ctl("diff", "-i", path, "--metric", metric).count(title) == 1


def test_diff_shows_a_limit_that_was_hit_even_if_no_wait_was_blamed_on_it(ctl, stage):
    assert "AT_OWN_LIMIT1" in ctl("diff", "-i", stage(10, lambda i: [("run", "/app", 0.5), ("limit", "/app", 1)]))


def metrics_of_rules(ctl):
    return re.search(r"there are (.*)", ctl.error("timeline", "--metric", "nonsense", status=2))[1].split(", ")


def test_a_timeline_draws_every_metric_that_a_rule_can_use(ctl, stage, tmp_path):
    path = stage(40, surge)
    metrics = metrics_of_rules(ctl)
    assert {"run_delay", "throttled", "p99", "steal", "starving", "switches"} < set(metrics)
    config = tmp_path / "rules.conf"
    for metric in metrics:
        bound = "threshold = 1s" if metric == "starving" else "spike = 4"
        config.write_text(f"[rule test]\nmetric = {metric}\n{bound}")
        ctl("alerts", "test", "-i", path, "--config", config)
        if metric in ("sched_count", "ttwu_count"):
            assert "was not measured" in ctl.error("timeline", "-i", path, "--metric", metric)
        else:
            assert " host\n" in ctl("timeline", "-i", path, "--metric", metric)
    series = by_path(ctl.json("timeline", "-i", path, "--metric", "CPU-time")["series"])
    assert series["/web"]["cpu_time_ns"] == [SECOND // 2] * 40
    assert "CPU time per second" in ctl("timeline", "-i", path, "--metric", "cpu_time", "--cpus")


@pytest.mark.parametrize(("args", "cause"), [
    (["timeline", "--metric", "p99", "--cpus"], "not measured by CPU"),
    (["timeline", "--metric", "steal", "--cgroup", "/"], "not measured for cgroups"),
    (["diff", "--metric", "steal"], "not measured for cgroups"),
    (["cgroups", "--sort", "nonsense"], "delay, cpu and path"),
])
def test_a_metric_that_does_not_apply_is_bad_usage(ctl, args, cause):
    assert cause in ctl.error(*args, status=2)


def test_any_metric_can_be_a_column(ctl, stage, tmp_path):
    path = stage(40, surge)
    assert "MIGRATIONS" in ctl("cgroups", "-i", path, "--sort", "migrations")
    assert re.search(r"WAITED1 +WAITED2 +PCT_CHANGE +CGROUP\n.* 200 ms +10.0 s +4900.00% +/\n",
                     ctl("diff", "-i", path, "--metric", "run_delay"))
    with top(ctl, tmp_path, "-i", path, "--metric", "switches") as terminal:
        assert "0/s" in words_of(terminal.wait("*SWITCHES"), "web")
        terminal.press("m")
        terminal.wait("*MIGRATIONS")
    with top(ctl, tmp_path, "-i", path, "--metric", "involuntary_switches") as terminal:
        terminal.wait("*INVOLUNTARY")


OLD_POD, NEW_POD = "/kubepods/pod-old", "/kubepods/pod-new"
ACROSS = "--epochs", "5..8", "--vs", "4s"
by_any_name = pytest.mark.parametrize("name", [OLD_POD, NEW_POD, "shop/web-1", "shop/web-2"])


@pytest.fixture
def costlier_pod(stage):
    """After four epochs the pod's next version takes three times as long, and is more backend bound."""
    def scene(i):
        pod, label, cost, backend = (OLD_POD, "shop/web-1", 1, 0.1) if i < 4 else (NEW_POD, "shop/web-2", 3, 0.3)
        return [("name", pod, label, "pod:shop/web"), ("name", f"{pod}/app", f"{label}/app", "pod:shop/web/app"),
                ("run", f"{pod}/app", cost / 8), ("sample", f"{pod}/app", 10 * cost, "serve"),
                ("slots", f"{pod}/app", backend), ("run", "/db", 0.25), ("sample", "/db", 5, "serve")]
    return "-i", stage(8, scene), *ACROSS


@by_any_name
def test_stat_and_topdown_follow_a_workload(ctl, costlier_pod, name):
    for option in "--cgroup", "--for-each-cgroup":
        row, = ctl.json("stat", *costlier_pod, "-e", "task-clock", option, name)["rows"]
        assert (row["cgroup"], row["events"][0]["change"]) == (NEW_POD, 200)
    row, = ctl.json("topdown", *costlier_pod, "--cgroup", name)["rows"]
    assert (row["cgroup"], round(row["change"]["backend_bound"])) == (NEW_POD, 20)
    _, in_diff = ctl.json("diff", *costlier_pod, "--cgroup", name)["topdown"]["rows"]
    assert in_diff == row


def test_rows_for_all_cgroups_have_a_workload_once(ctl, costlier_pod):
    result = ctl.json("stat", *costlier_pod, "--for-each-cgroup", "*")
    assert [row["cgroup"] for row in result["rows"]] == ["/", "/db", "/kubepods", NEW_POD, f"{NEW_POD}/app"]
    assert "is one row" in result["remarks"][0]
    _, busiest = ctl.json("diff", *costlier_pod)["topdown"]["rows"]
    assert (busiest["cgroup"], round(busiest["change"]["backend_bound"])) == (f"{NEW_POD}/app", 20)


@by_any_name
def test_profile_diff_follows_a_workload(ctl, costlier_pod, name):
    row, = ctl.json("profile", "diff", *costlier_pod, "--cgroup", name)["rows"]
    assert (row["symbol"], row["base_samples"], row["samples"]) == ("serve", 40, 120)


def test_profile_diff_by_cgroup_has_a_workload_once(ctl, costlier_pod):
    rows = ctl.json("profile", "diff", *costlier_pod, "--sort", "cgroup")["rows"]
    assert {row["cgroup"]: (row["base_samples"], row["samples"]) for row in rows} == {
        f"{NEW_POD}/app": (40, 120), "/db": (20, 20)}


def swarm(i):
    """From epoch 41 on, 300 pods cause 60% of the wait. The probe had room for 100 of them."""
    rows = [("run", "/web", 0.2), ("wait", "/web", 0.01 if i < 40 else 0.4, IDLE), ("name", "/jobs", "jobs", "")]
    if i >= 40:
        rows += [("run", "/jobs//(other)", 0.4), ("wait", "/web", 0.4, HELD, "/jobs//(other)")]
        rows += [row for pod in range(100)
                 for row in [("run", f"/jobs/{pod}", 0.002), ("wait", "/web", 0.002, HELD, f"/jobs/{pod}")]]
    return rows


def test_every_command_names_the_slice_of_many_small_culprits(ctl, stage, tmp_path):
    last = "-i", stage(50, swarm), "--last", "10s"
    why = ctl.json("why", *last, "--cgroup", "/web")
    cause = why["causes"][0]
    assert (cause["path"], cause["group"], cause["ns"]) == ("/jobs", "cgroups in jobs", 6 * SECOND)
    assert [member["ns"] for member in cause["members"]] == [SECOND // 50] * 100
    assert (why["rise"]["path"], why["culprits"][0]["cpus"]) == ("/jobs", pytest.approx(0.6))
    with top(ctl, tmp_path, *last) as terminal:
        assert words_of(terminal.wait("web"), "web")[-1] == "jobs/*"
    (tmp_path / "rules.conf").touch()
    incident, = csv.DictReader(ctl("alerts", "test", *last, "--config", tmp_path / "rules.conf", "--csv").splitlines())
    assert (incident["victim"], incident["culprit"]) == ("/web", "/jobs")


def test_pooled_time_counts_in_ancestors_and_is_noted_where_rows_may_lack_it(ctl, stage, tmp_path):
    path = stage(50, swarm)
    rows = by_path(ctl.json("cgroups", "-i", path)["cgroups"])
    assert (rows["/jobs"]["cpu_time_ns"], rows["/"]["cpu_time_ns"]) == (6 * SECOND, 16 * SECOND)
    note = "Rows may lack time pooled as (other): 4.00 s of CPU"
    for command in "cgroups", "why":
        for options in [], ["--cgroup", "/jobs/7"]:
            assert ctl.json(command, "-i", path, *options)["pooled"] == {"cpu_time_ns": 4 * SECOND, "run_delay_ns": 0}
            assert note in ctl(command, "-i", path, *options)
        for options in ["--cgroup", "/web"], ["--epochs", "1..40"]:
            assert ctl.json(command, "-i", path, *options)["pooled"] is None
            assert "may lack" not in ctl(command, "-i", path, *options)
    with top(ctl, tmp_path, "-i", path) as terminal:
        assert note in terminal.wait("web")
