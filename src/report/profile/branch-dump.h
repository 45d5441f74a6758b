/* A sample's branch stack, as `perf report -D` prints it. */
#pragma once

#include "decode/perfdata/perf-sample.h"

void branch_dump_print(const PerfSample *sample, FILE *out);
