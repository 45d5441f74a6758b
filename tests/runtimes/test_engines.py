"""Real Docker and Podman containers."""
import re

import pytest

from harness.debian import check
from harness.guest import Guest
from harness.paths import PERFCMPD
from harness.schedstat import waiting_before_and_after


@pytest.fixture(scope="module")
def boot(system, image_files):
    files = {**image_files, "version": check(PERFCMPD, "--version").split()[1]}
    return Guest("v17", cpus=2, system=system, files=files).run("bash tests/runtimes/engines.sh", timeout=1800)


def test_why_names_a_container_under_a_moved_docker_root_and_one_that_podman_will_remove(boot):
    assert boot.json("volatile-containers.json")[0]["names"] == ["report"]
    print(boot.read("why.txt"))
    text = " ".join(boot.read("why.txt").split())
    assert re.search(r"shop-web-2 waited .* behind report\b", text) and "cruncher" in text and "step_spin" in text
    assert next(source for source in boot.json("status.json")["sources"] if source["name"] == "names")["state"] == "ok"


def test_a_service_is_followed_under_a_new_name(boot):
    (row,) = (row for row in boot.json("diff.json")["cgroups"] if (row["label"] or "").startswith("shop-web"))
    assert row["baseline"]["path"] != row["current"]["path"] and row["baseline"]["cpu_time_ns"] > 0


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_the_printed_command_halves_the_waiting(boot, engine):
    print(boot.read(f"{engine}-why.txt"))
    before, cured = waiting_before_and_after(boot, engine)
    assert cured < before / 2
