perfcmpctl-list(1)

# NAME

perfcmpctl-list - events, metrics and metric groups, like perf list

# SYNOPSIS

*perfcmpctl list* [*events*|*metrics*|*metricgroups*] [_NAME_...] [_OPTION_...]

# DESCRIPTION

Lists the names that *perfcmpctl-stat*(1) and the daemon's settings take on this
host, each with what it means. It needs no daemon. Without a kind, it lists the
events and then each metric group with its metrics. The last line is the CPU's
id.

With a _NAME_, only what contains it or matches it as a glob is listed, in any
letter case. A metric also matches by its groups.

What this host cannot measure is marked *Not measurable here*, with the reason.
That is judged from sysfs. A hypervisor can still refuse or silence an event;
*perfcmpctl-counters*(1) shows what the daemon found.

The built-in catalogue has the generic events, scheduler metrics for any machine,
and what topdown takes on the CPUs of *perfcmpctl-topdown*(1). Any other CPU gets
the generic events only, and those that its driver names in sysfs.

# OPTIONS

*--details*
	Also shows each event's encoding, and each metric's formula and threshold.

*--cpuid* _ID_
	Looks at another CPU. On x86, _ID_ is the vendor, the family in decimal, the
	model in hexadecimal and optionally the stepping: *GenuineIntel-6-8F-8*,
	*AuthenticAMD-25-11*. On arm64 it is the MIDR: *0x410fd4f0*. *$PERF_CPUID*
	replaces this host's own id, for the daemon too.

*--pmu-events* _DIR_
	Also loads events and metrics in perf's JSON format. _DIR_ is Linux's
	_tools/perf/pmu-events_, a folder of it that has a _mapfile.csv_, any folder
	of JSON files, or one such file. They replace built-in entries of the same
	name. Events of PMUs outside the cores are left out, as they cannot tell
	cgroups apart. The files of Intel's perfmon repository have another format,
	and are refused.

*--json*
	Prints *cpuid*, *known*, and the arrays *events* (EventName, EventAlias,
	EventType, Encoding, Unit), *metrics* (MetricName, MetricGroup, MetricExpr,
	MetricThreshold, ScaleUnit, Unit) and *metricgroups* (MetricGroup, metrics).
	Every entry also has BriefDescription, *measurable* and *reason*.

# WRITING METRICS

A file is an array of objects. _metricgroups.json_ is one object, from the names
of groups to their descriptions. As for perf, the JSON is strict: no comments, and
no comma before a closing bracket.

```
[{"MetricName": "faults_per_slice",
  "MetricExpr": "page\\\\-faults / timeslices",
  "MetricGroup": "Mine",
  "MetricThreshold": "faults_per_slice > 10",
  "BriefDescription": "Page faults each time that a task got a CPU"}]
```

*ScaleUnit*, such as *100%*, gives a factor and a unit. The threshold sees the
value before that factor, and colours the metric on a terminal.

The grammar is perf's. From the loosest binding to the tightest:

```
a if c else b    |    ^    &    < > <= >=    + -    * / %    -a
```

The functions are *min*, *max*, *d_ratio*, *has_event*, *source_count*, *aggr_nr*
and *strcmp_cpuid_str*. The literals are *#smt_on*, *#core_wide*, *#target_cpu*,
*#slots*, *#num_cpus*, *#num_cpus_online*, *#num_cores*, *#num_dies* and
*#num_packages*, and also *#smt_known*, which is 0 for a file that does not tell.
*#system_tsc_freq* and *#has_pmem* are accepted but not recorded.

A name is a metric or an event. In it, *@* stands for a slash, and a dash, comma
or equals sign needs a backslash. *duration_time* is in seconds, and *task-clock*
and *run-delay* are in nanoseconds.

A metric that needs something which was not measured has no value, even inside
*max* or *d_ratio*. Neither has one that refers to itself or divides by 0, though
perf takes *max(1 / 0, 0)* for 0.

# LIMITS

A JSON file has at most 8 MiB, nested 16 deep, and a _mapfile.csv_ 64 KiB. A
catalogue has at most 20,000 events, as many metrics, and 4,096 each of group
descriptions, counter groups and rules. Its entries take at most 8 MiB of text
from others through *ArchStdEvent*.

A name has at most 255 characters, a description 32,768, and a formula 16,384,
nested 256 deep and through 32 metrics. An event has at most 12 terms, and a
metric that needs more than 128 events cannot be measured.

A pattern in _mapfile.csv_ matches nothing if it has over 256 characters, a brace,
a backslash, or more than four of +, ^ and $.

# EXAMPLES

The scheduler's metrics and their formulas:

	perfcmpctl list metrics Scheduler --details

Topdown as it is worked out on Zen 4:

	perfcmpctl list metricgroups Topdown --details --cpuid AuthenticAMD-25-11

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-stat*(1), *perfcmpctl-topdown*(1), *perf-list*(1)
