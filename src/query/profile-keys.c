#include "query/profile-keys.h"

#include <string.h>

#include "base/text.h"

_Static_assert((int)PROFILE_KEY_DSO == (int)BRANCH_KEY_DSO_FROM &&
                   (int)PROFILE_KEY_SYMBOL == (int)BRANCH_KEY_SYMBOL_FROM &&
                   (int)PROFILE_KEY_LEVEL == (int)BRANCH_KEY_LEVEL_FROM,
               "a branch's source is read like a sample");

static const struct {
    const char *name;
    const char *title;
    const char *short_name;
} descriptions[N_SORT_KEYS] = {
    [SORT_CGROUP] = {"cgroup", "Cgroup"},
    [SORT_COMM] = {"comm", "Command"},
    [SORT_DSO] = {"dso", "Shared Object"},
    [SORT_SYMBOL] = {"symbol", "Symbol", "sym"},
    [SORT_DSO_FROM] = {"dso_from", "Source Shared Object"},
    [SORT_SYMBOL_FROM] = {"symbol_from", "Source Symbol", "sym_from"},
    [SORT_DSO_TO] = {"dso_to", "Target Shared Object"},
    [SORT_SYMBOL_TO] = {"symbol_to", "Target Symbol", "sym_to"},
    [SORT_CYCLES] = {"cycles", "Basic Block Cycles"},
    [SORT_MISPREDICT] = {"mispredict", "Branch Mispredicted"},
    [SORT_IN_TX] = {"in_tx", "Branch in transaction"},
    [SORT_ABORT] = {"abort", "Transaction abort"},
    [SORT_WEIGHT] = {"weight", "Weight"},
    [SORT_LOCAL_WEIGHT] = {"local_weight", "Local Weight"},
};

const char *sort_key_name(SortKey key) {
    return descriptions[key].name;
}

const char *sort_key_title(SortKey key) {
    return descriptions[key].title;
}

bool sort_keys_have(const SortKeys *keys, SortKey key) {
    for (size_t i = 0; i < keys->n_items; i++)
        if (keys->items[i] == key)
            return true;
    return false;
}

static SortKey find_key(const char *name) {
    SortKey key = 0;
    while (key < N_SORT_KEYS && strcasecmp(name, descriptions[key].name) != 0 &&
           (!descriptions[key].short_name || strcasecmp(name, descriptions[key].short_name) != 0))
        key++;
    return key;
}

int sort_keys_parse(const char *text, bool of_branches, SortKeys *ret, Error *error) {
    AUTO_FREE char *copy = strdup(text);
    if (!copy)
        return error_no_memory(error);
    *ret = (SortKeys){0};
    char *position;
    for (const char *name = strtok_r(copy, ", ", &position); name; name = strtok_r(NULL, ", ", &position)) {
        SortKey key = find_key(name);
        if (key == N_SORT_KEYS)
            return error_set(
                error, EINVAL, "`%s` is no sort key; there are cgroup, comm, dso and symbol%s", name,
                of_branches
                    ? ", and for branches dso_from, dso_to, symbol_from, symbol_to, cycles, mispredict, in_tx, abort, weight and local_weight"
                    : "");
        if (key > SORT_SYMBOL && !of_branches)
            return error_set(error, EINVAL, "the sort key `%s` is for branches, which `profile -b` shows", name);
        if (!sort_keys_have(ret, key))
            ret->items[ret->n_items++] = key;
    }
    return ret->n_items ? 0 : error_set(error, EINVAL, "the list of sort keys is empty");
}

static SortValue answer(bool known, bool yes) {
    return (SortValue){.number = !known ? ANSWER_UNKNOWN : yes ? ANSWER_YES : ANSWER_NO};
}

static SortValue flag_value(SortKey key, const uint32_t *row_keys) {
    uint32_t flags = row_keys[BRANCH_KEY_FLAGS];
    if (key == SORT_MISPREDICT)
        return answer(flags & (BRANCH_MISPREDICTED | BRANCH_PREDICTED), flags & BRANCH_MISPREDICTED);
    /* Only a folded row has no level. */
    return answer(row_keys[BRANCH_KEY_LEVEL_FROM] != CODE_UNKNOWN,
                  flags & (key == SORT_IN_TX ? BRANCH_IN_TRANSACTION : BRANCH_ABORT));
}

SortValue sort_key_value(SortKey key, const uint32_t *row_keys) {
    switch (key) {
    case SORT_CGROUP:
        return (SortValue){row_keys[PROFILE_KEY_CGROUP]};
    case SORT_COMM:
        return (SortValue){row_keys[PROFILE_KEY_COMM]};
    case SORT_DSO:
    case SORT_DSO_FROM:
        return (SortValue){row_keys[PROFILE_KEY_DSO]};
    case SORT_SYMBOL:
    case SORT_SYMBOL_FROM:
        return (SortValue){row_keys[PROFILE_KEY_SYMBOL], row_keys[PROFILE_KEY_LEVEL]};
    case SORT_DSO_TO:
        return (SortValue){row_keys[BRANCH_KEY_DSO_TO]};
    case SORT_SYMBOL_TO:
        return (SortValue){row_keys[BRANCH_KEY_SYMBOL_TO], row_keys[BRANCH_KEY_LEVEL_TO]};
    case SORT_CYCLES:
        return (SortValue){.number = row_keys[BRANCH_KEY_CYCLES]};
    case SORT_MISPREDICT:
    case SORT_IN_TX:
    case SORT_ABORT:
        return flag_value(key, row_keys);
    default:
        return (SortValue){0};
    }
}
