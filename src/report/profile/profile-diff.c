#include "report/profile/profile-diff.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

static const char *const method_names[] = {
    [DIFF_DELTA] = "delta",    [DIFF_DELTA_ABS] = "delta-abs", [DIFF_RATIO] = "ratio",
    [DIFF_WEIGHTED] = "wdiff", [DIFF_CYCLES] = "cycles",
};

typedef struct Arrangement {
    const Profile *profile;
    const ProfileTable *table;
    const ProfileDiff *diff;
} Arrangement;

const char *diff_method_name(DiffMethod method) {
    return method_names[method];
}

static bool parse_weight(char *text, uint64_t *ret) {
    return text && text_parse_u64(text_strip(text), ret) == 0 && *ret >= 1 && *ret <= DIFF_WEIGHT_LIMIT;
}

int diff_method_parse(const char *text, ProfileDiff *diff, Error *error) {
    AUTO_FREE char *copy = strdup(text);
    if (!copy)
        return error_no_memory(error);
    char *weights = copy;
    const char *name = text_strip(strsep(&weights, ":"));
    diff->method = 0;
    while (diff->method < N_ELEMENTS(method_names) && strcasecmp(name, method_names[diff->method]) != 0)
        diff->method++;
    if (diff->method == N_ELEMENTS(method_names) || (weights && diff->method != DIFF_WEIGHTED))
        return error_set(error, EINVAL, "`%s` is none of delta, delta-abs, ratio, wdiff:W1,W2 and cycles", text);
    if (diff->method == DIFF_WEIGHTED &&
        !(parse_weight(strsep(&weights, ","), &diff->weights[0]) && parse_weight(weights, &diff->weights[1])))
        return error_set(error, EINVAL, "wdiff needs two whole weights from 1 to %d, as in wdiff:1,2",
                         DIFF_WEIGHT_LIMIT);
    return 0;
}

static long double whole_mean_cycles(const ProfileFigures *block) {
    uint64_t mean = block->cycles / block->samples;
    return (long double)mean;
}

long double profile_diff_result(const ProfileDiff *diff, const ProfileTable *table, const ProfileRow *row,
                                size_t side) {
    const ProfileFigures *baseline = &row->sides[0];
    const ProfileFigures *other = &row->sides[side];
    if (other->samples == 0)
        return NAN;
    if (diff->method == DIFF_DELTA || diff->method == DIFF_DELTA_ABS)
        return profile_percent(table, row, side) - profile_percent(table, row, 0);
    if (baseline->samples == 0)
        return NAN;
    if (diff->method == DIFF_CYCLES)
        return whole_mean_cycles(other) - whole_mean_cycles(baseline);
    if (diff->method == DIFF_RATIO)
        return baseline->period ? (double)other->period / (double)baseline->period : NAN;
    return (long double)other->period * diff->weights[1] - (long double)baseline->period * diff->weights[0];
}

ProfileRow profile_sample_row(const ProfileTable *table, const ProfileRow *row) {
    if (row->keys->block_end == NO_BLOCK)
        return *row;
    uint32_t keys[2 + 2 * N_SORT_KEYS];
    memcpy(keys, row->keys, table->grouped.schema->n_keys * sizeof *keys);
    keys[0] = keys[1] = NO_BLOCK;
    const uint64_t *sides = table_find(&table->grouped, keys);
    return (ProfileRow){row->keys, sides ? (const ProfileFigures *)sides : profile_blank_row.sides};
}

/* Rows with a result come first, the highest at the top; then those that are new, and those that the side lacks. */
static int compare_results(const Arrangement *by, const ProfileRow *a, const ProfileRow *b, size_t side) {
    long double left = profile_diff_result(by->diff, by->table, a, side);
    long double right = profile_diff_result(by->diff, by->table, b, side);
    if (isnan(left) && isnan(right))
        return COMPARE(b->sides[side].period, a->sides[side].period);
    if (isnan(left) || isnan(right))
        return isnan(left) ? 1 : -1;
    bool by_size = by->diff->method == DIFF_DELTA_ABS || by->diff->method == DIFF_CYCLES;
    return by_size ? COMPARE(fabsl(right), fabsl(left)) : COMPARE(right, left);
}

double profile_diff_gain(const ProfileDiff *diff, const ProfileRow *row) {
    return (double)row->sides[1].period - diff->baseline_scale * (double)row->sides[0].period;
}

/* All the callers of what grew gain as much as it does, so among stacks a gain counts by how much of its row it is. */
static double rank_by_gain(const Arrangement *by, const ProfileRow *row) {
    double gain = profile_diff_gain(by->diff, row);
    return by->profile->query.subject == PROFILE_OF_STACKS && gain > 0 ? gain * gain / (double)row->sides[1].period
                                                                       : gain;
}

static int compare_rows(const void *a, const void *b, void *context) {
    const Arrangement *by = context;
    const ProfileRow *left = a;
    const ProfileRow *right = b;
    int order = by->diff->by_gain ? COMPARE(rank_by_gain(by, right), rank_by_gain(by, left))
                : by->diff->order ? compare_results(by, left, right, by->diff->order)
                                  : 0;
    if (order == 0)
        order = COMPARE(right->sides[0].period, left->sides[0].period);
    if (order == 0)
        order = compare_results(by, left, right, 1);
    return order ? order : profile_compare_keys(by->profile, left, right);
}

/* A symbol's blocks stay together, and the symbols are in the baseline's order. */
static int compare_blocks(const void *a, const void *b, void *context) {
    const Arrangement *by = context;
    const ProfileRow *left = a;
    const ProfileRow *right = b;
    uint64_t left_period = profile_sample_row(by->table, left).sides[0].period;
    uint64_t right_period = profile_sample_row(by->table, right).sides[0].period;
    int order = COMPARE(right_period, left_period);
    if (order == 0)
        order = profile_compare_keys(by->profile, left, right);
    if (order == 0)
        order = compare_results(by, left, right, MAX(by->diff->order, (size_t)1));
    if (order == 0)
        order = COMPARE(left->keys->block_start, right->keys->block_start);
    return order ? order : COMPARE(left->keys->block_end, right->keys->block_end);
}

static bool is_shared(const Profile *profile, const ProfileRow *row) {
    for (size_t side = 1; side < profile->n_sides; side++)
        if (row->sides[side].samples > 0)
            return row->sides[0].samples > 0;
    return false;
}

void profile_diff_arrange(Profile *profile, const ProfileDiff *diff) {
    bool of_blocks = diff->method == DIFF_CYCLES;
    for (ProfileTable *table = profile->tables; table < profile->tables + profile->n_tables; table++) {
        size_t n_kept = 0;
        for (size_t i = 0; i < table->n_rows; i++) {
            const ProfileRow *row = &table->rows[i];
            if (of_blocks ? row->keys->block_end != NO_BLOCK && is_shared(profile, row)
                          : !diff->baseline_only || is_shared(profile, row))
                table->rows[n_kept++] = *row;
        }
        table->n_rows = n_kept;
        qsort_r(table->rows, n_kept, sizeof *table->rows, of_blocks ? compare_blocks : compare_rows,
                &(Arrangement){profile, table, diff});
    }
}
