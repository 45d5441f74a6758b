# shellcheck shell=dash
# Functions for the scripts that run in guests, including those that have only busybox.

# wait_until COMMAND...: repeats the command until it succeeds, for about two minutes at most.
wait_until() {
    local tries=600
    until "$@"; do
        tries=$((tries - 1))
        [ $tries -gt 0 ] || { echo "gave up waiting for: $*" >&2; return 1; }
        sleep 0.2
    done
}

# Prints the number of the daemon's newest epoch.
epoch() {
    perfcmpctl status --json | grep -o '"epochs": *[0-9][0-9]*' | head -n 1 | grep -o '[0-9]*$'
}

has_epoch() {
    local newest
    newest=$(epoch 2>/dev/null) && [ "$newest" -ge "$1" ]
}

# wait_epochs N: returns once N more epochs have ended.
wait_epochs() {
    wait_until has_epoch $(($(epoch) + $1))
}

daemon_is_up_or_gone() {
    has_epoch 1 || ! kill -0 "$DAEMON_PID"
}

# start_daemon [ARGS...]: starts perfcmpd, sets DAEMON_PID and waits for an epoch. The log is /share/perfcmpd.log.
start_daemon() {
    export PERFCMP_SOCKET="$TMPDIR/perfcmpd.sock"
    perfcmpd --socket "$PERFCMP_SOCKET" --state-dir "${STATE_DIR:-$TMPDIR/state}" "$@" >>/share/perfcmpd.log 2>&1 &
    DAEMON_PID=$!
    wait_until daemon_is_up_or_gone
    has_epoch 1
}

stop_daemon() {
    kill "$DAEMON_PID"
    wait "$DAEMON_PID"
}

# in_cgroup NAME COMMAND...: runs the command in the v2 cgroup /NAME, which it makes if need be.
in_cgroup() {
    mkdir -p "/sys/fs/cgroup/$1"
    sh -c 'echo $$ >"/sys/fs/cgroup/$0/cgroup.procs" && exec "$@"' "$@"
}
