/* The two tables of `why`: who waited, and the causes. */
#pragma once

#include "output/output.h"
#include "report/why/why.h"

/* Each has a blank line before it. They give up rows, down to one each, to fit in `n_lines`. */
void why_write_tables(const Why *why, size_t n_lines, Output *out);

/* A row for every cause. */
void why_write_causes(const Why *why, Output *out);

/* A number of CPUs, without the unit. */
Word why_cpus_format(double cpus);
