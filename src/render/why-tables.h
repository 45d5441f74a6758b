/* The two tables of `why`: who waited, and the causes. */
#pragma once

#include "query/why.h"
#include "render/style.h"

/* Each has a blank line before it. They give up rows, down to one each, to fit in `n_lines`. */
MUST_CHECK int why_print_tables(const Why *why, size_t n_lines, const Style *style, FILE *out, Error *error);

/* A number of CPUs, without the unit. */
Word why_cpus_format(double cpus);
