#!/busybox sh
# shellcheck shell=dash
# A guest's first process. It puts a writable layer over the read-only root that the host lends, and hands over to
# guest-run.sh or to systemd. The host's instructions are in /share/settings.
set -e
/busybox mkdir -p /dev /proc /share /lower /layer /new
/busybox mount -t proc proc /proc
mount -t devtmpfs dev /dev

load_modules() {
    for module in "/modules/$1"/*.ko; do
        # Of several drivers for one algorithm, those that need a newer CPU refuse to load.
        insmod "$module" || true
    done
}

mount_9p() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

load_modules root
mount_9p share /share cache=mmap
# shellcheck source=/dev/null
. /share/settings

mount_9p root /lower ro,cache=loose
mount -t tmpfs -o mode=755 layer /layer
mkdir /layer/upper /layer/work
mount -t overlay -o lowerdir=/lower,upperdir=/layer/upper,workdir=/layer/work root /new
[ -z "$GUEST_FOREIGN_ROOT" ] || mount_9p source "/new$SOURCE" ro,cache=loose
[ -z "$GUEST_FOREIGN_ROOT" ] || mount_9p build "/new$PERFCMP_BUILD" ro,cache=loose
if [ -n "$GUEST_DISK" ]; then
    load_modules disk
    mkdir -p /new/disk
    mount -t ext4 /dev/vda /new/disk
fi
for directory in dev share; do
    mkdir -p /new/$directory
    mount --move /$directory /new/$directory
done
cd /new

if [ -n "$GUEST_SYSTEMD" ]; then
    cp ".$SOURCE/tests/harness/guest-run.service" etc/systemd/system/
    exec switch_root /new /lib/systemd/systemd --unit=guest-run.service
fi

mkdir -p proc sys run tmp dev/pts dev/shm
mount -t proc proc proc
mount -t sysfs sys sys
mount -t tracefs tracefs sys/kernel/tracing
mount -t debugfs debugfs sys/kernel/debug
mount -t devpts -o ptmxmode=666 devpts dev/pts
mount -t tmpfs -o mode=755 run run
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
ip link set lo up

v2=sys/fs/cgroup
if [ "$GUEST_CGROUPS" != v2 ]; then
    v2=sys/fs/cgroup/unified
    mount -t tmpfs -o mode=755 cgroups sys/fs/cgroup
    mkdir sys/fs/cgroup/cpu
    mount -t cgroup -o cpu,cpuacct cgroup sys/fs/cgroup/cpu
fi
if [ "$GUEST_CGROUPS" != v1 ]; then
    mkdir -p $v2
    mount -t cgroup2 cgroup2 $v2
    # Until this file is first written, new cgroups cannot have perf events.
    controller=cpu
    [ "$GUEST_CGROUPS" = v2 ] || controller=pids
    echo +$controller >$v2/cgroup.subtree_control
fi
exec switch_root /new /bin/sh "$SOURCE/tests/harness/guest-run.sh"
