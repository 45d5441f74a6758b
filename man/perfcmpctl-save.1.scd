perfcmpctl-save(1)

# NAME

perfcmpctl-save - export a window of history as a recording

# SYNOPSIS

*perfcmpctl save -o* _FILE_ [_WINDOW_] [*-i* _RECORDING_]

# DESCRIPTION

Writes a window, by default the last 60 seconds, to a self-contained file: every
section at the finest resolution still stored, with the host's facts and the
marks and incidents of that time. A window that ends now includes the epoch in
progress. The window options are in *perfcmpctl*(1).

Every query reads a recording with *-i*, on any machine, without a daemon or
privilege. The usual suffix is _.pcmp_.

A recording names cgroups, programs and symbols and has the kernel's command
line, so it is made with mode 0600. It appears whole or not at all.

# OPTIONS

*-o*, *--output* _FILE_
	The file to write. An existing one becomes _FILE_.old, replacing any of that
	name. Anything but a regular file, such as a link or a device, is refused.

*-i*, *--input* _RECORDING_
	Cuts the window out of another recording.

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
