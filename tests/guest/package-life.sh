# shellcheck shell=bash
# The life of the package on a system that runs systemd. Each step leaves its evidence in /share for test_package.py.

as_user() {
    setpriv --reuid=4000 --regid=4000 "$@"
}

property() {
    systemctl show --value --property="$2" "$1"
}

states() {
    systemctl show --property=Id,UnitFileState,ActiveState perfcmpd.socket perfcmpd perfcmp-hooks perfcmp-export
}

scrape() {
    exec 3<>/dev/tcp/127.0.0.1/9871
    printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
    cat <&3
}

exporter_listens() {
    grep -q ' 0A ' /proc/net/tcp
}

step_install() {
    # Indexing the manual takes minutes under emulation.
    rm -f /var/lib/man-db/auto-update
    dpkg -i /share/perfcmp.deb
    states >units
    dpkg -L perfcmp >files
}

step_export() {
    systemctl start perfcmp-export
    wait_until exporter_listens
    local address
    read -r _ address _ < <(grep ' 0A ' /proc/net/tcp)
    echo "$address" >export-address
    wait_until has_epoch 1
    scrape >metrics
}

hooks_have_looked_for_daemon() {
    journalctl _PID="$(property perfcmp-hooks MainPID)" | grep 'perfcmpd is not running'
}

step_stop() {
    systemctl stop perfcmpd
    cat /proc/sys/kernel/sched_schedstats >schedstats-after-stop
    install -D -m 600 /dev/stdin /etc/credstore/perfcmp.webhook-url <<<secret
    systemctl restart perfcmp-hooks perfcmp-export
    perfcmpctl status &>status-while-stopped || echo "exit $?" >>status-while-stopped
    wait_until exporter_listens
    scrape >metrics-while-stopped
    [[ $(property perfcmpd ActiveState) != inactive ]] || wait_until hooks_have_looked_for_daemon
    states >units-while-stopped
    systemctl start perfcmpd
}

step_kill() {
    systemctl kill --signal=KILL perfcmpd
    systemctl stop perfcmpd
    cat /proc/sys/kernel/sched_schedstats >schedstats-after-kill
    systemctl start perfcmpd
}

step_restart() {
    for _ in 1 2 3; do
        systemctl restart perfcmpd
        property perfcmpd MainPID
    done >restart-pids
    epoch >epoch-at-restart
}

has_reloaded() {
    journalctl --unit=perfcmpd | grep 'reloaded the configuration'
}

step_reload() {
    # If the emulator is held up, a task starves, and that incident would stand for the spike.
    # The guest's own chores can break a built-in rule before the spike does, but never the rule for the victim.
    printf '[alerts]\nstarving = 10min\n[rule victim]\ncgroup = victim.service\nthreshold = 20%%\n' >>/etc/perfcmp/perfcmpd.conf
    printf '[counters]\nevents = page-faults\n' >>/etc/perfcmp/perfcmpd.conf
    dpkg-query --show --showformat='${Package}\n' >packages
    systemctl reload perfcmpd
    wait_until has_reloaded
    wait_epochs 3
    perfcmpctl status --json >reloaded.json
    perfcmpctl stat --last 2s -e page-faults -x, >stat.csv
}

hook_has_heard_of() {
    [[ -e /var/lib/perfcmp-hooks/$1-firing ]]
}

both_rules_fire() {
    local firing
    firing=$(perfcmpctl alerts --csv | grep firing)
    [[ $firing == *,run_delay,* && $firing == *,victim,* ]]
}

