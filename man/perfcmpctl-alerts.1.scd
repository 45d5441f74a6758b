perfcmpctl-alerts(1)

# NAME

perfcmpctl-alerts - list incidents, try rules on history, and run hooks

# SYNOPSIS

*perfcmpctl alerts* [_WINDOW_] [*-i* _FILE_] [*--json* | *--csv*]

*perfcmpctl alerts test* [*--config* _FILE_] [_WINDOW_] [*-i* _FILE_] [*--json* | *--csv*]

*perfcmpctl alerts --follow* [*--hooks* _DIR_ [_OPTIONS_]] [*--json*]

# DESCRIPTION

The daemon judges every epoch by its rules. A broken rule raises an incident,
which names the victims and the causes of their waiting. *alerts* lists all
incidents that the history holds, or those that overlap a window, and
*perfcmpctl why --incident* _ID_ explains one. The two minutes before an incident
and its first ten stay at full resolution.

*alerts test* shows what the rules of a configuration file would have raised, by
default in the last hour or in all of a recording. It learns baselines from up to
300 epochs before the window. Older history is stored in longer steps, in which a
short spike is averaged away.

*alerts --follow* prints a line for each incident that fires or resolves, until
SIGTERM, SIGINT or SIGHUP. It waits for a daemon that is away.

# RULES

Three rules need no configuration. *perfcmpd.conf*(5) tells how to adjust them and
how to add others.

*run_delay*
	Fires when the run delay of the host or of a cgroup has, for 3 epochs, been
	above 100 ms/s, above 4 times its baseline, and beyond its usual spread: 6 standard
	deviations above it on a logarithmic scale, or 4 times its highest value, which
	counts half as much each hour. The baseline is a moving average of about 300 epochs,
	and follows a workload across deploys. The rule is armed 30 epochs after the
	daemon starts. A cgroup that has run in fewer is held to the host's baseline, but never to more
	than 500 ms/s or 20 times its CPU time, whichever is more.

*starving*
	Fires when an unthrottled task has waited 2 s and has still not run. It needs no
	baseline. It passes over a task that has asked to wait: one of nice 10 or more, SCHED_IDLE, or a
	cgroup weight up to 10, if that is also a tenth of the mean weight of its runnable siblings, or less.

*long_waits*
	Fires when the longest wait of a cgroup's own tasks has been above 40 ms in each of 5 epochs in
	a row, and above its baseline as for *run_delay*. It catches short stalls that add up to little.

Some waiting makes nobody a victim, and *run_delay* and *long_waits* leave it out:

- that of background work: nice 10 or more, SCHED_IDLE or *cpu.idle*;
- that of a program behind its own threads or its own new processes. A service that waits behind
  another program in its cgroup is a victim, as is any program behind another in the root cgroup;
- that of a workload which has begun to use more CPU time, up to one and a half times the added
  time, until its baseline has taken that in.

A rule of your own leaves nothing out.

## Incidents

An incident is one cause with all its victims. A cgroup that breaks a rule joins an incident if
a third of its waiting is behind that incident's culprits or victims, or if it is one of the culprits.
Otherwise it opens another, up to 16 for a rule; beyond that it joins the latest. For a metric that
blame does not explain, those that break the rule within three epochs are one incident. Of the
built-in rules only the gravest fires for one cause: *starving*, then *run_delay*. A slice goes with
the incident of a descendant, so others in it that matter only together raise none meanwhile.

An incident resolves when all its cgroups have stayed for 15 s below three quarters of the way from baseline
to threshold. Their baselines stand still meanwhile. If its cause returns within five minutes, it fires
again under the same id, and from then on waits for twice its longest calm. A restart of the daemon
does not end an incident, but forgets those that have resolved.

## Metrics

Rules, *perfcmpctl diff --fail-if* and the option *--metric* know these metrics. Those of a cgroup
include its descendants.

*run_delay*, *throttled*, *cpu_time*, *steal*
	Time per second, written as _200ms/s_ or as _20%_ of a CPU. *run_delay* leaves
	out sleep that the kernel miscounts, and *throttled* is the part of it that
	limits caused. *steal* is the host's only.

*irq*, *softirq*, *stolen*, *blocked_io*, *blocked_memory*, *hidden_wait*, *softirq_wait*, *background_wait*
	Time per second too; see *perfcmpctl-cgroups*(1). For the host and for a CPU, *irq* and
	*softirq* also have what interrupted no cgroup's task.

*p50*, *p99*, *longest*, *starving*
	The lengths of waits that ended, and of the longest still in progress, as _5ms_.

*pcount*, *switches*, *involuntary_switches*, *migrations*, *minor_faults*, *major_faults*, *sched_count*, *ttwu_count*
	Events per second, as _500/s_. The last two are the host's only.

Limits: 32 rules besides the three; 32,768 workloads for each, beyond which further
ones count only in their ancestors. So does a pool such as _/batch//(other)_: no rule
fires on one, and its parent stands for it among the victims.

# HOOKS

With *--hooks*, each executable file in _DIR_ is run for each record: directly,
without a shell or arguments, with the record on standard input. Hidden files and
names like _x~_, _x.bak_, _x.disabled_, _x.example_ and _x.dpkg-old_ are passed
over. _DIR_ is read again for each new record, and may hold 64 hooks.

A hook gets its records one at a time and in order. One that exits with a status
other than 0, or times out, is tried again after 1, 4 and 16 seconds, and so on up
to 5 minutes. At the timeout its process group gets SIGTERM, and SIGKILL two
seconds later. What is left of the group when the hook exits is killed too.

