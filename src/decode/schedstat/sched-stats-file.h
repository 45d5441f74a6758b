/* The files of `perf sched stats record`: perf.data without events, holding two readings of /proc/schedstat. */
#pragma once

#include "model/epoch.h"

/* Also true for perf.data that is too damaged to tell, which reading then explains. */
bool sched_stats_file_recognises(const void *data, size_t size);

/* Gives an epoch as sched_series_finish() does, with the host's facts and topology. A damaged file is refused. */
MUST_CHECK int sched_stats_file_read(const void *data, size_t size, Epoch **ret, Error *error);
