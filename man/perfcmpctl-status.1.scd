perfcmpctl-status(1)

# NAME

perfcmpctl-status - the daemon's health and own cost

# SYNOPSIS

*perfcmpctl status* [*--json* | *--csv*]

# DESCRIPTION

Look here first when a figure is *n/a*. Each source is *ok*, *partial*, *failed* or
*off*, and any but the first comes with its cause and remedy. After it come the
source's own counts, such as overflows and lost samples. It gives up on a daemon that
does not answer within 10 s.

# OUTPUT

*--json* has these members; *--csv* has a row for each, under its dotted path.

*epochs*
	The number of the newest epoch. Numbers go on across restarts.

*missed_epochs*
	Epochs since the start that were due but not made, as while the daemon was
	stopped or starved. Their time is not lost: the next epoch is longer.

*interval_ns*, *uptime_ns*, *version*, *pid*, *uid*, *opener_pid*
	The running daemon.

*cpu_time_ns*, *resident_bytes*
	What all its processes cost. The time of the BPF program, which is the source *hook*, is
	spent in the tasks that switch; *perfcmp-performance*(7) has that.

*clients*, *dropped_clients*
	Connections now, and those refused or dropped so far.

*sources*
	For each: *name*, *state*, *reason*, *failed_epochs* and *details*.

*store*
	The history's size, limits, *tiers* and *problems*. *unwritten_bytes* hold the time
	that a crash would lose. Since the start, *dropped_epochs* were lost for want of memory, and *shed_bytes*
	left early for want of room on disk; *shed_epochs* of those are in no tier any more.

	There is a problem when the disk is full, read-only or has not answered for 10 s, when
	the file system is too small for history, and when the file was damaged, removed or is
	of a newer format. Each is a sentence with the cause; see HISTORY in
	*perfcmpd*(8).

*alerts*
	How many rules there are, and how many incidents have fired and are firing.

# EXAMPLES

```
perfcmpctl status --json
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpd*(8)
