perfcmpctl-counters(1)

# NAME

perfcmpctl-counters - show what the daemon counts, check it on this CPU, or lend out the PMU

# SYNOPSIS

*perfcmpctl counters* [*--json*]

*perfcmpctl counters check* [*--json*]

*perfcmpctl counters pause* [_DURATION_]

*perfcmpctl counters pause --* _COMMAND_...

*perfcmpctl counters resume*

# DESCRIPTION

Without operands, lists each event that the daemon was asked to count, with when
it is counted or why it never is, and the measured cost of reading the counters.

The daemon leaves two hardware counters free, except in short turns that take
20% of the time. A measurement that needs more counters, or needs them without a
break, can borrow the whole PMU:

*pause* [_DURATION_]
	Stops the daemon's hardware events, the profile's too, for _DURATION_ (such as
	*90s* or *10m*, at least 1 ms) or else until *resume*. A second *pause* replaces
	the first. A pause outlasts a reload of the daemon, but not a restart.

*pause --* _COMMAND_...
	Stops them while _COMMAND_ runs, passes SIGHUP, SIGINT, SIGQUIT and SIGTERM on
	to it, and exits with its status. The pause ends
	with perfcmpctl, even if that is killed. Several commands may borrow the PMU
	at once. If the daemon cannot be reached, _COMMAND_ is not run.

*resume*
	Ends a *pause* of the first kind. Running commands keep theirs.

The events are switched off before *pause* returns or _COMMAND_ starts, so their
counters are free. The kernel releases the events themselves shortly after, and
*pause* does not wait for that.

Software events and the scheduler statistics go on during a pause. In *stat* and
*topdown*, a window that lies within a pause is not counted, and one that
overlaps a pause is scaled up and shows a lower coverage. A pause ends the epoch
under way. Software events have a lower coverage in the epoch in which it ends.

Whoever may use the daemon's socket may pause its counters. The events are
chosen in the *[counters]* section of *perfcmpd.conf*(5).

# TURNS

At its start and at each reload, the daemon tries which events the PMU can count
at once, beside the NMI watchdog and a hardware event of the profile. It never
switches on more, because the kernel would rotate them on a timer, which is dear
in a virtual machine.

- The events of topdown or of a metric that do not fit are split into even groups,
  each led by cycles or slots: *#td1.1*, *#td1.2*. A group in braces is not split.
- A group that does not fit beside the profile's hardware event is never counted,
  and *counters* says so.
- Groups that would leave fewer than two counters free share the *part_time*, in
  turns of random order. There is one turn every 200 ms, or every 4 ms for each CPU
  if that is longer.
- The other groups make way for a turn that does not fit beside them. So with
  topdown on Zen 4 and later and on most Neoverse cores, cycles and instructions
  are counted 80% of the time. With *topdown_level = 0* they have no gaps.
- A turn interrupts a CPU, so it passes over one that worked for under 0.1% of the
  last epoch and has run nothing since. A CPU that wakes joins the next turn.

Counts are scaled by a *cpu-clock* in each group. Where that loses time, as in Linux
6.16 and early 6.17, the daemon finds out at its start and uses *task-clock*. If
neither is sound, it counts no hardware event and says so.

# VIRTUAL MACHINES ON THIS HOST

What a KVM guest runs is counted for its cgroup, unless KVM is loaded with
*enable_mediated_pmu*. Such a guest has the real PMU, and cannot start while any
event on the host counts in guests. So there, and until KVM is loaded, all hardware
events have *exclude_guest*. A virtual machine's counts are then estimated from its
time in the host alone, and *status* says so. The daemon follows a change within
an epoch and a second.

*None of this has run on real silicon, with a mediated PMU, or on Linux 6.16.* It is
tested on a simulated PMU, and splitting, turns and pauses also with Linux's arm64
driver on QEMU's emulated one.

# CHECK

*check* tests the daemon's figures on this machine. *It has not itself run on
real silicon:* its counts pass on QEMU's emulated Arm PMU, and its topdown has met
only a simulated one. What it expects of each load follows from how cores are
built, and was not measured. So a mismatch may be the check's own fault.

It runs three loads, one at a time, each in one thread:

