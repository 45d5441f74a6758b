/* The rows of a scheduler table, in perf's order and under its names, and the figures that stand in them. */
#pragma once

#include "report/sched/sched-view.h"

typedef enum RowKind {
    ROW_COUNT,
    ROW_SUCCESSES,  /* attempts that neither found balance nor failed */
    ROW_AVG_PULLED, /* tasks for each of those */
} RowKind;

/* Each is NAN where it was not measured, and a quotient is INFINITY where there is nothing to divide by. */
typedef struct SchedFigure {
    long double total;    /* over the CPUs; for ROW_AVG_PULLED, the quotient */
    long double mean;     /* for each of them; likewise */
    double share;         /* percent */
    long double interval; /* jiffies between two events on a CPU */
} SchedFigure;

typedef struct SchedRow {
    const char *name;
    const char *description;
    const char *category; /* the banner that it stands under; NULL for a CPU's rows */
    RowKind kind;
    size_t field; /* for a derived row, the attempts of its kind */
    FieldClass class;
    bool has_share; /* of the field before it */
    bool has_interval;

    SchedFigure sides[SIDE_LIMIT];
    /* Percent, of rates where sched_compares_rates(). INFINITY from nothing to something; NAN if it cannot be told. */
    double change;
    bool moved; /* in a report, it is above zero; in a comparison, it changed */
} SchedRow;

typedef struct SchedRows {
    SchedRow rows[N_DOMAIN_FIELDS + 2 * N_BALANCE_KINDS];
    size_t n_rows;
} SchedRows;

void sched_rows_of(const SchedView *view, const SchedTable *table, SchedRows *ret);

/* As perf prints them. The title is NULL without memory. */
char *sched_table_title(const SchedView *view, const SchedGroup *group, const SchedTable *table);
Word sched_count_format(const SchedRow *row, long double mean);
Word sched_decimal_format(long double value, const char *unit);
Word sched_change_format(const SchedRow *row);
