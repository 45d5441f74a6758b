perfcmpctl-profile(1)

# NAME

perfcmpctl-profile - show in which functions the time went, and which of them changed

# SYNOPSIS

*perfcmpctl profile* [_WINDOW_] [*-i* _FILE_] [*-b*] [_OPTIONS_]

*perfcmpctl profile diff* [_WINDOW_] [*-i* _FILE_] [*--vs* _BASELINE_] [_OPTIONS_]

*perfcmpctl profile diff* [_OPTIONS_] _FILE_ _FILE_...

*perfcmpctl profile -D -i* _FILE_

# DESCRIPTION

The daemon samples each busy CPU 19 times a second and keeps the samples by
cgroup, command, shared object and symbol, and with their call stacks. *profile* prints them for any window,
in the layout of *perf report --stdio*. *profile diff* compares two windows, or
the first file with each of the others, in the layout of *perf diff*. A file is
a recording or the perf.data of *perf record*. Windows, *--vs*, *--json* and
*--csv* are described in *perfcmpctl*(1).

A minute of one busy CPU is 1,140 samples, which puts a share within about three
points of the truth. Use *-n* to see how many samples a row rests on, and a
longer window for small rows. Time counts for the function that ran, and with *-g*
for its callers too.

There is a table for each event. In a comparison, events pair by name, or else
by type and config, so that *cycles:u* meets *cycles:ppp*.

# OPTIONS

*-s*, *--sort* _KEYS_
	Groups rows by these of *cgroup*, *comm*, *dso* and *symbol*, separated by
	commas. The default is *comm,dso,symbol*, and *dso,symbol* for *diff*. The
	*cgroup* column names the cgroup that the task itself was in. Functions of
	the same name make one row unless another key parts them. In *diff*, a workload
	that a deploy moved goes by its latest path on every side, and so does a program or
	library whose name changed only in a version, as from _svc-1.0_ to _svc-1.1_, where _symbol_ is a key.

*--cgroup* _CGROUP_
	Only this cgroup and its descendants; shares are then of their samples. May
	be repeated. A perf.data file has cgroups if it was recorded with
	*--all-cgroups*. *diff* also takes the other cgroups of the same workload, so
	its old path, its new path and its pod's name all compare it across a deploy.

*-d*, *--dsos* _NAMES_; *-C*, *--comms* _NAMES_; *-S*, *--symbols* _NAMES_
	Only the rows with one of these whole names, separated by commas.

*--percentage* *absolute*|*relative*
	Whether shares are of all samples (the default), or of those that *-d*, *-C*
	and *-S* leave.

*-p*, *--period*
	Shows the summed periods, of every side. For *cpu-clock* they are
	nanoseconds.

*-n*, *--show-nr-samples*
	Shows the number of samples. Not for *diff*.

*-t*, *--field-separator* _SEP_
	Joins the cells with _SEP_, which becomes a dot inside names. A name that a
	spreadsheet would take for a formula or a quotation gets an apostrophe before it.

## Options of diff

*-c*, *--compute* _METHOD_
	With b and n a row's periods in the baseline and the other side, and B and N
	the totals:

	*delta* is 100 n/N - 100 b/B, in percentage points. *delta-abs*, the default,
	is the same, sorted by its size.

	Without *-c* or *-o*, two windows of history, and any two sides under *-g*, are
	sorted by the CPU time that a row gained instead, for windows in each second. A
	function whose share fell only because others grew then does not come first.

	*ratio* is n/b, and *wdiff:*_W1_*,*_W2_ is n _W2_ - b _W1_, with whole
	weights from 1 to 1,000,000. These show growth that shares hide, as when every
	function takes 20% longer. They compare totals, so the sides should be equally
	long. A new row has *N/A*.

	*cycles* compares blocks; see *BRANCHES*.

	A row that the other side lacks has a blank result, and comes last.

*-F*, *--formula*
	Shows each result's formula with the numbers filled in.

*-b*, *--baseline-only*
	Only the rows that the baseline and another side both have. Totals stay.

*-o*, *--order* _N_
	Sorts by the result of side _N_ (default 1), or with 0 by the baseline.

# CALL STACKS

Stacks come from the daemon, on x86-64 and arm64, or from *perf record -g* or
*--call-graph dwarf*. Each of these works for *diff* too, and takes the filters above.

