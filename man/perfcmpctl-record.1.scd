perfcmpctl-record(1)

# NAME

perfcmpctl-record - run a command and save the host's history of just that time

# SYNOPSIS

*perfcmpctl record -o* _FILE_ *--* _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

Makes a mark named *record*, runs _COMMAND_, closes the epoch when it ends, and
saves the time between as *perfcmpctl-save*(1) does. The recording is of the whole
host; to single the command out, run it in a cgroup of its own. With *-H*, the
command runs here and the other host is recorded.

Ctrl-C or SIGTERM ends the command, and the time until then is saved. If the daemon
cannot be reached or _FILE_ cannot be written, the command is not run. Of a
command that runs for longer than *keep_epochs*, the older part is saved in
coarser sums; its edges and totals are still exact.

# JOBS

*perfcmpctl-diff*(1) compares two such recordings by their totals and the time
elapsed, unless a command only slept; then it compares rates. A command only slept
if it is *sleep*, or has that word among its arguments and used under 100 ms of CPU
time. One that merely waits, as *docker run* does, is a job.

A recording is of a job if it begins with the mark *record*. One that begins there
and is of no job also has the mark *record-window*.

# OPTIONS

*-o*, *--output* _FILE_
	The file to write. An existing one becomes _FILE_.old.

# EXIT STATUS

That of _COMMAND_, or 128 plus the signal that ended it; 127 if it was not found
and 126 if it could not be run. 1 if it succeeded but nothing could be saved.

# EXAMPLES

```
perfcmpctl record -o before.pcmp -- sleep 10
perfcmpctl record -o after.pcmp -- sleep 10
perfcmpctl diff before.pcmp after.pcmp

perfcmpctl record -o old.pcmp -- ./old/benchmark
perfcmpctl record -o new.pcmp -- ./new/benchmark
perfcmpctl diff old.pcmp new.pcmp --fail-if 'elapsed>+20%'
```

# SEE ALSO

*perfcmpctl*(1), *perfcmpctl-diff*(1), *perfcmpctl-save*(1)
