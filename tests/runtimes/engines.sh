# shellcheck shell=bash
# Docker and Podman beside the daemon on the host. The evidence goes to /share.
set -e
# shellcheck source=/dev/null
. "$SOURCE/tests/harness/guest-functions.sh"
cd /share

systemctl stop docker.socket docker containerd
systemctl reset-failed
# The guest's root is an overlay, on which no other can be made. Docker's root is not at its usual place.
for directory in /srv/docker /var/lib/{containers,containerd}; do
    mkdir -p "$directory"
    mount -t tmpfs -o mode=700 none "$directory"
done
mkdir -p /etc/docker
echo '{"data-root": "/srv/docker", "bridge": "none", "iptables": false, "ip6tables": false}' >/etc/docker/daemon.json
systemctl start dbus docker
podman load -i load.tar
podman save localhost/load:1 | docker load

# The programs are built for another release, so they run with the image's libraries.
podman load -i perfcmp.tar
root=$(podman image mount localhost/perfcmp:"$(cat version)")
cp -r "$root/usr/lib/x86_64-linux-gnu" /run/libraries
cp "$root"/usr/lib64/* /run/libraries
perfcmpd() {
    exec /run/libraries/ld-linux-x86-64.so.2 --library-path /run/libraries "$PERFCMP_BUILD/perfcmpd" "$@"
}
perfcmpctl() {
    /run/libraries/ld-linux-x86-64.so.2 --library-path /run/libraries "$PERFCMP_BUILD/perfcmpctl" "$@"
}
printf '[names]\ndocker = /srv/docker/containers\n' >perfcmpd.conf
start_daemon --config /share/perfcmpd.conf

options=(--detach --network=none localhost/load:1 /busybox taskset 2 /load)
serve() {
    docker run --name "$1" --label com.docker.compose.project=shop --label com.docker.compose.service=web \
        "${options[@]}" burst --work 20000 --rate 50
}

window() {
    wait_epochs 2
    local first=$(($(epoch) + 1))
    wait_epochs 8
    echo "$first..$(epoch)"
}

serve shop-web-1
before=$(window)
docker rm --force shop-web-1
serve shop-web-2
podman run --rm --name report "${options[@]}" spin --name cruncher --threads 3
after=$(window)

cp /var/lib/containers/storage/overlay-containers/volatile-containers.json .
perfcmpctl why --epochs "$after" --cgroup shop-web-2 >why.txt
perfcmpctl diff --epochs "$after" --vs "epochs:$before" --json >diff.json
perfcmpctl status --json >status.json

docker rm --force shop-web-2
podman kill report

# Each takes a tenth of a CPU, in bursts that do not fit its limit.
for engine in docker podman; do
    $engine run --name $engine-tight --cpus 0.15 "${options[@]}" serve --work 30000 --rate 3
done
wait_epochs 2
first=$(($(epoch) + 1))
wait_epochs 30
for engine in docker podman; do
    perfcmpctl why --epochs "$first..$(epoch)" --cgroup $engine-tight | tee $engine-why.txt | grep "^  $engine " >$engine-command
done
waited() {
    cat /proc/uptime "/proc/$($1 inspect --format '{{.State.Pid}}' "$1-tight")"/task/*/schedstat
}
for engine in docker podman; do
    waited $engine >$engine-0
    wait_epochs 5
    waited $engine >$engine-1
    sh -e $engine-command
    waited $engine >$engine-2
    wait_epochs 5
    waited $engine >$engine-3
done
