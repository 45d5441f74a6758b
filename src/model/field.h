/* What a row of model/field-table.def says, and how people write a field's name and its values. */
#pragma once

#include "base/quantity.h"
#include "model/epoch.h"

typedef enum Field {
#define USAGE(field, ...) field,
#define FIELD(field, ...) field,
#include "model/field-table.def"
#undef USAGE
#undef FIELD
    N_FIELDS,
} Field;

#define NO_FIELD N_FIELDS

/* Counts and times add up, so windows of unlike lengths compare them per second. */
typedef enum FieldUnit {
    UNIT_COUNT,
    UNIT_TIME,
    UNIT_WAIT, /* the length of a single wait; 0 without any */
} FieldUnit;

typedef enum FieldShown {
    SHOWN_ALWAYS,
    SHOWN_IF_IT_FITS,
    SHOWN_IF_WIDE,
    SHOWN_IF_ASKED, /* by --sort or --metric */
} FieldShown;

/* A field appears wherever it has a name. */
typedef struct FieldInfo {
    const char *key; /* in the JSON and CSV of `cgroups` and `diff` */
    FieldUnit unit;

    /* Its source, whose schema says how it merges. In SECTION_BLAME the column is a CauseKind. */
    Section section;
    size_t column;
    double percentile;    /* in place of a column of SECTION_WAITS */
    size_t schedstat;     /* the column of SECTION_SCHED_CPUS that has it too, for CPUs and the host; 0 if none does */
    bool is_whole_by_cpu; /* CPUs and the host also have what fell on no cgroup */
    const char *event;    /* what perf stat calls it */

    const char *metric; /* in rules, --fail-if, --metric and --sort */
    const char *alias;  /* in --sort */
    const char *phrase; /* in a sentence */
    const char *title;  /* of its column in text */
    FieldShown shown;

    double least;    /* a smaller change interests nobody */
    bool stands_out; /* it is among the standouts of `diff`; not if it says what another field does, or is an extreme */
    bool not_compared; /* `diff` leaves it out */

    /* In `export`, without the prefix. Neighbours may share a family, and differ in the label `kind`. */
    const char *family;
    const char *kind;
    const char *help;
    bool is_basic; /* every exported cgroup has it, and not only the busiest */
} FieldInfo;

extern const FieldInfo fields[N_FIELDS];

/* What must be read to have the field for cgroups and for the host. */
SectionMask field_sections(Field field);

static inline bool field_is_host_only(Field field) {
    return fields[field].section == SECTION_CPUS || fields[field].section == SECTION_SCHED_CPUS;
}

/* It is one event, not a mean with a spread, and is 0 without any. */
static inline bool field_is_extreme(Field field) {
    return fields[field].unit == UNIT_WAIT && (fields[field].percentile == 0 || fields[field].percentile == 1);
}

static inline bool field_needs_histogram(Field field) {
    return fields[field].section == SECTION_WAITS && !field_is_extreme(field);
}

/* A field in one window: a total, or the length of a wait. */
typedef struct Amount {
    uint64_t value;
    uint64_t covered_ns; /* 0 if it was not measured */
} Amount;

/* A count or time per second, or the length of a wait. NAN if it was not measured, as for a percentile of no waits. */
double field_value(Field field, Amount amount);

/* A metric's name, in any letter case and with `-`, `_` or a blank between words. The message lists the names. */
MUST_CHECK int field_parse(const char *text, Field *ret, Error *error);

/* `200ms/s`, or `20%` of a CPU; `500/s`; `5ms`: whichever suits the field. */
MUST_CHECK int field_parse_value(Field field, const char *text, double *ret, Error *error);

/* A field_value(), and the same for a whole window. Both give `n/a` for NAN. */
Word field_format(Field field, double value);
Word field_format_total(Field field, double amount);
