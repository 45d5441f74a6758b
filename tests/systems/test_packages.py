"""The packages that `./dev package` makes in a clone of the last commit, installed under systemd."""
import os
import subprocess

import pytest

from harness import images, package
from harness.debian import check
from harness.guest import Guest
from harness.paths import RELEASE_COMMIT, SOURCE

MAIN_JOB = """
cd /
systemd-run --unit=web --property=CPUAffinity=1 /build/tests/static-load spin
systemd-run --unit=batch --property=CPUAffinity=1 /build/tests/static-load spin --name cruncher
wait_epochs 6
perfcmpctl why --cgroup web --json >/share/why.json
perfcmpctl diff --last 3s >/share/diff.txt
systemctl stop web batch
"""


def check_main_job(boot):
    cause = boot.json("why.json")["causes"][0]
    assert (cause["path"], cause["tasks"][0]["thread"]) == ("/system.slice/batch.service", "cruncher")
    assert "run_delay" in boot.read("diff.txt")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """lintian and rpmlint have passed them."""
    clone = tmp_path_factory.mktemp("clone")
    check("git", "clone", f"file://{SOURCE}", clone)
    check("./dev", "package", cwd=clone, env={name: value for name, value in os.environ.items()
                                              if name != "PERFCMP_BUILD"})
    return clone / "build/package"


def test_the_deb_upgrades_the_last_release_and_keeps_its_history(packages, tmp_path):
    (tmp_path / "source").mkdir()
    subprocess.run(f"git -C '{SOURCE}' archive {RELEASE_COMMIT} | tar -x", shell=True, check=True,
                   cwd=tmp_path / "source")
    check("dpkg-buildpackage", "-b", "--no-sign", "--jobs=auto", cwd=tmp_path / "source")
    old, new = next(tmp_path.glob("perfcmp_*.deb")), next(packages.glob("perfcmp_*.deb"))
    guest = Guest("v15", cpus=2, system=package.system_for(new),
                  files={"old.deb": old.read_bytes(), "new.deb": new.read_bytes()})
    boot = guest.run("""
        dpkg -i /share/old.deb
        wait_until has_epoch 5
        perfcmpctl mark before-the-upgrade
        perfcmpctl cgroups --epochs 1..5 --json >/share/before.json
        dpkg -i /share/new.deb
        wait_epochs 2
        perfcmpctl cgroups --epochs 1..5 --json >/share/after.json
        perfcmpctl cgroups --since before-the-upgrade
        perfcmpctl status --json >/share/status.json
    """ + MAIN_JOB)
    before, after = ({row["path"]: (row["cpu_time_ns"], row["run_delay_ns"]) for row in boot.json(name)["cgroups"]}
                     for name in ("before.json", "after.json"))
    assert before == after and before["/"][0] > 0
    status = boot.json("status.json")
    assert f"_{status['version']}_" in new.name and status["store"]["problems"] == []
    check_main_job(boot)


def test_the_rpm_installs_runs_the_main_job_and_goes(packages):
    deb, rpm = next(packages.glob("perfcmp_*.deb")), next(packages.glob("perfcmp-*.x86_64.rpm"))
    system = images.debian_system("bookworm", ["systemd", "rpm", *package.run_time_dependencies(deb)])
    boot = Guest("v15", cpus=2, system=system, files={"perfcmp.rpm": rpm.read_bytes()}).run("""
        # rpm does not know of what dpkg has installed.
        rpm --force-debian --nodeps --install /share/perfcmp.rpm
        systemctl enable --now perfcmpd perfcmp-hooks
        wait_until has_epoch 1
    """ + MAIN_JOB + """
        systemctl is-active perfcmp-hooks
        rpm --force-debian --erase perfcmp
        systemctl is-active perfcmpd >/share/state || true
        test -s /var/lib/perfcmp/history/history.db
    """)
    check_main_job(boot)
    assert boot.read("state") == "inactive\n"
