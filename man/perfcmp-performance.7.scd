perfcmp-performance(7)

# NAME

perfcmp-performance - what perfcmp costs, and how that was measured

# METHOD

Every figure is from a Firecracker virtual machine with two AMD EPYC CPUs and no PMU,
running Debian 12 on Linux 7.3 without /proc/schedstat. The daemon has its default
settings: blame, profiles, history and alerts are on. Each command runs as root in the
source directory, and measures the other tools in the same run.

That machine's speed varies, and the same command can take two or three times as long.
The ratios carry over to other hosts better than the times do.

Not measured: hardware counters, the kernel's own work in printing /proc/schedstat, and
any real host of more than two CPUs.

# A CONTEXT SWITCH

*./dev bench switch_cost* has two processes in two cgroups take turns on one CPU, and
gives medians of 25 interleaved rounds. A switch takes 2,779 ns with nothing attached.

[[ *Tool*
:] *Adds*
:] *perfcmpd's share of that*
|  perfcmpd
:  230 ns
:  -
|  perfcmpd, between cgroups that have been throttled
:  246 ns
:  -
|  runqlat
:  583 ns
:  0.39
|  perf stat --for-each-cgroup
:  1,487 ns
:  0.15

Besides the waits that runqlat measures, perfcmpd books CPU time, faults and blame at each
switch, and samples threads. Each wake-up runs a second program, which does little but accounts for
about a third of the cost. What either adds is small beside the switch itself, so their ratio varies by a
factor of two between runs.

The same rounds give the throughput that two loads lose, as means with twice their
standard error:

[[ *Load*
:] *perfcmpd*
:] *runqlat*
|  perf bench sched messaging
:  5.3 ± 6.4%
:  10.6 ± 7.0%
|  fork and exit
:  5.2 ± 5.2%
:  3.4 ± 6.6%

*./dev bench counter_cost* gives what counters add to a switch between cgroups, as the best
of seven rounds: 268 ns for the first software counter, 72 ns for each further one, and
126 ns for the *cpu-clock* that each hardware group has. With nine counters and the default
*budget* of 0.5%, reading them takes 0.52% of a CPU.

# THE DAEMON

*./dev bench daemon_cost* makes 200 cgroups, in 20 of which a task computes 20 times a
second. These figures are of its host _long_, one run of 20 minutes, for all of the daemon's processes.

[[ *What*
:] *perfcmpd*
:[ *Against*
:] *Ratio*
|  CPU an epoch
:  1.15 ms
:  a node_exporter scrape, 10.0 ms
:  0.11
|  memory (PSS)
:  20.3 MiB
:  node_exporter's resident 20.9 MiB
:  0.97
|  BPF maps
:  2.9 MiB
:  -
:  -
|  a stored epoch
:  3.13 KB
:  an atop sample, 6.99 KB
:  0.45
|  disk writes a day, with the log and the journal
:  174 MiB
:  -
:  -

Those are steady figures. Starting and reading the first symbols takes 380 ms of CPU. A
process that is older than the daemon costs more when it is first sampled: with
the 20 tasks started before the daemon, an epoch cost 0.29 of a scrape in one round of 20 s. The CPU
time of so short a round can be off by half.

*./dev bench profile_cost* runs two daemons beside one load, with and without sampling. With
every CPU computing, sampling raises the daemon's CPU from 0.38 to 0.65 ms a second. With
every CPU forking as fast as it can, following the tasks raises it to 8.3 ms.

# CALL STACKS

*./dev bench stack_cost* keeps both CPUs busy for a minute with Debian's redis-server, nginx, postgres and
python3, and with programs that recurse through *qsort* or run 100 frames deep. All of each one's
270 or so stacks are complete.

[[ *Of each busy CPU*
:] *perfcmpd*
:] *perf record -F 19 --call-graph dwarf*
|  taking stacks, in the kernel
:  0.019%
:  not measured
|  all the rest
:  0.059%
:  0.023%, and 0.078% for *perf script*
|  memory
:  15.7 MiB with its maps
:  9.6 MiB

The rest is what a daemon with stacks uses beyond one without, in the same run. With the machine at its
slowest and other work beside it, the two parts have come to 0.28%.

# PREDICTED THROTTLING

*./dev bench limit_accuracy* runs Poisson, periodic and bursty loads of an eighth of a CPU, with one thread and with
four, for a minute without a limit and under each of three. The truth is cpu.stat's share of periods, from
4% to 82%. The guest is Linux 7.3 with cgroup v2, under emulation.

[[ *What*
:] *Host*
:] *Guest*
|  largest error of the 18 predictions, in points
:  3.1
:  8.2; the next is 3.3
|  bounds from a throttled run that hold the truth
:  12 of 12
:  12 of 12
|  recommendations from a throttled run that meet 1%
:  12 of 12
:  12 of 12
|  ... and are within 1.5 times the least that does
:  6 of 12
:  6 of 12

A minute of a bursty load varies by about 3 points between runs. The guest's largest error is for a load that uses five sixths of its limit, where the share
is steep and emulation makes each wake-up costly. Recommendations are too high for loads
that arrive at random and were throttled for many periods on end: such a spell could as well have been one burst.

# ALERTS

*./dev bench alert_hour* sends Redis and nginx 300 requests a second each, and six times as many for 15 s of every 100. A cron
job starts every minute, and a build at nice 19 every ten. In an hour they raise no incident. Each of five
causes raises exactly one, which names it: a hog, a tight limit, a backup of high priority in Redis's cgroup,
real-time bursts of 60 ms, and a neighbour that bursts eight times.

The machine had other work in that hour, in a *cpu.idle* cgroup. Three seconds of it ran outside that, held up the
clients for a third of their time, and raised an incident.

# A LARGE HOST

These simulate 256 CPUs and 1,000 cgroups, of which 16, chosen at random, are active on each
CPU in each second.

*./dev bench epoch-cost* gives the CPU time for one epoch: 1.5 ms to parse and subtract
/proc/schedstat, 3.9 ms to merge the BPF program's tables of cgroups, 0.8 ms to pack the epoch, and
0.7 ms for the alert rules. The tables of threads are left empty.

*./dev bench crowd-cost* simulates 3,000 pods instead, with 99,000 rows of blame in each
epoch, of which 12,000 are kept. Pooling them takes 9 ms, packing 2 ms, and four rules 6 ms, or
14 ms during an incident of all the pods. The slowest epoch of that incident took 55 ms.

*./dev bench queries week* fills eight days, with scheduler statistics, usage, waits, blame, threads, counters, profiles, call
stacks, use by period and names. They take 897 MiB. Single epochs then reach back 9 minutes, sums of 10 seconds 2 hours,
and sums of a minute 10 hours.

The table has CPU seconds of client and daemon together, as medians of up to five runs, and the client's
peak memory. The windows lie off the tiers' boundaries, so each adds up sums and single epochs. The benchmark
also times the other formats, a terminal and Varlink, each beside 0.1.0; *small* and *crowded* in place of *week* do so on
real history.

[[ *Command*
:] *60 s*
:] *1 h*
:] *1 d*
:] *7 d*
:] *MiB*
|  cgroups
:  0.02
:  0.03
:  0.03
:  0.05
:  15
|  why
:  0.16
:  0.21
:  0.18
:  0.30
:  36
|  why --html
:  0.24
:  0.34
:  0.25
:  0.32
:  41
|  diff
:  0.07
:  0.13
:  0.10
:  0.12
:  21
|  diff --html
:  0.25
:  0.39
:  0.45
:  0.52
:  53
|  timeline
:  0.03
:  0.08
:  0.06
:  0.15
:  28
|  profile
:  0.03
:  0.05
:  0.05
:  0.09
:  21
|  limits
:  0.05
:  0.06
:  0.06
:  0.10
:  21
|  top's first screen
:  0.05
:  0.09
:  0.08
:  0.13
:  29
|  alerts test
:  0.23
:  0.87
:  2.0
:  2.9
:  25
|  save
:  0.07
:  0.83
:  2.9
:  5.6
:  25

