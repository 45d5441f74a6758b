perfcmpctl-why(1)

# NAME

perfcmpctl-why - explain who waited for a CPU, since when, and because of whom

# SYNOPSIS

*perfcmpctl why* [*--cgroup* _CGROUP_]... [*--thread* _NAME_] [*--process* _NAME_] [_WINDOW_] [*--vs* _BASELINE_] [*-i* _FILE_] [*--json* | *--csv* | *--html*]

# DESCRIPTION

Run delay is the time for which tasks were ready to run but had no CPU. *why*
splits it by cause, on one screen:

```
web.service waited 29.5 s for a CPU: 99% of that behind batch.service (gzip).
The thread that waited was nginx.
It began at 14:20:34, when run delay rose from 3.00 ms/s to 503 ms/s, and
was still going on at 15:06:40.
```

Tables of who waited and of the causes follow, then what the main culprit was
running, the longest wait, and what to try. It also says when tasks queued on some CPUs while
others sat idle, when steal time rose, when a task starved, and when nothing was
waiting to speak of.

To fit a small terminal, the tables give up rows, then the columns RATE, BEFORE and
TIME, then the beginnings of names. *--json* has them all.

The causes add up to the run delay:

*throttled*
	A CPU limit held the tasks back: the cgroup's own, or an ancestor's. With the
	path _(deadline)_, a SCHED_DEADLINE task had used up or yielded its own budget.

*self*
	Another task of the cgroup asked about, or of a descendant, held the CPU.
	Without *--cgroup*, a task of the very same cgroup did.

*neighbour*
	A task of the named cgroup held the CPU.

*idle*
	The CPU ran no task. It was serving interrupts, real-time tasks were being
	throttled, core scheduling kept it idle, or the task was in a queue of sched_ext.
	Leaving a deep sleep state comes before a wait begins, and is not measured.

*asleep*
	The task was not waiting at all: since Linux 6.12 the kernel books some
	migrated sleepers' sleep as run delay. The columns TOTAL and TIME keep the
	kernel's figure; the sentences, rates and percentiles leave this part out.

*unattributed*
	The cause is not known. For a file that holds scheduler statistics only, all
	of it is.

A long wait counts in each epoch for the part that lies in it, to within 50 ms. That holds
for 64 waiting tasks on each CPU. Any further ones, real-time tasks, and tasks under
sched_ext count when their wait ends, and a throttled task's when the throttle does. Where a
CPU changes hands over a thousand times a second, waits are divided among its holders by
sampling.

WHO WAITED counts each cgroup's own tasks. Those whose waiting rose beyond its
normal variation between epochs come first, and among them those that did not
also start to use more CPU time, so a victim precedes the hog that waits even
more. A hog that was always there, and the kernel's threads, also come after those that they
delay. Background work comes last: tasks of nice 10 or more or of SCHED_IDLE, and cgroups with
*cpu.idle*. A host on which only that waited is quiet. A rate of 500 ms/s is half a task waiting all the time. P50 and P99 are
rounded up to the end of a histogram bucket, by at most half.

CPUS is how many the culprit kept busy while the waiting lasted. WEIGHT is its *cpu.weight*,
or the nearest above it; LIMIT is the tightest from it upwards, in CPUs. Hot
functions come from the daemon's profile, and need five samples each. They are those of the
threads that the victim waited behind, in proportion to that time. Threads of one name in a
cgroup are not told apart, whichever CPUs they ran on. The hottest path follows the heaviest callee
from the outermost frame on, for as long as that keeps a quarter of the culprit's stacks.

The beginning is looked for up to 256 window lengths back, and is reported if run
delay at least doubled there. On a host of 100 cgroups or more, a reach of over 12 hours is read in
full only if one of 24 samples of it is that much lower. The calm before it is then the baseline (BEFORE);
otherwise the equally long window just before is. If the cause that grew is not
the largest, a line says so, and the advice is about the one that grew.

## Episodes

Ten seconds of calm, and in a long window three of its steps, part one episode from the next. If
they are alike in victim and cause, the answer is of them all and says how often it came and went.
Otherwise it explains the worst, and gives a line and the epochs of each of the next two.

## Remedies

What follows "Try:" is meant to halve the waiting that it is for, at least. Where nothing is sure
to, nothing is suggested. A command on the line below it can be pasted, and is never run for you;
one of *systemctl* holds until the next boot.

