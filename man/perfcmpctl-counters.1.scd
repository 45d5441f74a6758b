perfcmpctl-counters(1)

# NAME

perfcmpctl-counters - show what the daemon counts, or lend out the PMU

# SYNOPSIS

*perfcmpctl counters* [*--json*]

*perfcmpctl counters pause* [_DURATION_]

*perfcmpctl counters pause --* _COMMAND_...

*perfcmpctl counters resume*

# DESCRIPTION

Without operands, lists each event that the daemon was asked to count, with when
it is counted or why it never is, and the measured cost of reading the counters.

The daemon leaves two hardware counters free, except in short turns that take
20% of the time. A measurement that needs more counters, or needs them without a
break, can borrow the whole PMU:

*pause* [_DURATION_]
	Stops the daemon's hardware events, for _DURATION_ (such as *90s* or *10m*,
	at least 1 ms) or else until *resume*. The counters are free by the time the
	command returns. A second *pause* replaces the first. A pause outlasts a
	reload of the daemon, but not a restart.

*pause --* _COMMAND_...
	Stops them while _COMMAND_ runs, passes SIGHUP, SIGINT, SIGQUIT and SIGTERM on
	to it, and exits with its status. The pause ends
	with perfcmpctl, even if that is killed. Several commands may borrow the PMU
	at once. If the daemon cannot be reached, _COMMAND_ is not run.

*resume*
	Ends a *pause* of the first kind. Running commands keep theirs.

Software events and the scheduler statistics go on during a pause. In *stat* and
*topdown*, a window that lies within a pause is not counted, and one that
overlaps a pause is scaled up and shows a lower coverage.

Whoever may use the daemon's socket may pause its counters. The events are
chosen in the *[counters]* section of *perfcmpd.conf*(5).

# OPTIONS

*--json*
	Prints the state after the change, as one object.

*--socket* _PATH_, *-H* _HOST_
	See *perfcmpctl*(1). With *-H*, the pause is on _HOST_ and _COMMAND_ runs
	here.

# JSON

*paused*
	Whether the PMU is lent out.

*standing_pause*, *remaining_ns*
	Whether a *pause* of the first kind is in force, and what is left of it; null
	if it has no end.

*holders*
	How many commands are borrowing the PMU.

*budget_percent*, *part_time_percent*
	The settings *budget* and *part_time*.

*reading_ns*
	The mean time that reading one CPU's counters has taken, or null.

*unavailable*
	Why nothing at all is counted, or null.

*events*
	For each event: *name*; *schedule*, which is *always*, *part_time*, *paused*
	or *never*; and *problem*, the reason for *never*.

The same state and changes are offered over Varlink, as *io.perfcmp.Counters*.

# EXAMPLES

```
perfcmpctl counters
perfcmpctl counters pause -- perf stat -d sleep 1
perfcmpctl counters pause 10m
perfcmpctl counters resume
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-stat*(1), *perfcmpctl-topdown*(1), *perfcmpd.conf*(5)
