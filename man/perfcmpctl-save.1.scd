perfcmpctl-save(1)

# NAME

perfcmpctl-save - export a window of history as a recording

# SYNOPSIS

*perfcmpctl save -o* _FILE_ [_WINDOW_] [*--cgroup* _CGROUP_]... [*-i* _RECORDING_]

# DESCRIPTION

Writes a window, by default the last 60 seconds, to a self-contained file: every
section at the finest resolution still stored, with the host's facts and the
marks and incidents of that time. A window that ends now includes the epoch in
progress, and *--incident* the two minutes before it. The window options are in *perfcmpctl*(1).

Every query reads a recording with *-i*, on any machine, without a daemon or
privilege. The usual suffix is _.pcmp_.

A recording names cgroups, programs and symbols and has the kernel's command
line, so it is made with mode 0600. It appears whole or not at all.

# OPTIONS

*-o*, *--output* _FILE_
	The file to write. An existing one becomes _FILE_.old, replacing any of that
	name. Anything but a regular file, such as a link or a device, is refused.

*--cgroup* _CGROUP_
	Leaves out the names of all other cgroups; see OTHER TENANTS. It takes a path,
	glob, unit or namespace/pod, and may be repeated.

*-i*, *--input* _RECORDING_
	Cuts the window out of another recording.

# OTHER TENANTS

With *--cgroup*, the chosen cgroups and their descendants keep everything, and
their ancestors keep their paths, labels and limits. Every other cgroup goes
into a row such as */parent//(other)* beneath its nearest such ancestor, without its path, label,
commands, threads, shared objects, symbols or call stacks. Totals for the host and for each CPU stay
the same, and the chosen cgroups' causes still add up.

The file does not tell these rows from the pools of a crowded host, so *why*, *cgroups*
and *top* say "Rows may lack time pooled as (other)" of it, even for a chosen cgroup.
Saving takes no time from a chosen cgroup: it lacks some only if the same command
gives that line for it on the source.

An incident is kept if *--incident* names it, or if a victim is a chosen cgroup, or
lies above or beneath one. It keeps its rule, its times and those victims, but not its
findings, which *why --incident* works out again. A mark, or a reason why
something was not measured, is left out if it has a slash and does not end in a
path that is kept. Other marks stay as they were typed, so check them with
*perfcmpctl mark -i* _FILE_. The host's name and kernel command line stay too.

# LIMITS

A recording is read as untrusted input. One that is damaged, cut short or of a
newer format is refused with the cause. So is an epoch that would unpack to more
than 256 MiB or 1,000 times its size, and a sum with a section over 256 MiB.

# EXAMPLES

```
perfcmpctl save -o spike.pcmp --since '15m ago'
perfcmpctl why -i spike.pcmp
perfcmpctl save -i spike.pcmp -o end.pcmp --last 30s
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-record*(1)
