perfcmpctl-mark(1)

# NAME

perfcmpctl-mark - name this moment for later windows, or list the marks

# SYNOPSIS

*perfcmpctl mark* [*--json*] _NAME_

*perfcmpctl mark* [*-i* _FILE_] [*--json* | *--csv*]

# DESCRIPTION

With a _NAME_, closes the current epoch at once and names the moment between it
and the next. The name then serves wherever a time does. No stored sum reaches
across the mark, so it stays exact for as long as history lasts. That holds for 15 marks
in ten minutes and 1,000 in all; further ones snap to the stored sums as they age.

The command returns once the mark is on disk. If the disk refuses it, or hangs for 10 s,
the command gives the cause and exits with status 1. The mark still serves while the daemon
runs, and is written if the disk recovers.

A name may be used again. It means the latest such mark, and _NAME_*~1* the one
before. A name is printable UTF-8 of at most 255 bytes, and cannot be *boot* or
anything that reads as a time or a number.

Without a _NAME_, lists the marks. The daemon makes these itself, and they go by
their kind unless a user's mark has that name:

*start*
	The daemon's first start with this history. Until the host boots again, *boot* as a
	time means this mark too.

*boot*
	Its first start after the host has booted again.

*restart*
	Any other start.

*hotplug*
	The end of an epoch in which the set of online CPUs changed.

*limit*
	The end of an epoch in which a cgroup's CPU limit changed.

# OPTIONS

*-i*, *--input* _FILE_
	Lists the marks of a recording.

*--json*
	A new mark is an object with *name*, *time_ns* (Unix time) and *epoch*, the
	number of the epoch that it closed. A list has *marks*, each with *time_ns*,
	*kind* and *name*.

*--csv*
	The list, with the same three columns.

# LIMITS

The latest 1,000 users' marks are kept, and 200 of each other kind. The daemon
takes 10 marks a second, after a burst of 200.

# EXAMPLES

```
perfcmpctl mark deploy
perfcmpctl diff --around deploy
perfcmpctl timeline --since deploy
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-record*(1), *perfcmpctl-timeline*(1)
