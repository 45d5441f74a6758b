#include "report/profile/profile-keys.h"

#include <string.h>

#include "base/text.h"

_Static_assert((int)PROFILE_KEY_DSO == (int)BRANCH_KEY_DSO_FROM &&
                   (int)PROFILE_KEY_SYMBOL == (int)BRANCH_KEY_SYMBOL_FROM &&
                   (int)PROFILE_KEY_LEVEL == (int)BRANCH_KEY_LEVEL_FROM,
               "a branch's source is read like a sample");

const SortKeyInfo sort_key_infos[N_SORT_KEYS] = {
    [SORT_CGROUP] = {"cgroup", "Cgroup", SORT_BY_NAME, PROFILE_KEY_CGROUP},
    [SORT_COMM] = {"comm", "Command", SORT_BY_NAME, PROFILE_KEY_COMM},
    [SORT_DSO] = {"dso", "Shared Object", SORT_BY_NAME, PROFILE_KEY_DSO},
    [SORT_SYMBOL] = {"symbol", "Symbol", SORT_BY_SYMBOL, PROFILE_KEY_SYMBOL, "sym"},
    [SORT_DSO_FROM] = {"dso_from", "Source Shared Object", SORT_BY_NAME, BRANCH_KEY_DSO_FROM},
    [SORT_SYMBOL_FROM] = {"symbol_from", "Source Symbol", SORT_BY_SYMBOL, BRANCH_KEY_SYMBOL_FROM, "sym_from"},
    [SORT_DSO_TO] = {"dso_to", "Target Shared Object", SORT_BY_NAME, BRANCH_KEY_DSO_TO},
    [SORT_SYMBOL_TO] = {"symbol_to", "Target Symbol", SORT_BY_SYMBOL, BRANCH_KEY_SYMBOL_TO, "sym_to"},
    [SORT_CYCLES] = {"cycles", "Basic Block Cycles", SORT_BY_NUMBER, BRANCH_KEY_CYCLES},
    [SORT_MISPREDICT] = {"mispredict", "Branch Mispredicted", SORT_BY_FLAG, BRANCH_MISPREDICTED, .answers = {"N", "Y"}},
    [SORT_IN_TX] = {"in_tx", "Branch in transaction", SORT_BY_FLAG, BRANCH_IN_TRANSACTION, .answers = {".", "T"}},
    [SORT_ABORT] = {"abort", "Transaction abort", SORT_BY_FLAG, BRANCH_ABORT, .answers = {".", "A"}},
    [SORT_WEIGHT] = {"weight", "Weight", SORT_BY_NOTHING},
    [SORT_LOCAL_WEIGHT] = {"local_weight", "Local Weight", SORT_BY_NOTHING},
};

bool sort_keys_have(const SortKeys *keys, SortKey key) {
    for (size_t i = 0; i < keys->n_items; i++)
        if (keys->items[i] == key)
            return true;
    return false;
}

static SortKey find_key(const char *name) {
    SortKey key = 0;
    while (key < N_SORT_KEYS && strcasecmp(name, sort_key_infos[key].name) != 0 &&
           (!sort_key_infos[key].short_name || strcasecmp(name, sort_key_infos[key].short_name) != 0))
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

static uint32_t flag_answer(SortKey key, const uint32_t *row_keys) {
    uint32_t flags = row_keys[BRANCH_KEY_FLAGS];
    /* Only a folded row has no level. */
    bool is_known = key == SORT_MISPREDICT ? (flags & (BRANCH_MISPREDICTED | BRANCH_PREDICTED)) != 0
                                           : row_keys[BRANCH_KEY_LEVEL_FROM] != CODE_UNKNOWN;
    return !is_known ? ANSWER_UNKNOWN : flags & sort_key_infos[key].column ? ANSWER_YES : ANSWER_NO;
}

SortValue sort_key_value(SortKey key, const uint32_t *row_keys) {
    size_t column = sort_key_infos[key].column;
    switch (sort_key_infos[key].kind) {
    case SORT_BY_NAME:
        return (SortValue){row_keys[column]};
    case SORT_BY_SYMBOL:
        return (SortValue){row_keys[column], row_keys[column + 1]};
    case SORT_BY_NUMBER:
        return (SortValue){.number = row_keys[column]};
    case SORT_BY_FLAG:
        return (SortValue){.number = flag_answer(key, row_keys)};
    default:
        return (SortValue){0};
    }
}
