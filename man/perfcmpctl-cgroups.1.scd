perfcmpctl-cgroups(1)

# NAME

perfcmpctl-cgroups - CPU time, run delay and throttling by cgroup

# SYNOPSIS

*perfcmpctl cgroups* [_OPTION_]...

# DESCRIPTION

Lists every cgroup that ran in the window, the one that waited most first. Figures
include descendants, all threads, and tasks and cgroups that have since gone.
*--cgroup* keeps the cgroups that match and their descendants.

A row such as */batch//(other)*, with two slashes, is a pool: the lesser descendants of
*/batch*, where there were too many to keep apart. The root's is *//(other)*. A pool counts
in its parent and above, so those are exact, but a row beneath that parent may lack time
that went to the pool. A line above the table then gives the amount.

Two rows count in no other: *(other)* holds the tasks whose cgroup is not known, and
*(outside)* those outside the daemon's cgroup namespace.

On a terminal, containers and pods are shown by name alone. Where it is too narrow,
TIMESLICES, WAIT_P50 and WAIT_MAX are left out, and then the beginnings of names.

If cgroups were not measured, it gives the reason and exits with 1.

# OPTIONS

Besides those of *perfcmpctl*(1):

*-s*, *--sort* *delay*|*cpu*|*path*|_METRIC_
	The order. A metric is one of *perfcmpctl-alerts*(1), such as *p99* or *throttled*,
	and gets a column if it has none.

*-n*, *--top* _N_
	Only the first _N_ cgroups.

*-w*, *--wide*
	Add switches, migrations, page faults, AT_OWN_LIMIT, involuntary switches, the times
	interrupted and blocked, and the first eight counters, and leave nothing out to fit a terminal.

*--per-cpu*
	A row for each cgroup on each CPU. Older history on a large host may have
	dropped this detail; the command then says so.

# OUTPUT

*--json* prints *window*, *covered_ns* (the time during which cgroups were measured),
*pooled* and *cgroups*. *pooled* has the *cpu_time_ns* and *run_delay_ns* of the pools that
the rows may have lost time to, and is null without any. Each cgroup has the following, which are also the columns of *--csv*.

*path*, *label*
	The label is the unit, container or namespace/pod, or null.

*cpu_time_ns*
	CPU_TIME; CPU% is its share of one CPU.

*run_delay_ns*
	RUN_DELAY: time runnable but not running, added up over threads, as the kernel
	counts it. Time throttled is part of it. The kernel adds a wait when it ends, and this
	adds a long one as it goes on; see *perfcmpctl-why*(1).

*pcount*
	TIMESLICES: how often a task got a CPU.

*switches*, *migrations*, *minor_faults*, *major_faults*
	How often a task left a CPU, moved to another, and faulted.

*wait_p50_ns*, *wait_p99_ns*, *wait_max_ns*
	Lengths of single waits; null without any. A percentile is the upper end of its
	histogram bucket, so it is never too low, and above 1 us at most 50% too high.
	Lengths include *hidden_wait_ns*.

*periods*, *throttled_periods*, *throttled_ns*
	cpu.stat's figures for the cgroup's own limit, without descendants; AT_OWN_LIMIT
	is the last, which adds up CPUs rather than tasks. They are null if over a
	twentieth of its throttling could not be read there: it was removed too
	soon, or its limit is that of a v1 cgroup with another path.

*throttled_wait_ns*
	THROTTLED: the part of the run delay in which a CPU limit held the tasks back, be it
	the cgroup's own or an ancestor's. Every command means this by "throttled".

*involuntary_switches*
	INVOLUNTARY: the switches after which the task was still runnable. On newer kernels
	that includes a sleep which a pending signal prevented; getrusage(2) calls that voluntary.
	This and the times below are null for a window that has history from 0.1.0 in it.

*irq_ns*, *softirq_ns*, *stolen_ns*
	IRQ, SOFTIRQ, STOLEN: what its tasks lost to hard interrupts, softirqs and the hypervisor
	while they had a CPU. It is no part of the run delay. These are the times of /proc/stat,
	which most kernels estimate from what each tick interrupts, and then count in CPU time too. Softirqs
	that a task's own system calls raise are included. Kernel threads have none: waiting
	behind ksoftirqd is run delay.

*blocked_io_ns*, *blocked_memory_ns*
	BLOCKED_IO, BLOCKED_MEM: uninterruptible sleep for I/O, and for memory, which includes swapping
	in and being held at _memory.high_. They go by the same flags as PSI, but add up over threads,
	and count when the task runs again. Sleep on a lock or for a journal's commit is in neither.
	The second is null on a kernel without PSI.

*hidden_wait_ns*, *softirq_wait_ns*
	Waiting that run delay lacks, because the kernel stops its clock from a wake-up that
	preempts until the switch or the next tick. The second is the whole time from such a wake-up
	to the switch, where a softirq on that CPU did the waking.
	Above 20,000 wake-ups a second on a CPU, they are estimates.

*background_wait_ns*
	The part of run delay that was of work which has asked to give way: tasks of nice 10 or
	more or of SCHED_IDLE, and cgroups with *cpu.idle*.

*counters*
	Each event's scaled count; null unless it was sound throughout the window.

*cpus*
	With *--per-cpu*: *cpu*, the members from *cpu_time_ns* to *major_faults*, and those from
	*involuntary_switches* to *background_wait_ns*.

# EXAMPLES

```
perfcmpctl cgroups --last 5m --sort p99 --top 10
perfcmpctl cgroups --cgroup / --per-cpu --csv
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-why*(1), *perfcmpctl-top*(1)
