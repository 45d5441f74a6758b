#include "query/cgroup-changes.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "query/cgroup-report.h"
#include "query/cgroup-select.h"

/* The row of identity number n is rows[n - 1]. */
typedef struct Joiner {
    CgroupChanges *changes;
    Names identities;
    CgroupSelection chosen;
} Joiner;

static void joiner_clear(Joiner *joiner) {
    names_clear(&joiner->identities);
    cgroup_selection_clear(&joiner->chosen);
}

void cgroup_changes_clear(CgroupChanges *changes) {
    for (size_t side = 0; side < N_CGROUP_SIDES; side++)
        cgroup_tree_clear(&changes->trees[side]);
    free(changes->rows);
    *changes = (CgroupChanges){0};
}

/* Only one side may have learnt a pod's name; the same path is the same workload on the other. */
static const CgroupNode *named_twin(const CgroupChanges *changes, const CgroupNode *node, size_t side) {
    const CgroupNode *twin = cgroup_tree_find(&changes->trees[!side], node->path);
    return twin && *twin->workload && (side == BASELINE_SIDE || !*node->workload) ? twin : node;
}

static void add_to_side(CgroupSide *side, const CgroupNode *node) {
    if (!side->path || node->usage[USAGE_CPU_TIME_NS] > side->busiest_ns) {
        side->path = node->path;
        side->busiest_ns = node->usage[USAGE_CPU_TIME_NS];
    }
    values_merge(&cgroups_schema, side->usage, node->usage);
    values_merge(&cgroups_schema, side->own_usage, node->own_usage);
    values_merge(&waits_schema, side->waits, node->waits);
    values_merge(&throttling_schema, side->throttling, node->throttling);
}

static int join(Joiner *joiner, const CgroupNode *node, size_t side) {
    CgroupChanges *changes = joiner->changes;
    const CgroupNode *named = named_twin(changes, node, side);
    Name identity;
    if (names_add(&joiner->identities, *named->workload ? named->workload : node->path, &identity) < 0 ||
        ARRAY_RESERVE(changes->rows, changes->capacity, identity) < 0)
        return -ENOMEM;
    if (identity > changes->n_rows)
        changes->rows[changes->n_rows++] = (CgroupChange){.label = "", .workload = named->workload};

    CgroupChange *row = &changes->rows[identity - 1];
    add_to_side(&row->sides[side], node);
    row->path = row->sides[side].path;
    if (row->path == node->path && *named->label)
        row->label = named->label;
    row->asked_for |=
        joiner->chosen.n_paths ? cgroup_selection_has(&joiner->chosen, node->path) : strcmp(node->path, "/") == 0;
    return 0;
}

static double movement_of(const CgroupChanges *changes, const CgroupChange *row) {
    double movement = 0;
    for (size_t value = USAGE_CPU_TIME_NS; value <= USAGE_RUN_DELAY_NS; value++) {
        double amounts[N_CGROUP_SIDES];
        for (size_t side = 0; side < N_CGROUP_SIDES; side++)
            amounts[side] = (double)row->sides[side].own_usage[value] /
                            (changes->totals ? 1 : (double)changes->trees[side].usage_covered_ns);
        movement += fabs(amounts[CURRENT_SIDE] - amounts[BASELINE_SIDE]);
    }
    return movement;
}

static int compare_rows(const void *a, const void *b) {
    const CgroupChange *left = a;
    const CgroupChange *right = b;
    if (left->asked_for != right->asked_for)
        return right->asked_for - left->asked_for;
    int order = COMPARE(right->movement, left->movement);
    return order ? order : strcmp(left->path, right->path);
}

/* Rows are chosen after they are joined, so that naming a workload's new path brings its old one along. */
static void rank_and_choose(Joiner *joiner) {
    CgroupChanges *changes = joiner->changes;
    size_t n_kept = 0;
    for (size_t i = 0; i < changes->n_rows; i++) {
        CgroupChange *row = &changes->rows[i];
        bool kept = joiner->chosen.n_paths == 0 || row->asked_for;
        for (size_t side = 0; side < N_CGROUP_SIDES; side++)
            kept = kept || (row->sides[side].path && cgroup_selection_covers(&joiner->chosen, row->sides[side].path));
        row->movement = movement_of(changes, row);
        if (kept)
            memmove(&changes->rows[n_kept++], row, sizeof *row);
    }
    changes->n_rows = n_kept;
    ARRAY_SORT(changes->rows, changes->n_rows, compare_rows);
}

int cgroup_changes_build(const Epoch *baseline, const Epoch *current, const char *const *patterns,
                         CgroupChanges *changes, Error *error) {
    const Epoch *epochs[N_CGROUP_SIDES] = {baseline, current};
    for (size_t side = 0; side < N_CGROUP_SIDES; side++)
        if (!epoch_measured(epochs[side], SECTION_CGROUPS))
            changes->unmeasured = cgroups_unmeasured_reason(epochs[side]);
    bool choosing = patterns && patterns[0];
    if (changes->unmeasured)
        return choosing ? error_set(error, ENODATA, "--cgroup needs figures by cgroup: %s", changes->unmeasured) : 0;

    CLEANUP(joiner_clear) Joiner joiner = {.changes = changes};
    int r = choosing ? cgroup_select(&joiner.chosen, baseline, current, patterns, error) : 0;
    for (size_t side = 0; r >= 0 && side < N_CGROUP_SIDES; side++)
        r = cgroup_tree_build(epochs[side], &changes->trees[side], error);
    if (r < 0)
        return r;

    for (size_t side = 0; side < N_CGROUP_SIDES; side++)
        for (size_t i = 0; i < changes->trees[side].n_nodes; i++)
            if (join(&joiner, &changes->trees[side].nodes[i], side) < 0)
                return error_no_memory(error);
    rank_and_choose(&joiner);
    return 0;
}
