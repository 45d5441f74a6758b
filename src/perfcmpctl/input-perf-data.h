#pragma once

#include "format/perf-profile.h"
#include "perfcmpctl/input.h"

/* Reads the samples of an open perf.data file, with a warning if a part of it is lost. */
MUST_CHECK int perf_data_read(const Input *input, const PerfProfileOptions *options, Epoch **ret, Error *error);
