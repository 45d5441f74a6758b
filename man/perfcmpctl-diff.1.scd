perfcmpctl-diff(1)

# NAME

perfcmpctl-diff - show what changed between two windows or files

# SYNOPSIS

*perfcmpctl diff* [_WINDOW OPTIONS_] [*--vs* _BASELINE_] [_OPTIONS_]

*perfcmpctl diff* [_A_] _B_ [_OPTIONS_]

# DESCRIPTION

Without files, compares the daemon's last 60 seconds with the 60 before;
*perfcmpctl*(1) describes how to choose other windows. With two files, _A_ is
the baseline. With one, the baseline is _B_*.old* if that exists, or else
*perf.data.old*. The files may be of different kinds, listed in
*perfcmpctl-report*(1), and window options apply to each.

The output has these parts, each only where there is something to compare:

. The two windows, whether totals or rates are compared, and how the hosts differ.
. What stands out.
. Scheduler statistics, in the layout of *perf sched stats diff*. *COUNT1* is
  the baseline.
. The cgroups that changed most. A workload that a deploy moved to new paths is
  one row. The columns are those of *perfcmpctl-cgroups*(1). AT_OWN_LIMIT stands in for
  THROTTLED if a limit was hit but no waiting was blamed on one.
. For a file from *perf stat*, its counters, as *perfcmpctl stat --vs* shows them
  for all CPUs together.
. Topdown shares.

## Totals or rates

A job that takes twice as long at the same rate costs twice as much, so two jobs
compare totals, and the heading has the change in the time elapsed:

```
Compares: totals; time elapsed 8.82 s -> 17.5 s, +98.41%
```

A job is the whole of a file from *perfcmpctl record*, unless its command only
slept, or a file from *perf stat* without rows of CPUs or cgroups. Every other
pair compares rates, where the lengths are over 1% apart: windows of history,
files from *perfcmpctl save*, a part of a job, and dumps of scheduler statistics.
A file from *perf stat* that does not tell its length has totals only.
*--totals* and *--rates* override the choice.

perf does not save its command, so give *--rates* for *perf stat -a sleep* _N_, and
*--totals* for a job that was counted with *-A* or *-G*. For such rows in runs of unlike
length, *--fail-if* asks for one of the two.

## How the hosts differ

The heading lists each of these that is not the same on both sides: host name,
kernel, its command line, boot id, HZ, schedstat version, the *kernel.sched\_*\*
and *kernel.numa_balancing* sysctls, the scheduler's features and tunables in
debugfs (as *sched.*\*), the sched_ext scheduler, SMT control, the first CPU's
frequency governor, the online CPUs, the topology and the sizes of the domains.

Of the command line and the features, only the words that differ are shown. A
setting that changed within a window reads *1, then 0*; the daemon notices a
change within 5 seconds. What a file does not record is not listed. At most 64
differences, and 4 values of each, are shown.

## What stands out

The text opens with up to six changes that are beyond the normal
variation between epochs, the weightiest first:

```
What stands out from the normal variation between epochs:
  WHAT          BEFORE     AFTER  CHANGE  WHERE
  run delay  3.00 ms/s  503 ms/s    168x  web.service
  CPU time           0  500 ms/s     new  batch.service
```

For the host, or the cgroups of *--cgroup* together, it compares run delay, CPU
time, throttled time, steal time, timeslices, involuntary switches, migrations,
major faults and the p99 wait; for the own tasks of the 256 busiest workloads,
run delay and CPU time. A change must be
at least 10%, and large enough to matter: for run delay 5 ms/s, for CPU time
20 ms/s. Each window needs three epochs, so files from perf have no such part,
and neither has a comparison of totals. The test allows for
correlated epochs, and aims at a false report in one of 80 comparisons of steady windows.

## Scheduler statistics

The tables are those of *perfcmpctl-report*(1), with the same differences from
perf, and these:

- A row that goes from 0 to something is *new*.
- Where the sides cover lengths over 1% apart, the counts stay counts but
  *PCT_CHANGE* compares rates, and a note says so. This holds for each table
  alone, so a stretch that was left out does not look like a fall. In a
  comparison of totals, only such a stretch is made up for.
- Counts are means per CPU, so hosts of different sizes can be compared.
- Fields are matched by name across versions, and are *n/a* on a side that lacks
  them.
- Levels are matched by name, DIE being PKG. Where a side has no names, they are
  matched by the CPUs that they span or, on equally deep hosts, by their order.
  A level that one side lacks is *n/a* there.
- A single dump covers an unknown time, so its counts have no *PCT_CHANGE*.

## Cgroups

The root, or what *--cgroup* names, comes first. Then come the ten cgroups whose
own tasks' CPU time and run delay moved most, and any parent that hit its own limit. The
figures include descendants, and are those of *perfcmpctl-cgroups*(1). *--json* and *--csv* have every cgroup.

## Pages

*--html* prints a page like that of *perfcmpctl-why*(1). It leads with what stands out most, or
for files without epochs with the scheduler statistics that changed most. If waiting rose, the
answer of *why* follows. Its charts have the two windows side by side, and its flame graph is that of
*profile diff*, beneath the functions that gained most time.

# OPTIONS

*-C*, *--cpu* _LIST_
	Counts only these CPUs in the scheduler tables, as in *0-3,8*.

