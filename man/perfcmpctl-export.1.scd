perfcmpctl-export(1)

# NAME

perfcmpctl-export - give running totals to Prometheus

# SYNOPSIS

*perfcmpctl export* [*--format* _FORMAT_] [*--textfile* _FILE_] [*-i* _FILE_]

*perfcmpctl export --listen* [_ADDRESS_]

# DESCRIPTION

Prints the daemon's running totals and its health as OpenMetrics. With *-i*, it
prints the totals of a recording.

The daemon keeps the totals, so every way of exporting, and every scraper, sees
the same counters. They begin at the daemon's start, or 15 minutes before the
first scrape if that is later. They never fall: not when cgroups are removed, not
when history ages out, and not across a clean restart. After a crash or an
upgrade they start again from zero, which Prometheus treats as a reset.

A scrape has under 2,000 series. If *cgroups* under *[export]* in *perfcmpd.conf*(5) is
raised from 100, that and each number below grow in proportion.

- The 100 busiest cgroups have their names, CPU time, run delay, limit and throttling.
  The others count in */* and in the cgroup right beneath it.
- A parent further down, such as a pod, has series only if it has tasks of its own, a limit
  that it hits, or a limit where its children have none.
- The other series of a cgroup go to as many of the busiest as there is room for: about 20
  on a full host.
- A host with over 66 CPUs has their sum, as *cpu="all"*.
- Blame has 100 pairs of workloads. Further victims of 50 culprits are *(other)*, and so
  are the remaining culprits.

Series go after an idle hour, or give way to a newcomer that is four times as busy.
What is not measured has no series.

# OPTIONS

*--listen*[=_ADDRESS_]
	Serve /metrics over HTTP, on 127.0.0.1:9871 unless _ADDRESS_ says otherwise:
	a port, _HOST_, _HOST_:_PORT_ or [_IPV6_]:_PORT_. There is no authentication.
	The format follows the request's Accept header. It takes 64 connections, 16
	from one address. *systemctl enable --now perfcmp-export* runs it as a service.

*-o*, *--textfile* _FILE_
	Replace _FILE_ atomically, with mode 0644, for node_exporter's textfile
	collector. Run it from a timer.

*--format* *openmetrics*|*prometheus*
	The second is the older text format, which the textfile collector and *promtool
	check metrics* read. It is the default with *--textfile*.

While the daemon does not answer, the endpoint and the textfile hold only
*perfcmp_up 0*; *--textfile* then exits with 1. The endpoint waits for the daemon
for half of the scraper's timeout (X-Prometheus-Scrape-Timeout-Seconds, from 1 to
120), or else for 5 s. Without *--listen*, the command waits 10 s.

# METRICS

Every name begins with *perfcmp\_*. A cgroup's series have the label *cgroup* and
include its descendants, so do not add a parent to its children.

[[ *Name*
:[ *Labels*
:[ *Meaning*
|  cpu_online_seconds_total
:  cpu
:  time online and measured
|  cpu_busy_seconds_total
:  cpu
:  time that tasks ran
|  cpu_run_delay_seconds_total
:  cpu
:  time that tasks waited
|  cpu_timeslices_total
:  cpu
:  times that a task got it
|  cpu_steal_seconds_total
:  cpu
:  time the hypervisor kept
|  cpu_irq_seconds_total
:  cpu
:  time in hard interrupts
|  cpu_softirq_seconds_total
:  cpu
:  time in softirqs
|  run_delay_cause_seconds_total
:  cause
:  the host's, as in *why*
|  blame_seconds_total
:  victim, culprit
:  see below
|  cgroup_info
:  name, workload
:  always 1
|  cgroup_cpu_seconds_total
:  -
:  CPU time
|  cgroup_run_delay_seconds_total
:  -
:  time waiting for a CPU
|  cgroup_run_delay_cause_seconds_total
:  cause
:  the same, by cause
|  cgroup_wait_seconds
:  le
:  histogram, 4 us to 1 s
|  cgroup_timeslices_total
:  -
:  times a task got a CPU
|  cgroup_switches_total
:  -
:  times a task left one
|  cgroup_involuntary_switches_total
:  -
:  and was still runnable
|  cgroup_migrations_total
:  -
:  moves between CPUs
|  cgroup_page_faults_total
:  kind
:  minor and major
|  cgroup_interrupted_seconds_total
:  kind
:  irq, softirq and steal
|  cgroup_blocked_seconds_total
:  kind
:  io and memory
|  cgroup_hidden_wait_seconds_total
:  -
:  waiting not in run delay
|  cgroup_softirq_wait_seconds_total
:  -
:  for the softirq that woke it
|  cgroup_limit_periods_total
:  -
:  of its own CPU limit
|  cgroup_throttled_periods_total
:  -
:  those it was throttled in
|  cgroup_throttled_seconds_total
:  -
:  summed over CPUs
|  cgroup_limit_cpus
:  -
:  a gauge: its own limit
|  cgroup_recommended_limit_cpus
:  -
:  a gauge; see below
|  cgroup_events_total
:  event
:  counters, scaled
|  cgroup_topdown_slots_total
:  category
:  level 1; sound rows only
|  cgroups_without_series
:  -
:  active, over the limit
|  measured_seconds_total
:  section
:  time that was measured
|  incidents_total, incidents_firing
:  -
:  from the alert rules
|  up
:  -
:  1 if the daemon answers
|  source_state
:  source, state
:  1 for its present state

The recommended limit is that of *perfcmpctl-limits*(1) for a target of 1%, from the last hour or
from a file's window. Both limits are renewed every five minutes, and absent where there is none. Take
*max_over_time* of the recommended one over a week, so that the busiest hour counts.

Blame is the time that one workload waited for a CPU which another held. A workload is a
whole pod, unit or container, such as *pod:shop/web*, or else a cgroup's path. A hog waits
too, so three kinds of victim are left out: work that has asked to give way, a cgroup that
waits mostly behind itself, and one that never sleeps yet runs more than it waits. This
finds the noisiest neighbour of a fleet:

```
topk(1, sum by (culprit) (rate(perfcmp_blame_seconds_total[5m])))
```

The rest repeat *perfcmpctl status*: epochs_total, missed_epochs_total,
dropped_clients_total, daemon_uptime_seconds, daemon_cpu_seconds_total,
daemon_resident_bytes, history_seconds, history_disk_bytes,
history_unwritten_bytes, history_dropped_epochs_total and history_problems. Their
counters, like incidents_total, describe the running process and start again with
it; epochs_total does not.

# RULES

/usr/share/perfcmp/perfcmp.rules.yml (conf/prometheus/ in the source) records each
host's waiting per CPU, the ten worst hosts of each job and the ten noisiest workloads.
It alerts on a host that is contended, a host that waits four times as much as its job's
median, a throttled cgroup, and these:

*PerfcmpNoisyNeighbour*
	Others on a host wait over 250 ms/s behind one workload.

*PerfcmpCanaryUsesMoreCpu*, *PerfcmpCanaryWaitsMore*
	On a target that you have given the label *canary="true"*, a workload takes 15% more CPU
	time, or waits twice as much, as on nine in ten of the other hosts of its job.

*PerfcmpLimitTooTight*, *PerfcmpLimitWasteful*
	A limit is below the recommended one and hit in over 5% of its periods; or it has been
	over three times what was needed, for at least a day and up to a week.

*PerfcmpNotRecording*
	For 10 minutes it has been stopped or hung, has made no epochs or has had a
	problem with its history, or its exporter could not be scraped. An exporter is
	recognised by what it served in the last day, or by _perfcmp_ in its job's name.

*PerfcmpRestarting*
	It was restarted more than three times in an hour, or never stays up for two
	minutes.

Beside the rules is _perfcmp.dashboard.json_ for Grafana, which needs them. Its queries are
tested against Prometheus, but it has not been rendered.

# EXAMPLES

```
perfcmpctl export
perfcmpctl export --textfile perfcmp.prom
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-why*(1), *perfcmpd.conf*(5)
