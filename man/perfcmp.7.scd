perfcmp(7)

# NAME

perfcmp - a flight recorder for CPU contention

# DESCRIPTION

*perfcmpd*(8) is always on. *perfcmpctl*(1) asks it what changed between any two moments of
the past week, for whom, and who caused it.

*Run delay*
	Time for which a task was ready to run but had no CPU. It adds up over tasks, so it
	is given as a rate: 1000 ms/s is one task waiting all the time. Latency suffers from
	run delay, not from utilisation.

*Cause*
	Why a cgroup's tasks waited: its own or an ancestor's CPU limit (_throttled_), its own
	other threads (_self_), another cgroup (_neighbour_), or a CPU that ran no task
	(_idle_). With sleep that the kernel miscounts (_asleep_) and a small rest
	(_unattributed_), the causes add up to the run delay. The threads on both sides of a wait
	are known by name.

*Interrupted*, *blocked*
	Time that tasks lost to interrupts while they had a CPU, and time that they slept for
	I/O or memory. Neither is run delay, and more CPU cures neither.

*Epoch*, *window*, *baseline*
	An epoch is what happened in one second. A window is a sum of epochs, and a diff sets
	it beside a baseline. Epochs are kept singly for 15 minutes, then as sums of 10
	seconds, a minute and 10 minutes, for eight days in all.

*Mark*
	A named moment. You set your own; boots, restarts, hotplug and changed CPU limits are
	marked for you.

*Workload*
	What stays the same when a deploy gives a service new cgroups: a unit, a container's
	name, or a pod's namespace, prefix and container. Comparisons and alerts follow it.

*Recording*
	A window in a file (.pcmp), which every query reads with *-i*, anywhere.

*Incident*
	A spike of run delay, or a starving task, that an alert rule caught. It runs your
	hooks, and its lead-up and beginning stay at full resolution; see HISTORY in
	*perfcmpd*(8).

A cgroup's figures include its descendants. What was not measured is *n/a*, never 0, and a
figure that fails its checks is withheld with the reason.

The outputs below are from staged loads on a virtual machine with two CPUs.

# THE SPIKE THAT IS ALREADY OVER

You were paged, and the host looks calm. Find the moment, then ask about it:

```
perfcmpctl timeline --last 15m
```

```
Window 2026-12-31 21:32:08 to 21:33:04 UTC, 56s, epochs 3..59
Run delay per second, 2s to a column. Each line is scaled to its own peak.

    MEAN     PEAK
  795 ms   3.69 s ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▄█████▅▁▁▁▁ host
  714 ms   3.35 s ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▄█████▅▁▁▁▁ batch.service
 73.7 ms   352 ms ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▄█████▄▁▁▁▁ web.service
                  |21:32:08 |21:32:28 |21:32:48
```

```
perfcmpctl alerts --last 1d
perfcmpctl why --incident 1
perfcmpctl why --incident 1 --html > incident.html
perfcmpctl why --since '10m ago'
```

*why* finds the beginning by itself. Save the evidence while it has full resolution:

```
perfcmpctl save --since '10m ago' -o spike.pcmp
perfcmpctl why -i spike.pcmp
```

# A NOISY NEIGHBOUR

A service is slow, although nothing in it changed.

```
perfcmpctl why --cgroup web.service
```

```
web.service waited 10.0 s for a CPU: 100% of that behind batch.service
(report).
The thread that waited was nginx.
It began at 09:50:34, when run delay rose from 432 us/s to 397 ms/s, and ended
at 09:50:59. The mark "nightly-report" came just before.

  WHO WAITED    TOTAL      RATE    BEFORE      P50      P99  LONGEST
  web.service  10.0 s  386 ms/s  432 us/s  4.19 ms  16.8 ms  39.7 ms

  CAUSE      WHO            SHARE    TIME  CPUS  WEIGHT  LIMIT
  neighbour  batch.service   100%  10.0 s  0.79     100   none

batch.service went from using <0.01 to 0.79 CPUs, and ran in
msort_with_tmp.part.0 (45%), compare_numbers (30%), memcpy@GLIBC_2.2.5 (5%).
The culprit's hottest path (28%): ... msort_with_tmp.part.0 > compare_numbers >
sort_numbers > __GI___qsort_r > msort_with_tmp.part.0
Longest wait kept: 39.7 ms of nginx on CPU 1 from 09:50:40.770, while report
ran for 39.7 ms.
Tasks queued on CPU 1 while CPUs 0,2-3 sat 94% idle.
Try: Let the work use the idle CPUs: check affinity, cpusets and isolcpus.
Lower the CPU weight of batch.service from 100 to 10 (web.service has 100), or
move it.
  systemctl set-property --runtime batch.service CPUWeight=10
```

The culprit's use, weight and limit show what to change, and for a systemd unit a *systemctl*
command follows. Mark the change, and check it:

```
perfcmpctl mark reweighted
perfcmpctl diff --around reweighted --cgroup web.service
```

# A CULPRIT IN THE SAME CGROUP

If the main cause is _self_, the service's own threads compete, and no cgroup's weight can help.
Ask about the thread that serves requests:

```
perfcmpctl why --thread nginx
```

```
nginx in web.service waited about 4.84 s for a CPU: 99% of that behind its own
tasks (logrotate).
[...]
Longest wait kept: 16.4 ms of nginx on CPU 1 from 16:37:03.932, while logrotate
ran for 16.4 ms.
Tasks queued on CPU 1 while CPUs 0,2-3 sat 93% idle.
Try: Let the work use the idle CPUs: check affinity, cpusets and isolcpus.
logrotate and nginx compete within web.service, where its CPU weight cannot tell
them apart. Run the one that can wait at nice 19, or on other CPUs.
```

