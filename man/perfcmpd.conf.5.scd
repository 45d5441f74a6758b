perfcmpd.conf(5)

# NAME

perfcmpd.conf - the settings of perfcmpd

# DESCRIPTION

/etc/perfcmp/perfcmpd.conf is an INI file of at most 256 KiB, and need not exist. Each
setting is shown below with its default. *perfcmpd --check-config* checks the file, and
SIGHUP (*systemctl reload perfcmpd*) applies it.

A file with any fault is refused whole, with its line and the cause, and a running
daemon keeps its old settings. An unknown section or key is a fault, and so is a key
given twice with different values.

Letter case does not matter in sections and keys, nor does a dash for an underscore.
Comments begin with # or ; at the start of a line or after a blank. A value may be
quoted. A no-break space counts as a blank.

Booleans are *yes*, *no*, *true*, *false*, *on*, *off*, *1* or *0*. Durations are as in
*perfcmpctl*(1). Sizes are like *512M* or *1.5 GiB*, always in powers of 1024.
Percentages need their sign.

# [daemon]

*interval* = 1s
	The length of an epoch, from 10ms to 1m. The option *--interval* overrides it.

# [history]

How long history is kept, and in how much space. These take effect on a reload.
Only recorded time counts towards an age, so downtime and steps of the wall clock
remove nothing. Each *keep\_* setting is for one tier, a resolution of history.
A tier is kept at least as long as the finer ones, and no longer
than *keep_10m*; each may be from 1s to 400d. A shorter time deletes history at once, so
each needs its unit, and *keep_10m* takes *3min* or *3mo* but not *3m*.

*keep_epochs* = 15m
	How long every epoch is kept.

*keep_10s* = 6h
	How long sums of 10 seconds are kept.

*keep_1m* = 24h
	How long sums of a minute are kept.

*keep_10m* = 8d
	How long sums of 10 minutes are kept, and so how far history reaches.

*disk_limit* = 1G
	The most that history takes on disk, with its log and any damaged or newer
	files; at least 4M. A file system with less room sets the limit instead; see
	HISTORY in *perfcmpd*(8). At the limit, sums first lose their cgroup-by-CPU
	detail, then damaged files are removed, and then the fullest tier loses its
	oldest epochs. The 10-minute tier may be four times as large as each other,
	so resolution goes before days do. An epoch larger than a twentieth of the
	limit is not written.

*memory_limit* = 64M
	The most that history takes in memory: its index, the single epochs, and
	whatever is not yet on disk; at least 4M. It comes near this only on a very
	large host, or while the disk cannot be written. The sums that queries build
	are not counted.

# [schedstat]

*set_sysctl* = yes
	Turns *kernel.sched_schedstats* on while the daemon runs, as *perfcmpd*(8)
	describes. A reload that says *no* restores it as a stop does. While it is off
	the kernel counts no wake-ups or load balancing, and those rows are *n/a*. If
	something else turns it off, the daemon leaves it so until the next reload, and
	*status* tells.

# [counters]

Performance counters, divided among cgroups. *perfcmpctl counters* shows what
these settings come to on this host. They take effect on a reload.

*events* = {cycles,instructions}
	The events to count, written as for *perf stat -e*; braces keep events in one
	group. The list replaces the default, and may be empty. Software events such
	as *page-faults* need no PMU. An event that this host lacks is reported by
	*status*, and the others are counted.

*metrics* =
	Metrics or metric groups whose events are counted too, separated by commas.
	*perfcmpctl list* shows them.

*topdown_level* = 1
	The deepest topdown level to count where the CPU has it: 0 (none), 1 or 2.

*pmu_events* =
	A folder of further events and metrics, in the JSON format of perf's
	pmu-events. The daemon's user must be able to read it.

*budget* = 0.5%
	The share of each CPU that reading counters may take, from 0.01%. Past it,
	only a random part of the time slices is measured, and counts become
	estimates with a coverage below 100%.

*part_time* = 20%
	The share of the time for the groups that, together with those before them,
	would leave other users of the PMU fewer than two counters. If they do not fit
	at once, they divide it among turns. At 100%, they can keep somebody's
	*perf stat* from counting at all. See *perfcmpctl-counters*(1).

*nohz_full* = no
	Whether to count on nohz_full CPUs too, which interrupts a task there in every epoch.
	Time that a cgroup spends on an uncounted CPU lowers its coverage.

Limits: 12 events in a group, 32 groups, and 48 counters for each CPU, where
each group of hardware events takes one more than it has events.

To spare CPUs an interrupt, counts go to the epoch in which they are next read. A running
task's are thus late by up to 0.5% of an epoch. What an idle CPU counts, which is its
interrupts, waits until it runs a task. Counts that find no room in a CPU's table go to
*(other)*, and lower their cgroups' coverage.

# [profile]

Sampling for *perfcmpctl-profile*(1). These settings take effect on a reload,
which also has every program's symbols read again.

*enabled* = yes
	Whether to sample which functions run.

