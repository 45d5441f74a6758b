"""A recording that perfcmpd 0.1.0 made of a real kernel must go on giving that release's answers.

At the mark `deploy`, a pod's next version replaces it under new ids, and the container `etl` lands on its CPU.
"""
from harness.paths import SOURCE

INPUT = "-i", SOURCE / "tests/data/recording/deploy.pcmp"
NEW = "shop/web-5f6c7b9d44-q8wzt"


def test_a_diff_follows_the_pod_across_the_deploy(ctl):
    rows = ctl.json("diff", *INPUT, "--around", "deploy", "--window", "3s", "--cgroup", NEW)["cgroups"]
    row, = (row for row in rows if row["workload"] == "pod:shop/web/nginx")
    assert row["baseline"]["path"] != row["current"]["path"]
    assert [(row[side]["cpu_time_ns"], row[side]["run_delay_ns"], row[side]["wait_p99_ns"])
            for side in ("baseline", "current")] == [(40586116, 83688723, 4194304), (595593404, 2345784437, 25165824)]


def test_it_keeps_its_incident_and_the_blame_for_it(ctl):
    incident, = ctl.json("alerts", *INPUT)["incidents"]
    assert (incident["id"], incident["first_epoch"], incident["last_epoch"]) == (2, 155, 183)
    assert [victim["label"] for victim in incident["victims"]] == [f"{NEW}/nginx"]

    why = ctl.json("why", *INPUT, "--epochs", "155..183")
    assert why["run_delay_ns"] == 50861867327
    assert ("neighbour", "etl", 9676951046) in [(cause["kind"], cause["label"], cause["ns"]) for cause in why["causes"]]
    assert ctl.json("why", *INPUT, "--incident", 2)["run_delay_ns"] == 2472345727


def test_a_field_that_it_lacks_is_not_measured(ctl):
    assert {row["involuntary_switches"] for row in ctl.json("cgroups", *INPUT)["cgroups"]} == {None}
    assert "involuntary" not in ctl("export", *INPUT)
    assert "not measured" in ctl.error("diff", *INPUT, "--fail-if", "involuntary_switches>+1%")
