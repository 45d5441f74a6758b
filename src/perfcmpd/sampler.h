/*
 * Makes the epochs: one at each multiple of the interval, counted from the start so that nothing drifts, and ahead of
 * all other work of the event loop. A sample that is late makes one long epoch; time suspended becomes a gap.
 */
#pragma once

#include "perfcmpd/daemon.h"

/* The sampler is to be freed after a failure too. */
MUST_CHECK int sampler_new(Daemon *daemon, Sampler **ret, Error *error);

/* Closes a last, short epoch, so that a clean stop loses nothing. */
Sampler *sampler_free(Sampler *sampler);

/* The daemon has new settings. */
void sampler_reconfigure(Sampler *sampler);

/* Closes the current epoch now, and gives its header. The schedule stays as it is. */
MUST_CHECK int sampler_close_epoch(Sampler *sampler, EpochHeader *ret_header, Error *error);

/* NULL if that collector is not running. */
Counters *sampler_counters(const Sampler *sampler);

/* False once epochs are overdue. */
bool sampler_is_making_epochs(const Sampler *sampler);

/* Adds its members to the open object of a status reply. */
void sampler_status(const Sampler *sampler, JsonWriter *status);
