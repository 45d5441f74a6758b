perfcmpctl-limits(1)

# NAME

perfcmpctl-limits - predict the throttling under any CPU limit, and recommend one

# SYNOPSIS

*perfcmpctl limits* [*--cgroup* _CGROUP_]... [*--try* _CPUS_]... [*--target* _SHARE_] [_WINDOW_] [*-i* _FILE_] [*--json* | *--csv*]

# DESCRIPTION

A CPU limit is enforced for each 100 ms, so a service can be throttled far below it on
average. *limits* tells in what share of its periods a workload would have been throttled under
any limit, whether or not it has one today. That share is _nr_throttled_ over _nr_periods_ in
*cpu.stat*.

```
USED  LIMIT  THROTTLED  RECOMMENDED  WITH_BURST  CGROUP
0.31   0.40        38%         1.30        0.70  api.service
0.25   4.00       0.0%         0.80           -  web.service
1.00   none          -    unbounded           -  batch.service
```

Workloads that are throttled more than the target come first, then those with the most to give
back. Replicas are one row: USED is their sum, and the limits are for each. With *--cgroup* it
also draws the share against the limit, and prints the setting. That is a command for systemd,
Docker or Podman, a line for a pod's manifest, or else a write to the cgroup's file. It is
only printed. The form for pods has not been tried in a cluster.

A recommendation holds for load like the window's, so choose a window that has the busiest
hour. *why* and incidents recommend in the same way, from their own windows, and *export* has a gauge.

*RECOMMENDED*
	The least limit that meets the target with a margin for chance, and 5% more; at
	least 0.1. It is _unbounded_ for a workload that took all that it was given, and
	_too short_ if it ran in too few periods: 1% takes 100.

*WITH_BURST*
	A limit that does as well with a *cpu.max.burst* of the same size, where that saves a
	quarter or spares raising the limit. No manager sets that file, so it lasts only as long as
	the cgroup.

## Method

The daemon sums each cgroup's use for each period, over CPUs and descendants. It replays that
against 105 limits from 0.01 to 900 CPUs, carrying work that a limit would have left undone into
the next period, up to a minute's worth. Only the counts are stored, so a week is as quick to read
as a minute. Limits in between are interpolated.

A cgroup that was throttled hides when its work arrived. Its shares are then bounds: the low
one takes the work to have come as it ran, and the high one as early as the threads that were
held back could have begun it, less the steady use that other periods show. The recommendation
satisfies both. After long spells of throttling it can be twice what is needed; ask again once it is applied.

The replay takes a period of 100 ms, and work that arrives however long it has to wait. It allows
for the millisecond of quota that a CPU keeps, but leaves out that the kernel hands quota out in slices of 5 ms, and that threads which are
let go together can use more CPUs than they did. Waiting behind neighbours spreads use out, so
the same work may need a higher limit on a quieter host.

It needs the BPF program, and epochs of at most 1.3 s. Use by period is not kept for pooled
cgroups. *perfcmp-performance*(7) has the measured accuracy.

# OPTIONS

The window options, *-i*, *--socket* and *-H* are described in *perfcmpctl*(1).

*--cgroup* _CGROUP_
	Show this cgroup, with its descendants, in detail. May be repeated.

*--try* _CPUS_
	Predict the throttling under this limit, written as _1.5_, _150%_ or _1500m_. Up to 64.

*--target* _SHARE_
	The share of periods that may be throttled; 1% by default.

*--json*
	Print *window*, *covered_ns*, *target*, *pooled* and *cgroups*. Shares are from 0 to 1.

*--csv*
	Print a row for each workload and limit tried, with the latter as *tried_cpus*.

# JSON

Each of *cgroups* has:

*path*, *label*, *n_cgroups*
	Of replicas, the latest and how many there were.

*cpus*, *limit_cpus*, *measured_share*
	Its mean use, its own limit, and its throttling by *cpu.stat*.

*recommended_cpus*, *setting*, *reason*
	Without a recommendation, *reason* tells why.

*recommended_with_burst_cpus*, *burst_setting*
	As WITH_BURST.

*tried*, *curve*
	For each *--try*, and with *--cgroup* for the limits drawn: *limit_cpus*,
	*throttled_share*, *low* and *high*. Where the bounds differ, the share is their middle,
	or what was measured under that very limit.

# EXAMPLES

```
perfcmpctl limits --last 1d
perfcmpctl limits --cgroup nginx.service --try 0.5 --try 2
perfcmpctl limits --last 7d --target 0.1% --json
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-why*(1), *perfcmpctl-export*(1)