# A CAUSE THAT IS NOT THE CPU

If a service was blocked or interrupted for longer than it waited, *why* says that first:

```
perfcmpctl why --cgroup db.service
```

```
db.service was blocked on I/O for 9.39 s, and waited only 568 ms for a CPU.
[...]
Try: Look at the disks and at who else uses them (iostat -x, io.stat). More CPU
would not help.
```

To see when that began, and who else it held up:

```
perfcmpctl timeline --metric blocked_io
perfcmpctl cgroups --sort blocked_io
```

# THROTTLING AT LOW AVERAGE USE

A limit is enforced every 100 ms. Several threads can spend a period's quota in its first
milliseconds and then stand still, while the average stays far below the limit.

```
perfcmpctl cgroups --sort throttled --top 3
perfcmpctl why --cgroup api.service
```

```
api.service waited 10.4 s for a CPU: 100% of that throttled by the CPU limit of
api.service.
The thread that waited was api.
Against the time before, run delay rose from 23.6 us/s to 381 ms/s.

  WHO WAITED    TOTAL      RATE     BEFORE      P50      P99  LONGEST
  api.service  10.4 s  381 ms/s  23.6 us/s  86.0 ms  86.0 ms  86.0 ms

  CAUSE      WHO          SHARE    TIME  CPUS  WEIGHT  LIMIT
  throttled  api.service   100%  10.3 s  0.12     100   0.20

api.service ran mostly in step_burst (72%), _raw_spin_unlock_irqrestore (15%).
The culprit's hottest path (26%): clone3 > start_thread > work > step_serve >
step_burst > clock_gettime@@GLIBC_2.17 > __vdso_clock_gettime
Longest wait kept: 86.0 ms of api on CPU 2 from 09:51:19.967, throttled for
85.9 ms, while no task ran for 97.6 us.
Try: Raise the CPU limit of api.service, which it hit in 68% of its periods,
from 0.2 to 1 CPUs.
  systemctl set-property --runtime api.service CPUQuota=100%
```

# CHOOSING A LIMIT

*limits* predicts the share of periods that would be throttled under each limit, even for a
service that has none. Choose a window that has its busiest hour:

```
perfcmpctl limits --cgroup api.service --last 1d
```

```
USED  LIMIT  THROTTLED  RECOMMENDED  WITH_BURST  CGROUP
0.15   none          -         1.10        0.70  /system.slice/api.service

api.service
  LIMIT  THROTTLED
   0.18        90%  ####################################
   0.35        49%  ####################
[...]
   0.90       1.7%  #
   1.10       0.0%  < recommended
For a target of 1%, set 1.1 CPUs, at which 0.0% of its periods would be
throttled.
  systemctl set-property --runtime api.service CPUQuota=110%
```

This service works in bursts, so it needs seven times its mean use. Without *--cgroup*, the
table also lists the workloads that could give some of their limit back.

# A KERNEL A/B

History goes on across a reboot, and the heading of a diff lists the kernel, command line
and scheduler settings that differ:

```
perfcmpctl diff --around boot --window 10m --changed
perfcmpctl diff --last 1h --vs 7d
```

The second compares the same hour of the week, which avoids the cold start. For a
benchmark, record the same command under each kernel. Fields are matched by name. Two
recordings of a job compare totals and the time elapsed, so a run that takes longer for
the same work shows it:

```
perfcmpctl record -o old.pcmp -- perf bench sched messaging
perfcmpctl record -o new.pcmp -- perf bench sched messaging
perfcmpctl diff old.pcmp new.pcmp --changed --fail-if 'elapsed>+5%'
```

A benchmark that runs for a fixed time does more work when it is faster, and its totals
rise. Judge that kind by its own score.

# A COSTLIER DEPLOY

Have the deploy set a mark. A minute later, a canary can judge it, and exit with 3:

```
perfcmpctl mark deploy
perfcmpctl diff --around deploy --cgroup web.service --fail-if 'cpu_time>+20%'
```

The profile was already running, so it shows which function grew:

```
perfcmpctl profile diff --around deploy --cgroup web.service
```

```
#
# Event 'cpu-clock'
#
# Baseline  Delta Abs  Shared Object         Symbol
# ........  .........  ....................  ..................................
#
    20.45%    +42.70%  hot-functions         [.] second_function
```

With *-g* the rows are callers too, and *--flamegraph* draws them. If the same code takes longer, compare the counters. Where the CPU has topdown, a rise in
_backend bound_ points at memory or a neighbour's use of the cache:

```
perfcmpctl topdown --around deploy --vs deploy --cgroup web.service
```

# WHAT HAS NOT RUN ON REAL HARDWARE

perfcmp is tested on Debian's 5.10, 6.1, 6.12 and 7.3 kernels in emulated machines of up to
eight CPUs, and on a virtual machine without a PMU. Hardware counters have run only on an
emulated Arm PMU. Topdown has run only on published counts and a simulated PMU (see
*perfcmpctl-topdown*(1)), and branch stacks only from files that real CPUs recorded. Hosts
of hundreds of CPUs are simulated.

# SEE ALSO

*perfcmpctl*(1), *perfcmpd*(8), *perfcmpd.conf*(5), *perfcmp-install*(7), *perfcmp-internals*(7),
*perfcmp-performance*(7)
