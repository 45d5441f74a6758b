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

typedef enum SortKind {
    SORT_BY_NAME,
    SORT_BY_SYMBOL, /* a name, and the CodeLevel in the next column */
    SORT_BY_NUMBER, /* 0 where unknown */
    SORT_BY_FLAG,
    SORT_BY_NOTHING,
} SortKind;

typedef struct SortKeyInfo {
    const char *name; /* as typed, and in JSON */
    const char *title;
    SortKind kind;
    size_t column;          /* among a row's keys; of a flag, its bit */
    const char *short_name; /* or NULL */
    const char *answers[2]; /* how perf shows a flag's no and yes */
} SortKeyInfo;

extern const SortKeyInfo sort_key_infos[N_SORT_KEYS];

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
