perfcmp-internals(7)

# NAME

perfcmp-internals - a map of perfcmp's source, and how to add to it

# DESCRIPTION

perfcmp records who waits for a CPU, and why. The daemon *perfcmpd* measures and stores, and
the client *perfcmpctl* asks and prints; *perfcmp*(7) introduces both as users see them.

This page says where things are. Why a mechanism works as it does, and its limits, stand at
the top of the file that implements it, or of that file's header. Paths are beneath _src/_,
except those that begin with _bpf/_, _tests/_ or _man/_. The units, packages, image and chart are in _packaging/_.

Three ideas shape the code.

*Epochs add up.* An epoch is what happened between two samples, usually a second apart. It
holds differences, never running totals. So the sum of some epochs is an epoch too, and so is
a saved file, perf's included, once it is read. Every command works on such sums, wherever
they came from. An epoch is made of _sections_, each a table of 64-bit values. Each column
says how much of the epoch's time it covers, and one that covers none was not measured.

*Only what is asked for is decoded.* A packed epoch has a part for each section. The daemon
copies out the parts that a query names, a page at a time, and the client adds them up. So
a long query costs the daemon little, and holds up no other.

*A field is described once.* A field is a figure such as CPU time or the p99 wait. One row of
the _field table_ gives its source, its unit and all its names. Commands, alert rules and the
Prometheus export walk that table.

# THE PATH OF ONE SAMPLE

A task of the cgroup _/web_ waits 3 ms for a CPU. Later, someone runs
*perfcmpctl cgroups --last 60s*.

## In the kernel

. The task gets the CPU, and the scheduler runs the _switch probe_, a BPF program:
  _bpf/switch.bpf.c_.
. The probe adds the 3 ms to the run delay of _/web_ on that CPU, and blames them on the
  cgroups that ran meanwhile: _bpf/switch-waits.bpf.h_. Its tables are BPF maps, which the
  daemon has in its own memory too, and sizes by need: _collect/switch/switch-sizing.c_.
. From a sample of the slices that ran (_bpf/switch-holders.bpf.h_), it also estimates which
  threads the task waited behind: _bpf/switch-threads.bpf.h_. A much longer wait would have been
  booked in parts while it lasted: _bpf/switch-queue.bpf.h_.

## In perfcmpd

. At the next full second, _perfcmpd/sampler.c_ empties the last epoch, keeping its names, and hands it to each
  _collector_, which fills in the sections of one source.
. The probe's collector empties the tables into the epoch: _collect/switch/switch-drain.c_.
  It gets each cgroup's path from _collect/cgroups/cgroups.c_.
. _store/store.c_ takes the epoch, which _store/epoch-pack.c_ turns into bytes. A background
  thread adds those up into _tiers_ from 10 s to six hours (_store/rollup.c_), chooses what to
  write and to drop (_store/retention.c_), and writes to SQLite by way of _store/disk/journal.c_.
. The alert rules look at the same epoch: _alert/engine.c_. One that fires opens an
  _incident_, which the store keeps too.

## In perfcmpctl

. _perfcmpctl/options.c_ parses the command line, and _perfcmpctl/commands/cmd-cgroups.c_
  runs.
. _window/window.c_ turns *--last 60s* into a range, and asks for the sum of its epochs. It
  asks through _store/history.h_, behind which is the daemon's socket or a file. The daemon
  answers in _perfcmpd/recorder-methods.c_ with pages of the fewest stored epochs that cover the
  range (_store/scan.h_), which _store/summing.c_ adds up.
. _analysis/frame.c_ makes a _frame_ of the sum: a row for each cgroup, descendants included,
  and a value for each field.
. _report/cgroups/cgroup-report.c_ chooses and sorts the rows, and fills a _result table_
  with typed cells (_output/result.h_).
. A writer prints the table: _output/result-text.c_, _output/result-json.c_,
  _output/result-csv.c_ or _output/result-html.c_.

# FOLDERS

A file includes only from its own folder and those listed before it. Reports do not include
each other. A test holds the source to both rules.

