#!/bin/sh
# Runs the host's script in a guest, and leaves its output and exit status in /share. The host then cuts the power.
set -a
# shellcheck source=/dev/null
. /share/settings
set +a

mkdir -p "$TMPDIR"
chmod 1777 "$TMPDIR"
cd "$SOURCE" || exit
sh -e /share/script >>/share/output 2>&1 </dev/null
status=$?
[ -z "$GUEST_DISK" ] || sync
echo $status >/share/exit-status.new
mv /share/exit-status.new /share/exit-status
sleep 3600
