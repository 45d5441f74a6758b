perfcmpctl-report(1)

# NAME

perfcmpctl-report - show the scheduler statistics of one window or file

# SYNOPSIS

*perfcmpctl report* [_WINDOW OPTIONS_] [*-i* _FILE_] [_OPTIONS_]

# DESCRIPTION

Prints what _/proc/schedstat_ counted, in the layout of *perf sched stats
report*: a summary of all CPUs, then each CPU, each followed by its scheduling
domains. Versions 15, 16 and 17 are read. The window is the daemon's last 60
seconds unless the options of *perfcmpctl*(1) choose another.

A line that names the window, and any notes, come before perf's first line.
Labels, order and columns are perf's, down to the name *newidle_lb_avg_count*
that it has for *newidle_lb_avg_pulled* in version 16. The legend and the
descriptions of *-v* are worded differently.

*rq_cpu_time* and *run_delay* are nanoseconds. The kernel books a timeslice or a
wait when it ends, so a task that never leaves its CPU adds nothing until it
does. *run_delay* adds up all waiting tasks, so its share can pass 100%.

On a kernel without _/proc/schedstat_, the daemon takes *rq_cpu_time*,
*run_delay* and *pcount* from its BPF program. The other rows are *n/a*, and there
are no domains.

# OPTIONS

*-i* _FILE_
	Reads a file instead of asking the daemon; see *FILES*.

*-C*, *--cpu* _LIST_
	Only these CPUs, as in *0-3,8*, in the summary too.

*-v*, *--verbose*
	Describes each row instead of naming it.

*--changed*
	Hides rows that are 0 or *n/a*, and tables that then have none.

*--per-cpu*, *--per-core*, *--per-cache*, *--per-die*, *--per-socket*, *--per-node*
	What follows the summary: each CPU (the default), or a summary of each group
	of CPUs under its *perf stat* label, as in *CPU: <S0-D0-C1 SUMMARY>*. The
	cache is the last level. Text dumps record no topology, and perf's files are
	not read for caches.

# FILES

The kind of a file is told from its content, and *-* is standard input. Reading
one needs no daemon and no privilege.

Recordings of *perf sched stats record* and of *perfcmpctl save*
	Every CPU in the file is shown, whatever machine reads it.

Dumps of _/proc/schedstat_
	Two or more in a row, as *cat before after* gives, are added up from each to
	the next. A single one gives the totals since boot, without *AVG_JIFFIES*;
	its 32-bit counters may have wrapped.

	Dumps may be pasted: prompts, prose, blank lines, indentation, mail quoting,
	any line ends or letter case, and lines wrapped between numbers are all
	accepted. Vendors' extra lines, and extra numbers on a *cpu* line, are
	skipped. Version 16 with such numbers is openEuler's, and is read in the
	order of version 15.

These are refused, with the line or byte and exit status 1: an unknown version;
dumps out of order, or from different boots; a number that is damaged or may
have been split; and a file that is cut short. A last line without a line end
counts as cut unless it ends in 0, as all domain lines do. Dumps that all stop
after the same CPU are taken as trimmed on purpose.

Before version 17 a file has no domain names, so domains go by number as in
perf. The daemon names them from the CPU topology: SMT, CLS, MC, DIE or PKG, and
NUMA. Levels that have other names in the kernel, such as NODE or s390's BOOK,
get the nearest of these. This has been checked on x86 guests only.

# DIFFERENCES FROM PERF

*The summary*
	*COUNT* is the mean per CPU, rounded down as in perf, but from 64-bit sums. A
	mean between 0 and 1 is *<1*. Shares, *AVG_JIFFIES* and the derived rows come
	from the exact sums.

*Unlike domains*
	CPUs that lack a level, such as one whose sibling is offline, do not count in
	that level's mean. Levels are matched by name and by the CPUs that they span,
	not by position.

*Domain counters that start again*
	Hotplug and cpuset changes reset them. That stretch, from one reading to the
	next, is left out for the CPUs concerned, and a note says so. A 32-bit
	counter that wraps once between two readings is counted correctly.

*Statistics that are switched off*
	While *kernel.sched_schedstats* is 0, only *rq_cpu_time*, *run_delay* and
	*pcount* move. A stretch in which it was off is left out of the other rows,
	which are *n/a* if nothing remains. In a file this is told from the counters,
	which do not always show that it was off for only part of a stretch.

*CPUs that go offline*
	They count between readings that both have them.

*A counter that runs backwards*
	That stretch of that CPU is left out, and a note says so.

*lb_success_count*
	It is 0 where an attempt that ended across a reading makes it negative.

# JSON

One object with *window* (see *perfcmpctl*(1)) and *scheduler*, which has:

*elapsed_jiffies*
	Null for totals since boot.

*notes*
	The notes, as sentences.

*summary*, *breakdown*
	The table of all CPUs, and an array with that of each CPU or group. Each has
	*scope* (*all*, a CPU's number or a group's label), *n_cpus*, *totals*,
	*shares* (percent) and *domains*. A domain has *domain* (a second NUMA level
	is *NUMA#2*), *n_cpus*, *totals* and *avg_jiffies*, and under a single CPU
	*cpus*.

*totals* maps each row's name to its sum over the CPUs, not the mean. What was
not measured, and a quotient with nothing to divide by, is null.

# CSV

The columns are *section* (*time*, *cpu* or *domain*), *scope*, *domain*,
*field*, *count* (the exact mean per CPU), *total*, *share* and *avg_jiffies*.
What would be null in JSON is empty.

# LIMITS

CPU numbers below 65,536; 64 domains for a CPU and 64 levels in all; 31 bytes for
a domain's name; 32 KiB for a mask or its list of CPUs; 2^40 jiffies in a file.

A 32-bit counter that grows by 2^32 or more between two dumps reads too low, so
take dumps minutes apart, not days.

# EXAMPLES

```
perfcmpctl report --last 5m -C 0-3
perfcmpctl report --per-socket --changed
perfcmpctl report -i perf.data
(cat /proc/schedstat; sleep 10; cat /proc/schedstat) | perfcmpctl report -i -
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-diff*(1), *perfcmpd.conf*(5), *perf-sched*(1)
