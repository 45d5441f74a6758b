/* The profiles of one or more windows side by side, grouped by the same keys. The first side is the baseline. */
#pragma once

#include "analysis/call-paths.h"
#include "analysis/cgroup-select.h"
#include "report/profile/profile-keys.h"

#define PROFILE_SIDE_LIMIT 32
#define PROFILE_EVENT_LIMIT 4096

typedef enum ProfileSubject {
    PROFILE_OF_SAMPLES,
    PROFILE_OF_BRANCHES, /* each entry counts as one sample, with a period of one */
    PROFILE_OF_BLOCKS,   /* rows of samples, and with the same keys a row for each block */
    PROFILE_OF_STACKS,   /* a row counts each stack that it has a frame in, once */
} ProfileSubject;

typedef struct ProfileQuery {
    ProfileSubject subject;
    SortKeys keys;
    /*
     * Of all sides, or NULL. What lies outside its cgroups is left out of the totals too, and the cgroups of a workload
     * that moved go by the latest of their paths.
     */
    const CgroupSelection *cgroups;
    /* Names separated by commas, or NULL for all. A branch passes if either of its ends does. */
    const char *comms;
    const char *dsos;
    const char *symbols;
    /* The totals leave out what those three filters do. */
    bool relative;
} ProfileQuery;

/* `keys` are a row's, of any of the profile's sections. */
bool profile_query_has_cgroup(const ProfileQuery *query, const Epoch *epoch, const uint32_t *keys);

typedef struct ProfileFigures {
    uint64_t samples;
    uint64_t period;
    /* Of stacks: those that end in the row. */
    uint64_t own_samples;
    uint64_t own_period;
    uint64_t n_taken; /* of the samples, those that are not estimates */
    /* Of branches. */
    uint64_t cycles;
    uint64_t untimed;
    /* Of a block: the Names of its source lines. */
    uint64_t start_line;
    uint64_t end_line;
} ProfileFigures;

#define NO_BLOCK UINT32_MAX

typedef struct RowKeys {
    uint32_t block_start;
    uint32_t block_end;
    SortValue values[]; /* in the order of the query's keys */
} RowKeys;

typedef struct ProfileRow {
    const RowKeys *keys;
    const ProfileFigures *sides;
} ProfileRow;

/* Has no names and no samples, for working out headings. */
extern const ProfileRow profile_blank_row;

/* One event's rows. */
typedef struct ProfileTable {
    const char *event; /* borrowed from the baseline */
    const char *event_code;
    Name event_of_side[PROFILE_SIDE_LIMIT];
    bool has_side[PROFILE_SIDE_LIMIT];
    ProfileFigures totals[PROFILE_SIDE_LIMIT];
    uint64_t n_cut;    /* stacks that lack their outermost frames */
    uint64_t n_folded; /* samples that history keeps without their names */
    ProfileRow *rows;
    size_t n_rows;
    Table grouped;
} ProfileTable;

/* Start with only the query. It must not be moved once built. */
typedef struct Profile {
    ProfileQuery query;
    size_t n_sides;
    uint64_t n_lost[PROFILE_SIDE_LIMIT];
    /* The events with samples, or else the first; in a comparison, of those that a second side has too. */
    ProfileTable *tables;
    size_t n_tables;
    size_t capacity;
    const Epoch *epochs[PROFILE_SIDE_LIMIT];
    Successors successors; /* of the baseline's names */
    /* Of stacks: for each row of SECTION_STACKS, one more than its row in its table's `grouped`, or 0. */
    uint32_t *rows_of_frames[PROFILE_SIDE_LIMIT];
    Names names;
    Schema schema;
} Profile;

void profile_clear(Profile *profile);

/* Rows come heaviest first by the baseline. The epochs must outlast the profile. Clear it either way. */
MUST_CHECK int profile_build(Profile *profile, const Epoch *const *sides, size_t n_sides, Error *error);

/* The stacks of a table whose innermost frames pass the filters, or with `all` any. A single side is CURRENT. */
MUST_CHECK int profile_list_paths(const Profile *profile, const ProfileTable *table, bool all, CallPaths *ret);

/* A total order for rows whose figures tie. */
int profile_compare_keys(const Profile *profile, const ProfileRow *a, const ProfileRow *b);

/* The row's part of a side's total period. */
double profile_percent(const ProfileTable *table, const ProfileRow *row, size_t side);

static inline double profile_own_percent(const ProfileTable *table, const ProfileRow *row, size_t side) {
    return table->totals[side].period ? 100.0 * (double)row->sides[side].own_period / (double)table->totals[side].period
                                      : 0;
}

/* Cycles, counting one for an entry that has none. */
static inline uint64_t profile_weight(const ProfileFigures *figures) {
    return value_merge(MERGE_SUM, figures->cycles, figures->untimed);
}

static inline double profile_mean_weight(const ProfileFigures *figures) {
    return (double)profile_weight(figures) / (double)MAX(figures->samples, UINT64_C(1));
}
