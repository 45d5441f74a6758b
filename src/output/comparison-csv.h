/* The one CSV table of a diff: a row for each figure of each part. */
#pragma once

#include "output/output.h"

typedef struct ComparedFigure {
    const char *section; /* "cpu", "domain", "cgroup", ... */
    const char *scope;   /* which CPUs, or which cgroup */
    const char *domain;  /* or NULL */
    const char *field;
    /* NAN where not measured. Counts fit a long double exactly. */
    long double baseline;
    long double current;
    double percent_change;
} ComparedFigure;

/* For an output in CSV. The first row brings the heading. */
void comparison_row(Output *out, const ComparedFigure *figure);
