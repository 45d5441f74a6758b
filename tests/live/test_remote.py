"""-H, through a real sshd on loopback."""
import os
import shutil
import subprocess

import pytest

from harness.images import unpacked_package
from harness.paths import BUILD
from harness.servers import free_port, serving

pytestmark = [pytest.mark.host, pytest.mark.calm]


@pytest.fixture(scope="module")
def through_ssh(tmp_path_factory):
    """An environment in which `ssh far-host` logs in to this machine, where a shell greets and finds the build."""
    home = tmp_path_factory.mktemp("ssh")
    for key in "host", "user":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / key], check=True)
    port = free_port()
    (home / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {home}/host
        AuthorizedKeysFile {home}/user.pub
        PasswordAuthentication no
        StrictModes no
        PidFile none
        ForceCommand echo Welcome; PATH={BUILD}:$PATH; eval "$SSH_ORIGINAL_COMMAND"
        """)
    (home / "known_hosts").write_text(f"[127.0.0.1]:{port} {(home / 'host.pub').read_text()}")
    (home / "ssh_config").write_text(f"""
        HostName 127.0.0.1
        Port {port}
        IdentityFile {home}/user
        UserKnownHostsFile {home}/known_hosts
        BatchMode yes
        """)
    (home / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {home}/ssh_config "$@"\n')
    (home / "ssh").chmod(0o755)

    # sshd wants a user and a directory of its own; it gets them in a private mount namespace.
    (home / "passwd").write_text(f"root:*:0:0::{home}:/bin/sh\nsshd:*:65534:65534::/run/sshd:/bin/false\n")
    private = 'mount --bind "$1" /etc/passwd && mount -t tmpfs none /run && mkdir /run/sshd && shift && exec "$@"'
    tree = unpacked_package("openssh-server", "libwrap0", "libnsl2", "libtirpc3")
    command = ["unshare", "--mount", "sh", "-c", private, "sh", home / "passwd",
               "env", f"LD_LIBRARY_PATH={tree}/usr/lib/x86_64-linux-gnu:{tree}/lib/x86_64-linux-gnu",
               tree / "usr/sbin/sshd", "-Def", home / "sshd_config"]
    with serving(command, port, home / "log"):
        yield {"PATH": f"{home}:{os.environ['PATH']}"}


def test_a_remote_query_equals_a_local_one(daemon, ctl, through_ssh, tmp_path):
    odd_path = tmp_path / "it's $(a) socket"
    odd_path.symlink_to(daemon.socket)
    window = ["--epochs", f"2..{daemon.wait_epochs(2)}"]
    for command in "cgroups", "report":
        assert ctl("-H", "root@far-host", "--socket", odd_path, command, *window, env=through_ssh) == daemon.ctl(
            command, *window)

    ctl("save", "-o", tmp_path / "far.pcmp", "-H", "far-host", "--socket", daemon.socket, *window, env=through_ssh)
    assert ctl.json("cgroups", "-i", tmp_path / "far.pcmp")["cgroups"] == daemon.ctl.json("cgroups", *window)["cgroups"]


def test_remote_failures_are_explained(ctl, through_ssh, tmp_path):
    message = ctl.error("status", "-H", "far-host", "--socket", tmp_path / "absent", env=through_ssh)
    assert "perfcmpd is not running" in message and "cannot reach the daemon on far-host" in message
    assert "Permission denied" in ctl.error("status", "-H", "stranger@far-host", env=through_ssh)