The daemon stays within 35 MiB. A recording is mapped into memory, so there the pages that were read count towards the
client's resident size: up to 111 MiB for one of an hour. The pages of an hour have 278 kB and 601 kB, and Chromium draws
each in 0.3 s.

A scrape takes 7 ms, and *cgroups --last 2s* 19 ms. Beside six *why* of the week, which share the two CPUs with them,
they take 3.6 and 5.1 times that.

BPF maps take 4.9 MiB on four CPUs, and 5.2 MiB if the kernel is ready for 256, as
_tests/guest/test_large_host.py_ reads from Linux 6.1. *perfcmpd*(8) tells how they grow.

# THE CLIENT

*./dev bench profile_read* reads perf.data files of 200 MB. Those with stacks are printed *--folded*.

[[ *Stacks*
:] *perfcmpctl*
:] *perf report --stdio*
|  none
:  1.27 s, 19 MiB
:  3.80 s, 208 MiB
|  *-g*
:  2.05 s, 162 MiB
:  12.8 s, 1,116 MiB
|  *--call-graph dwarf*
:  0.14 s, 22 MiB
:  0.38 s, 238 MiB

Unwinding first reads all of each sampled file's rules. With LLVM's libraries among them, the last row
is 0.87 s against 1.22 s.

*./dev bench schedstat_files*: two dumps of 4,096 CPUs, 41 MB, are reported in 0.39 s and
86 MB. The cost for each byte is 0.63 of that for 2,048 CPUs.

# UNDER STRESS

The soak and the fuzzers have not run on format 3; their results are from format 2.

*./dev soak* makes 10 epochs a second for 30 minutes on top of eight days of history, while
19,000 cgroups come and go and 200 clients are silent, slow, malformed or ask for all of it.

[[ *What*
:[ *Result*
|  epochs
:  all 18,128 recorded
|  *DiffCgroups* calls
:  all 1,530 answered
|  file descriptors
:  41 throughout
|  private memory at rest, by quarters
:  7.55, 8.26, 8.52 and 8.65 MiB
|  symbols, besides that
:  3.5 MiB
|  memory while replies are made
:  up to 79 MiB

Memory at rest is read about once a minute, when the large replies under way have ended,
and the table has each quarter's median. The first two quarters fill the tier of single
epochs. The rise after that is in the heap of the thread that makes the 10-minute sums.

The soak begins with as many epochs kept for incidents as history allows. Below that limit,
each such epoch adds about 100 bytes to the index, and 2 MiB in all.

*./dev fuzz* runs each parser for ten CPU-minutes under ASan and UBSan. It finds nothing in
those of schedstat text, perf.data, *perf stat* output, epochs, metrics, times, Varlink
requests, ELF files, Go's tables and perf maps, nor in the unwinder.

Tests fail each allocation in turn in the store, the parsers and the daemon's epochs and
replies, and a seeded sample in the client's commands; and each write of the store. The
outcome is an error or an epoch that is not measured. These libraries fall short of that:

- json-c 0.16 can crash or drop text if an allocation fails while it parses or copies a key.
- glibc 2.36's *regcomp*(3) can free twice. It is used for CPU ids and *--for-each-cgroup*.
- libelf, libdw and the demangler are not tested so. In the daemon they run only in
  disposable child processes.

# SEE ALSO

*perfcmp*(7), *perfcmpd*(8), *perfcmp-internals*(7)