*--per-cpu*, *--per-core*, *--per-cache*, *--per-die*, *--per-socket*, *--per-node*
	After the summary, compares each CPU or group of CPUs.

*--changed*
	Hides scheduler rows that are the same on both sides, and tables that then
	have none.

*-v*, *--verbose*
	Describes each scheduler row instead of naming it.

*--hz* _A_[*,*_B_]
	Dumps and perf's files give their length in jiffies but not the kernel's
	CONFIG_HZ, so lengths are compared in jiffies. If the two kernels differ in
	HZ, give the baseline's and the other's. A side that knows its length in
	seconds ignores its number.

*--totals*, *--rates*
	Compares totals, or amounts per second, whatever the two sides are.

*--cgroup* _CGROUP_
	Chooses the cgroups to compare; see *perfcmpctl*(1). The scheduler tables are
	always the whole host's.

*-m*, *--metric* _NAME_
	Adds this metric of *perfcmpctl-alerts*(1) to the table of cgroups.

*--fail-if* _CONDITION_
	Exits with 3 if the condition holds; see CONDITIONS. May be repeated, and then
	any one is enough.

# CONDITIONS

A condition is a metric of *perfcmpctl-alerts*(1) or *elapsed*, the length of the
window; then *>*, *>=*, *<* or *<=*; then a bound. Quote it, or the shell takes it
for a redirection.

*run_delay>+20%*, *cpu_time<-10%*
	A signed percentage is the change from the baseline. Any rise from 0 is above
	every percentage.

*p99>+2ms*, *run_delay>+50ms/s*
	A signed amount is the difference from the baseline.

*p99>5ms*, *throttled>100ms/s*
	An amount without a sign is the level in the current window.

Amounts are totals or per second, as the heading says: for two jobs, *cpu_time>+2s*
is two seconds more in all. A bound with */s* is always a rate. A total cannot be
judged for a window with a gap.

The amounts are the host's, or those of the cgroups of *--cgroup* together, followed
across a deploy. A file from *perf stat* has *cpu_time*, *switches*, *migrations*,
*minor_faults* and *major_faults* if it counted *task-clock*, *context-switches*,
*cpu-migrations*, *minor-faults* and *major-faults*, for one cgroup at a time.

So that a canary does not fail by chance, a change that passes the bound is not
counted if it lies within the normal variation between epochs. That takes eight
epochs in each window; with fewer, as in files from perf, the figures alone decide.
They always do for a total, a level, *elapsed*, *longest* and *starving*, and for a
condition that no change at all would meet, such as *cpu_time<+10%*.

The comparison is printed as usual. Each condition that holds or is not counted
gets a line on standard error. One whose metric was not measured exits with 1.

# JSON

*baseline*, *current*
	The windows; see *perfcmpctl*(1).

*compares*, *elapsed_pct_change*
	"totals" or "rates"; and how much longer the current window is, or null.

*differences*
	How the hosts differ: *name*, *baseline* and *current*, which is null on a
	side that lacks the setting.

*standouts*
	All of them, or null if the windows cannot be judged: *metric*, *baseline* and
	*current* (per second, unless it is the length of a wait), *pct_change*, and the
	*path*, *label* and *workload* of a cgroup, which are null for the host or *--cgroup*.
	Replicas are added up, and named after the one that changed most.

*scheduler*
	As in *perfcmpctl-report*(1), but *elapsed_jiffies* and each table have
	*baseline* and *current*, the latter holding *n_cpus*, *totals* and *shares*
	or *avg_jiffies*. A table also has *pct_change* by row, *new*, the rows whose
	change is null for that reason, and *compares_rates*, which is true where the
	change allows for unequal coverage.

*cgroups*
	Null where they were not measured. Each has *path*, *label*, *workload*,
	*cpu_time_pct_change* and *run_delay_pct_change*, and its figures, named as
	in *perfcmpctl-cgroups*(1), under *baseline* and *current*.

*counters*
	Null unless a side is from *perf stat*; see *perfcmpctl-stat*(1).

*topdown*
	See *perfcmpctl-topdown*(1).

# CSV

One table for all parts, with the columns *section*, *scope*, *domain*, *field*,
*count1*, *count2* and *pct_change*. The scheduler's sections are *time*, *cpu*
and *domain*, and its counts are exact means per CPU. What was not measured, and
the change of a new row, is empty. A comparison of totals begins with the row
*elapsed_ns*. The section *standout* has what *standouts* has in JSON, with the
metric as *field*, and the scope *all* for the host or *--cgroup*. In the section
*counters*, *domain* is the PMU of a hybrid CPU.

# EXAMPLES

```
perfcmpctl diff --last 60s
perfcmpctl diff --last 10m --vs 1d --changed --per-socket
perfcmpctl diff --last 5m --cgroup web.service --fail-if 'run_delay>+20%'
perfcmpctl diff old.pcmp new.pcmp --fail-if 'cpu_time>+20%' --fail-if 'elapsed>+20%'
perfcmpctl diff --last 5m --html > deploy.html
perfcmpctl diff perf.data.old perf.data
perfcmpctl diff old-kernel.txt new-kernel.txt --hz 250,1000
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-report*(1), *perfcmpctl-cgroups*(1),
*perfcmpctl-why*(1), *perfcmpctl-topdown*(1), *perfcmpctl-alerts*(1)
