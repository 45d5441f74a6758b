perfcmpctl(1)

# NAME

perfcmpctl - show what changed in CPU contention, for whom, and who caused it

# SYNOPSIS

*perfcmpctl* _COMMAND_ [_OPTION_]...

# DESCRIPTION

Reads the history of *perfcmpd*(8), or a file, which needs neither the daemon nor
privileges. *perfcmp*(7) explains the terms and walks through common tasks.

What was not measured is *n/a* in text, null in JSON and an empty field in CSV, never
0; *perfcmpctl status* gives the reason.

# COMMANDS

Each has a page of its own, such as *perfcmpctl-diff*(1).

*diff*
	Two windows or files side by side, as *perf sched stats diff* prints them, then
	the cgroups that changed most and topdown.

*why*
	Who waited for a CPU, since when, and because of whom.

*limits*
	The throttling that any CPU limit would cause, and the limit to set.

*report*
	One window's scheduler statistics, as *perf sched stats report* prints them.

*cgroups*
	CPU time, run delay, its percentiles and throttling by cgroup.

*timeline*, *top*
	History as a picture; the live screen.

*stat*, *topdown*, *list*
	Counters and metrics by cgroup and core, as *perf stat* prints them; what there is
	to count.

*profile*
	Where the time went and what changed, as *perf report* and *perf diff* print it.

*mark*, *save*, *record*
	Name a moment; export a window; record around a command.

*alerts*, *export*
	Incidents and their hooks; Prometheus.

*counters*, *status*
	Check the counters on this CPU, or lend out the PMU; the daemon's health and cost.

*bridge*, which has no page, joins standard input and output to the socket for *-H*.

# OPTIONS

Options go before or after the command. *--help* shows which ones a command takes.

*--socket* _PATH_
	The daemon's socket: by default $PERFCMP_SOCKET, or /run/perfcmp/perfcmpd.sock. Only
	root and the group *perfcmp* may use it.

*-H*, *--host* [_USER_@]_HOST_
	Ask another host's daemon, through *ssh*(1), which must find perfcmpctl there. Only
	the data is remote: time zone, pager, files and the commands of *record* are local.
	*--socket* then names a path on that host. A perfcmpctl that is too old for the daemon's
	history says so. A 0.1.0 daemon can be read, but *mark* _NAME_ asks for its upgrade.

*-i*, *--input* _FILE_
	Read a recording, perf.data, dumps of /proc/schedstat, or saved *perf stat* output,
	told apart by content. *-* is standard input; a stream may have up to 1 GiB.

*--json*
	Print one JSON object on one line. Times are integer nanoseconds.

*--csv*
	Print CSV with a heading. Text that a spreadsheet would run as a formula gets an
	apostrophe before it.

*--html*
	For *why* and *diff*: print one page that opens offline; see PAGES in
	*perfcmpctl-why*(1).

*--cgroup* _CGROUP_
	Only these cgroups, with their descendants; may be repeated. It takes a path (with
	or without /sys/fs/cgroup), the last part of one, a unit (*nginx* or
	*nginx.service*), a container's name, _namespace_/_pod_, or a glob over any of
	those. It is an error if nothing that ran in the window matches.

*--no-pager*
	Do not page the output.

*-h*, *--help*, *--version*
	Print help or the version.

# WINDOWS

Every command that reads history takes one of these. With none, the window is
the last 60 seconds of the daemon's history, or the whole of a file.

*--last* _DURATION_ [*--until* _TIME_]
	So much time, ending with the newest epoch or at _TIME_.

*--since* _TIME_ [*--until* _TIME_]
	From one moment to another, or to the newest epoch. *--until* alone gives
	the 60 seconds before _TIME_, or in a file all before it.

*--around* _TIME_ [*--window* _DURATION_]
	_DURATION_ (default 60s) on each side of a moment. In a comparison, the side
	before is the baseline. Both sides reach over a gap at the moment itself, so
	*--around boot* compares the end of the last boot with the start of this one.

*--epochs* _A_[*..*[_B_]]
	By epoch numbers, both included; _A_*..* goes on to the newest. Numbers are
	never used twice, and jump ahead after a crash.