*event* = cpu-clock
	The event to sample: *cpu-clock*, *page-faults*, *cycles*, *ref-cycles*,
	*instructions*, *branches*, *branch-misses*, *cache-references*,
	*cache-misses*, or *r*_NNN_ for a raw one. *cpu-clock* takes no hardware
	counter, but cannot see code that runs with interrupts off. A hardware event
	takes one counter, and stops during *perfcmpctl counters pause*. Branch stacks
	on Zen 3 need *rc4*, its taken branches.

*rate* = 19
	Samples a second on each busy CPU, from 1 to 2000. A prime keeps out of step
	with periodic work. CPUs named by *isolcpus=* or *nohz_full=*, and those of
	isolated cpuset partitions, are never sampled. The timer of *cpu-clock* also fires
	on an idle CPU, which it wakes at this rate although no sample is kept. A lower
	rate or *enabled = no* lets such a CPU sleep longer.

	For a hardware event the daemon sets each CPU's period itself, since the
	kernel's way of holding a rate keeps the tick running on nohz_full CPUs. It
	starts from 3 billion events a second, and is corrected after the work for 32
	samples if the event's count shows it to be off by about a quarter, and at once
	if samples come twice too fast. One correction shortens it to a sixteenth at
	most, and none is made while the event counts nothing. It is never under 1,009
	events, so a rare event yields fewer samples. For *cycles*, *ref-cycles* and
	*instructions* it is never under 100 million divided by the rate, since they seem
	that slow when others keep them off the PMU.

	Shares are of periods, and hold whatever those were. On a host with
	nohz_full CPUs, *page-faults* has a fixed period of 1,009 in place of a rate.

*stack_rate* = 200
	Of how many samples a second, on the whole host, the call stack is taken, up to 5000. 0 means
	none. Stacks need BPF; without it sampling goes on, and *status* says why.

*branches* = no
	Whether to record branch stacks. They need a hardware event and a CPU that has
	them; otherwise sampling goes on without, and *status* says why.

*symbol_memory* = 32M
	The most memory for symbols and unwinding rules, from 1M to 1G. A symbol takes about 20 bytes, more
	in C++. A table is dropped after an hour without a sample, or after a minute
	if another needs the memory. A program whose names do not fit has addresses in their place. If those do
	not fit either it has unknown symbols, and *status* says so.

# [alerts]

The built-in rules, which *perfcmpctl-alerts*(1) describes. A reload keeps the
baselines and the incidents of each rule that stays as it was.

*enabled* = yes
	Whether they run. Rules in *[rule]* sections run either way.

*cgroup* =
	Confines them to a path, a glob, a unit or _namespace/pod_. By default they
	watch the host and every cgroup.

*floor* = 100ms/s
	Less run delay than this is never a spike.

*spike* = 4
	A spike is at least this many times the baseline.

*duration* = 3 epochs
	How long a spike lasts before it fires, in epochs or as a time.

*starving* = 2s
	How long a task may wait without running; at least 250ms.

*long_waits* = 40ms
	A shorter wait never breaks the rule of that name. 0 turns the rule off.

*calm* = 15s
	An incident of any rule resolves after so much calm, and at least 5 epochs. For 20 times as
	long, it fires again if its cause returns. At most 1h.

*relearn* = 6h
	A spike of any rule that lasts this long is resolved and becomes the new
	baseline, so that it hides no later one. 0 means never.

# [rule NAME]

A rule of your own; there may be 32. Try it with *perfcmpctl alerts test*. It needs
*threshold*, *spike* or both, and then both must be passed.

*metric* = run_delay
	One of those in *perfcmpctl-alerts*(1).

*cgroup* =
	A path, a glob, a unit or _namespace/pod_. Each match is judged by itself. By
	default, the host and every cgroup.

*threshold* =
	With a unit: _200ms/s_, _20%_ of a CPU, _5ms_ or _500/s_.

*spike* =
	Times the baseline, which takes 30 epochs to learn.

*duration* = 3 epochs
	For how long, in epochs or as a time.

*cause* = any
	Counts only the run delay that is *throttled*, *self*, *neighbour*, *idle* or
	*unattributed*.

```
[rule crowded-shop]
cgroup = shop/*
cause = neighbour
threshold = 20%
duration = 30s
```

# [names]

Where the names of pods and containers are found. A short-lived process opens the files
with privileges and reads them without, so a name comes an epoch after its container, and a
file system that hangs stops nothing else. The unit hides _/home_ and _/tmp_. An empty value
turns one off. Files over 16 MiB are passed over. *perfcmpctl status* says when containers
stay without names.

*pod_logs* = /var/log/pods
	The kubelet's log folder, whose entries name the pods.

*container_logs* = /var/log/containers
	The kubelet's folder of links, whose entries name the containers of pods.

*docker* = /var/lib/docker/containers
	Has a _config.v2.json_ for each container. Set it if Docker's *data-root* is moved.

*podman* = /var/lib/containers/storage/overlay-containers
	Has _containers.json_ and _volatile-containers.json_. Rootless containers are shown
	by their ids.

*containerd* = /run/containerd/io.containerd.runtime.v2.task
	Has a folder for each running task, which names the containers of nerdctl.

# [export]

*cgroups* = 100
	How many cgroups have series of their own in *perfcmpctl-export*(1), up to 5000.

# SEE ALSO

*perfcmpd*(8), *perfcmpctl*(1)
