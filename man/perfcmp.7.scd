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
web.service waited 1.41 s for a CPU: 96% of that behind batch.service (gzip).
The thread that waited was nginx.
It began at 03:48:17, when run delay rose from 2.34 ms/s to 114 ms/s, and ended
at 03:48:29.

  WHO WAITED    TOTAL       RATE     BEFORE      P50      P99  LONGEST
  web.service  1.41 s  43.9 ms/s  2.34 ms/s  16.4 us  4.19 ms  7.31 ms

  CAUSE      WHO              SHARE     TIME  CPUS  WEIGHT  LIMIT
  neighbour  batch.service      96%   1.36 s  0.26     100   none
  neighbour  / (root cgroup)     3%  39.2 ms  0.02       -   none

batch.service went from using 0 to 0.70 CPUs, and ran mostly in step_spin
(100%).
Longest wait kept: 7.31 ms of nginx on CPU 1 from 03:48:26.383, while gzip ran
for 3.31 ms, then kworker/*:* for 4.01 ms.
Try: Lower the CPU weight of batch.service (100, against 100 for
web.service), or limit or move it.
```

The culprit's use, weight and limit show what to change, and for a systemd unit a *systemctl*
command follows. Mark the change, and check it:

```
perfcmpctl mark reweighted
perfcmpctl diff --around reweighted --cgroup web.service
```

If the main cause is _self_, the service's own threads compete, and *--thread* narrows the
answer to the one that serves requests. If the service was blocked or interrupted for longer
than it waited, *why* says that first.

# THROTTLING AT LOW AVERAGE USE

A limit is enforced every 100 ms. Several threads can spend a period's quota in its first
milliseconds and then stand still, while the average stays far below the limit.

```
perfcmpctl cgroups --sort throttled --top 3
perfcmpctl why --cgroup api.service
```

```
2026-12-31 21:33:04 to 21:33:34 UTC, 30s, epochs 61..91

api.service waited 16.5 s for a CPU: 59% of that throttled by the CPU limit of
api.service, and 27% behind its own tasks.
It began at 21:33:04, when run delay rose from 0 to 550 ms/s, and was still
going on at 21:33:34. The mark "deploy" came just before.

  WHO WAITED    TOTAL      RATE  BEFORE      P50      P99  LONGEST
  api.service  16.5 s  549 ms/s       0  4.19 ms  84.0 ms  84.0 ms

  CAUSE      WHO              SHARE    TIME  CPUS  WEIGHT  LIMIT
  throttled  api.service        59%  9.67 s  0.12     100   0.50
  self       api.service        27%  4.45 s  0.12     100   0.50
  neighbour  web.service        13%  2.10 s  0.66     100   none
  neighbour  / (root cgroup)     1%  175 ms  0.02       -   none

api.service went from using 0 to 0.12 CPUs, and ran mostly in step_spin (100%).
Try: Raise or remove the CPU limit of api.service, which it hit in 50% of its
periods.
  systemctl set-property --runtime api.service CPUQuota=100%
```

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

If the same code takes longer, compare the counters. Where the CPU has topdown, a rise in
_backend bound_ points at memory or a neighbour's use of the cache:

```
perfcmpctl topdown --around deploy --vs deploy --cgroup web.service
```

# WHAT HAS NOT RUN ON REAL HARDWARE

perfcmp is tested on Debian's 6.1, 6.12 and 7.3 kernels in emulated machines of up to
eight CPUs, and on a virtual machine without a PMU. Hardware counters have run only on an
emulated Arm PMU. Topdown has run only on published counts and a simulated PMU (see
*perfcmpctl-topdown*(1)), and branch stacks only from files that real CPUs recorded. Hosts
of hundreds of CPUs are simulated.

# SEE ALSO

*perfcmpctl*(1), *perfcmpd*(8), *perfcmpd.conf*(5), *perfcmp-internals*(7),
*perfcmp-performance*(7)
