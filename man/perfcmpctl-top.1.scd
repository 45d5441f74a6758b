perfcmpctl-top(1)

# NAME

perfcmpctl-top - watch the cgroup tree live, and step back through its history

# SYNOPSIS

*perfcmpctl top* [_WINDOW OPTIONS_] [*-i* _FILE_] [*--metric* _NAME_]

# DESCRIPTION

Shows one window: the last 10 s, renewed with every epoch, or all of a file.
*--last* gives it another length; *--since*, *--until*, *--around*, *--window*,
*--epochs* and *--incident* open it paused on that time. See *perfcmpctl*(1).

It needs 80 columns by 24 lines and uses more where there are more. Colour and
block characters are optional: with *NO_COLOR* or a locale that is not UTF-8,
levels are drawn as \_ . : - = + \* #. A name that was cut ends in ~.

The first word says what the figures are: *LIVE*, *PAUSED*, *FILE*, or *STALE*
while the daemon does not answer. Stale figures stay on the screen, and *top*
connects again by itself.

*Busy* and *Waiting* give the mean per CPU, then a cell for each CPU; where CPUs
outnumber columns, a cell shows the worst of its neighbours. Where topdown is
measured, a bar shows the chosen cgroup's slots: retiring (R), bad speculation
(S), frontend bound (F) and backend bound (B).

# OPTIONS

*-m*, *--metric* _NAME_
	Adds a column for this metric of *perfcmpctl-alerts*(1), and sorts by it.

# COLUMNS

Each cgroup includes its descendants.

*CPU%*
	Time running, in percent of one CPU.

*DELAY%*
	Time waiting for a CPU; 100 is one task waiting all the time. Sleep that the
	kernel booked as run delay is left out.

*CHANGE*
	With a baseline, how the rate to its left differs from the baseline's. For a
	cgroup that is new since then, it compares the whole workload.

*P99*
	The length that 99 of 100 waits did not exceed.

*THR%*
	The part of *DELAY%* that a CPU limit caused.

*TREND*
	Run delay through the window in ten steps, scaled to its own peak. Below 100
	columns it gives way to *CHANGE* and to a further metric.

*CAUSE*
	The neighbour that it waited behind most, or in brackets another cause of
	*perfcmpctl-why*(1). A name that ends in \* is a group of small neighbours: the
	cgroups of a slice, or the replicas of a workload.

A line above the table tells when rows may lack time that was pooled; see
*perfcmpctl-cgroups*(1).

# KEYS

*Up*, *Down*, *PgUp*, *PgDn*, *Home*, *j*, *k*
	Choose a cgroup.

*Enter*, *w*
	Show *why* for it, or on the root for the whole host.

*t*
	Show its threads that waited, those that held the CPU, and its longest waits.

*s*
	Sort siblings by run delay, CPU, p99, throttling or name, in turn.

*m*
	Show each metric in turn, and sort by it.

*/*
	Filter by any part of a path or name. *Esc* clears the filter.

*Left*, *Right*, *h*, *l*
	One window earlier or later, passing over gaps. *[* and *]* move by ten.

*+*, *-*
	A longer or shorter window, from 1 s to a day.

*Space*, *End*
	Pause or go on; return to the newest epoch.

*b*
	Pin the window as the baseline, or unpin it.

*?*, *q*
	Help; quit.

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-cgroups*(1), *perfcmpctl-why*(1)
