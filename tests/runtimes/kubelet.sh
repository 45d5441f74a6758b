# shellcheck shell=bash
# A kubelet with containerd runs the chart's pod beside a victim and a hog. The evidence goes to /share.
set -e
# shellcheck source=/dev/null
. "$SOURCE/tests/harness/guest-functions.sh"
cd /share
export CONTAINERD_NAMESPACE=k8s.io

systemctl stop docker.socket docker containerd
systemctl reset-failed
# The guest's root is an overlay, on which no other can be made.
for directory in /var/lib/{containerd,kubelet}; do
    mkdir -p "$directory"
    mount -t tmpfs none "$directory"
done
mkdir -p /etc/containerd /opt/cni/{bin,conf} /run/pods
cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/load:1"
cni = {bin_dir = "/opt/cni/bin", conf_dir = "/opt/cni/conf"}
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
END

# The guest has no network devices, so each pod's address is one more of its own loopback.
echo '{"cniVersion": "1.0.0", "name": "pods", "type": "loopback"}' >/opt/cni/conf/pods.conf
cat >/opt/cni/bin/loopback <<'END'
#!/bin/sh
[ "$CNI_COMMAND" = ADD ] || exit 0
nsenter --net="$CNI_NETNS" /share/busybox sh -c '/share/busybox ip link set lo up; /share/busybox ip addr add 10.0.0.2/32 dev lo' 2>/dev/null
echo "{\"cniVersion\": \"1.0.0\", \"interfaces\": [{\"name\": \"$CNI_IFNAME\", \"sandbox\": \"$CNI_NETNS\"}],"
echo '"ips": [{"address": "10.0.0.2/32", "interface": 0}]}'
END
chmod +x /opt/cni/bin/loopback busybox kubelet
systemctl start dbus containerd
for image in load perfcmp; do
    ctr images import $image.tar
done

# A static pod can have no ConfigMap. This is how the kubelet would lay one out.
mkdir -p /run/hooks/..1
install -m 555 hook /run/hooks/..1/keep
ln -s ..1 /run/hooks/..data
ln -s ..data/keep /run/hooks/keep
mkdir /run/config
cp perfcmpd.conf /run/config

# The node's name ends the name of a static pod, as a ReplicaSet's suffix would.
cp perfcmp.json web-old.json /run/pods
systemd-run --unit=kubelet /share/kubelet --config /share/kubelet.json --hostname-override x2k9p

container() {
    ctr containers list -q "labels.\"io.kubernetes.container.name\"==$1" | grep -Ff <(ctr tasks list -q)
}

inside() {
    ctr tasks exec --exec-id "$RANDOM$RANDOM" "$(container "$1")" "${@:2}"
}

perfcmpctl() {
    inside perfcmpd perfcmpctl "$@"
}

# wait_until gives up sooner than an emulated kubelet starts.
patiently() {
    wait_until "$@" || wait_until "$@" || wait_until "$@"
}

has_run() {
    perfcmpctl cgroups --last 5s --cgroup "$1"
}

journalctl --follow -u kubelet -u containerd >journal.txt &
trap 'tail -n 20 journal.txt /var/log/pods/*/*/*.log' EXIT
for name in perfcmpd exporter hooks app; do
    patiently container $name
done
patiently has_run 'shop/web-*/app'
first=$(($(epoch) + 1))
wait_epochs 5
before=$first..$(epoch)

rm /run/pods/web-old.json
cp web-new.json report.json /run/pods
patiently has_run 'shop/web-5f6c7b9d44-*/app'
patiently has_run 'batch/report-*/job'
first=$(($(epoch) + 1))
wait_epochs 15
after=$first..$(epoch)

perfcmpctl why --epochs "$after" --cgroup 'shop/web-*' >why.txt
perfcmpctl why --epochs "$after" --json >why.json
perfcmpctl diff --epochs "$after" --vs "epochs:$before" --json >diff.json
perfcmpctl status --json >status.json
inside exporter wget -qO - http://10.0.0.2:9871/metrics >metrics
wait_until inside hooks cat /var/lib/perfcmp-hooks/incident.json >incident.json
grep -slx 'perfcmp.*' /proc/[0-9]*/comm | sed s/comm/status/ | xargs grep -shE '^(Name|Uid|CapEff):' | xargs -n 9 >processes
cat /proc/sys/kernel/{sched_schedstats,perf_event_paranoid} >sysctls

rm /run/pods/perfcmp.json
daemon_is_gone() {
    ! grep -qsx 'perfcmpd.*' /proc/[0-9]*/comm
}
patiently daemon_is_gone
cat /proc/sys/kernel/sched_schedstats >schedstats-at-end
ls /var/lib/perfcmp/history >history
