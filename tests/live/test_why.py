"""`why`, workload names and the comparisons that rest on them, against staged contention."""
import contextlib
import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.paths import PLACE
from harness.wait import wait_until

CPU = [max(os.sched_getaffinity(0))]
N_EPOCHS = 8
OLD_POD, NEW_POD = "web-7d4b9c8f6d-x2k9p", "web-5f6c7b9d44-q8wzt"


def make_pod(cgroups, folder, name, digit):
    """The cgroup of its container, and what the kubelet would leave in its log folders."""
    uid, container = "-".join(digit * length for length in (8, 4, 4, 4, 12)), digit * 64
    (folder / "pods" / f"shop_{name}_{uid}").mkdir(parents=True)
    (folder / "containers").mkdir(exist_ok=True)
    (folder / "containers" / f"{name}_shop_nginx-{container}.log").touch()
    return cgroups.make(f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice/cri-containerd-{container}.scope")


def make_docker_container(cgroups, folder, name, digit):
    (folder / "docker" / (digit * 64)).mkdir(parents=True)
    (folder / "docker" / (digit * 64) / "config.v2.json").write_text(json.dumps({"ID": digit * 64, "Name": f"/{name}"}))
    return cgroups.make(f"docker-{digit * 64}.scope", weight=300, limit=1.5)


@pytest.fixture(scope="module")
def deploy(module_start_daemon, module_cgroups, module_start_load):
    """A pod runs alone; then the next version of it runs under new ids, beside a container that hogs its CPU."""
    module_cgroups.set_weight(10000)
    daemon = module_start_daemon(start=False, interval="100ms" if PLACE == "host" else "250ms")
    folder = daemon.directory
    daemon.config_path.write_text(f"[names]\npod_logs = {folder}/pods\ncontainer_logs = {folder}/containers\n"
                                  f"docker = {folder}/docker\n[profile]\nrate = {499 if PLACE == 'host' else 19}\n")
    old = make_pod(module_cgroups, folder, OLD_POD, "a")
    load = module_start_load("spin", old, cpus=CPU)
    daemon.start()

    def window():
        first = daemon.wait_epochs(1) + 1
        return f"{first}..{daemon.wait_epoch(first + N_EPOCHS - 1)}"

    before = window()
    load.stop()
    new, hog = make_pod(module_cgroups, folder, NEW_POD, "b"), make_docker_container(module_cgroups, folder, "etl", "c")
    loads = [module_start_load("spin", group, cpus=CPU) for group in (new, hog)]
    after = window()
    if PLACE == "host":
        wait_until(lambda: daemon.ctl.json("why", "--cgroup", new.path)["culprits"][0]["functions"], "samples")
    for load in loads:
        load.stop()
    return SimpleNamespace(ctl=daemon.ctl, old=old, new=new, hog=hog, before=before, after=after,
                           pair=("--epochs", after, "--vs", f"epochs:{before}"))


@pytest.mark.host
@pytest.mark.guests("v17")
@pytest.mark.sanitized
def test_why_names_the_pod_and_the_container_that_delays_it(deploy):
    text = deploy.ctl("why", "--cgroup", f"shop/{NEW_POD}", "--epochs", deploy.after)
    lines = text.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100, text
    assert re.search(rf"shop/{NEW_POD} waited .* of that behind etl\b", text), text
    assert re.search(r"neighbour +etl +\d+% +[\d.]+ m?s +0\.\d\d +300 +1\.50\n", text), text
    assert "Try: " in text
    assert deploy.ctl("why", "--csv", "--cgroup", deploy.new.path).splitlines()[1].startswith(
        f"neighbour,{deploy.hog.path},etl,")


@pytest.mark.host
@pytest.mark.sanitized
def test_why_names_the_hottest_function_of_the_culprit(deploy):
    hottest = deploy.ctl.json("why", "--cgroup", deploy.new.path)["culprits"][0]["functions"][0]
    assert (os.path.basename(hottest["dso"]), hottest["symbol"]) == ("load", "step_spin")


@pytest.mark.host
@pytest.mark.guests("v17")
@pytest.mark.sanitized
def test_a_workload_restarted_under_a_new_id_is_one_row_in_a_diff(deploy):
    rows = deploy.ctl.json("diff", *deploy.pair)["cgroups"]
    containers = [row for row in rows if row["path"] in (deploy.old.path, deploy.new.path)]
    assert [(row["baseline"]["path"], row["current"]["path"], row["label"]) for row in containers] == [
        (deploy.old.path, deploy.new.path, f"shop/{NEW_POD}/nginx")]
    assert containers[0]["baseline"]["cpu_time_ns"] > 0 and containers[0]["current"]["cpu_time_ns"] > 0
    pods = [row for row in rows if row["workload"] == "pod:shop/web"]
    assert [(row["baseline"]["path"], row["current"]["path"]) for row in pods] == [
        (deploy.old.parent.path, deploy.new.parent.path)]


@pytest.mark.host
@pytest.mark.guests("v17")
@pytest.mark.sanitized
def test_fail_if_follows_the_workload_across_the_deploy(deploy):
    def gate(condition, status):
        return deploy.ctl.run("diff", *deploy.pair, "--cgroup", deploy.new.path, "--fail-if", condition, status=status)

    assert "'run_delay>+20%' holds" in gate("run_delay>+20%", 3).stderr
    # Against the new path alone, its CPU time would have risen from nothing.
    assert gate("cpu_time>+20%", 0).stderr == ""


def on_terminal(ctl, *args):
    ours, theirs = pty.openpty()
    with ctl.popen(*args, "--no-pager", stdout=theirs, stdin=subprocess.DEVNULL, env={"NO_COLOR": "1"}):
        os.close(theirs)
        output = b""
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(65536):
                output += chunk
    return output.decode()


@pytest.mark.host
@pytest.mark.guests("v17")
@pytest.mark.sanitized
def test_diff_has_what_stands_out_in_every_form(deploy):
    args = "diff", *deploy.pair, "--cgroup", deploy.new.path
    for text in on_terminal(deploy.ctl, *args), deploy.ctl(*args):
        assert re.search(rf"What stands out.*run delay [^\n]* shop/{NEW_POD}/nginx", text, re.S), text
    standouts = deploy.ctl.json(*args)["standouts"]
    assert (deploy.new.path, "run_delay") in [(standout["path"], standout["metric"]) for standout in standouts]
    assert f"\nstandout,{deploy.new.path},,run_delay," in deploy.ctl(*args, "--csv")


@pytest.mark.guests("v17")
def test_names_come_from_root_only_folders_even_late(start_daemon, cgroups, start_load, tmp_path):
    pod = make_pod(cgroups, tmp_path, OLD_POD, "d")
    start_load("spin", pod, cpus=CPU, threads=2)
    daemon = start_daemon(interval="250ms")

    def label():
        victims = daemon.ctl.json("why", "--cgroup", pod.path)["victims"]
        return victims and victims[0]["label"]

    assert wait_until(label, "the pod to wait") == "pod-dddddddd/dddddddddddd"
    with contextlib.ExitStack() as stack:
        for name in "pods", "containers":
            (tmp_path / name).chmod(0o700)
            Path("/var/log", name).mkdir(0o700)
            stack.callback(shutil.rmtree, Path("/var/log", name))
            shutil.copytree(tmp_path / name, Path("/var/log", name), dirs_exist_ok=True)
        wait_until(lambda: label() == f"shop/{OLD_POD}/nginx", "the pod's name")