_bpf/_
	What runs in the kernel. The files _bpf/\*-shared.h_ hold what the daemon sees of it.

_base/_
	Errors, escaping of text, files, JSON and the INI settings. _base/quantity.c_ parses
	and prints durations, sizes and shares.

_model/_
	Epochs, the columns of each section (_section-\*.c_) and the field table. No I/O.
	_model/workload.c_ tells the unit, container or pod from a cgroup's path.

_decode/_
	Other programs' bytes to the model: /proc/schedstat (_decode/schedstat/_), perf.data
	(_decode/perfdata/_), the output of *perf stat* (_decode/perfstat/_), the names of code
	(_decode/symbols/_) and the rules for unwinding it (_decode/unwind/_).

_pmu/_
	Hardware events, the formulas over them, and which to count together. Each CPU
	model is data in _pmu/catalogue/_, in perf's pmu-events schema.

_collect/_
	The kernel to an epoch: /proc/schedstat, the host's settings, and a folder each for the
	switch probe, cgroup files, container names, perf's counters and the sampling of code. Only the daemon
	links it.

_store/_
	Packed epochs, tiers, and the _recordings_ that *perfcmpctl save* copies them to.
	_store/disk/_ has the SQLite file, and what is done when it is damaged or its disk is full.

_window/_
	From typed times to sums of epochs. _window/time-text.c_ has the spellings of a time.

_analysis/_
	What several commands work out from a sum. Besides the frame: which cgroups *--cgroup*
	means and which are one workload across a deploy (_analysis/cgroup-select.c_), whether
	a change stands out from noise (_analysis/change.c_), and who caused a wait
	(_analysis/blame.c_), alone or as one of many (_analysis/blame-groups.c_), and through which threads
	(_analysis/blame-tasks.c_). _analysis/thread-filter.c_ is history as *--thread* sees it.
	_analysis/remedy.c_ has what *why* and incidents suggest, and _analysis/limit-curve.c_ predicts
	throttling from the counts that _collect/cgroups/limit-replay.c_ makes.

_output/_
	The result table and its writers; pages (_output/page.c_) and their charts (_output/chart.c_), which are SVG
	so that they need no script. The build makes one template of _output/assets/_, whose policy allows its style and
	script by their hashes. _perfcmpctl/commands/pages.c_ joins the reports' parts.

_alert/_
	The syntax of rules (_alert/rule.c_), when one fires (_alert/watch.c_), which waiting does not count
	(_alert/excuses.c_), which incident a cgroup belongs to (_alert/triage.c_), and the JSON of
	an incident, which users' hook scripts receive (_alert/record.c_).

_report/_
	A folder for each question, named after its command, with the query and the layout.
	_report/sched/_ has the tables of schedstat. _report/why/holdup.c_
	decides when the answer is not the wait for a CPU.

_wire/_
	Varlink, the protocol on the socket.

_perfcmpd/_
	The daemon's start, event loop and methods.

_perfcmpctl/_
	The client: a file for each command in _perfcmpctl/commands/_, the live screen in
	_perfcmpctl/top/_, the loads of *counters check* in _perfcmpctl/check/_, and in
	_perfcmpctl/hooks/_ the running of hook scripts, which the daemon never does.

Functions return a negative errno, and write one sentence for the user where the cause is
known. Cleanup attributes (_base/macro.h_) free memory and descriptors at the end of a scope.
_tests/README.md_ describes the tests.

# PROCESSES

The daemon is two processes. The _opener_ (_collect/opener.c_) keeps the capabilities. It loads
the probe and opens perf events, passes the descriptors on, and parses nothing but root's settings.
The _main_ process has no capabilities, and does everything else. Files that a container can
supply, such as ELF symbols, and the runtimes' files of names are parsed in a short-lived child without
privileges: _collect/reader/reader.c_. A process's _maps_, which the kernel writes, needs no child: a thread of the opener passes
on its executable lines.