[[ *Load*
:[ *Does*
:[ *Largest share*
:[ *Extra event*
|  loop
:  a known number of instructions
:  retiring
:  branches
|  memory
:  reads that chase pointers through 64 MiB
:  backend bound
:  cache-misses
|  branches
:  branches at random
:  bad speculation or frontend bound
:  branch-misses

For each, the daemon's *instructions* and *cycles* in the load's cgroup are
compared, one at a time, with a pinned perf event on the load's _thread_. So is the
load's extra event if the daemon counts it.
The instructions of *loop* are also compared with what
its _code_ executes, plus those that the thread counted in the kernel. That finds
a PMU that is wrong in the same way for everyone. For topdown the load runs again
without an event on its thread, which could keep the daemon's off the PMU.

On a hybrid CPU all this is done on each kind of core. It takes about 3 s for
each, and stops within a minute: a run goes on, for up to 10 s, while its result is
open.

Each row has one of these results:

*passed*
	A count is within 2% of the expected one. An estimate is allowed up to 5%, as
	its coverage falls. In topdown, the expected share is the largest, SMT
	contention aside.

*MISMATCH*
	A count is further off than it would be if the load had run twice or half as
	fast while it was not counted, with 20,000 events allowed for each context
	switch and 30 ms for a stray time slice. In topdown, another share leads by
	more than 10 points, or the expected one is 5% or less.

*not checked*
	The figure lies between those two, was counted for less than 30 ms, or is
	missing or withheld. The reason follows the tables. A quieter host or a higher
	*part_time* may settle it. A group in braces that fills the PMU cannot be
	counted beside the thread's event.

Where the CPU has no topdown, its events are dead or refused, or *topdown_level*
is 0, topdown is said to be *not measured here*, and the counts alone decide.

Nothing is checked without a PMU, without a daemon that counts by cgroup, while
the counters are paused, or without privileges. The command then says which.

It needs root, or else the use of the daemon's socket, a cgroup that is delegated
to the user (as *systemd-run --user --scope* gives), and the right to count in the
kernel (*kernel.perf_event_paranoid* at 1 or less).

The loads' cgroups are _perfcmp-check-XXXXXXXX/LOAD_ in the v2 hierarchy, beneath
the caller's own, so they stay within its unit and its limits. A second process,
named _cgroup-remover_, removes them when the command ends, even by a SIGKILL to its
process group or by *killall -9 perfcmpctl*. They stay if that process is killed too,
as by *pkill -9 -f perfcmpctl* or a SIGKILL to the whole cgroup; *rmdir* then removes
them. Each run of a load ends an epoch early, and the loads appear in the history
like any other work.

# OPTIONS

*--json*
	Prints the state after the change, as one object.

*--socket* _PATH_, *-H* _HOST_
	See *perfcmpctl*(1). With *-H*, the pause is on _HOST_ and _COMMAND_ runs
	here. *check* takes no *-H*.

# JSON

*paused*
	Whether the PMU is lent out.

*standing_pause*, *remaining_ns*
	Whether a *pause* of the first kind is in force, and what is left of it; null
	if it has no end.

*holders*
	How many commands are borrowing the PMU.

*budget_percent*, *part_time_percent*
	The settings *budget* and *part_time*.

*reading_ns*
	The mean time that reading one CPU's counters has taken, or null.

*unavailable*
	Why nothing at all is counted, or null.

*events*
	For each event: *name*; *schedule*, which is *always*, *part_time*, *paused*
	or *never*; *percent*, the share of a busy CPU's time in which it counts; and
	*problem*, the reason for *never*.

The same state and changes are offered over Varlink, as *io.perfcmp.Counters*.

*check* prints instead:

*result*, *counts_result*, *topdown_result*
	*passed*, *mismatch* or *unchecked*; for topdown also *not_measured*.

*reason*
	Why the check did not begin or was cut short, or null.

*counts*, *topdown*
	The rows. Each has *pmu*, *load*, *coverage* in percent, *result* and *reason*.
	One of *counts* has *event*, the daemon's *count*, *expected*, its *source*
	(*thread* or *code*) and their *difference* in percent. One of *topdown* has
	the four shares in percent, named as in *perfcmpctl-topdown*(1), and the name
	of the *expected* one. What is missing is null.

# EXIT STATUS

*check* exits with 0 if every row passed, with 1 if any is a mismatch, and
otherwise with 4: nothing was found wrong, but something or everything was not
checked. For the rest, see *perfcmpctl*(1).

# EXAMPLES

```
perfcmpctl counters
perfcmpctl counters pause -- perf stat -d sleep 1
perfcmpctl counters pause 10m
perfcmpctl counters resume
```

Before trusting the counters of a new kind of machine:

	sudo perfcmpctl counters check

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-stat*(1), *perfcmpctl-topdown*(1), *perfcmpd.conf*(5)
