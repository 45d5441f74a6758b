perfcmp-performance(7)

# NAME

perfcmp-performance - what perfcmp costs, and how that was measured

# METHOD

Every figure is from a Firecracker virtual machine with two AMD EPYC CPUs and no PMU,
running Debian 12 on Linux 7.3 without /proc/schedstat. The daemon has its default
settings: blame, profiles, history and alerts are on. Each command runs as root in the
source directory, and measures its peers in the same run. The ratios carry over to other
hosts better than the times do: even on this one, times can double from one hour to the next.

Not measured: hardware counters, the kernel's own work in printing /proc/schedstat, and
any real host of more than two CPUs.

# A CONTEXT SWITCH

*./dev bench switch_cost* has two processes in two cgroups take turns on one CPU, and
gives medians of 25 interleaved rounds. A switch takes 2,586 ns with nothing attached.

[[ *Tool*
:] *Adds*
:] *perfcmpd over it*
:] *Bar*
|  perfcmpd
:  178 ns
:  -
:  -
|  runqlat
:  565 ns
:  0.32
:  0.5
|  perf stat --for-each-cgroup
:  1,427 ns
:  0.13
:  0.25

The further aim of 0.25 of runqlat's cost is missed: the hook also books CPU time, faults
and blame, and looks up the task's state. Between cgroups that have been throttled it adds
190 ns. The difference is small beside the switch itself, and the ratio to runqlat ranges
down to 0.15 between runs.

In the same rounds, *perf bench sched messaging* loses 6.4 ± 5.7% of its throughput
(5.8 ± 4.4% under runqlat), and a load that only forks 4.0 ± 1.8% (0.2 ± 2.0%). These are
means with twice their standard error.

*./dev bench counter_cost* gives what counters add to a switch between cgroups: 268 ns for
the first software counter, 72 ns for each further one, and 126 ns for the *cpu-clock* that
each hardware group has. Under the default budget of 0.5%, reading nine of them at every
switch took 0.52% of a CPU.

# THE DAEMON

*./dev bench daemon_cost* makes 200 cgroups, in 20 of which a task computes 20 times a
second, and gives medians of seven rounds of 20 s, for all of the daemon's processes.

[[ *What*
:] *perfcmpd*
:[ *Against*
:] *Ratio*
:] *Bar*
|  CPU an epoch
:  1.31 ms
:  a node_exporter scrape, 13.2 ms
:  0.10
:  0.15
|  memory (PSS)
:  12.0 MiB
:  node_exporter's resident 20.9 MiB
:  0.57
:  1
|  BPF maps
:  2.5 MiB
:  8 MiB
:  0.31
:  1
|  a stored epoch
:  2.52 KB
:  an atop sample, 7.89 KB
:  0.32
:  0.5
|  CPU, 2,000 cgroups
:  1.20 ms
:  200 cgroups
:  0.92
:  1.5
|  CPU, 200 active
:  3.54 ms
:  20 active
:  2.70
:  10

At that rate it writes 472 MiB a day to the disk, its log included. A single round's CPU
figure can be off by half, so fewer rounds may miss a bar by chance.

Those are steady figures. Starting and reading the first symbols takes 319 ms of CPU. A
process that is older than the daemon costs about 2 ms more when it is first sampled, and
while that goes on the first bar is missed: it was 0.21 with the 20 tasks started first.

*./dev bench profile_cost* runs two daemons beside one load. With every CPU computing,
sampling raises the daemon's CPU from 0.38 to 0.65 ms a second. With every CPU forking
as fast as it can, following the tasks raises it to 8.3 ms.

# A LARGE HOST

These simulate 256 CPUs and 1,000 cgroups, of which 16, chosen at random, are active on each
CPU in each second.

*./dev bench epoch-cost*: parsing and subtracting /proc/schedstat takes 1.8 ms an epoch and
merging the hook's tables 7.1 ms, against a bar of 10 ms for both. Packing the epoch takes
another 1.3 ms, and the alert rules as much.

*./dev bench history* fills eight days, first with scheduler statistics, usage and waits,
then with counters, blame, profiles and names too. Query times are of the whole client.

[[ *What*
:] *Usage*
:] *Everything*
:] *Bar*
|  disk
:  657 MiB
:  897 MiB
:  1 GiB
|  history in memory
:  23 MiB
:  46 MiB
:  128 MiB
|  diff --last 60s
:  35 ms
:  51 ms (missed)
:  50 ms
|  a day against the day before
:  155 ms
:  234 ms
:  500 ms
|  10-second sums reach back
:  6 h
:  4 h
:  -
|  1-minute sums reach back
:  24 h
:  20 h
:  -

The windows lie off the tiers' boundaries, so each side adds up sums and single epochs.
With everything, those hold the counters and names of 1,000 cgroups too, and two thirds of
the time is the daemon's work on them. The times are from a fast hour. In a slow one both
60-second diffs miss their bar, at 90 to 165 ms, and so does the day with everything, at 540 ms.

BPF maps are sized by the CPUs that the kernel deems possible, not those online. For 256
they take 63.1 MiB, against a bar of 64; _tests/guest/test_large_host.py_ reads that from
Linux 6.1. A small guest that is ready for many CPUs pays for them all, unless it boots
with *possible_cpus=*.

# THE CLIENT

On the machine itself, the whole process of a *diff* of 60 epochs against 60 takes 4.3 ms,
of which 3.1 ms go to starting it; the bar is 10 ms, which a slow hour just misses
(*./dev bench history*).

*./dev bench profile_read*: a perf.data file of 200 MB is read in 1.35 s and 19 MiB, where
*perf report --stdio* takes 3.93 s and 208 MiB.

*./dev bench schedstat_files*: two dumps of 4,096 CPUs, 41 MB, are reported in 0.39 s and
86 MB. The cost for each byte is 0.63 of that for 2,048 CPUs.

# UNDER STRESS

*./dev soak* makes 10 epochs a second for 30 minutes on top of eight days of history, while
19,000 cgroups come and go and 200 clients are silent, slow, malformed or ask for all of it.
None of 18,128 epochs was missed, all 1,530 *DiffCgroups* calls were answered, and descriptors
stayed at 41.

Memory at rest is read about once a minute, when the large replies under way have been left to
end. By quarters of the run, its median was 7.55, 8.26, 8.52 and 8.65 MiB of private pages,
besides 3.5 MiB of symbols. The last step is 1.5%, against a bar of 5%; the first two quarters
fill the 15 minutes of single epochs. What still rose is the heap of the thread that rolls up
history, when it made a 10-minute sum. While replies were being made, up to 79 MiB was seen.

The soak begins with history's room for incidents full. Until then, each epoch that an
incident keeps adds about 100 bytes to the index, and 2 MiB in all.

*./dev fuzz* has run the parsers of schedstat text, perf.data, *perf stat* output, epochs,
metrics, times and Varlink requests for ten CPU-minutes each under ASan and UBSan, without
a finding.

Tests fail each allocation in turn in the store, the parsers and the daemon's epochs and
replies, and a seeded sample in the client's commands; and each write of the store. The
outcome is an error or an epoch that is not measured. Three libraries fall short of that:

- json-c 0.16 can crash or drop text if an allocation fails while it parses. perfcmp first
  checks that the memory is there, which holds under an address-space limit.
- glibc 2.36's *regcomp*(3) can free twice. It is used for CPU ids and *--for-each-cgroup*.
- libelf, libdw and the demangler are not tested so. In the daemon they run only in
  disposable readers.

# SEE ALSO

*perfcmp*(7), *perfcmpd*(8), *perfcmp-internals*(7)
