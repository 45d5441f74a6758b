# shellcheck shell=dash
# For a guest: a web service meets a neighbour, a limit, a busy disk and a job of its own in turn. All of it goes to
# /share/staged.pcmp.

# service NAME CPU COMMAND...: starts it in the background, and sets $pid.
service() {
    mkdir -p "/sys/fs/cgroup/system.slice/$1.service"
    sh -c 'echo $$ >"/sys/fs/cgroup/system.slice/$0.service/cgroup.procs" && exec taskset -c "$@"' "$@" >/dev/null &
    pid=$!
}

# during NAME SECONDS: marks the time, and lets it pass.
during() {
    perfcmpctl mark "$1"
    sleep "$2"
}

hostname shop-7
mkdir /sys/fs/cgroup/system.slice
echo +cpu | tee /sys/fs/cgroup/cgroup.subtree_control >/sys/fs/cgroup/system.slice/cgroup.subtree_control
cp "$(command -v call-stacks)" "$TMPDIR/report"
service web 1 load serve --name nginx --seed 1 --rate 60 --work 3000
service api 2 load serve --name api --seed 2 --rate 3 --batch 4 --work 10000
taskset -p -c 0 $$ >/dev/null
start_daemon
sleep 70

service batch 1 timeout 25 sh -c "for i in 1 2 3; do $TMPDIR/report sort 60000 & done; wait"
during nightly-report 45

echo 20000 >/sys/fs/cgroup/system.slice/api.service/cpu.max
during deploy 30
echo max >/sys/fs/cgroup/system.slice/api.service/cpu.max
sleep 18

service db 3 load fsync --name postgres --work 4 --file /disk/log
db=$pid
service backup 0 load fsync --name tar --work 8192 --file /disk/dump
during backup 15
kill "$db" "$pid"
sleep 18

cp "$TMPDIR/report" "$TMPDIR/logrotate"
service web 1 timeout 20 "$TMPDIR/logrotate" sort 60000
during rotation 20
perfcmpctl save --last 1h -o /share/staged.pcmp
