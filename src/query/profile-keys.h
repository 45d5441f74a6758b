/* What a profile's rows can be grouped by. */
#pragma once

#include "model/section-profile.h"

typedef enum SortKey {
    SORT_CGROUP,
    SORT_COMM,
    SORT_DSO,
    SORT_SYMBOL,
    /* Of branches only. */
    SORT_DSO_FROM,
    SORT_SYMBOL_FROM,
    SORT_DSO_TO,
    SORT_SYMBOL_TO,
    SORT_CYCLES,
    SORT_MISPREDICT,
    SORT_IN_TX,
    SORT_ABORT,
    /* These two divide no row: they show its cycles. */
    SORT_WEIGHT,
    SORT_LOCAL_WEIGHT,
    N_SORT_KEYS,
} SortKey;

typedef struct SortKeys {
    SortKey items[N_SORT_KEYS];
    size_t n_items;
} SortKeys;

/* As typed and in JSON, and above a column. */
const char *sort_key_name(SortKey key);
const char *sort_key_title(SortKey key);

/* A list such as `dso,symbol`, in any letter case. */
MUST_CHECK int sort_keys_parse(const char *text, bool of_branches, SortKeys *ret, Error *error);
bool sort_keys_have(const SortKeys *keys, SortKey key);

enum {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_UNKNOWN
};

/* A row's value for one key: a name, a number (cycles, or an ANSWER), or both (a symbol and its CodeLevel). */
typedef struct SortValue {
    Name name;
    uint32_t number;
} SortValue;

/* `row_keys` are of SECTION_PROFILE or SECTION_BRANCHES. A branch's dso and symbol are those of its source. */
SortValue sort_key_value(SortKey key, const uint32_t *row_keys);
