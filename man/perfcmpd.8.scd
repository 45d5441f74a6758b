perfcmpd(8)

# NAME

perfcmpd - record CPU contention

# SYNOPSIS

*perfcmpd* [*--config* _FILE_] [*--socket* _PATH_] [*--state-dir* _DIR_] [*--interval* _D_]

# DESCRIPTION

Makes an epoch every second from /proc/schedstat, a BPF program that runs at each
context switch, performance counters and samples. It keeps eight days of epochs, watches
them for spikes, and serves them to *perfcmpctl*(1). It stays in the foreground, logs to
standard error, has no network, and runs no commands.

Each source fails alone. Without root, BTF, cgroups, a PMU or /proc/schedstat the
daemon serves the rest, and *perfcmpctl status* gives the cause and the remedy.
*perfcmp-install*(7) says what older kernels and cgroup v1 leave.

While it runs, the daemon turns kernel.sched_schedstats on. If it was off, the last
daemon to end turns it off again. That is noted in _/run/perfcmp/sched\_schedstats_,
so it also holds for a daemon that finds it left on by one that was killed.

# OPTIONS

*--config* _FILE_
	The settings; see *perfcmpd.conf*(5). The default, /etc/perfcmp/perfcmpd.conf,
	need not exist.

*--socket* _PATH_
	Where to listen: by default $PERFCMP_SOCKET, or /run/perfcmp/perfcmpd.sock. A
	socket that systemd passes is used instead.

*--state-dir* _DIR_
	Where to keep history: by default /var/lib/perfcmp. It is made with mode 0700.
	A user who names none and cannot write there gets history in memory only.

*--interval* _D_
	The length of an epoch, whatever the settings say.

*--check-config*
	Read the settings and exit.

*--print-config*
	Print every setting with its default.

*--restore-sysctl*
	As root: turn kernel.sched_schedstats off if a killed daemon left it on and no
	other needs it, and exit. The unit runs this after every stop.

*-h*, *--help*, *--version*
	Print help or the version.

A second daemon on the same socket or state directory is refused.

# PRIVILEGES

Started as root, the daemon forks a privileged helper, the *opener*, and then becomes
the user *perfcmp* with no capabilities. (Where there is no such user it becomes
user 65534, whom the processes that read symbols and container names run as too.) That main process reads
all requests and kernel data. The opener loads the BPF program, opens events and files
and sets the sysctl, on fixed-size requests from the main process alone. When the main
process ends, however it does, the opener undoes its changes.

The socket has mode 0660 and the group *perfcmp*. Whoever can connect can read all
history, with its cgroup, command and symbol names, and can set marks and pause
counters.

# UNITS

*perfcmpd.socket*
	Owns _/run/perfcmp/perfcmpd.sock_. It stops and restarts with the daemon.

*perfcmpd.service*
	The daemon. The opener keeps CAP\_SYS\_ADMIN, CAP\_SYS\_PTRACE, CAP\_DAC\_READ\_SEARCH and what it takes
	to change user. The service has no network, may use 1 GiB of memory, and can write only to
	_/var/lib/perfcmp_, _/run/perfcmp_ and _kernel.sched\_schedstats_. systemd restarts it if it fails or makes
	no epoch for 30 seconds.
	*systemctl reload perfcmpd* rereads the settings. After *systemctl stop perfcmpd* no client starts it
	again: *perfcmpctl* says that it is not running, hooks wait for it, and the exporter reports it as down. A boot
	or an upgrade starts it, unless it was stopped with *systemctl disable --now perfcmpd*.

*perfcmp-hooks.service*
	Runs the programs in _/etc/perfcmp/hooks.d_ for each incident, as a transient user in the group *perfcmp*, with
	network. Hooks can keep files only in _$STATE\_DIRECTORY_. Everyone in that group can read what a hook can,
	so pass a secret with *LoadCredential=* in a drop-in for the unit. The unit itself loads
	_/etc/credstore/perfcmp.webhook-url_, if that exists.

*perfcmp-export.service*
	Serves Prometheus on loopback. It is off until *systemctl enable --now perfcmp-export*.

The package creates the user and starts the first three. An upgrade restarts them and keeps history and settings; a
purge removes both. After *meson install*, run *systemd-sysusers* and
*systemctl enable --now perfcmpd perfcmp-hooks*.

# CROWDED HOSTS

The BPF program keeps a table of cgroups for each online CPU. It starts with room for 384, or
for as few as 96 on a host with many CPUs, and grows with the cgroups that meet on that CPU in
one epoch. An epoch may end early for that. A table shrinks again after 128 to 256 epochs.
Growth stops at 65,400 cgroups a CPU, and at 64 MiB or 1 MiB a CPU, whichever is more.

While a table is full, as in a sudden crowd, a further cgroup counts in the pool of an ancestor,
such as */kubepods.slice//(other)*. Its own row then lacks that time, as may a small parent's, such as a pod's.
A slice's total stays exact: that of a cgroup which has 8 descendants by then, or lies just below the root.
Some room is held back for cgroups that run or wait
much. *perfcmpctl status* calls the source *hook* partial for a minute, and gives the largest
table's room as *cgroups_per_cpu*.