A record is given up once it is a day old and the hook has been tried for a day
without any success. The hook's later records wait behind it; other hooks go on.
When 2,500 records wait for a failing hook, all but the newest 2,000 are given up.
Removing a hook ends its retries.

The cursor remembers how far each hook has got and how long it has failed, so what
was raised while the follower was down is still delivered. A new follower tries
failing hooks at once, and a hook that was cut off gets its record again. Without a
cursor, delivery begins with the incidents that are firing.

These variables are set, to an empty value where there is nothing to tell:
*PERFCMP_ID*, *PERFCMP_STATE*, *PERFCMP_RULE*, *PERFCMP_HOST*, *PERFCMP_SUMMARY*,
*PERFCMP_VICTIM* (the first victim's path), *PERFCMP_CAUSE* and *PERFCMP_CULPRIT*
(the kind and path of its main cause), *PERFCMP_VICTIM_PROCESS* and *PERFCMP_VICTIM_THREAD*
(that waited most), *PERFCMP_CULPRIT_PROCESS*, *PERFCMP_CULPRIT_THREAD* and
*PERFCMP_CULPRIT_POLICY* (that held the CPU most), *PERFCMP_ADVICE*, *PERFCMP_COMMAND* and *PERFCMP_ATTEMPT*. Where many small cgroups
are the cause together, the culprit is their slice, _/slice//(other)_ if that holds the
victim too, or their workload's key, such as _pod:ci/build_. Control characters
and invalid bytes in names are escaped, but anyone who can make a cgroup or start a thread chooses
the rest: always quote them.

*perfcmp-hooks.service* runs the hooks of _/etc/perfcmp/hooks.d_ as an
unprivileged user. _webhook.example_ there posts each record with *curl*(1), and
tells how to turn it on. It takes its address from the unit's credential
_perfcmp.webhook-url_: a file in _/etc/credstore_ that only root need read, and that
is loaded when the service starts.

_save-incident.example_ keeps a page and a recording of each incident in
_/var/lib/perfcmp-hooks/incidents_, and removes the oldest beyond 256 MiB. On a large host, saving can
take longer than the default *--timeout*.

# OPTIONS

The window options, *-i*, *--socket* and *-H* are described in *perfcmpctl*(1).

*--config* _FILE_
	For *test*: where the rules are. By default _/etc/perfcmp/perfcmpd.conf_, if it
	exists.

*-f*, *--follow*
	Wait for incidents.

*--hooks* _DIR_
	Run the hooks in _DIR_.

*--timeout* _DURATION_
	For each run of a hook; 10s by default.

*--retry-for* _DURATION_
	How long to keep trying a hook that fails; 1d by default.

*--retries* _N_
	Give a record up sooner, after _N_ more attempts; up to 100.

*--jobs* _N_
	How many hooks may run at once; 4 by default.

*--cursor* _FILE_
	By default, with hooks, _$STATE_DIRECTORY/cursor_, or else a file in
	_$XDG_STATE_HOME/perfcmp_ or _~/.local/state/perfcmp_. Only a regular file is
	replaced.

*--json*
	Print *incidents*, the newest record of each; with *--follow*, a record a line.

*--csv*
	Print a row for each incident.

# RECORDS

*id*, *state*, *rule*, *metric*, *host*, *summary*
	The state is _firing_ or _resolved_.

*advice*, *command*
	The remedy for the first victim, as in *perfcmpctl-why*(1), if one cause has half of its
	waiting.

*call_path*
	The culprit's hottest call path, as in *perfcmpctl-why*(1).

*reason*
	Why it is resolved: _recovered_, _new baseline_, _rule changed_ or
	_not measured_.

*time_ns*, *start_ns*, *end_ns*, *first_epoch*, *last_epoch*
	When the record was made, and when the rule was broken. Times count from 1970.
	If many cgroups cross the threshold in turn, an incident of a rule that takes more
	than four epochs may begin with the crossing of one that did not last.

*victims*, *n_victims*, *covered_ns*, *pooled*
	Up to 24 of them, each with *path*, *label*, *run_delay_ns*, *starving_ns*, *tasks* and
	*causes* as in *perfcmpctl-why*(1); past five, causes are pooled. The figures
	cover *covered_ns*: from *first_epoch* to *last_epoch* less any time for which it was resolved, or after a restart what the
	firing record covered. While it fires, a starving task's wait so far is included.
	Cgroups that began to use more CPU time come last but for background work. *pooled* is as in
	*perfcmpctl-cgroups*(1).

*triggers*
	Up to 24 of what broke the rule, the host and then the highest: *subject* (a workload or path; null for the
	host), and *peak*, *threshold* and *baseline* in nanoseconds, nanoseconds per
	second or events per second.

Under systemd the daemon also writes each record to the journal, with the fields
*PERFCMP_ID*, *PERFCMP_STATE*, *PERFCMP_RULE*, *PERFCMP_VICTIM*, *PERFCMP_CAUSE*,
*PERFCMP_CULPRIT* and *PERFCMP_JSON*. *MESSAGE_ID* is
5c05429a23624d58a282f4a1a7e9a449 for firing and 3779f2bd42de41bfa3e1f8a396cd8804 for
resolved.

# EXAMPLES

```
perfcmpctl alerts --last 1d
perfcmpctl alerts test --config new.conf --last 15m
perfcmpctl alerts --follow --hooks ./hooks
journalctl PERFCMP_STATE=firing
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-why*(1), *perfcmpd.conf*(5)