[[ *Cause*
:[ *Remedy*
|  a limit
:  the one that *perfcmpctl-limits*(1) recommends, from 10 s of history or more
|  a neighbour
:  a tenth of the weight for it, a larger request for a pod, or other CPUs
|  many small neighbours
:  a lower weight for their slice, or a higher one for the victim
|  a real-time task
:  other CPUs, or an ordinary policy
|  another program in the cgroup
:  nice 19 for the one that can wait
|  its own threads
:  fewer of them, or more CPUs

There is no command that would slow a whole slice for one of its members, or undo weights that
someone, or the kubelet, has set. The advice for hard interrupts, steal time, I/O, kernel threads and idle CPUs tells where to
look; it has not been tested by following it.

## Threads

A thread is known by its own name and its process's, as the kernel has them: 15 bytes each.
Kernel threads and processes that live for a millisecond are included. The members of a pool
share one name. A number becomes _\*_ if it follows a blank or one of _-\_/:#_, or if it ends
the name of a thread that is not named as its process: _worker-\*_, _kworker/\*:\*_, but
_python3_.

Times by thread are estimates. Turns on a CPU of 750 us or more are counted in full, and shorter
ones are sampled about 2,000 times a second; so are the turns on a long run queue. What the
named threads leave of a cause's time is _(other)_. History keeps the 256 heaviest pairs of
threads in each epoch and in each stored sum, and the totals of further victims.

History also keeps up to 24 single waits of 1 ms or more in each: the four longest, and then
the longest of each cgroup and thread. Each has up to eight turns of those who ran meanwhile, in order;
a thread's later turns add to its last. Turns on a CPU that the task was moved away from are missing, as are
those further back than 128 logged ones.

## When it is not the wait for a CPU

If one of these outweighs the run delay, the answer opens with it and gives no CPU remedy:

*blocked*
	Tasks slept for I/O or for memory, for at least 10 ms a second. Another cgroup that
	was blocked on the same is named too.

*interrupted*
	Hard interrupts, softirqs or the hypervisor took a tenth of the tasks' time on a CPU,
	and 20 ms a second. The kind of softirq is named where the profile shows it. Softirqs also lead
	a larger run delay that was mostly behind kernel threads, a tenth of it or more behind ksoftirqd.

*held behind a softirq*
	The softirq that woke a task went on for 10 us or more, on average, and that was most of
	its waiting.

*perfcmpctl-cgroups*(1) tells how each is measured. Without *--cgroup*, being blocked leads
only for the first victim, or if nothing waited for a CPU.

Under a sched_ext scheduler, *why* names it and suggests no weights. Starving is then not
measured.

## Names

Units, containers, pods and virtual machines are shown by name, as
_nginx.service_ or _namespace/pod/container_. The daemon finds names on the
local disk while the workload exists (see *[names]* in *perfcmpd.conf*(5)), and
keeps them in the history. An id without a name is shown shortened. The names
are tested with a real kubelet, Docker and Podman; those of nerdctl, ECS, Swarm and
Compose only with their labels.

Comparisons and alert baselines follow a workload across a deploy: a unit by its
name, a container by its ECS task family, its Swarm or Compose service or else its
name, a machine by its name, and a pod's container by namespace, pod
name without its generated suffixes, and container name. Replicas on one host are
one workload, but *why* keeps to the replica that is named. If that one is new, the time
before is that of the whole workload.

## Many small culprits

Culprits that matter only together are one cause, a group:

```
web.service waited 30.0 s for a CPU: 60% of that behind pods of ci/build.
web.service waited 30.0 s for a CPU: 60% of that behind 300 cgroups in
batch.slice.
```

Four or more replicas of a workload are a group if they caused a tenth of the wait;
so are fewer, if over a quarter of their time was pooled. A pod is one replica, with all
its containers. A replica stays apart if it caused a twentieth, and three times the
mean of the others. Other culprits below a twentieth are grouped by slice, where they make
up a tenth and are more than ten, or some were pooled.

A group does not lead ahead of a heavier slice. Of the slices that do not hold the victim,
take the one that caused most. If that is a tenth of the wait, and more than the leading
group with the rest of any such slice that it lies in, all its culprits are one group,
whatever their size.

"Other cgroups in" a slice means that it holds the victim too. CPUS,
WEIGHT and LIMIT are then left out, as they are for a workload; otherwise they are the
whole slice's.

History keeps each victim's 3 to 32 largest culprits by name, more for those that waited
most, and pools the rest. A cgroup, slice or workload that caused a tenth of the
victim's wait behind others, in an epoch or a stored sum, keeps all of that time. Pooling
does not move time between *self* and *neighbour* for any one cgroup.

Where cgroups' own figures were pooled (see *perfcmpctl-cgroups*(1)), a line gives the
amount. A pool is never listed as a victim.

# PAGES

*--html* prints the answer as one file for a ticket. It needs no perfcmp to read, loads
nothing, and its content security policy forbids it to. From the top, it has:

- the sentences and the remedy, with the host, the window and the time zone;
- the victim's waiting over time, stacked by cause, from before it began, with its 99th
  percentile, marks and incidents;
- where a limit held it back, the curve of *perfcmpctl-limits*(1);
- who waited behind whom, down to threads, and the longest waits as strips of who ran;
- the waiting on each CPU; beyond 32 CPUs, on the worst of each row;
- the culprit's flame graph, without its narrowest frames if there are over 2,000;
- topdown, how the host differs from the time before, and perf's scheduler tables, folded away.

A part with nothing to show is left out, and one that was not measured says why.

Pointing at a chart gives its figures, as do the left and right arrow keys once it has the focus.
A click or Enter sorts a table by a heading, or zooms into a frame; Escape zooms out. Without
script, all but sorting, zooming and searching still works. It has been tested in Chromium only.

A page names cgroups, threads and functions of the whole host. To leave out other tenants, make
it from a recording of *save --cgroup*.

# OPTIONS

The window options, *--vs*, *-i*, *--socket* and *-H* are described in
*perfcmpctl*(1).

*--cgroup* _CGROUP_
	Explain this cgroup, with its descendants. Several are taken together, and
	waiting behind any of them is *self*.

*--thread* _NAME_, *--process* _NAME_
	Explain only the waiting of the threads, or of the processes, of this name or glob. The
	name of a pool's member stands for the pool. Run delay and its causes are then
	estimates, the percentiles are not measured, and *blocked* and *interrupted* remain the
	cgroups', so they do not lead: a line tells where they may matter more. If no such thread is known to have waited, that is an error.

*--incident* _ID_
	The window of an incident, as in *perfcmpctl*(1). Unless *--cgroup* names another, it is explained
	as its first victim saw it.

*--csv*
	Print a row for each cause: *kind*, *path*, *label*, *ns*, *percent*, *cpus*,
	*weight*, *limit_cpus*. The label of a workload's group is its key.

*--json*
	Print one object. What was not measured or not found is null.

# JSON

*run_delay_ns*, *causes*
	All causes, largest first, each with *kind*, *path*, *label* and *ns*. A
	*self* cause has *mostly* if one descendant held the CPU for most of it.
	Where *path* or *mostly* stands for a group, *group* has its name in words, and
	*workload* its key if it is a workload's. The path is then the slice, or
	_/slice//(other)_ if the group is a workload or the slice holds the victim.
	*members* lists a group's culprits that are known singly, with *path*, *label*
	and *ns*. A *self* or *neighbour* cause has *tasks*: the ten threads that held the CPU
	most, each with *process*, *thread*, *policy* (such as _SCHED_FIFO_) and *ns*, and
	then _(other)_.

*tasks*
	The threads that waited, likewise, without *policy*. They add up to the run delay
	less *asleep*.

*longest_waits*
	Up to five, each with *start_ns*, *ns*, *cpu*, *path*, *process*, *thread*,
	*throttled_ns*, and *behind*: the turns, with *path*, *process*, *thread* and *ns*. The
	names are null where no task ran.

*interrupted*, *blocked*
	*irq_ns*, *softirq_ns* and *steal_ns*; *io_ns* and *memory_ns*. Without *--cgroup*,
	*interrupted* is of the whole CPUs, idle time included.

*holdup*
	What outweighs the run delay: its *metric*, *ns*, *softirq_kind*, and on a host whose
	it is, as *path* and *label*.

*pooled*
	As in *perfcmpctl-cgroups*(1).

*reason*
	Why the causes are not known.

*window*, *baseline*, *cgroups*, *thread*, *process*, *incident*
	What was asked about.

*quiet*, *stands_out*, *p50_ns*, *p99_ns*, *longest_ns*
	Whether nothing waited to speak of; whether the change from the baseline is
	beyond normal variation; the lengths of waits.

*onset*
	*first_epoch*, *start_ns*, *last_epoch*, *end_ns*, *before_ns_per_s*,
	*during_ns_per_s*, and the *mark* made up to two minutes before.

*rise*
	The cause of more than half of the rise: *kind*, *path*, *label*, *percent*, and
	*group* and *workload* as above.

*victims*
	The first 20, each with *path*, *label*, *run_delay_ns*, *tasks*, *causes* (past ten,
	pooled as _(other)_), the lengths of waits, *interrupted*, *blocked*, *ns_per_s*, *before_ns_per_s* and
	*stands_out*.

*culprits*
	The first 20, each with *path*, *label*, *cpus* (over the window), *cpus_during*, *cpus_before*, *weight*,
	*limit_cpus* and *functions* (*dso*, *symbol*, *percent*).

*call_path*
	The first culprit's hottest path, or null: *frames*, from the outermost on, and *percent*.

*starving*
	The longest wait seen in progress, from a second on: *path*, *label*,
	*holder*, *ns*.

*episodes*
	Empty unless they differ. Then up to three, the worst first, each with *window*, its first
	victim's *path* and *label*, *run_delay_ns*, *tasks*, *causes*, *advice* and *command*. The *onset*,
	*advice* and *command* beside them are the worst one's.

*queued_cpus*, *idle_cpus*, *steal*, *sched_ext*, *advice*, *command*
	As in the text. *steal* has *ns_per_s*, *before_ns_per_s* and *rose*.

# EXAMPLES

```
perfcmpctl why
perfcmpctl why --cgroup nginx.service --last 10m
perfcmpctl why --thread nginx
perfcmpctl why --incident 3 --html > incident.html
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-alerts*(1), *perfcmpctl-cgroups*(1),
*perfcmpctl-limits*(1), *perfcmpctl-profile*(1)
