"""The history of each released format, which tests/tools/make-sample-history.c describes, must go on opening whole."""
import json
import shutil

import pytest

from harness.paths import SOURCE

pytestmark = [pytest.mark.host, pytest.mark.calm]


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3"])
def test_it_opens_whole(start_daemon, tmp_path, name):
    sample = SOURCE / "tests/data/history" / name
    daemon = start_daemon(start=False)
    (daemon.state_dir / "history").mkdir(parents=True)
    shutil.copy(sample.with_suffix(".db"), daemon.state_dir / "history/history.db")
    ctl = daemon.start().ctl

    for expected in json.loads(sample.with_suffix(".json").read_text())["windows"]:
        answer = ctl.json("cgroups", "--epochs", "{first_epoch}..{last_epoch}".format(**expected))
        root = next(row for row in answer["cgroups"] if row["path"] == "/")
        assert {key: {**answer["window"], **root}[key] for key in expected} == expected
    assert ctl.json("cgroups", "--since", "deploy")["window"]["first_epoch"] == 701
    assert [(incident["first_epoch"], incident["state"]) for incident in ctl.json("alerts")["incidents"]
            if incident["host"] == "simulated"] == [(40, "resolved")]

    # Saving some cgroups decodes every section.
    ctl("save", "--cgroup", "/", "--epochs", "1..1500", "-o", tmp_path / "all.pcmp")
    store = daemon.status()["store"]
    assert (store["damaged_records"], store["problems"]) == (0, [])