*-g*, *--call-graph*
	Adds the column Children, the share of samples that have the function anywhere in their
	stack, and beneath each row its call paths, as *perf report --children* does. In *diff*,
	shares are of Children. All the callers of a regression gain as much as it does, so the first rows are
	those for which the gain is the largest part of their time.

*--folded*
	Prints a line for each stack: the thread's name and the frames from the outermost on, joined by
	semicolons, and the number of samples. For *diff* there are two numbers, the baseline's first.

*--pprof* _FILE_
	Writes a profile for *go tool pprof*, or to the standard output for *-*. For *diff* it is what
	*pprof -diff_base* would make.

*--flamegraph* _FILE_
	Writes an SVG for a browser, in which a click zooms, Escape zooms out and a field finds functions. For
	*diff*, widths are those of the later side; red gained time and blue lost it.

Programs need no frame pointers: user stacks are unwound by _.eh_frame_, Go's by its own
tables, and code made at run time by frame pointers. An inlined function has no frame, and
neither has one that ended in a tail call.

*[cut]*
	The outermost frame of a stack whose callers are not known: past 510 frames or 512 KiB, in code
	that has neither rules nor a frame pointer, or in a 32-bit process. The frames beneath it are
	right.

*(other)*
	A stored epoch keeps 4,096 frames. Rarer ones become one frame beneath their nearest caller that
	is kept, so callers' totals hold.

At most 200 stacks are taken in a second (*stack_rate* in *perfcmpd.conf*(5)). On a host with more than
ten busy CPUs each stands for several samples, and a line above the table says so. The flat profile has all
samples.

Of a thread's stack, only words that could be addresses of code or of the stack leave the kernel. The daemon
keeps them until they are unwound, dumps no core, and stores nothing but names. A perf.data file
of *--call-graph dwarf* has whole copies of stacks, and so may hold secrets.

# BRANCHES

Branch stacks come from *perf record -b*, or from the daemon with *event =
cycles* and *branches = yes* under *[profile]*, on a CPU that has them (on
Zen 3, *event = rc4*). An
entry's cycles are those since the branch before it. Intel CPUs since Skylake and
arm64 CPUs with BRBE report them; AMD CPUs do not.

*-b*, *--branch-stack*
	Counts the entries of branch stacks instead of samples, so Overhead is a share
	of branches, not of time. The default keys are
	*comm,dso_from,symbol_from,symbol_to,cycles*. *-d* and *-S* match either end
	of a branch. These keys are added:

	*dso_from*, *symbol_from*, *dso_to*, *symbol_to*: the two ends.

	*cycles*: the entry's cycles, or *-* where unknown.

	*mispredict* (*Y*, *N*, or *N/A* where unknown), *in_tx* (*T*), *abort* (*A*).

	*weight*, *local_weight*: the row's total and mean cycles, counting 1 for an
	entry without any. They divide no row, and *weight* sorts the rows by it, so
	*-s symbol_from,weight* estimates where the time went.

*-D*, *--dump*
	Prints every branch stack of a perf.data file, newest entry first, with its
	cycles and the flags M (mispredicted), P (predicted), A (abort) and T (in a
	transaction).

*diff -c cycles* has a row for each block that the baseline shares with another
side. A block is the straight code from one branch's target to the next branch,
within one symbol. The result is the change in its mean cycles, each mean rounded
down. Its ends are source lines where a perf.data file's program has debug
information, and otherwise hexadecimal offsets in the symbol. Blocks pair by
those offsets, so only unchanged functions compare.

The daemon's recording of branch stacks has not run on a CPU that has them. It
shares its decoder with perf.data, which is tested on files from Intel, AMD and
arm64 hardware.

# SYMBOLS

The daemon names a sample while its process exists, so rows outlast the process,
its container and its files. It reads a program's symbol table, or its separate
debug file: by build id under _/usr/lib/debug/.build-id_, or by its debug link
beside the program, in _.debug_, or under _/usr/lib/debug_. It looks beneath the
process's own root, at files that anyone may read, and never asks debuginfod. Of a stripped program it
reads Go's _.gopclntab_ and the _.gnu_debugdata_ of Fedora and RHEL. After installing debug files, reload the daemon. C++ and Rust names are demangled,
without parameters. A name is never shortened to fit its column; one of over 64
characters runs past it, and does not widen the other rows.

Code made at run time is in *[JIT]*, and is named by _/tmp/perf-PID.map_ as the process sees that path and
its pid. The file must belong to root or the process's user, and be no older than the process. It is
read again as it grows, so an address that is used anew can keep its old name for a second. The output says
which of these a runtime lacks:

