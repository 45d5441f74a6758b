"""The names of containers, from files as the runtimes leave them. tests/runtimes has the runtimes themselves."""
import json
import os
import signal
import subprocess

import pytest

from harness.stretch import source
from harness.wait import wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]


def write_private(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    path.write_text(json.dumps(content))


def label_of(daemon, group):
    return next((row["label"] for row in daemon.ctl.json("cgroups")["cgroups"] if row["path"] == group.path), None)


@pytest.mark.sanitized
def test_moved_folders_are_read_with_privileges_and_a_brief_run_gets_its_name(start_daemon, cgroups, tmp_path):
    write_private(tmp_path / "docker" / ("a" * 64) / "config.v2.json", {"Name": "/db"})
    write_private(tmp_path / "podman/volatile-containers.json", [{"id": "b" * 64, "names": ["systemd-cache"]}])
    for digit, name in ("c", "queue"), ("d", "bare"):
        write_private(tmp_path / "containerd/default" / (digit * 64) / "config.json",
                      {"annotations": {"nerdctl/name": name}})
    daemon = start_daemon("[names]\n" + "".join(f"{key} = {tmp_path}/{key}\n"
                                                for key in ("docker", "podman", "containerd")))
    shapes = {"db": f"docker-{'a' * 64}.scope", "systemd-cache": f"libpod-payload-{'b' * 64}",
              "queue": f"nerdctl-{'c' * 64}.scope", "bare": "d" * 64}
    groups = {name: cgroups.make(shape) for name, shape in shapes.items()}
    for group in groups.values():
        subprocess.run(group.command("true"), check=True)
    for name, group in groups.items():
        wait_until(lambda: label_of(daemon, group) == name, f"the name {name}", poll=0.2)
    assert source(daemon, "names")["state"] == "ok"


def test_status_tells_of_nameless_containers_until_a_reload_names_their_folder(start_daemon, cgroups, start_load,
                                                                               tmp_path):
    write_private(tmp_path / "moved" / ("a" * 64) / "config.v2.json", {"Name": "/db"})
    daemon = start_daemon(f"[names]\ndocker = {tmp_path}/absent\n")
    group = cgroups.make(f"docker-{'a' * 64}.scope")
    start_load("sleep", group, rate=50)
    reason = wait_until(lambda: source(daemon, "names")["reason"], "a complaint", poll=0.2)
    assert f"{tmp_path}/absent: No such file" in reason and "set `docker` under [names]" in reason

    daemon.reload(f"[names]\ndocker = {tmp_path}/moved\n")
    wait_until(lambda: label_of(daemon, group) == "db", "the name", poll=0.2)
    assert source(daemon, "names")["state"] == "ok"


def test_a_file_that_hangs_stops_no_epoch_and_no_other_names(start_daemon, cgroups, start_load, tmp_path):
    write_private(tmp_path / "podman/containers.json", [{"id": "b" * 64, "names": ["cache"]}])
    # A FUSE mount that nobody serves hangs whoever looks into it.
    hang = ('exec 9<>/dev/fuse && mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 hung "$0" && '
            'exec "$@"')
    (tmp_path / "docker").mkdir()
    daemon = start_daemon(f"[names]\ndocker = {tmp_path}/docker\npodman = {tmp_path}/podman\n",
                          prefix=["unshare", "--mount", "sh", "-c", hang, tmp_path / "docker"])
    start_load("sleep", cgroups.make(f"docker-{'a' * 64}.scope"), rate=50)
    wait_until(lambda: "hangs" in (source(daemon, "names")["reason"] or ""), "the hang to be noticed", poll=0.2)
    group = cgroups.make(f"libpod-{'b' * 64}.scope")
    start_load("sleep", group, rate=50)
    wait_until(lambda: label_of(daemon, group) == "cache", "the other name", poll=0.2)
    daemon.wait_epochs(3)
    daemon.stop()


def test_a_pid_namespace_is_told_of_and_no_user_is_needed(start_daemon, tmp_path):
    (tmp_path / "passwd").write_text("root:x:0:0::/:/bin/sh\n")
    (tmp_path / "nsswitch.conf").write_text("passwd: files\n")
    hide = 'for name in passwd nsswitch.conf; do mount --bind "$0/$name" /etc/$name; done && exec "$@"'
    daemon = start_daemon(prefix=["unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", hide, tmp_path])
    assert "in a PID namespace" in source(daemon, "profile")["reason"]
    assert daemon.status()["uid"] == 65534
    os.kill(daemon.pids()[1], signal.SIGTERM)
    assert daemon.process.wait() == 0
