perfcmpctl-timeline(1)

# NAME

perfcmpctl-timeline - draw run delay or another metric over a window

# SYNOPSIS

*perfcmpctl timeline* [_WINDOW_] [*--metric* _NAME_] [*--top* _N_] [*--cgroup* _CGROUP_]... [*--step* _DURATION_]

*perfcmpctl timeline --cpus* [_WINDOW_] [*--metric* _NAME_] [*--step* _DURATION_]

# DESCRIPTION

Draws a line for the host and for each of the cgroups whose own tasks waited
most. A cgroup's line includes its descendants. The figures are run delay per
second: 1 s means that one task was waiting, on average. As in *why*, sleep that
the kernel booked as run delay is left out; history from 0.1.0 cannot leave it out of
the rows of single CPUs. Each line is scaled to its own peak, which stands beside it
with its mean.

A blank is a gap in history, and *?* a time in which the metric was not measured or
the CPU was offline. Letters below the axis are marks: *M* a user's, *B* a boot,
*S* the first start, *R* a restart, *H* hotplug and *L* a changed limit. Up to 12 marks and 12 gaps are
listed. Where history is coarser than a column, one sum is drawn across several.

The window options and *-i* are in *perfcmpctl*(1).

# OPTIONS

*-m*, *--metric* _NAME_
	Draws this metric of *perfcmpctl-alerts*(1), for the cgroups that had most of it.
	Lengths of waits are not per second, and have the whole window's figure in place
	of a mean. They and *throttled* are not measured by CPU.

*-n*, *--top* _N_
	How many cgroups to draw; 8 by default, and all that *--cgroup* names.

*--cgroup* _CGROUP_
	Draws these cgroups instead of the worst. May be repeated.

*--cpus*
	Draws a heat map with a row for each CPU, all on one scale.

*--step* _DURATION_
	The time that a column or point stands for. By default, a round one that fits
	the terminal, or that makes about 60 points or fewer elsewhere.

*--json*
	Prints *window*, *step_ns*, *points*, *series*, *gaps* and *marks*. A point or
	gap has *start_ns* and *end_ns*, in Unix time. A series has *kind* (*host*,
	*cgroup* with *path* and *label*, or *cpu* with *cpu*), and the arrays
	*run_delay_ns* and *covered_ns* with an element for each point. These are
	totals, not rates; what was not measured is null. Another metric has its name in
	*perfcmpctl-cgroups*(1) in place of *run_delay_ns*, or else its own, with *\_ns* for a time.

*--csv*
	Prints a row for each point and series: *start_ns*, *end_ns*, *kind*, *path*,
	*cpu*, *covered_ns*, *run_delay_ns*.

# LIMITS

1,000 cgroups, 10,000 columns, and 1,000,000 values in all.

# EXAMPLES

```
perfcmpctl timeline --last 6h
perfcmpctl timeline --since boot --cpus
perfcmpctl timeline --metric p99
perfcmpctl timeline --last 15m --step 1s --csv
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-mark*(1), *perfcmpctl-why*(1)
