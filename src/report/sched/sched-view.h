/* Scheduler statistics of one window, or of two side by side, added up for all CPUs and for groups of them. */
#pragma once

#include "analysis/cpu-groups.h"
#include "base/array.h"
#include "model/texts.h"
#include "report/sched/sched-levels.h"

#define SCHED_VIEW_SECTIONS                                                                         \
    (SECTION_BIT(SECTION_FACTS) | SECTION_BIT(SECTION_TOPOLOGY) | SECTION_BIT(SECTION_SCHED_CPUS) | \
     SECTION_BIT(SECTION_SCHED_DOMAINS))

/* Fields that are always measured together. */
typedef enum FieldClass {
    FIELDS_EVENTS,          /* of a CPU, and a domain's in every version */
    FIELDS_TIMES,           /* of a CPU */
    FIELDS_MIXED_IMBALANCE, /* of a domain, up to version 16 */
    FIELDS_SPLIT_IMBALANCE, /* of a domain, from version 17 */
    N_FIELD_CLASSES,
} FieldClass;

/* The CPUs that measured a class, and their times added up. */
typedef struct Coverage {
    uint32_t n_cpus;
    uint32_t last_cpu;
    double ns;
    double jiffies; /* domains only */
} Coverage;

typedef struct SchedTotals {
    uint64_t values[N_DOMAIN_FIELDS];
    Coverage coverage[N_FIELD_CLASSES];
} SchedTotals;

/* What stands under one heading: the cpu lines of some CPUs, or one level of their domains. */
typedef struct SchedTable {
    bool is_domain;
    size_t level;
    uint32_t position;
    /* For a single CPU, the CPUs that the domain spanned for longest on the last side that has it. Borrowed. */
    const char *span;
    /* The range of versions whose fields it shows, and the one whose order they take. */
    uint32_t oldest_layout;
    uint32_t newest_layout;
    uint32_t first_layout;
    SchedTotals sides[SIDE_LIMIT];
} SchedTable;

typedef struct SchedGroup {
    CpuGrouping grouping;
    Word label; /* `all`, a CPU's number, or a label such as `S0-D0-C1` */
    /* The cpu lines, then the domains from the narrowest. */
    ARRAY_OF(SchedTable) tables;
} SchedGroup;

typedef struct SchedSide {
    const Epoch *epoch; /* borrowed */
    bool measured;
    bool since_boot; /* and so of unknown length */
    uint64_t jiffies;
    CpuSet cpus;      /* those that count */
    CpuGroups groups; /* of those */
    /* Turns its coverage into a unit that both sides share, or for totals its own length; 0 if there is none. */
    double time_scale;
} SchedSide;

typedef struct SchedRequest {
    const Epoch *epochs[SIDE_LIMIT]; /* the baseline first; the second is NULL for a report */
    CpuSet cpus;                     /* empty for all */
    CpuGrouping grouping;            /* of the tables after the summary; GROUP_ALL_CPUS for none */
    uint64_t hz[SIDE_LIMIT];         /* for a side that does not record it; 0 if not known */
    bool totals;                     /* compare these, whatever the sides' lengths */
    bool verbose;                    /* in text, descriptions instead of names */
    bool changed_only;               /* leaves out rows that did not move, and tables that then have none */
} SchedRequest;

/* A zeroed SchedView is empty. */
typedef struct SchedView {
    SchedRequest request;
    SchedSide sides[SIDE_LIMIT];
    size_t n_sides;
    bool in_jiffies; /* lengths are compared without HZ */
    SchedLevels levels;
    SchedGroup *groups; /* all CPUs come first */
    size_t n_groups;
    Texts notes; /* on what was left out and how the sides were compared */
} SchedView;

void sched_view_clear(SchedView *view);

/* False if no side has scheduler statistics. */
bool sched_view_measured(const SchedView *view);

/* True where the sides' coverages are known and, in the unit of their time scales, over 1% apart. */
bool sched_compares_rates(const SchedView *view, const SchedTable *table, FieldClass class);
