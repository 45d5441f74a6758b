"""The kept recording, which tests/tools/make-sample-recording.c describes, and what can be done with one."""
import csv
import io
import json
import os
import resource
import sqlite3
import stat
from collections import Counter

import pytest

from harness.paths import SOURCE

SAMPLE = SOURCE / "tests/data/recording/sample.pcmp"
EPOCHS = json.loads(SAMPLE.with_suffix(".json").read_text())["epochs"]
SECOND = 10**9
START_NS = 1797775500 * SECOND
UTC = {"TZ": "UTC0"}


def expected(first, last, section="cgroups", column=2, epochs=EPOCHS):
    totals = Counter()
    for epoch in epochs[first - 1:last]:
        for row in epoch[section]:
            totals[row[0]] += row[column]
    return totals


def bounds(window):
    return window["first_epoch"], window["last_epoch"]


@pytest.mark.parametrize("options, first, last", [
    ([], 1, 12),
    (["--since", "deploy"], 5, 12),
    (["--since", "14:05:02", "--until", "14:05:13"], 3, 10),
    (["--last", "2s"], 11, 12),
    (["--around", "deploy", "--window", "1"], 4, 5),
])
@pytest.mark.parametrize("sample", [SAMPLE, SAMPLE.with_stem("format-2"), SAMPLE.with_stem("format-3")],
                         ids=["format 1", "format 2", "format 3"])
def test_the_kept_recording_gives_its_expected_answers(ctl, sample, options, first, last):
    epochs = json.loads(sample.with_suffix(".json").read_text())["epochs"]
    answer = ctl.json("cgroups", "-i", sample, *options, env=UTC)
    assert bounds(answer["window"]) == (first, last)
    rows = {row["path"]: row for row in answer["cgroups"]}
    for column, name in (1, "cpu_time_ns"), (2, "run_delay_ns"):
        totals = expected(first, last, column=column, epochs=epochs)
        assert {path: rows[path][name] for path in totals} == totals
        assert rows["/"][name] == sum(totals.values())


@pytest.mark.parametrize("command", ["diff", "report", "cgroups", "why", "stat", "profile", "timeline", "mark"])
def test_every_query_reads_it(ctl, command):
    assert ctl(command, "-i", SAMPLE)
    with open(SAMPLE, "rb") as stream:
        assert json.loads(ctl(command, "-i", "-", "--json", stdin=stream))


def test_times_are_in_the_readers_zone(ctl):
    text = ctl("cgroups", "-i", SAMPLE, "--since", "09:05:04", env={"TZ": "EST5"})
    assert "2026-12-20 09:05:04 to 09:05:15 EST, 8s, epochs 5..12, with a gap of 3s" in text


def test_diff_takes_halves_marks_and_other_files(ctl):
    halves = ctl.json("diff", "-i", SAMPLE)
    assert (bounds(halves["baseline"]), bounds(halves["current"])) == ((1, 6), (7, 12))
    around = ctl.json("diff", "-i", SAMPLE, "--around", "deploy", "--window", "3s")
    assert (bounds(around["baseline"]), bounds(around["current"])) == ((2, 4), (5, 7))
    versus = ctl.json("diff", "-i", SAMPLE, "--last", "1s", "--vs", SAMPLE)
    assert (bounds(versus["baseline"]), bounds(versus["current"])) == ((1, 12), (12, 12))


def test_timeline_series_are_the_epochs_own_figures(ctl):
    answer = ctl.json("timeline", "-i", SAMPLE)
    host, *cgroups = answer["series"]
    assert host["run_delay_ns"] == [sum(expected(n, n).values()) for n in range(1, 13)]
    assert [series["path"] for series in cgroups] == [path for path, _ in expected(1, 12).most_common()]
    for series in cgroups:
        assert series["run_delay_ns"] == [expected(n, n)[series["path"]] for n in range(1, 13)]
    assert answer["gaps"] == [{"start_ns": START_NS + 8 * SECOND, "end_ns": START_NS + 11 * SECOND}]
    assert {"time_ns": START_NS + 4 * SECOND, "kind": "user", "name": "deploy"} in answer["marks"]

    parent = ctl.json("timeline", "-i", SAMPLE, "--cgroup", "kubepods.slice")["series"][1]
    assert parent["run_delay_ns"] == host["run_delay_ns"]

    rows = list(csv.DictReader(io.StringIO(ctl("timeline", "-i", SAMPLE, "--cpus", "--step", "4s", "--csv"))))
    assert [int(row["run_delay_ns"]) for row in rows if row["cpu"] == "1"] == [
        expected(first, last, "cpus")[1] for first, last in ((1, 4), (5, 8), (9, 9), (10, 12))]


