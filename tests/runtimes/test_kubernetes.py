"""The chart, before Helm, a real API server, and a real kubelet with containerd."""
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import images
from harness.debian import check
from harness.guest import Guest
from harness.paths import SOURCE
from harness.servers import free_port, serving
from harness.wait import wait_until

CHART = SOURCE / "packaging/helm/perfcmp"
CONFIG = "[rule slow]\ncgroup = shop/*\nthreshold = 30%\n"
HOOK = """#!/bin/sh
[ "$PERFCMP_RULE" = slow ] || exit 0
cd "$STATE_DIRECTORY" && cat >new && mv new incident.json
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "cgroupDriver": "systemd",
    "staticPodPath": "/run/pods", "enableServer": False, "healthzPort": 0, "resolvConf": "", "evictionHard": {},
    "localStorageCapacityIsolation": False, "makeIPTablesUtilChains": False,
    "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"}}


@pytest.fixture(scope="module")
def programs():
    return images.conda_programs("kubernetes-node", "kubernetes-server", "kubernetes-client", "kubernetes-helm", "etcd")


def values_file(directory, **hooks):
    values = {"config": CONFIG, "hooks": {"scripts": {"keep": HOOK}, **hooks}}
    (directory / "values.json").write_text(json.dumps(values))
    return directory / "values.json"


def test_helm_lint_passes(programs, tmp_path):
    check(programs / "helm", "lint", "--strict", CHART)
    check(programs / "helm", "lint", "--strict", CHART, "-f", values_file(tmp_path), "--set=exporter.podMonitor=true")


def test_a_real_api_server_accepts_the_chart(programs, tmp_path):
    etcd, peer, api = (f"127.0.0.1:{free_port()}" for _ in range(3))
    check("openssl", "genrsa", "-out", tmp_path / "key", "2048")
    (tmp_path / "tokens").write_text("secret,admin,1,system:masters\n")
    (tmp_path / "config").write_text(json.dumps({
        "current-context": "it", "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "users": [{"name": "it", "user": {"token": "secret"}}], "clusters": [{"name": "it", "cluster": {
            "server": f"https://{api}", "certificate-authority": f"{tmp_path}/apiserver.crt"}}]}))
    environment = {"KUBECONFIG": tmp_path / "config", "HOME": tmp_path}
    store = [programs / "etcd", f"--data-dir={tmp_path}/etcd", f"--listen-peer-urls=http://{peer}",
             f"--listen-client-urls=http://{etcd}", f"--advertise-client-urls=http://{etcd}"]
    server = [programs / "kube-apiserver", f"--etcd-servers=http://{etcd}", f"--cert-dir={tmp_path}",
              "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
              f"--secure-port={api.split(':')[1]}", f"--token-auth-file={tmp_path}/tokens",
              "--service-account-issuer=test", f"--service-account-key-file={tmp_path}/key",
              f"--service-account-signing-key-file={tmp_path}/key"]
    with (serving(store, int(etcd.split(":")[1]), tmp_path / "etcd.log"),
          serving(server, int(api.split(":")[1]), tmp_path / "api.log")):
        wait_until(lambda: subprocess.run([programs / "kubectl", "get", "--raw=/readyz"], env=environment,
                                          capture_output=True).returncode == 0, "the API server", poll=0.5)
        for name, options in ("plain", []), ("full", ["-f", values_file(tmp_path, credentials="webhook")]):
            check(programs / "helm", "install", name, CHART, "-n", name, "--create-namespace", *options,
                  env=environment)
            manifests = check(programs / "helm", "get", "manifest", name, "-n", name, env=environment)
            subprocess.run([programs / "kubectl", "apply", "--validate=strict", "--dry-run=server", "-f", "-"],
                           input=manifests, text=True, env=environment, check=True)
        made = json.loads(check(programs / "kubectl", "get", "daemonsets", "-A", "-o", "json", env=environment))
    assert [[container["name"] for container in item["spec"]["template"]["spec"]["containers"]]
            for item in made["items"]] == [["perfcmpd", "exporter", "hooks"], ["perfcmpd", "exporter"]]


def pod(namespace, name, spec):
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
                       "spec": spec})


def load_pod(namespace, name, container, *args):
    return pod(namespace, name, {"terminationGracePeriodSeconds": 0, "containers": [{
        "name": container, "image": "localhost/load:1", "command": ["/busybox", "taskset", "2", "/load", *args]}]})


@pytest.fixture(scope="module")
def boot(programs, system, image_files, tmp_path_factory):
    rendered = check(programs / "helm", "template", "perfcmp", CHART, "--show-only=templates/daemonset.yaml", "-f",
                     values_file(tmp_path_factory.mktemp("values")))
    spec = yaml.safe_load(rendered)["spec"]["template"]["spec"]
    for volume in spec["volumes"]:
        if volume.pop("configMap", None):
            volume["hostPath"] = {"path": f"/run/{volume['name']}"}
    web = ["burst", "--name=server", "--work=20000", "--rate=50"]
    files = {**image_files, "kubelet": (programs / "kubelet").read_bytes(), "kubelet.json": json.dumps(KUBELET),
             "busybox": Path(shutil.which("busybox")).read_bytes(), "hook": HOOK, "perfcmpd.conf": CONFIG,
             "perfcmp.json": pod("perfcmp", "perfcmp", spec),
             "web-old.json": load_pod("shop", "web-7d4b9c8f6d", "app", *web),
             "web-new.json": load_pod("shop", "web-5f6c7b9d44", "app", *web),
             "report.json": load_pod("batch", "report", "job", "spin", "--name=cruncher", "--threads=3")}
    return Guest("v17", cpus=2, system=system, files=files).run("bash tests/runtimes/kubelet.sh", timeout=2400)


def test_why_in_the_pod_names_both_pods_the_thread_and_the_function(boot):
    text = " ".join(boot.read("why.txt").split())
    print(boot.read("why.txt"))
    assert re.search(r"shop/web-5f6c7b9d44-x2k9p(/app)? waited .* behind batch/report-x2k9p/job", text)
    assert "cruncher" in text and "step_spin" in text
    victim = next(victim for victim in boot.json("why.json")["victims"]
                  if victim["label"] == "shop/web-5f6c7b9d44-x2k9p/app")
    cause = victim["causes"][0]
    assert (cause["label"], cause["tasks"][0]["thread"]) == ("batch/report-x2k9p/job", "cruncher")


def test_the_victim_is_followed_across_a_redeploy(boot):
    (row,) = (row for row in boot.json("diff.json")["cgroups"] if re.fullmatch("shop/web-.*/app", row["label"] or ""))
    assert row["baseline"]["path"] != row["current"]["path"]
    assert row["baseline"]["cpu_time_ns"] > 0 and row["current"]["run_delay_ns"] > row["baseline"]["run_delay_ns"]


def test_every_source_works_with_the_charts_privileges(boot):
    sources = {source["name"]: source["reason"] for source in boot.json("status.json")["sources"]}
    assert "no PMU" in sources.pop("counters") and set(sources.values()) == {None}
    assert boot.read("sysctls").split() == ["1", "3"] and boot.read("schedstats-at-end") == "0\n"
    assert "history.db" in boot.read("history").split()


def test_the_exporter_and_hooks_work_and_only_the_opener_has_privileges(boot):
    assert 'perfcmp_blame_seconds_total{culprit="pod:batch/report",victim="pod:shop/web"}' in boot.read("metrics")
    assert (boot.json("incident.json")["rule"], boot.json("incident.json")["host"]) == ("slow", "x2k9p")
    processes = [line.split() for line in boot.read("processes").splitlines()]
    assert sorted((words[1], words[3], int(words[8], 16) != 0) for words in processes if "reader" not in words[1]) == [
        ("perfcmpctl", "59872", False), ("perfcmpctl", "59872", False), ("perfcmpd", "59871", False),
        ("perfcmpd-opener", "0", True)]
