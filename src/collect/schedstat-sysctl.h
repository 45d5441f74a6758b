/*
 * Turns kernel.sched_schedstats on, and back off if it was found off. That it was is noted in /run, which outlasts
 * killed processes but, like the sysctl's value, not a reboot. Of several daemons, the last to end turns it off.
 */
#pragma once

#include "collect/opener.h"

#define SYSCTL_PATH "/proc/sys/kernel/sched_schedstats"

/* The request is one byte: not 0 to turn the sysctl on, 0 to put it back as it was found. */
extern const OpenerService sysctl_service;

/* Turns it off if this process or a dead daemon turned it on, and no other daemon needs it. Logs a failure. */
int sysctl_restore(void);
