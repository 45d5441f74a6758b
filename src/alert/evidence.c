#include "alert/evidence.h"

#include <string.h>

#include "base/array.h"
#include "model/cgroup-tree.h"

#define FEWEST_PATHS_SWEPT 16384

static void forget_roles(Evidence *evidence) {
    names_clear(&evidence->paths);
    free(TAKE_PTR(evidence->roles));
    evidence->role_capacity = evidence->n_paths_swept = 0;
}

void evidence_clear(Evidence *evidence) {
    while (evidence->n_parts > 0)
        running_sum_clear(&evidence->parts[--evidence->n_parts]);
    forget_roles(evidence);
}

unsigned evidence_roles(const Evidence *evidence, const char *path) {
    Name name;
    return names_find(&evidence->paths, path, &name) && name != NAME_EMPTY ? evidence->roles[name] : 0;
}

int evidence_add_roles(Evidence *evidence, const char *path, unsigned roles) {
    Name name;
    size_t n_known = names_count(&evidence->paths);
    if (ARRAY_RESERVE(evidence->roles, evidence->role_capacity, n_known + 1) < 0 ||
        names_add(&evidence->paths, path, &name) < 0)
        return -ENOMEM;
    evidence->roles[name] = (uint8_t)(roles | (name < n_known ? evidence->roles[name] : 0));
    return 0;
}

static bool is_suspect(const char *path, const void *evidence) {
    return evidence_roles(evidence, path) & ROLE_SUSPECT;
}

static void remove_part(Evidence *evidence, size_t i) {
    running_sum_clear(&evidence->parts[i]);
    memmove(&evidence->parts[i], &evidence->parts[i + 1], (--evidence->n_parts - i) * sizeof *evidence->parts);
    evidence->parts[evidence->n_parts] = (RunningSum){0};
}

static int join_shortest_parts(Evidence *evidence) {
    RunningSum *parts = evidence->parts;
    size_t best = 0;
    for (size_t i = 1; i + 1 < evidence->n_parts; i++)
        if (parts[i].header.covered_ns + parts[i + 1].header.covered_ns <
            parts[best].header.covered_ns + parts[best + 1].header.covered_ns)
            best = i;
    int r = running_sum_merge(&parts[best], &parts[best + 1], (Favourites){is_suspect, evidence});
    remove_part(evidence, best + 1);
    if (r < 0)
        evidence_clear(evidence);
    return r;
}

int evidence_join_parts(Evidence *evidence) {
    int r = 0;
    while (r >= 0 && evidence->n_parts > 1)
        r = join_shortest_parts(evidence);
    return r;
}

int evidence_copy(Evidence *into, const Evidence *from, uint64_t first_epoch) {
    int r = 0;
    for (Name name = 1; r >= 0 && name < names_count(&from->paths); name++)
        r = evidence_add_roles(into, names_text(&from->paths, name), from->roles[name]);
    for (size_t i = 0; r >= 0 && i < from->n_parts; i++)
        if (from->parts[i].header.last >= first_epoch) {
            into->n_parts = 1;
            r = running_sum_merge(&into->parts[0], &from->parts[i], (Favourites){is_suspect, into});
        }
    return r;
}

void evidence_drop_before(Evidence *evidence, uint64_t first_epoch) {
    while (evidence->n_parts > 0 && evidence->parts[0].header.last < first_epoch) {
        remove_part(evidence, 0);
        forget_roles(evidence);
    }
}

Epoch *evidence_sum(const Evidence *evidence, uint64_t last_epoch) {
    AUTO_EPOCH Epoch *sum = epoch_new();
    for (size_t i = 0; sum && i < evidence->n_parts && evidence->parts[i].header.first <= last_epoch; i++)
        if (running_sum_read(&evidence->parts[i], sum) < 0)
            return NULL;
    return TAKE_PTR(sum);
}

/* Forgets the roles of the cgroups that have been pooled, so that the bound on the sum holds for roles too. */
static int sweep_roles(Evidence *evidence) {
    if (evidence->paths.n_texts < MAX(2 * evidence->n_paths_swept, (size_t)FEWEST_PATHS_SWEPT))
        return 0;
    AUTO_EPOCH Epoch *sum = evidence_sum(evidence, UINT64_MAX);
    CLEANUP(cgroup_tree_clear) CgroupTree tree = {0};
    if (!sum || cgroup_tree_build(&tree, &(const Epoch *){sum}, 1, EVIDENCE_SECTIONS) < 0)
        return -ENOMEM;

    CLEANUP(evidence_clear)
    Evidence former = {.paths = evidence->paths, .roles = TAKE_PTR(evidence->roles)};
    evidence->paths = (Names){0};
    evidence->role_capacity = 0;
    for (size_t i = 0; i < tree.n_nodes; i++) {
        unsigned roles = evidence_roles(&former, tree.nodes[i].path);
        if (roles && evidence_add_roles(evidence, tree.nodes[i].path, roles) < 0)
            return -ENOMEM;
    }
    evidence->n_paths_swept = evidence->paths.n_texts;
    return 0;
}

int evidence_add_epoch(Evidence *evidence, const Epoch *epoch, bool begins_part) {
    int r = begins_part && evidence->n_parts == EVIDENCE_PART_LIMIT ? join_shortest_parts(evidence) : 0;
    if (r < 0)
        return r;
    evidence->n_parts += begins_part || evidence->n_parts == 0;
    r = running_sum_add(&evidence->parts[evidence->n_parts - 1], epoch, EVIDENCE_SECTIONS,
                        (Favourites){is_suspect, evidence});
    if (r >= 0)
        r = sweep_roles(evidence);
    if (r < 0)
        evidence_clear(evidence);
    return r;
}
