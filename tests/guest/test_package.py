"""Installs the package under systemd, as a new user would. package-life.sh takes the steps, in one boot."""
import json
import re

import pytest

from harness import package
from harness.guest import Guest
from harness.schedstat import tables, waiting_before_and_after

KERNELS = {"bookworm": "v15", "trixie": "v17"}
STEPS = "install export stop kill restart reload sandbox varlink spike remedy query freeze upgrade purge"


@pytest.fixture(scope="module", params=KERNELS)
def after(request, tmp_path_factory):
    """A function that checks that a step succeeded, and returns the finished boot for its files."""
    deb, system = package.build_for(request.param, tmp_path_factory.mktemp(request.param))
    guest = Guest(KERNELS[request.param], cpus=4, system=system, files={"perfcmp.deb": deb.read_bytes()})
    boot = guest.run(f"bash tests/guest/package-life.sh {STEPS}", timeout=1800)

    def after(step):
        log = f"{boot.read(f'{step}.log')[-3000:]}\n{boot.read('journal.txt')[-5000:]}"
        assert boot.read(f"{step}.status") == "0\n", log
        return boot

    return after


def states(boot, name):
    units = (dict(line.split("=") for line in block.split()) for block in boot.read(name).split("\n\n"))
    return {unit["Id"]: f"{unit['UnitFileState']} {unit['ActiveState']}" for unit in units}


def test_installing_starts_the_daemon_and_hooks_but_no_exporter(after):
    assert states(after("install"), "units") == {
        "perfcmpd.socket": "enabled active", "perfcmpd.service": "enabled active",
        "perfcmp-hooks.service": "enabled active", "perfcmp-export.service": "disabled inactive"}


def test_a_stopped_daemon_stays_stopped_and_its_clients_say_so(after):
    boot = after("stop")
    assert states(boot, "units-while-stopped") == {
        "perfcmpd.socket": "enabled inactive", "perfcmpd.service": "enabled inactive",
        "perfcmp-hooks.service": "enabled active", "perfcmp-export.service": "disabled active"}
    assert re.fullmatch(r"perfcmpctl: perfcmpd is not running .*\nexit 1\n", boot.read("status-while-stopped"))
    assert "\nperfcmp_up 0\n" in boot.read("metrics-while-stopped")


@pytest.mark.parametrize("step", ["stop", "kill"])
def test_a_stop_restores_the_sysctl_even_after_both_processes_were_killed(after, step):
    assert after(step).read(f"schedstats-after-{step}") == "0\n"


def test_a_reload_needs_no_procps(after):
    assert "procps" not in after("reload").read("packages").split()


def test_after_three_restarts_and_a_reload_a_diff_shows_the_spike_and_status_has_no_problem(after):
    assert len(set(after("restart").read("restart-pids").split())) == 3
    boot = after("spike")
    assert boot.json("status-after-spike.json")["store"]["problems"] == []
    assert "damaged" not in boot.read("journal.txt")

    _, summary = tables(boot.read("rise.txt"))[0]
    assert float(summary["run_delay"][2].rstrip("%")) > 100
    hog = next(row for row in boot.json("rise.json")["cgroups"] if row["path"] == "/system.slice/hog.service")
    kernels_ns = sum(int(line.split()[1]) for line in boot.read("hog-schedstat").splitlines())
    assert hog["current"]["run_delay_ns"] > hog["baseline"]["run_delay_ns"]
    assert hog["current"]["run_delay_ns"] + hog["baseline"]["run_delay_ns"] >= kernels_ns > 0


def test_the_package_brings_settings_manual_and_completion(after):
    assert set(after("install").read("files").split()) >= {
        "/etc/perfcmp/perfcmpd.conf", "/etc/perfcmp/hooks.d", "/usr/share/man/man1/perfcmpctl.1.gz",
        "/usr/share/man/man8/perfcmpd.8.gz", "/usr/share/man/man5/perfcmpd.conf.5.gz", "/usr/share/perfcmp/candidates",
        "/usr/share/bash-completion/completions/perfcmpctl", "/usr/share/zsh/vendor-completions/_perfcmpctl"}


def test_a_group_member_gets_a_diff(after):
    diff = after("query").read("diff.txt")
    assert all(text in diff for text in ("PCT_CHANGE", "DOMAIN", "/system.slice")), diff


def test_another_user_is_refused_and_told_of_the_group(after):
    assert re.search(r"join the group perfcmp.*\nexit 1\n$", after("query").read("refusal"), re.S)


