perfcmpctl-stat(1)

# NAME

perfcmpctl-stat - counters and metrics by cgroup and core, like perf stat

# SYNOPSIS

*perfcmpctl stat* [_OPTION_...]

*perfcmpctl stat -i* _FILE_ [*--cpuid* _ID_] [_OPTION_...]

# DESCRIPTION

Prints the table of *perf stat -a* for any past window and any cgroup, without
naming the cgroups in advance. Rows are ordered by cgroup, then by CPUs, then by
event. A cgroup includes its descendants. With *--vs*, a workload that a deploy
moved is one row under its latest path, whichever of its cgroups is named; that row
adds up its replicas.

The scheduler's events need no PMU and are always there: *task-clock*,
*context-switches*, *cpu-migrations*, *page-faults*, *minor-faults*,
*major-faults*, *run-delay* (time spent waiting for a CPU) and *timeslices*.
Other events are there if the *[counters]* section of *perfcmpd.conf*(5) had
them counted. Each default metric whose events were measured stands beside the
first of them. *perfcmpctl-list*(1) explains every name.

An event that was counted for part of the time is scaled up, for each cgroup and
CPU, and its coverage follows in parentheses. Counts are added before any ratio
is taken, and events from different groups of counters are first related through
each group's own cycles or slots.

What was not measured is never 0. An event shows *<not counted>* or *<not
supported>*, a metric *n/a*, and the reason follows a *#*, unless the cgroup
simply did not run there. Instructions per cycle are withheld below 10,000
cycles, and when cycles or instructions are far too few for the time spent
running. On a hybrid CPU, each kind of core has its own events and metrics.

# OPTIONS

The window options, *--vs*, *--cgroup*, *-i*, *--json* and *--csv* are described
in *perfcmpctl*(1).

*--for-each-cgroup* _CGROUP_[,...]
	Rows for each of these, in this order. Each is written as for *--cgroup*, so
	'\*' means all that ran. One that matches nothing that way is tried as a
	basic regular expression, as perf takes it.

*--per-core*, *--per-cache*[=_LEVEL_], *--per-die*, *--per-socket*, *--per-node*
	A row for each such group of CPUs, with perf's label and the number of CPUs.
	Only the last level of cache is recorded.

*-A*, *--no-aggr*
	A row for each CPU.

*-a*, *--all-cpus*
	Accepted as perf's. All CPUs are always counted.

*-e*, *--event* _EVENT_[,...]
	Only these events, by any of their names and in any letter case.

*-M*, *--metrics* _NAME_[,...]
	These metrics or metric groups, or *all*, with the events that they use.

*--metric-only*
	A line for each row and a column for each metric.

*--topdown*, *--td-level* _LEVEL_
	The same as *perfcmpctl-topdown*(1).

*-x*, *--field-separator* _SEP_
	The fields of *perf stat -x*: label, CPUs, value, unit, event, cgroup, time
	counted in nanoseconds, coverage, metric value and metric. As in perf, the
	label, the CPUs and the cgroup are left out where they do not apply. A field
	that holds _SEP_ is quoted. *--csv* adds a heading and a reason. With
	*--metric-only*, both print a heading, the metrics, coverage and reason.

*--totals*, *--rates*
	With *--vs*, what to compare; see COMPARING.

*--pmu-events* _DIR_
	Further events and metrics; see *perfcmpctl-list*(1). To have their events
	counted, give the daemon the same folder.

*--cpuid* _ID_
	The CPU that a file is from, as *perfcmpctl list* prints it there. The
	default is *$PERF_CPUID*. The daemon and its recordings know their own.

*--smt* *on*|*off*
	Whether SMT was on, for formulas that ask and files that do not tell.

# COMPARING

With *--vs*, COUNT1 is the baseline and COUNT2 the window. PCT_CHANGE compares
totals for two runs of a job and rates otherwise, as *perfcmpctl-diff*(1)
describes, and the heading says which. It reads *new* where 0 became more.
A metric in percent changes by points, any other by a percentage. In *-x* and
*--csv*, the baseline's count and metric follow, each with its change.

*cycles:u* is not *cycles*. Events that differ in the modifiers *u*, *k*, *h*,
*I*, *G* or *H* get a line each and no change, and the metrics made of them are
shown without one.

# SAVED PERF OUTPUT

*-i* and *--vs* also read what *perf stat -x* or *perf stat -j* printed, with
rows for all CPUs or per CPU, core, cache, die, socket or node, and with or
without cgroups. The rows are shown as they were saved, or added up further by
an option such as *--per-socket*. Intervals of *-I* are added up. The separator
may be a comma, semicolon, colon, tab, blank or |, and perf may have run in a
locale with a decimal comma. Comments, prompts, warnings and the quoting of mail
are skipped, and a damaged or missing count is an error that names its line.
Between colons, a tracepoint cannot be told from a cgroup without a dot or a
slash in its name, so both are refused.

An event that perf printed more than once, for several groups or for each PMU of
a hybrid CPU, has a line each time. Metrics take the first that was counted, or a
later one that was counted over four times as long.

A file may have passed through a spreadsheet: quotes, empty columns at the end,
decimal commas and exponents are read. Separators of thousands are refused, and
with them a count such as 4.149, which could be either. JSON has one object on
each line.

A file holds one run. Another is recognised by its *# started on* line, by a
different form or an earlier time, by the whole list of events coming again, or
by the first event coming again with a length that differs by over 10%.

perf's plain table, *--metric-only*, *--per-thread* and *--per-cluster* cannot be
read. The time elapsed is known if the file has intervals, *duration_time*, or
rows of CPUs without a cgroup.

# JSON

[[ *Member*
:[ *Meaning*
|  window, baseline
:  the windows; see *perfcmpctl*(1)
|  compares, elapsed_pct_change
:  with *--vs*; see *perfcmpctl-diff*(1)
|  elapsed_ns
:  the window's length, or null
|  remarks
:  sentences that qualify the figures
|  rows[].label, cpus
:  as in the table, or "all"; the number of CPUs, or null
|  rows[].cgroup
:  its path, or null for the whole system
|  rows[].events[]
:  event, pmu, unit, value, coverage, reason
|  rows[].metrics[]
:  metric, pmu, unit, value, coverage, reason

*value* is null where there is a *reason*. Times are in nanoseconds, *coverage*
is in percent, and *pmu* is null except on a hybrid CPU. With *--vs*, each event
and metric also has *baseline* (value, coverage, reason) and *change*.

# LIMITS

A table has at most 2,000,000 figures. A saved file has at most 2,048 events,
65,536 CPUs, 2,000,000 counts in an interval, 8,191 bytes and 48 fields in a line,
and 240 bytes in an event's name. It is recognised by its first 64 KiB.

When space is short, older history keeps counts by cgroup and by CPU, but not by
both at once. A query for both then says how much of the window it covers, or
fails if that is none.

# EXAMPLES

What the two top slices did on each socket in the last five minutes:

	perfcmpctl stat --last 5m --per-socket --for-each-cgroup system.slice,user.slice

Waiting on each CPU, against the minute before:

	perfcmpctl stat -M Scheduler --metric-only -A --vs 1m

Counts that perf saved, added up by socket:

	perf stat -a --per-core -x, -o counts.csv sleep 1++
perfcmpctl stat -i counts.csv --per-socket

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-topdown*(1), *perfcmpctl-list*(1),
*perfcmpctl-counters*(1), *perf-stat*(1)