[[ Node
:[ *--perf-basic-prof --interpreted-frames-native-stack*
|  Java
:  *-XX:+PreserveFramePointer*, and *jcmd* _PID_ *Compiler.perfmap* once it is warm
|  .NET
:  *DOTNET_PerfMapEnabled=1*
|  Python 3.12
:  *-X perf*

.NET's maps have not been tested on the real runtime.

A function without a name is shown as its address in the file, as *nm*(1) would give it, and stored with the
file's build id. These name it afterwards, on any machine:

*--symbolize*
	Looks under _/usr/lib/debug/.build-id_, and then asks the servers in *$DEBUGINFOD_URLS*, if
	libdebuginfod is installed.

*--debug-dir* _DIR_
	The same, but looks in _DIR/.build-id_ first.

*[unknown]*
	Code that lies in no known function. Also what could not be read: a process that ended within a second
	together with its container, or symbols whose reading did not begin within 2 s or end within 15 s. A
	sample that waits for symbols may be counted that much later.

*(other)*
	A stored epoch keeps its 1,024 heaviest rows. The rest become one row for each
	cgroup, and past 1,024 cgroups one for all, so totals hold. A line above the
	table says how many samples that concerns.

For a perf.data file, symbols come from the recorded program, at its path or in
perf's cache under _~/.debug_. A file with another build id or, lacking one,
another inode is not used. Without a symbol the row shows the offset in the file.

# PERF.DATA

File and pipe mode, compression, several events, group sampling and attributes
of any size are read, as are the folders of *perf record --threads*.
A file that is cut short or damaged gives what is intact, with a warning that names
the byte. Files of the other byte order and of *perf stat record* are refused.

A hardware trace (Intel PT, CoreSight, Arm SPE) is not decoded: a file with nothing
else is refused, and one that also has samples gives a warning. *perf inject --itrace*
turns a trace into samples. This has been tested on made-up files only.

These differ from perf on purpose:

- Cycles above 32767 are not negative.
- *weight* adds up each entry's own cycles, not those of the newest.
- *diff -b* leaves the baseline's shares as they are.
- *-c cycles* leaves out cycles whose block has no known start.
- A filter with one name keeps its column.

# JSON AND CSV

*--json* prints *window*, *lost_samples* (of the whole host), *hints* (about runtimes' flags), *events* and *rows*.
Each event has *event*, its totals, and *folded*, the samples in *(other)*.

A row has *event*, a member for each sort key, *level* beside a symbol (such as
*user* or *kernel*), *samples*, *period* and *percent*. With *-b* the figures are
*entries*, *timed_entries*, *total_cycles* and *percent*. What is unknown is null.

With *-g* those figures include callees, and a row also has *self_samples* and *self_percent*. An event has
*stacks*, the number that were taken, and *cut*, the samples of cut stacks.

*diff* adds *compute*, and to each row *result* and, in JSON, *gain*: its period less the baseline's, which
is scaled to the same length of window. The baseline's members begin with
*base\_*, as in *base_period*, and those of a third side end with *\_2*. Its rows
always have *dso* and *symbol*, null if they are not keys. With *-c cycles* they
also have *block_start*, *block_end*, *start_line*, *end_line*, and each side's
*entries* and *mean_cycles*.

*--csv* prints the rows, with the same names.

# LIMITS

A comparison takes 32 files. A perf.data file may have 4,096 events and 4 Mi
executable mappings at once, and may decompress to 1,000 times its size plus 16
MiB. Records are sorted by time within 256 MiB, and a *--threads* folder that holds more
is refused; *perf inject* joins it into one file. A process's mappings past 16,384
are unknown, and a symbol's name is cut at 1,023 bytes. Source lines are looked up
in the first 128 shared objects that are sampled. Of a perf map, the last 128 MiB are read.

# EXAMPLES

```
perfcmpctl profile --last 10m -s cgroup,symbol
perfcmpctl profile diff --last 10m --vs 1h --cgroup nginx.service -p
perfcmpctl profile diff -g --around deploy --flamegraph deploy.svg
perfcmpctl profile diff -c ratio perf.data.old perf.data
perf record -a -o - sleep 5 | perfcmpctl profile -i -
perfcmpctl profile -b -s symbol_from,weight,local_weight -i perf.data
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-why*(1), *perfcmpd.conf*(5), *perf-record*(1)
