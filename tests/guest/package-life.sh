# shellcheck shell=bash
# The life of the package on a system that runs systemd. Each step leaves its evidence in /share for test_package.py.

as_user() {
    setpriv --reuid=4000 --regid=4000 "$@"
}

property() {
    systemctl show --value --property="$2" "$1"
}

step_install() {
    # Indexing the manual takes minutes under emulation.
    rm -f /var/lib/man-db/auto-update
    dpkg -i /share/perfcmp.deb
    for unit in perfcmpd.socket perfcmpd perfcmp-hooks perfcmp-export; do
        echo "$unit $(property $unit UnitFileState) $(property $unit ActiveState)"
    done >units
    dpkg -L perfcmp >files
}

hook_hears_of_hog() {
    for _ in $(seq 20); do
        sleep 1
        grep -ls "firing.*hog.service" /var/lib/perfcmp-hooks/incident-* >first && return
    done
    return 1
}

step_spike() {
    cat >/etc/perfcmp/hooks.d/keep <<'END'
#!/bin/sh
cd "$STATE_DIRECTORY" || exit
{ id -u; readlink /proc/self/ns/net; } >"new-$$" && mv "new-$$" context
cat >new && mv new "incident-$$"
END
    chmod 755 /etc/perfcmp/hooks.d/keep
    systemd-run --unit=victim taskset -c 1 /build/tests/load spin --rate 20
    # The default rule wants a baseline of 30 epochs.
    sleep 20
    wait_until has_epoch 33
    # On a busy host the guest's own chores can open an incident first, which the spike would only join.
    for _ in 1 2 3; do
        wait_until sh -c '! perfcmpctl alerts | grep firing'
        systemd-run --unit=hog taskset -c 1 /build/tests/load spin --threads 32
        hook_hears_of_hog && break
        systemctl stop hog
    done
    cp "$(head -n 1 first)" incident.json
    { cat /var/lib/perfcmp-hooks/context; readlink /proc/self/ns/net; } >hook-context
    perfcmpctl profile --json >profile.json
    systemctl stop hog victim
    journalctl --sync
    journalctl --output=json _SYSTEMD_UNIT=perfcmpd.service >journal
}

step_query() {
    as_user --groups=perfcmp perfcmpctl diff --last 10s >diff.txt
    as_user --groups=perfcmp perfcmpctl status --json >status.json
    as_user --clear-groups perfcmpctl diff 2>refusal || echo "exit $?" >>refusal
    cat /proc/sys/kernel/{perf_event_paranoid,sched_schedstats} >sysctls
}

step_reload() {
    printf '[counters]\nevents = page-faults\n' >>/etc/perfcmp/perfcmpd.conf
    systemctl reload perfcmpd
    wait_epochs 3
    perfcmpctl status --json >reloaded.json
    perfcmpctl stat --last 2s -e page-faults -x, >stat.csv
}

step_export() {
    systemctl start perfcmp-export
    wait_until grep -q ' 0A ' /proc/net/tcp
    local address
    read -r _ address _ < <(grep ' 0A ' /proc/net/tcp)
    echo "$address" >export-address
    exec 3<>"/dev/tcp/127.0.0.1/$((16#${address#*:}))"
    printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
    cat <&3 >metrics
}

step_sandbox() {
    for unit in perfcmpd perfcmp-hooks perfcmp-export; do
        systemd-analyze security $unit.service >security-$unit
        while read -r pid; do
            grep -E '^(Name|Uid|Cap(Inh|Prm|Eff|Amb)):' "/proc/$pid/status" | xargs || true
        done <"/sys/fs/cgroup/system.slice/$unit.service/cgroup.procs" >processes-$unit
    done
}

step_varlink() {
    local socket=/run/perfcmp/perfcmpd.sock
    varlinkctl introspect $socket io.perfcmp.Recorder >introspection
    varlinkctl call $socket io.perfcmp.Recorder.GetCgroups '{"last": "5s"}' >call.json
}

restarted() {
    [[ $(property perfcmpd NRestarts) == 1 && $(property perfcmpd ActiveState) == active ]]
}

step_freeze() {
    perfcmpctl cgroups --epochs 2..30 --json >history-before.json
    kill -STOP "$(property perfcmpd MainPID)"
    sleep 25
    wait_until restarted
    wait_epochs 1
    perfcmpctl cgroups --epochs 2..30 --json >history-after-freeze.json
}

step_upgrade() {
    local before
    before=$(property perfcmpd MainPID)
    dpkg-deb --raw-extract /share/perfcmp.deb /run/newer
    sed -i 's/^Version: .*/&+1/' /run/newer/DEBIAN/control
    dpkg-deb -Znone --build /run/newer /run/newer.deb
    dpkg -i /run/newer.deb
    wait_epochs 1
    property perfcmp-export ActiveState >export-after-upgrade
    echo "$before $(property perfcmpd MainPID)" >upgrade-pids
    perfcmpctl cgroups --epochs 2..30 --json >history-after-upgrade.json
    cp /etc/perfcmp/perfcmpd.conf upgraded.conf
}

step_purge() {
    rm -f /etc/perfcmp/hooks.d/keep
    dpkg --purge perfcmp
    find /etc /run /var/lib /sys/fs/cgroup -name '*perfcmp*' -not -path '/run/newer/*' >leftovers
    cat /proc/sys/kernel/sched_schedstats >schedstats-at-end
}

# shellcheck source=/dev/null
. "$SOURCE/tests/harness/guest-functions.sh"
cd /share || exit
for step; do
    echo "$step at $SECONDS s"
    # Not as the condition of an `if`, which would switch -e off.
    (set -ex; "step_$step") &>"$step.log"
    echo $? >"$step.status"
done
journalctl --no-pager --unit='perfcmp*' >journal.txt
