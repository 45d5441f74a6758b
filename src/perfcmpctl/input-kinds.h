/* The kinds of file that can stand in for the daemon. Each is told by its content, never by its name. */
#pragma once

#include "decode/perfdata/perf-profile.h"
#include "perfcmpctl/input.h"
#include "store/history.h"

/* Reads an input of any kind, which must outlive the history. */
MUST_CHECK int input_history(const Input *input, bool with_stacks, History **ret, Error *error);

/* Reads the samples of a perf.data file, with a warning if a part of it is lost. */
MUST_CHECK int perf_data_read(const Input *input, const PerfProfileOptions *options, Epoch **ret, Error *error);