def test_timeline_draws_levels_gaps_and_marks(ctl):
    lines = ctl("timeline", "-i", SAMPLE, env=UTC).splitlines()
    delays = [sum(expected(n, n).values()) for n in range(1, 13)]
    bars = "".join("▁▂▃▄▅▆▇█"[round(7 * delay / max(delays))] for delay in delays)
    host = next(line for line in lines if line.endswith(" host"))
    assert host[18:] == f"{bars[:8]}   {bars[8:]} host"
    assert " " * 18 + "B   M" in lines
    assert "M 2026-12-20 14:05:04  deploy" in lines
    assert "  2026-12-20 14:05:08  a gap of 3s" in lines

    heat = [line for line in ctl("timeline", "-i", SAMPLE, "--cpus").splitlines() if line.endswith(("cpu0", "cpu1"))]
    assert len(heat) == 2 and "█" in "".join(heat)
    fine = next(line for line in ctl("timeline", "-i", SAMPLE, "--step", "500ms").splitlines() if line.endswith("host"))
    assert fine[18:34] == "".join(2 * bar for bar in bars[:8])


def test_save_cuts_a_window_out_privately_and_keeps_the_old_file(ctl, tmp_path):
    target = tmp_path / "file:cut?.pcmp"
    target.write_text("precious")
    ctl("save", "-i", SAMPLE, "-o", target.name, "--epochs", "3..9", cwd=tmp_path, preexec_fn=lambda: os.umask(0))
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    assert (tmp_path / f"{target.name}.old").read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 2
    assert (ctl.json("cgroups", "-i", target)["cgroups"] ==
            ctl.json("cgroups", "-i", SAMPLE, "--epochs", "3..9")["cgroups"])
    assert [mark["name"] for mark in ctl.json("mark", "-i", target)["marks"]] == ["deploy"]


@pytest.mark.parametrize("restore_signals", [True, False], ids=["killed", "failed"])
def test_a_save_that_does_not_finish_changes_nothing(ctl, tmp_path, restore_signals):
    target = tmp_path / "a.pcmp"
    target.write_text("precious")
    done = ctl.run("save", "-i", SAMPLE, "-o", target, status=None, restore_signals=restore_signals,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
    assert done.returncode != 0
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "precious"


def test_save_replaces_only_regular_files(ctl, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in ctl.error("save", "-i", SAMPLE, "-o", tmp_path / "pipe")
    assert "No such file" in ctl.error("save", "-i", SAMPLE, "-o", tmp_path / "missing/a.pcmp")
    assert "-o FILE" in ctl.error("save", "-i", SAMPLE, status=2)


def test_damaged_and_newer_recordings_are_refused_by_name(ctl, tmp_path):
    whole = SAMPLE.read_bytes()
    path = tmp_path / "bad.pcmp"
    for content, cause in ((whole[:len(whole) // 2], "cut short"),
                           (whole[:6144] + bytes(2048) + whole[8192:], "damaged"),
                           (whole[:63] + b"\x07" + whole[64:], "format 7 and needs a newer perfcmp")):
        path.write_bytes(content)
        message = ctl.error("cgroups", "-i", path)
        assert cause in message and "bad.pcmp" in message


@pytest.mark.parametrize("change", [
    "ALTER TABLE records RENAME TO r; CREATE VIEW records AS WITH RECURSIVE c(key) AS "
    "(SELECT 1 UNION ALL SELECT key + 1 FROM c) SELECT key, zeroblob(1000000000) AS data FROM c",
    "ALTER TABLE records ADD COLUMN more AS (zeroblob(1000000000))",
    "UPDATE records SET data = 'text' WHERE key = (SELECT max(key) FROM records)",
    "UPDATE records SET key = key + 1 WHERE key = (SELECT max(key) FROM records)",
    "DELETE FROM records WHERE key >> 56 = 3",
    "DELETE FROM records",
], ids=["endless view", "computed column", "wrong type", "wrong key", "no names", "no epochs"])
def test_a_recording_that_was_tampered_with_is_refused(ctl, tmp_path, change):
    path = tmp_path / "bad.pcmp"
    path.write_bytes(SAMPLE.read_bytes())
    database = sqlite3.connect(path)
    database.executescript(change)
    database.close()
    assert "damaged" in ctl.error("cgroups", "-i", path)