def test_every_source_works_in_the_sandbox_at_paranoid_3(after):
    assert after("query").read("sysctls").split() == ["3", "1"]
    troubled = {source["name"]: source["reason"] for source in after("reload").json("reloaded.json")["sources"]
                if source["state"] != "ok"}
    # An x86 guest has no hardware counters; the software event that the reload adds takes the same path.
    assert "no PMU" in troubled.pop("counters")
    assert troubled == {}
    assert re.search(r"^[1-9]\d*,,page-faults,", after("reload").read("stat.csv"), re.M)


def test_profiles_have_symbols_in_the_sandbox(after):
    rows = after("spike").json("profile.json")["rows"]
    assert ("static-load", "step_spin") in {(row["dso"], row["symbol"]) for row in rows}
    assert any(row["level"] == "kernel" and row["symbol"].isidentifier() for row in rows)


def test_a_spike_reaches_an_unprivileged_hook_with_network_and_credentials(after):
    boot = after("spike")
    incident = boot.json("incident.json")
    assert incident["state"] == "firing"
    culprits = {cause["path"] for victim in incident["victims"] for cause in victim["causes"]}
    assert "/system.slice/hog.service" in culprits
    uid, hook_network, credential, host_network = boot.read("hook-context").split()
    assert uid != "0" and hook_network == host_network and credential == "secret"


def test_a_spike_reaches_the_journal(after):
    boot = after("spike")
    entries = map(json.loads, boot.read("journal").splitlines())
    assert str(boot.json("incident.json")["id"]) in {entry.get("PERFCMP_ID") for entry in entries}


@pytest.mark.parametrize("remedy, setting",
                         [("weight", "hog.service CPUWeight=10"), ("limit", "victim.service CPUQuota=")])
def test_a_printed_systemctl_command_halves_the_waiting(after, remedy, setting):
    boot = after("remedy")
    assert boot.read(f"{remedy}-command") == f"  systemctl set-property --runtime {setting}\n"
    before, cured = waiting_before_and_after(boot, remedy)
    assert cured < before / 2


def test_the_exporter_serves_loopback(after):
    boot = after("export")
    assert boot.read("export-address").startswith("0100007F:")
    assert re.search(r"^perfcmp_\w*run_delay", boot.read("metrics"), re.M)


def test_only_the_opener_holds_capabilities(after):
    privileged = []
    for unit in ("perfcmpd", "perfcmp-hooks", "perfcmp-export"):
        processes = after("sandbox").read(f"processes-{unit}").splitlines()
        assert processes, unit
        for process in filter(None, processes):
            name, uids, capabilities = re.fullmatch(r"Name: (.*) Uid: (.*?) (Cap.*)", process).groups()
            if "0" in uids.split() or any(int(mask, 16) for mask in capabilities.split()[1::2]):
                privileged.append(name)
    assert privileged == ["perfcmpd-opener"]


@pytest.mark.parametrize("unit", ["perfcmpd", "perfcmp-hooks", "perfcmp-export"])
def test_exposure_is_at_most_2(after, unit):
    report = after("sandbox").read(f"security-{unit}")
    assert float(re.search(r"exposure level for \S+: (\S+)", report)[1]) <= 2.0, report


def test_a_frozen_daemon_is_restarted_with_its_history(after):
    boot = after("freeze")
    assert "Watchdog timeout" in boot.read("journal.txt")
    assert "\nperfcmp_up 0\n" in boot.read("metrics-while-frozen")
    assert boot.json("history-after-freeze.json")["cgroups"] == boot.json("history-before.json")["cgroups"] != []


def test_an_upgrade_restarts_and_keeps_history_and_settings(after):
    boot = after("upgrade")
    assert len(set(boot.read("upgrade-pids").split())) == 2
    assert boot.json("history-after-upgrade.json")["cgroups"] == boot.json("history-before.json")["cgroups"]
    assert [state.split()[1] for state in states(boot, "units-after-upgrade").values()] == ["active"] * 4
    assert boot.read("upgraded.conf").endswith("events = page-faults\n")


def test_a_purge_leaves_nothing_and_restores_the_sysctl(after):
    boot = after("purge")
    assert set(boot.read("leftovers").split()) <= {"/run/perfcmp"}
    assert boot.read("schedstats-at-end") == "0\n"


@pytest.mark.parametrize("after", ["trixie"], indirect=True)
def test_varlinkctl_introspects_and_calls(after):
    boot = after("varlink")
    assert "method GetCgroups" in boot.read("introspection")
    assert "/system.slice/perfcmpd.service" in {row["path"] for row in boot.json("call.json")["cgroups"]}