A CPU also tells apart 10,000 pairs of a victim and a neighbour, or five for each of its cgroups if that is more,
once that table has grown. Past that, a light neighbour is blamed as the pool of its slice, and hogs keep their
names. Pairs of threads are kept likewise, up to 768 on a CPU in one epoch; further waiting keeps its thread,
and is unattributed for *why --thread*. Counters have limits of their own, which *perfcmpd.conf*(5) gives.

When a CPU is added that was not present at the daemon's start, cgroups are not measured for four
epochs. Taking a CPU offline and online loses nothing.

# HISTORY

History is the SQLite file _history/history.db_ in the state directory. It has four tiers:
single epochs, and sums of 10 seconds, a minute and 10 minutes. *perfcmpd.conf*(5) sets how
long each is kept. Summaries of an hour and of six hours make long windows quick to read.
*perfcmpctl status* reports each of the troubles below.

To spare the disk, a single epoch stays in memory once its 10-second sum is written. New sums
go to the journal _history.db-recent_, and from there to the database in batches. Single epochs are
written too at an incident, a user's mark, a reload and a stop, and when they outgrow five
eighths of *memory_limit*. So a kill or a power cut loses under 10 s, and leaves the last
minutes at a resolution of 10 s, except those of an incident. On a host so large that sums lack
their cgroup-by-CPU detail, those minutes then lack it too.

Totals by cgroup and by CPU are the same in every tier. A sum names at most 4,096 cgroups
that had tasks, and 8,192 with their ancestors: those whose subtrees had the largest shares
of CPU time, run delay and blame. The rest are pooled under their nearest named
ancestor, as */parent//(other)*, so its totals stay exact. Sums that 0.1.0 made spell
that */parent/(other)*.

## Incidents

The two minutes before an incident and its first ten minutes stay at full resolution for
as long as history reaches. They may take an eighth of the file and 20,000 epochs, and the
newest incidents come first. The newest 2,000 incident records are kept, within 4 MiB.

## A full or hanging disk

History takes the lesser of *disk_limit* and what its file system leaves it. The file has
seven eighths of that, and the rest is for SQLite's log and the journal. When others fill the file system,
history shrinks to half of it and no further.

If that leaves no space for the log, or under 1 MiB in all, new epochs wait in memory, up
to *memory_limit*, and are written when the disk recovers. So they do when the disk hangs,
and under a user's quota, which the daemon cannot see coming.

A file that must shrink while there is no space for its log is shrunk in memory and then
written over, on ext4, XFS and tmpfs only. A crash in that moment damages it.

## Removed and read-only files

If the file, its log or its folder is removed, the daemon writes history again from the
file that it still has open. If no copy fits, the new file has only what was in memory. A
file that had taken the place of _history.db_ is renamed _found-N_, and does not count
towards *disk_limit*.

Under its unit the daemon cannot make _/var/lib/perfcmp_ itself again. It keeps trying, and
still serves all of history: keep that with *perfcmpctl save*, and restart the service.

A history that cannot be written is served as it is. Writing goes on when that changes.

## Damage

A damaged file is renamed _history.damaged-N_, and its intact records are copied to a new
one. Other tiers stand in for what was lost where they can, and the rest shows as a gap. A
file that is over two fifths of *disk_limit*, or over the free space, cannot be kept beside
its copy: it stays in use without its bad records, or is cut off as the copy grows.

After an I/O error, a lock or a lack of memory, the file is left as it is. So is a file of
a newer format, and history then goes to another file beside it.

## Formats

History and recordings have format 3. Those of formats 1 and 2 open whole, and the
first write raises _history.db_ to format 3, which 0.1.0 cannot read. To keep a way back,
copy the folder _history_ while the daemon is stopped.

# LIMITS

Within these limits no client can delay an epoch. Beyond them a request is refused with
the reason; a client that is silent or does not read is dropped without one.

[[ *What*
:[ *Limit*
|  a request
:  16 KiB, nested 16 deep
|  requests under way
:  one on each connection
|  connections
:  256 for each user, 1024 in all
|  a window of *GetCgroups* or *DiffCgroups*
:  32,768 cgroups
|  replies left unread
:  16 MiB for each user
|  marks and pauses of counters
:  10 a second together, after a burst of 200
|  automatic marks
:  16 an epoch

Clients never get the daemon's last 32 file descriptors. At a limit, a connection
that has never made a call gives way to a new one. While a user has more replies unread
than that, their further queries wait, and those of their clients that have read nothing
for 2 s are dropped.

# ENVIRONMENT

*PERFCMP_HOSTNAME*
	The host's name in history and incidents, where a container has one of its own.

*PERFCMP_SYSCTL_FILE*
	A writable mount of _/proc/sys/kernel/sched\_schedstats_, for a container.

# SIGNALS

*SIGHUP*
	Read the settings again, and try the sources that had failed. A bad file is
	logged, and the old settings stay.

*SIGTERM*, *SIGINT*
	Close the last epoch, write everything, and exit.

# EXIT STATUS

0 after a clean stop, 1 after a failure or a stop that could not write all history, 2 for bad usage.

# SEE ALSO

*perfcmp*(7), *perfcmpctl*(1), *perfcmpd.conf*(5), *perfcmp-install*(7), *perfcmp-internals*(7),
*perfcmp-performance*(7)
