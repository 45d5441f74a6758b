perfcmpctl-topdown(1)

# NAME

perfcmpctl-topdown - where the CPU's pipeline slots went, by cgroup and core

# SYNOPSIS

*perfcmpctl topdown* [*--td-level* _LEVEL_] [_OPTION_...]

*perfcmpctl topdown -i* _FILE_ *--cpuid* _ID_ [_OPTION_...]

# DESCRIPTION

In each cycle a core has a few slots in which to start an operation. Topdown
divides them into shares:

[[ *Level 1*
:[ *The slot was*
:[ *Level 2*
|  retiring
:  used for useful work
:  heavy operations, light operations
|  bad speculation
:  used for work that was thrown away
:  branch mispredicts, machine clears
|  frontend bound
:  empty, as no instruction was ready
:  fetch latency, fetch bandwidth
|  backend bound
:  empty, as the core could take no more
:  memory bound (resource bound on Intel E-cores), core bound
|  smt contention
:  given to the core's other thread (AMD only)
:  none

The table is that of *perf stat --topdown*, for any past window and any cgroup.
Where counting covered part of the time, the coverage follows in parentheses. On
a terminal, a share that is high enough to look into is coloured. In a row that
spans both kinds of core of a hybrid CPU, each kind is weighted by its slots.

With *--vs*, each row has a line for the baseline, the window, and the change in
points. *perfcmpctl diff* ends with the same table for the whole system and the
five busiest cgroups, or those of *--cgroup*, where topdown was measured.

Where the PMU has too few counters, as in many virtual machines, the events are
counted in turns, and each is related to the cycles or slots of its own turn. Two
counters are enough, or three if the profile samples a hardware event. A load that
changes from turn to turn then needs a longer window before its shares add up;
see *perfcmpctl-counters*(1).

Without a PMU, on an unknown CPU, and on one that cannot count slots, the command
fails and says what *perfcmpctl-stat*(1) offers instead.

# WITHHELD ROWS

A row shows *n/a* and the reason, instead of level 1, if:

- the cgroup did not run there, or an event never got a counter while it did;
- fewer than 100,000 slots were counted;
- an event is missing or dead, or one that every program causes counted 0;
- a share is more than 2 points outside 0 to 100%, or the shares add up to less
  than 90% or more than 110%;
- perf's *topdown-\** events differ from the slots by more than 2%;
- slots were counted for whole cores, and the row is for a cgroup or a thread;
- the CPU or its SMT setting changed within the window.

Level 2 is also withheld if a share is more than 5 points outside its parent.
Smaller excursions are clamped.

# OPTIONS

*--td-level* *1*|*2*
	Also show level 2. The daemon counts it with *topdown_level = 2* in the
	*[counters]* section of *perfcmpd.conf*(5).

*-e* _EVENT_[,...], *-M* _NAME_[,...]
	Show these too. The output is then that of *stat -M TopdownL1*.

The options that choose windows, cgroups, CPUs and formats, and *--cpuid*,
*--smt* and *--pmu-events*, are those of *perfcmpctl-stat*(1). Loaded formulas
are used only for a CPU that has no built-in ones; *stat -M TopdownL1* always
prefers them.

# SAVED PERF OUTPUT

*-i* reads *perf stat -x* or *-j* output as *perfcmpctl-stat*(1) does. Besides
the events that the daemon counts, it takes those that perf records by default:
*slots* with the *topdown-\** events from Ice Lake on, and before that the
core-wide events, under their own names or as *topdown-total-slots* and its kin.
Without *int_misc.uop_dropping* or, on Ice Lake, *int_misc.clears_count*, the
shares are the hardware's uncorrected ones, and a line says so.

Run without *-e* or *-M*, a recent perf prints the shares under *TopdownL1* and
hides their counts. Those shares are shown as they are, need no *--cpuid*, and are
held to the same bounds. Without their slots they cannot be added up, so they are
withheld for a row that spans several intervals, several of perf's rows, or both
kinds of core.

# JSON

The members are those of *perfcmpctl-stat*(1), but a row has *label*, *cpus*,
*cgroup*, *coverage*, *reason*, and each share in percent or null: *retiring*,
*bad_speculation*, *frontend_bound*, *backend_bound*, and likewise for the other
columns. With *--vs* it also has *baseline* (the shares, coverage and reason) and
*change* (the shares, in points). In *diff --json*, this object is *topdown*,
which is null where nothing was measured.

# CPU FAMILIES

*No family has yet run on real silicon.* Each was checked in these ways, on one
model or more:

*S*
	A simulated PMU with known shares drove the daemon's own groups of events
	through to this table.

*P*
	Counts that people published together with perf's result come out within 0.1
	point.

*T*
	The event codes equal those of perf's pmu-events tree in Linux 6.12.

*F*
	The formulas give the same shares as that tree's, for made-up counts.

*Q*
	Cycles and instructions were counted by Linux's real driver on QEMU's
	emulated PMU.

[[ *Family*
:[ *Levels*
:[ *Checked*
:[ *Remark*
|  Broadwell
:  1, 2
:  S
:  an estimate with SMT on
|  Skylake to Comet Lake, Cascade Lake
:  1, 2
:  S P T F
:  an estimate with SMT on
|  Ice Lake, Tiger Lake, Rocket Lake
:  1, 2
:  S P T F
:  P for level 1
|  Sapphire Rapids
:  1, 2
:  S P T F
:  -
|  Emerald Rapids, Granite Rapids
:  1, 2
:  S
:  as Sapphire Rapids
|  Alder Lake, Raptor Lake, Alder Lake N
:  1, 2
:  S P
:  E-cores: P for level 1
|  Meteor Lake, Sierra Forest
:  1, 2
:  S
:  -
|  Lunar Lake, Arrow Lake
:  1, 2
:  S P
:  E-cores: P for level 2
|  Zen 2, Zen 3
:  none
:  S
:  IPC and front-end stalls
|  Zen 4
:  1, 2
:  S P T F
:  -
|  Zen 5
:  1, 2
:  S P T
:  P for level 1
|  Zen 6
:  1, 2
:  S
:  as Zen 5
|  Neoverse N1
:  none
:  S Q
:  IPC and stalls
|  Neoverse N2
:  1
:  S P T F
:  P without the mispredict terms
|  Neoverse V2
:  1
:  S
:  the events of N2
|  Neoverse V1
:  1
:  S
:  the events of N2
|  Neoverse V3, N3
:  1
:  S
:  -
|  AmpereOne, AmpereOneX
:  1
:  S
:  frontend bound is the remainder

The events and formulas of Zen 6, Neoverse V3 and N3, and AmpereOne follow perf's
tree in Linux 7.3.

From Ice Lake on, P and F check the formulas for perf's *topdown-\** events. The
daemon counts general events instead, which can be read at each switch without
stopping the PMU; only S reaches their formulas.

With SMT on, Broadwell and Skylake cannot tell the slots of two busy threads
apart, so they are split evenly. On AMD, SMT contention is counted with level 2,
and is otherwise what the other shares leave. N2 before r0p3 is corrected for its
erratum in counting stalled slots, and so is Azure Cobalt 100, which is built on
r0p0.

# EXAMPLES

Two slices, core by core:

	perfcmpctl topdown --per-core --for-each-cgroup system.slice,user.slice

Whether a service stalls more than it did yesterday:

	perfcmpctl topdown --cgroup nginx --last 10m --vs 1d

Counts from a Sapphire Rapids host that does not run perfcmpd:

	perf stat -a -M TopdownL1 -x, -o counts.csv sleep 10++
perfcmpctl topdown -i counts.csv --cpuid GenuineIntel-6-8F

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-stat*(1), *perfcmpctl-list*(1),
*perfcmpctl-counters*(1)
