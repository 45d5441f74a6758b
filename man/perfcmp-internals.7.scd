perfcmp-internals(7)

# NAME

perfcmp-internals - the architecture, protocol and formats of perfcmp

# EPOCHS

An epoch is what happened between two samples: differences, never running totals.
Wraps, resets, hotplug and cgroup churn are settled once, when it is made. Epochs add
up, so a window, a sum in a coarser tier and the content of a perf.data file are all
epochs too, and there is one query path for all of them.

```
kernel -> collect -> epoch -> store -> wire -> query -> result -> render
files  -> format  ---^          `-> alert -> incident
```

An epoch has a header, its own names, and sections. A section is a table: rows of 64-bit
values under a few keys, with the time that they cover. No coverage means not measured.
One schema in _src/model/section-\*.c_ describes each, and merging and packing walk it, so
a new measurement needs a schema, a collector and a query, and no new storage or
protocol. Names are escaped once, as they enter an epoch, and checked again whenever one
is unpacked.

The daemon samples, stores, sums and watches. Windows, statistics, formulas and layouts
are the client's work, through one interface (_src/store/history.h_) that the store, the
socket and each kind of file implement. The daemon runs the same code for the few
methods that answer in plain JSON.

# SOURCE LAYOUT

Includes point down this list only, and a test holds them to it. The client links
nothing of *collect*.

[[ *Folder*
:[ *Job*
|  perfcmpd, perfcmpctl
:  the programs; the client has a file for each command
|  render, wire
:  results to text, JSON, CSV and metrics; Varlink
|  alert
:  rules and incidents
|  query
:  windows to results
|  store
:  tiers, the database, recordings
|  collect, bpf
:  the kernel to an epoch; the opener
|  format, metric
:  bytes to the model; events and formulas
|  model
:  epochs and their sections, without I/O
|  base
:  errors, text, quantities, CPU sets, files

Functions return a negative errno and write one sentence for the user where the cause is
known. Memory and descriptors are tied to scope.

# PROCESSES

The *opener* keeps the capabilities. It takes fixed-size requests from the main process
over a socket pair, and passes descriptors back. It shares the lock on the state
directory, so a new daemon starts only after the old one's changes are undone.

The *main* process has none. Its event loop samples at each multiple of the interval,
ahead of all other work, and moves bytes to and from clients without blocking. Two
threads answer queries, and one writes history. A sample that is late makes one long
epoch; time suspended becomes a gap. The watchdog is fed only while epochs reach the
store. After a source fails, its next samples may hold what it left behind, so up to two
are thrown away; so is the first of a source that a reload starts. The runtimes' name
files (see WORKLOAD KEYS) are read on the event loop, so a file system that hangs
beneath them stops epochs.

# PROTOCOL

The socket speaks Varlink: JSON objects, each ended by a NUL. *varlinkctl introspect*
shows the interfaces *io.perfcmp.Recorder* and *io.perfcmp.Counters*, as do
_src/perfcmpd/\*.varlink_. A parameter whose name or type a method does not declare
there is refused with *InvalidParameter*.

```
varlinkctl call /run/perfcmp/perfcmpd.sock io.perfcmp.Recorder.DiffCgroups '{"last":"60s"}'
```

*GetStatus*, *GetCgroups*, *DiffCgroups*, *GetMetrics*, *Mark*, *Sync* and *ListIncidents*
are plain JSON, for other programs. perfcmpctl mostly uses *GetOutline* and *Read*, which gives sums
of epochs in their packed form (see HISTORY), in pages of about 1 MiB. Bit _n_ of its
*sections* is the _n_-th of: facts, topology, sched_cpus, sched_domains, cgroups, cpus,
cells, waits, throttling, cgroup_info, blame, starving, events, counts_by_cgroup,
counts_by_cpu, count_cells, profile, branches.

# SCHEDULER STATISTICS

The daemon, text dumps and perf's recordings all give snapshots of running
totals, and one function turns two snapshots into rows. Each row has its own
coverage, and a domain's row is keyed by its name, span and schedstat version,
so sums stay right across hotplug and reboots. Time that was left out is booked
under its cause, from which the notes are made.

_/proc/schedstat_ has no generation number, so these are inferred:

*A wrap*
	A 32-bit counter fell, and the step modulo 2^32 is possible: at most 100,000
	a jiffy, and for a domain below 2^31. An imbalance may also grow by 2^17 for
	each attempt that found one.

*A reset*
	A CPU's masks changed, a domain counter fell by a step that is not possible,
	or more than six of a domain's fell at once. The domains of every CPU in that
	partition are left out. A reset after which every counter of the partition
	has overtaken its old value cannot be seen; the stretch is then short by
	those old values.

*Statistics switched off*
	The sysctl was 0 at either end, or *sched_count* is below 90% of *pcount* and
	*sched_goidle* together, each of which takes a pass through the scheduler.

Files give jiffies but not HZ. Their epochs carry the fact *untimed*, and their
nanoseconds only keep coverage in proportion.

# HOST FACTS

Each epoch carries the host's identity, scheduler settings and CPU topology. The
settings are read every 5 seconds, and the topology for 3 seconds after the online CPUs change.
The opener hands over the scheduler's debugfs directory at the start or on a
reload, and the main process reads the world-readable files beneath it.

# THE SWITCH HOOK

One BPF program on *sched_switch* books into a _cell_ for each cgroup v2 and CPU. Others
note migrations, new tasks, moves between cgroups, new cgroups and late wake-ups. Each
CPU has two sets of tables. The daemon turns it to the other set and drains the first
from shared memory. That takes no interrupt, unless the CPU has counters open, its task
was moved, or it kept switching.

*Time.* CPU time and faults are the growth of a task's own totals while it has the CPU.
A slice in progress is added when an epoch closes and taken off the next, so a task that
never switches is still booked in each. Some kernels do not run the hook at every switch;
*status* counts those as missed. A slice whose beginning was missed is made up from the
task's totals, and the counters since the last reading go to the longer of the two slices.
A slice whose end was missed is lost.

*Waits.* Run delay is the kernel's figure. A wait has a _leg_ for each CPU that the task
was queued on, booked to that CPU when the leg ends, however many epochs it took. Whole
waits fill a histogram of 50 buckets: one below 1,024 ns, then two for each doubling.

*Blame.* Each CPU remembers its last 31 changes of holder, and the holder on ten grids
from 16 us to 4 s. A leg is divided by the finest record that reaches its start: exactly,
or else by sampling. The holder is the victim itself, a neighbour or the idle task. What
no record reaches is unattributed, as is the part before a move to another cgroup.
Only the time of the host's latest move is known, so when moves overlap, a moved task's
first wait can be divided at the wrong moment.

*Throttling.* No tracepoint shows it. The growth of the kernel's throttled time for a
group and CPU is placed in time as a window, and the part of a leg inside one is blamed
on the limit, up to 12 levels above. A CPU keeps 8 windows for each of 128 groups; a
longer leg is scaled from them. Where the kernel has no throttle clock, as in 6.1, a
window's end is estimated from the period.

*Asleep.* Since 6.12, a sleeper that migrates before its delayed dequeue has its sleep
booked as run delay. That time stays in the totals as the cause _asleep_, and is left out
of the histogram.

*Starving.* When an epoch closes, up to 128 fair tasks queued on each busy CPU are looked
at. Up to 8 cgroups a CPU are reported, for a task that has waited 250 ms since its last
throttle. Passed over are SCHED\_IDLE, a nice of 10 or more, a weight of 10 or less on the
cgroup or an ancestor, and real-time tasks.

*Tables.* A set has 24,576 cells divided by the number of possible CPUs, but from 176 to
768, and five times as many pairs of victim and culprit. A search gives up after 16 slots,
so a table can overflow before it is full. A cgroup or neighbour without room counts as
*(other)*, a limit without room has no name, and *status* counts the overflows. In an
epoch with over 64 rows of blame, a victim names 3 to 32 neighbours, each with at least
0.5% of its delay; the rest are pooled beneath the ancestor that they share with it.

*Cgroups.* The hierarchy is read once and then follows inotify, with a watch for each
directory; it is read again if that queue overflows. The hook reports each new cgroup's
name, so one that is gone within an epoch still has it. A removed cgroup's name is kept
for 10 s and at least two epochs; only the two epochs past 4,096 such names, and no new
ones past 65,536. Limits are read when they are written, and _cpu.stat_ only for a
cgroup that has a limit and ran, so an idle cgroup costs no system call. What that file
gained in an epoch is lost if the cgroup is removed before the epoch closes; the hook's
own figure is then stored as _unread_.

On a hybrid host, a v1 cgroup's limit and throttling belong to the v2 cgroup of the same
path, if a task ran within both. On a v1-only host the hook measures by CPU only. In a
cgroup namespace, all other cgroups count as *(outside)*.

# COUNTERS

Each CPU has one set of perf events, however many cgroups there are. The switch
hook reads them when the running cgroup changes and when an epoch closes, and
adds their growth to a cell for that cgroup, in a table of that CPU's own. Without the hook, the
daemon reads them once an epoch and has counts by CPU only.

*Scaling.* Every group of hardware events has a *cpu-clock* member, which runs
only while the group holds counters. A cell is scaled by the time that its
cgroup ran over that stopwatch's time, whether the group was multiplexed, off
duty or paused. No kernel needs *bpf_perf_event_read_value*, which some refuse.
Time in which a cell was never counted is stored apart, and a window fills it in
at the rate of the rest. With no counted time at all, the count is *n/a*.

*Budget.* The hook times each reading. A CPU may run 100 ms ahead of its budget;
each further 25 ms halves the share of slices that it measures. A slice is
chosen at random before it begins, and slices with unlike chances are scaled
apart, so a storm of short slices does not tilt the estimate.

*Rehearsal.* At the start and at each reload, each group is pinned on one CPU for
a moment while the daemon does some work. A group that gets no counters is not
opened. An event that should be common but reads 0, then or in any later 100 ms
of work within an epoch, is dead until it counts again. A group counts all the
time if it fits beside the earlier such groups and two spare events. The others
get one turn in each period, at a random place in it. The period is 200 ms, or
4 ms for each CPU if that is longer.

*Hotplug.* A CPU's events never count again once it has been offline. A disabled
pair of dummy events, which the kernel then breaks up, shows this even if the
CPU returned within one epoch. That epoch is not counted on that CPU, and its
events are opened anew.

*Testing.* The arm64 guest has a real PMU driver over an emulated PMU. Other
families run on a simulation that stands *cpu-clock* events in for theirs. None
of this has run on real silicon.

# THE METRIC CATALOGUE

Events, formulas and groups of counters are data in _src/pmu/catalogue_, in
perf's pmu-events schema, and are compiled in. Only the files of one CPU are
parsed, and *diff* parses none unless counters were measured. The daemon turns
them into a plan of encoded events, with the bit positions from the PMU's
_format_ folder in sysfs. An epoch holds only names, counts, the CPU's id and
the SMT state, so formulas are chosen and evaluated by the client, on any host.

Two spellings name the same event if they come to the same terms. An event's
name in an epoch carries its PMU on a hybrid CPU, and its group after a *#*.
Before a formula is evaluated, each group is scaled so that its slots or cycles
equal the first group's. Every ratio is then between counts of the same moments.

The built-in files add this to perf's schema:

_mapfile.csv_
	A row may name several folders, separated by semicolons; a later one replaces
	entries of an earlier one. Its type may be one PMU of a hybrid CPU.

*Aliases*, *MayBeZero*
	An event's other names, and that a count of 0 does not show it to be dead.

*CounterGroup*, *Events*, *TopdownLevel*, *Condition*
	Events that the daemon counts together for that level, if the condition holds.

*AppliesTo*, *Condition*, and *Withhold* or *Remark*
	When the condition holds, those metrics or groups are withheld for that
	reason, or shown with that remark.

To add a CPU, add a row to _mapfile.csv_ and a folder with its events, its groups
and its *tma\_* formulas. The descriptions come from _standard/topdown.json_
through *ArchStdEvent*.

# PROFILES

Each CPU has two perf rings: one of samples, and one of the kernel's records of
forks, execs, exits and mappings, so that a storm of forks costs no sample. An
isolated CPU has only the second, which takes no timer or counter; without it, a
program started there would keep its parent's name elsewhere. The rings are read
at each epoch, every 700 ms between, and when a quarter full. Their records are
sorted by time and decoded by the code that reads perf.data.

If records of tasks are lost, or more than 131,072 tasks or 262,144 mappings are
known, all tasks are forgotten and looked up again as they are sampled. *status*
counts that as a task overflow. A CPU that went offline and returned within one
epoch is sampled again within 10 s.

A sample carries its cgroup's id. Where the perf_event controller is on cgroup
v1, the cgroup is instead read from /proc once an epoch for each sampled task, and
is unknown for a task that has gone.

## Readers

Whatever could block or be hostile is read by a _reader_, a child of the opener
that does one errand: the mappings of a process that is older than the daemon, the
symbols of one ELF file, or the kernel's. It opens the file through
_/proc/PID/map_files_, or beneath the root of the process or its parent, and only
if it is a regular file with the mapped inode. It then becomes user 65534 without
capabilities, limited to 512 MiB and 60 s, before it reads a byte. At most six run
at once, and 20 start a second after a burst of 1,000. Nothing waits for one: a
sample is held for up to 2 s, within 4 MiB, and then counted with the names it has.

A reader returns symbols sorted by file offset, in blocks of 32 whose names share
prefixes. The main process searches those bytes as they are and trusts none of
them. Tables are known by inode, size and change time, so containers of one image
share them. Since a file can be overwritten in place, a new mapping uses a table
only after a reader has seen the same three again; an old file is trusted for a
hundredth of its age, at most 10 s. The kernel's table is read again when the list
of modules has changed, which is checked every 30 s.

No address, stack or other content of memory is stored.

# HISTORY

## Time

Epochs are ordered by _history time_, which runs with CLOCK_BOOTTIME and goes on
across restarts. Only the length of the gap at a boot is taken from the wall
clock. Each epoch also carries the wall clock at its ends, for display and for
placing typed times.

## Tiers

A sum of a coarser tier is made from the stored finer ones once its time has
passed, so a crash leaves none half made. It ends at a multiple of its step, and
early at a gap, a step of the wall clock or a user's mark. Marks split one step into at
most 16 sums, and none while its tier has 1,000 splits. The finer epochs of a
sum leave together, and only when the sum is on disk. A query takes the coarsest
sums that fit inside its window, and finer ones at the edges.

Totals by cgroup and by CPU are the same in every tier. A sum drops its
cgroup-by-CPU detail if it would take more than an equal share of *disk_limit*
(about 160 KiB by default); a query for the detail then reads a finer tier, or
says that it is gone. A sum names at most 4,096 cgroups, those whose subtrees ran
and waited most. The rest become a child *(other)* of their nearest named
ancestor, whose totals so stay exact. A window that comes to over 131,072 names is
folded in the same way, to 32,768 cgroups, and no section of one may pass 256 MiB.

The first 15 minutes of each incident are kept at full resolution for as long as
history reaches, the newest incidents first, in up to an eighth of the file and
20,000 epochs. The newest 2,000 incident records are kept, within 4 MiB; one may
have 256 KiB.

## Threads

An index of everything stored is in memory, under a lock that is never held
across I/O. The sampler packs each epoch and adds it there. A keeper thread rolls
up, ages out and commits, 5.5 s after the first unwritten epoch and at once after
a user's mark or an incident. Readers plan one sum at a time under the lock and
decode outside it. A sum that a reader is part way through keeps its epochs for up to a
minute, so that a read in steps or pages gets each epoch once. If the disk is full or hangs, epochs wait in memory up to
*memory_limit*, and are written when it recovers. A write that has waited for 10 s is a problem
in *status*. A stop that cannot write them logs the loss, and exits with status 1.

A query or a pass of the keeper that takes over 20 ms of CPU gives its memory back to the
kernel. The query's thread is then replaced, since nothing else empties malloc's cache.

## Format

_STATE_DIR/history/history.db_ and every recording are SQLite files with the
application id "pcmp", the format number (1) as their user version, and one
table, _records (key, data)_. A key is a kind (state, mark, incident, lexicon or
one of the four tiers) and a number. Every record ends in a checksum. The mark of a
first start is stored as a restart named "start".

A packed epoch is the same in memory, on disk and on the wire: a header, its
names, and each section as columns of varints under zstd, so a query decodes only
the sections that it needs; see _src/format/epoch-layout.h_. Host facts and
topology are sections, so every window has its own. Stored names are compressed
against a _lexicon_, the names of a recent epoch, which up to 32 epochs of one
tier share.

Changing a section's columns, or anything else above, takes a new
DATABASE_FORMAT, and a migration: every release must read the files of all earlier
ones. The tests keep a history and a recording of format 1 for that. Add those of a
new format beside them, with _make-sample-history_ and _make-sample-recording_ from
_tests/tools/_.

## Space

History takes the lesser of *disk_limit* and what its file system leaves it. The file has
seven eighths of that, and the rest is for the log. At that size, each new epoch displaces
the oldest of the fullest tier, so resolution goes first and then the oldest time.
*status* counts what was shed, and shows a problem if the file system was the cause.

When others fill the file system, history shrinks to half of it and no further. If that
leaves no space for the log, or under 1 MiB in all, nothing more is shed, and new epochs
wait in memory. So they do under a user's quota, which history cannot see coming.

A file that must shrink while there is no space for its log is shrunk in memory and then
written over, on ext4, XFS and tmpfs only. A crash in that moment damages it.

## Removed and read-only files

Before each write, the keeper checks that the folder, the file and its log are still in
their places. If not, it makes the folders again through the opener, and copies all of
history from the file that it still has open. If no copy fits, the new file has only what
was in memory. A file that had taken the place of _history.db_ is renamed _found-N_, and
does not count towards *disk_limit*. *status* shows this as a problem for an hour.

The unit's sandbox lets the daemon make _history_ again, but not _/var/lib/perfcmp_
itself. The daemon then keeps trying, and still serves all of history. Keep it with
*perfcmpctl save*, and restart the service.

A history that cannot be written, as on a read-only file system, is served as it is, with
its log. Writing goes on when that changes.

## Damage

Only bytes that were read and are wrong are damage. After any other failure, such as an
I/O error, a lock, a lack of memory or an SQL error, the file is left as it is, and
*status* gives the cause.

At the start, the first 32 MiB of records are checked in full and the rest by
their headers; every record is checked when it is read. SQLite's own tree is
checked at the start if the file is no larger than that, and whenever SQLite calls
a disk full that has room, as a damaged link makes it do. A damaged file is renamed
_history.damaged-N_, and its intact records are copied to a new one. They are
found by reading each page, not through the tree, so a lost page costs only what
was on it and the epochs that used a lexicon there. Other tiers stand in where
they can; what remains shows as a gap, and *status* reports it.

A file that is over two fifths of *disk_limit*, or over the free space, cannot be kept
beside its copy. If it has only bad checksums, it stays in use without those records.
Otherwise it is copied from its end, and cut off as the copy grows. While no copy can be
written, the file is left as it is; if it could not be opened at the start, until a restart.

A _history.db_ of a newer format is left as it is, and history goes to
_history-format1.db_.

A suspend has been tested with simulated clocks only.

# CHANGE AND NOISE

Each window is read again in 120 steps, or down to 24 with many cgroups, and each side is taken as a
first-order autoregression. The chance of the difference of the means is Welch's
test on the effective number of steps, averaged over correlations from 0 to 0.96 by
their restricted likelihood. A change stands out if that chance, times the number of
comparisons, is below 1.2%. A burst swells its own window's spread, so three steps in
a row at five times the other window's highest stand out too, if they double the mean.
*--fail-if* asks the opposite question, and dismisses a change only if it is ordinary
both by the two spreads and by the lower window's alone.

# ALERTS

The same engine runs in the daemon and in *alerts test*. For each epoch it builds the
tree of active cgroups once; each rule then keeps a baseline for each workload key, in
a bounded table from which absent workloads are swept. Epochs of under half the
interval are added up first, a long epoch counts once, and a gap ends every streak.
Epochs are summed as evidence only while a rule is broken.

An incident is two JSON records in the store, firing and resolved. The first holds the
thresholds that were broken, from which a restarted daemon takes the incident up again.
Baselines are not stored. A follower polls for records by sequence number, twice an
epoch but between 2 and 20 times a second.

# WORKLOAD KEYS

A key is a cgroup's path with ids replaced by names, and without slices or QoS levels:
_unit:/ssh.service_, _docker:db_, _pod:shop/web/nginx_. Beneath an id whose name is not
known there is no key, and the path stands in. The runtimes' folders are read only for
an id without a name, and at most once an epoch.

# SEE ALSO

*perfcmp*(7), *perfcmpd*(8), *perfcmp-performance*(7)