A call stack takes all three. _bpf/stacks.bpf.c_ sends the registers and those words of the stack that could be
addresses. A reader turns each file's _.eh_frame_ into a table of rules, once, with libdw. The main process walks the
words by those tables (_decode/unwind/unwinder.c_), as the client does for perf.data, and adds the frames to a
tree (_model/section-stacks.h_). Unwinding in BPF costs about as much, but needs every process's tables in the kernel
before its first sample, which a short-lived one does not wait for.

# HOW TO ADD

List each new _.c_ file in the _meson.build_ of its top folder.

## A field

. Add a row to _model/field-table.def_. A *FIELD* row reads what is stored already. A *USAGE*
  row also makes a stored column for each cgroup, with an id that was never used before.
. Fill that column in a collector. If the switch probe counts it, add a member in
  _bpf/switch-shared.h_, count in _bpf/switch.bpf.c_, and copy it in
  _collect/switch/switch-drain.c_.

The field then appears in *cgroups*, *top*, *timeline*, *diff*, *--fail-if*, rules and
*export*. In older history it is not measured.

## A source

. Define a *Collector* in a new file under _collect/_, and declare it in _collect/collector.h_.
  What needs privileges goes in an *OpenerService* (_collect/opener.h_).
. List it in _perfcmpd/config.c_.
. If its figures fit no section, describe one in a _model/section-\*.c_, add it at the end of
  the list in _model/epoch.h_, and name its schema in _model/sections.c_. Storage and the
  protocol need no change.

A new kind of input file is a parser under _decode/_, a branch in
_perfcmpctl/input-kinds.c_, and a fuzz target in _tests/fuzz/_.

## A command

. Define a *Command* in a new file under _perfcmpctl/commands/_. Option parsing, *--help* and
  shell completion are made from it.
. Declare it in _perfcmpctl/commands.h_, and list it in _perfcmpctl/main.c_.
. Put its query and layout in a new folder under _report/_, and its page in _man/_.

## An output format

. Define a *ResultWriter* in a new file under _output/_, and declare it in
  _output/result-writer.h_.
. Name the format in _output/output.h_, and list the writer in _output/result.c_.
. Give it an option in _perfcmpctl/options.c_.

That covers every result table. perf's layouts, the picture of *timeline* and the sentences
of *why* have printers of their own in their reports.

## A CPU model

Add a row to the _mapfile.csv_ of its architecture in _pmu/catalogue/_, and a folder with its
events and formulas. _pmu/catalogue-json.c_ lists what perfcmp adds to perf's schema.

# PROTOCOL

The socket speaks Varlink: JSON objects, each ended by a NUL. The interfaces are
_perfcmpd/io.perfcmp.Recorder.varlink_ and _perfcmpd/io.perfcmp.Counters.varlink_, which
*varlinkctl introspect* also shows. A parameter that a method does not declare is refused.

```
varlinkctl call /run/perfcmp/perfcmpd.sock io.perfcmp.Recorder.DiffCgroups '{"last":"60s"}'
```

*GetStatus*, *GetCgroups*, *DiffCgroups*, *GetMetrics*, *Mark*, *Sync* and *ListIncidents* are
plain JSON, for other programs. perfcmpctl mostly uses *GetOutline* and *Read*, whose reply is followed by
a page of packed epochs, as plain bytes. Bit _n_ of its *sections* is the section numbered _n_ in _model/epoch.h_.

# FORMATS

The daemon's history and a recording are both SQLite files (_store/disk/database.h_) of packed epochs
(_store/epoch-layout.h_). This release writes format 3, and reads formats 1 to 3.

Each section and column has a permanent id, and a reader skips those that it does not know.
So adding one takes no new format. Any other change does, and every release must still read
the files of all earlier ones. _tests/data/_ keeps a history and a recording of each format;
_tests/tools/make-sample-history.c_ and _tests/tools/make-sample-recording.c_ make them.

# SEE ALSO

*perfcmp*(7), *perfcmpd*(8), *perfcmp-performance*(7)