*--incident* _ID_
	The epochs of an incident that *perfcmpctl-alerts*(1) lists, up to the newest
	while it fires. In a comparison, the time before it is the baseline.

A window snaps to what is stored: an epoch, or in older history a sum of 10
seconds, a minute or 10 minutes, counts if its middle lies in the window. No
stored sum reaches across a mark that a user made, a restart or a boot, so those
are exact however old they are (within the limits in *perfcmpctl-mark*(1)). The heading gives the real bounds, the time
recorded between them and any gap, with a note where that is not what was asked.
A window that is partly out of range is cut short; one that is wholly so is an
error that says what there is.

In JSON a window has *file*, *start_ns* and *end_ns* (Unix time), *covered_ns*,
*gap_ns*, *first_epoch*, *last_epoch*, *n_epochs* and *note*. What a file does
not tell is null; such a file is one window and takes no window options.

## Baselines

A comparison's baseline is the equally long time just before the window, or
before the gap that the window follows. If less was recorded, it is shorter. If
nothing was, or the default window has no full minute before it, the two halves
of what there is are compared; so are those of a recording. *--vs* chooses
another:

*--vs* _DURATION_
	The same window that much earlier: *--vs 7d*. *--vs yesterday* is *--vs 1d*.

*--vs* _TIME_
	As long a window, ending there. Anything with a colon is a time.

*--vs epochs:*_A_[*..*_B_]
	Those epochs.

*--vs* _FILE_
	The whole of that file.

## Durations

*90* (seconds), *90s*, *250ms*, *1m30s*, *1.5h*, *2 min*, *7d*, *2w*, *3mo*, *1y*,
*1:30:00*. A year is 365.25 days and a month a twelfth of that; the limit is 100 years.
Units may be in any letter case, but *M* alone is refused, since it can mean minutes or
months.

## Times

Times are read and shown in the time zone of perfcmpctl, in any letter case, and
have at most 128 bytes. No-break spaces count as spaces.

*14:05*, *14:05:30.25*, *2:05 pm*
	The last time that the clock showed it. In a file, the time that the file
	holds; as the *--until* of a *--since*, the next time after that.

*2026-12-31 14:05:30*, *2026-12-31T13:05:30Z*, *yesterday 14:05*, *today*
	Also *2026/12/31*, *31.12.2026*, *Dec 31 14:05:30* and what *date*(1) and
	systemd print. A date alone is its midnight. A zone may follow: *UTC*, an
	offset such as *+01:00*, or the local zone's abbreviation.

*10m ago*, *-10m*, *now-10m*, *10m*, *now*
	Counted back from the newest epoch, or from the end of a file. Steps of the
	wall clock do not affect these.

*@1767225600*
	Unix time, in seconds.

_MARK_, *start*, *boot*, *restart*, *hotplug*, *limit*
	The latest mark of that name or kind; *deploy~1* is the one before the
	latest. See *perfcmpctl-mark*(1).

An ambiguous time is refused, with the ways to write each meaning: *01/02/2026*,
a bare number, or a time that history holds twice because daylight saving ended,
the clock was set back or a file spans several days.

# NAMES

Names of cgroups, tasks, symbols and marks are shown as they are, except that each
byte of a control character, a direction override or invalid UTF-8 is written like
\\x{1B}. So is a backslash before x{, which keeps different names different. systemd's
\\x2d is unchanged. Options accept either form.

# ENVIRONMENT

*PERFCMP_SOCKET*
	The default of *--socket*.

*PERFCMP_PAGER*, *PAGER*
	The pager for text on a terminal; by default *less*(1). Empty means none.

*NO_COLOR*
	Turns colour off, which is used on terminals only.

*TZ*
	The time zone. The locale changes no number or date.

# EXIT STATUS

0 done, 1 failed, 2 bad usage, 3 a *--fail-if* condition held, 4 *counters check* could
not check everything. *record* and *counters pause --* pass on the status of their command.

# EXAMPLES

```
perfcmpctl diff --last 60s
perfcmpctl why --since '10m ago' --cgroup nginx
perfcmpctl cgroups --last 1h --json
```

# SEE ALSO

*perfcmp*(7), *perfcmpd*(8), *perfcmpd.conf*(5), *perf*(1)
