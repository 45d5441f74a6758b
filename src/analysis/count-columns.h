/* The events of one window, whether the probe, the counters or perf measured them, known by any of their names. */
#pragma once

#include "model/epoch.h"
#include "model/texts.h"
#include "pmu/catalogue.h"
#include "pmu/generic-events.h"

#define COUNT_COLUMN_LIMIT 4096
#define COUNT_PMU_LIMIT 4
#define NO_COLUMN SIZE_MAX

typedef struct CountColumn {
    const char *name;    /* as measured, without its group */
    const char *pmu;     /* "" unless its name or the catalogue ties it to one core PMU */
    const char *problem; /* NULL, or a sentence on why it has no counts */
    const char *unit;    /* "" for a plain count */
    double scale;        /* from counts to the unit; time is counted in nanoseconds */
    Name source;         /* its name in the epoch, unless it is the probe's */
    uint64_t held_ns;    /* how long it was asked for, which a reload can make less than the window */
    const GenericEvent *probe;
    /* The first column that was counted together with this one, or NO_COLUMN if no group is known. */
    size_t group;
    size_t next_alike; /* the same event in another group */
    size_t occurrence; /* how many earlier columns are alike */
    bool is_share;     /* no event, but a share that perf printed */
    bool on_core;
    bool may_be_zero;
    char modifiers[sizeof((EventSpec){0}).modifiers];
} CountColumn;

/* A zeroed CountColumns is empty. */
typedef struct CountColumns {
    const Catalogue *catalogue;
    CountColumn *items;
    size_t n;
    size_t capacity;
    /* Metrics are evaluated once for each of these. The only one is "" if no column names a PMU. */
    const char *pmus[COUNT_PMU_LIMIT];
    size_t n_pmus;
    /* Modifiers that every event has, as when perf may count in user mode only. Names need not repeat them. */
    char shared_modifiers[sizeof((EventSpec){0}).modifiers];

    Texts texts; /* its failure stands for any lack of memory here */
    ARRAY_OF(size_t)
    column_of_text; /* for those of the texts that are identities, groups or names that were looked up */
} CountColumns;

/* Saved perf output gets none of the switch probe's events. */
MUST_CHECK int count_columns_build(const Epoch *epoch, const Catalogue *catalogue, CountColumns *columns, Error *error);
void count_columns_clear(CountColumns *columns);

/* False if the column was found by a name that leaves its modifiers out. */
bool count_column_has_modifiers_of(const CountColumn *column, const char *name);

/* The first column of an event as one PMU sees it, or NO_COLUMN. A lack of memory also sets texts.failed. */
size_t count_columns_find(CountColumns *columns, const char *name, const char *pmu);
