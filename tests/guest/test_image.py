"""The image under real containerd, with no network and no systemd. tests/runtimes has the slow cases."""
import re
from pathlib import Path

from harness import images, oci
from harness.guest import Guest
from harness.paths import SOURCE

SCRIPT = """
mkdir -p /var/lib/containerd
mount -t tmpfs none /var/lib/containerd
containerd --config /share/containerd.toml 2>/share/containerd.log &
wait_until test -S /run/containerd/containerd.sock
ctr images import /share/perfcmp.tar
ctr images import /share/load.tar
tasks=/run/containerd/io.containerd.runtime.v2.task
ctr run --detach --null-io --read-only --with-ns pid:/proc/1/ns/pid $CAPABILITIES \\
    --mount type=bind,src=/sys/fs/cgroup,dst=/sys/fs/cgroup,options=rbind:ro \\
    --mount type=bind,src=$tasks,dst=$tasks,options=bind:ro \\
    --mount type=tmpfs,src=none,dst=/var/lib/perfcmp "$(ctr images list -q | grep perfcmp:)" daemon
perfcmpctl() {
    ctr tasks exec --exec-id $$ daemon perfcmpctl "$@"
}
wait_until perfcmpctl status

# As nerdctl starts a container.
run() {
    ctr run --detach --null-io --annotation "nerdctl/name=$1" localhost/load:1 "$(printf %064d 0 | tr 0 "$2")" \\
        /busybox taskset 2 /load spin --name "$1-thread"
}
run web 1
run hog 2
names_the_function() {
    perfcmpctl why --last 5s --cgroup web >/share/why.txt && grep -q step_spin /share/why.txt
}
wait_until names_the_function
"""


def test_the_image_names_a_culprit_outside_its_container(tmp_path):
    chart = (SOURCE / "packaging/helm/perfcmp/templates/daemonset.yaml").read_text()
    capabilities = " ".join(f"--cap-add=CAP_{name}" for name in re.findall(r"^ +- ([A-Z_]+)\b", chart, re.M))
    runtime = images.unpacked_package("containerd", "runc")
    files = {"perfcmp.tar": Path(oci.product_image()).read_bytes(), "load.tar": oci.load_image(tmp_path).read_bytes(),
             "containerd.toml": 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'}
    boot = Guest("v15", cpus=2, files=files).run(
        f"PATH={runtime}/usr/bin:{runtime}/usr/sbin:$PATH CAPABILITIES='{capabilities}'\n{SCRIPT}")
    assert re.search(r"web waited .* behind hog\b.*hog-thread", " ".join(boot.read("why.txt").split()))
