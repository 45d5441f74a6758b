#include "analysis/call-paths.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static const Schema frame_numbers_schema = {.n_keys = 2, .n_values = 1};

void call_paths_clear(CallPaths *paths) {
    free(paths->frames.items);
    free(paths->steps.items);
    free(paths->paths.items);
    names_clear(&paths->labels);
    table_clear(&paths->frame_numbers);
    *paths = (CallPaths){0};
}

static int find_frame(CallPaths *paths, const char *label, uint32_t level, uint32_t *ret) {
    Name name;
    size_t row;
    level = level < N_CODE_LEVELS ? level : CODE_UNKNOWN;
    paths->frame_numbers.schema = &frame_numbers_schema;
    if (names_add(&paths->labels, label, &name) < 0 || table_upsert(&paths->frame_numbers, KEYS(name, level), &row) < 0)
        return -ENOMEM;
    *ret = (uint32_t)row;
    return row < paths->frames.n ? 0
                                 : ARRAY_APPEND(paths->frames, (CallFrame){names_text(&paths->labels, name), level});
}

static int find_frame_of_row(CallPaths *paths, const Epoch *epoch, const uint32_t *keys, const Successors *successors,
                             uint32_t *ret) {
    const char *symbol = epoch_text(epoch, keys[PROFILE_KEY_SYMBOL]);
    if (symbol_is_named(symbol))
        return find_frame(paths, symbol, keys[PROFILE_KEY_LEVEL], ret);
    const char *dso = successor_of(successors, epoch_text(epoch, keys[PROFILE_KEY_DSO]));
    uint64_t address;
    /* Without a build id, it is only where one sample fell. */
    AUTO_FREE char *label = keys[PROFILE_KEY_BUILD_ID] && symbol_is_address(symbol, &address)
                                ? text_format("%s+0x%" PRIx64, dso, address)
                            : *dso == '[' ? strdup(dso)
                                          : text_format("[%s]", dso);
    return label ? find_frame(paths, label, keys[PROFILE_KEY_LEVEL], ret) : -ENOMEM;
}

/* `frames` remembers one more than each row's frame. */
static int add_steps(CallPaths *paths, const Epoch *epoch, size_t row, const Successors *successors, uint32_t *frames) {
    const Table *table = &epoch->tables[SECTION_STACKS];
    uint32_t rows[STACK_DEPTH_LIMIT], frame = 0;
    const char *thread = successor_of(successors, epoch_text(epoch, table_keys(table, row)[PROFILE_KEY_COMM]));
    int r = find_frame(paths, thread, CODE_UNKNOWN, &frame) ?: ARRAY_APPEND(paths->steps, frame);
    for (size_t i = stack_rows(table, row, rows); r == 0 && i-- > 0;) {
        if (!frames[rows[i]] &&
            (r = find_frame_of_row(paths, epoch, table_keys(table, rows[i]), successors, &frame)) == 0)
            frames[rows[i]] = frame + 1;
        r = r ?: ARRAY_APPEND(paths->steps, frames[rows[i]] - 1);
    }
    return r;
}

int call_paths_add(CallPaths *paths, const Epoch *epoch, size_t side, const double *factors,
                   const Successors *successors) {
    const Table *table = &epoch->tables[SECTION_STACKS];
    AUTO_FREE uint32_t *frames = calloc(table->n_rows + 1, sizeof *frames);
    if (!frames)
        return -ENOMEM;
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint64_t *values = table_values(table, row);
        if (values[STACK_SAMPLES] == 0 || factors[row] == 0)
            continue;
        CallPath path = {paths->steps.n, .row = (uint32_t)row};
        path.weights.samples[side] = (double)values[STACK_SAMPLES];
        path.weights.period[side] = factors[row] * (double)values[STACK_PERIOD];
        if (add_steps(paths, epoch, row, successors, frames) < 0)
            return -ENOMEM;
        path.n_steps = (uint32_t)(paths->steps.n - path.first);
        if (ARRAY_APPEND(paths->paths, path) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void weights_add(Weights *into, const Weights *more) {
    for (size_t side = 0; side < N_SIDES; side++) {
        into->samples[side] += more->samples[side];
        into->period[side] += more->period[side];
    }
}

Bundle bundle_of(CallPath *paths, size_t n_paths) {
    Bundle bundle = {paths, n_paths};
    for (size_t i = 0; i < n_paths; i++)
        weights_add(&bundle.weights, &paths[i].weights);
    return bundle;
}

typedef struct Level {
    const CallPaths *paths;
    size_t depth;
} Level;

/* -1 for a path that has ended. */
static int64_t step_of(const Level *level, const CallPath *path) {
    return level->depth < path->n_steps ? (int64_t)level->paths->steps.items[path->first + level->depth] : -1;
}

static int compare_steps(const void *left, const void *right, void *level) {
    return COMPARE(step_of(level, left), step_of(level, right));
}

static int compare_labels(const void *left, const void *right) {
    const CallFrame *a = ((const Bundle *)left)->frame, *b = ((const Bundle *)right)->frame;
    return strcmp(a->label, b->label) ?: COMPARE(a->level, b->level);
}

int bundle_split(const CallPaths *paths, const Bundle *bundle, Bundles *ret) {
    Level level = {paths, bundle->depth};
    size_t n_sorted = 1;
    while (n_sorted < bundle->n_paths &&
           compare_steps(&bundle->paths[n_sorted - 1], &bundle->paths[n_sorted], &level) <= 0)
        n_sorted++;
    if (n_sorted < bundle->n_paths)
        qsort_r(bundle->paths, bundle->n_paths, sizeof *bundle->paths, compare_steps, &level);

    ret->n = 0;
    for (size_t first = 0, end = 0; first < bundle->n_paths; first = end) {
        int64_t step = step_of(&level, &bundle->paths[first]);
        while (end < bundle->n_paths && step_of(&level, &bundle->paths[end]) == step)
            end++;
        if (step < 0)
            continue;
        Bundle next = bundle_of(bundle->paths + first, end - first);
        next.depth = bundle->depth + 1;
        next.frame = &paths->frames.items[step];
        if (ARRAY_APPEND(*ret, next) < 0)
            return -ENOMEM;
    }
    ARRAY_SORT(ret->items, ret->n, compare_labels);
    return 0;
}

Weights bundle_own_weights(const Bundle *bundle) {
    Weights own = {0};
    for (size_t i = 0; i < bundle->n_paths; i++)
        if (bundle->paths[i].n_steps == bundle->depth)
            weights_add(&own, &bundle->paths[i].weights);
    return own;
}

static int compare_weights(const void *left, const void *right) {
    return COMPARE(((const Bundle *)right)->weights.period[CURRENT], ((const Bundle *)left)->weights.period[CURRENT])
               ?: compare_labels(left, right);
}

void bundles_sort_heaviest_first(Bundles *bundles) {
    ARRAY_SORT(bundles->items, bundles->n, compare_weights);
}