step_spike() {
    cat >/etc/perfcmp/hooks.d/.keep <<'END'
#!/bin/sh
cd "$STATE_DIRECTORY" || exit
if [ "$PERFCMP_RULE-$PERFCMP_STATE" = victim-firing ]; then
    { id -u; readlink /proc/self/ns/net; cat "$CREDENTIALS_DIRECTORY/perfcmp.webhook-url"; } >context
    cat >incident
fi
: >"$PERFCMP_RULE-$PERFCMP_STATE"
END
    chmod 755 /etc/perfcmp/hooks.d/.keep
    mv /etc/perfcmp/hooks.d/{.keep,keep}
    # The built-in rule wants a baseline of 30 epochs.
    wait_until has_epoch $(($(<epoch-at-restart) + 31))
    # Behind the hog, each of these commands would wait for seconds.
    taskset -p -c 0,2,3 $BASHPID
    # A new service that gets its fair share is no victim.
    systemd-run --unit=hog --service-type=exec --property=CPUAffinity=1 --property=CPUWeight=5000 \
        /build/tests/static-load spin --threads 32
    systemd-run --unit=victim --service-type=exec --property=CPUAffinity=1 /build/tests/static-load spin
    wait_until both_rules_fire
    cat "/proc/$(property hog MainPID)"/task/*/schedstat >hog-schedstat
    systemctl stop hog victim
    wait_epochs 1
    perfcmpctl diff --last 60s >rise.txt
    perfcmpctl diff --last 60s --json >rise.json
    perfcmpctl status --json >status-after-spike.json
    perfcmpctl profile --json >profile.json
    wait_until hook_has_heard_of run_delay
    wait_until hook_has_heard_of victim
    cp /var/lib/perfcmp-hooks/incident incident.json
    { cat /var/lib/perfcmp-hooks/context; readlink /proc/self/ns/net; } >hook-context
    journalctl --sync
    journalctl --output=json _SYSTEMD_UNIT=perfcmpd.service >journal
}

# Prints the seconds since boot, and the victim's threads' schedstat.
victim_account() {
    cat /proc/uptime "/proc/$victim_pid"/task/*/schedstat
}

prints_command() {
    perfcmpctl why --cgroup victim.service --epochs "$2..$(epoch)" | tee "$1-why" | grep '^  systemctl' >"$1-command"
}

# try_remedy NAME SECONDS: a limit takes 100 periods, and an epoch that the emulator was held up in has none.
try_remedy() {
    local first=$(($(epoch) + 2))
    victim_account >"$1-0"
    wait_epochs $(($2 + 1))
    victim_account >"$1-1"
    wait_until prints_command "$1" $first
    sh -e "$1-command"
    victim_account >"$1-2"
    wait_epochs 2
    victim_account >"$1-3"
}

step_remedy() {
    taskset -p -c 0,2,3 $BASHPID
    systemd-run --unit=hog --service-type=exec --property=CPUAffinity=1 /build/tests/static-load spin --threads 2
    systemd-run --unit=victim --service-type=exec --property=CPUAffinity=1 /build/tests/static-load spin
    victim_pid=$(property victim MainPID)
    try_remedy weight 2
    systemctl stop hog
    systemctl set-property --runtime victim CPUQuota=20%
    try_remedy limit 11
    systemctl stop victim
}

step_query() {
    as_user --groups=perfcmp perfcmpctl diff --last 10s >diff.txt
    as_user --groups=perfcmp perfcmpctl status --json >status.json
    as_user --clear-groups perfcmpctl diff 2>refusal || echo "exit $?" >>refusal
    cat /proc/sys/kernel/{perf_event_paranoid,sched_schedstats} >sysctls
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

exporter_sees_daemon() {
    scrape | grep -x 'perfcmp_up 1'
}

early_history() {
    local first=$(($(<epoch-at-restart) + 2))
    perfcmpctl cgroups --epochs $first..$((first + 28)) --json
}

step_freeze() {
    early_history >history-before.json
    kill -STOP "$(property perfcmpd MainPID)"
    scrape >metrics-while-frozen
    # While the watchdog runs out, there is time to make the next step's package.
    dpkg-deb --raw-extract /share/perfcmp.deb /run/newer
    sed -i 's/^Version: .*/&+1/' /run/newer/DEBIAN/control
    dpkg-deb -Znone --build /run/newer /run/newer.deb
    wait_until restarted
    wait_epochs 1
    early_history >history-after-freeze.json
    wait_until exporter_sees_daemon
}

step_upgrade() {
    local before
    before=$(property perfcmpd MainPID)
    dpkg -i /run/newer.deb
    wait_epochs 1
    states >units-after-upgrade
    echo "$before $(property perfcmpd MainPID)" >upgrade-pids
    early_history >history-after-upgrade.json
    cp /etc/perfcmp/perfcmpd.conf upgraded.conf
}

step_purge() {
    rm -f /etc/perfcmp/hooks.d/keep /etc/credstore/perfcmp.webhook-url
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
