#include "alert/kinship.h"

#include <string.h>

#include "base/array.h"

typedef struct Edge {
    uint32_t victim; /* its cgroup_number() */
    Name culprit;    /* its key */
    const char *path;
    bool is_limit;
    uint64_t ns;
} Edge;

static int compare_edges(const void *left, const void *right) {
    return COMPARE(((const Edge *)left)->victim, ((const Edge *)right)->victim);
}

static int add_edge(Kinship *kinship, const CgroupNode *victim, const char *path, bool is_limit, uint64_t ns) {
    const CgroupTree *tree = &kinship->frame->tree;
    const CgroupNode *culprit = cgroup_tree_find(tree, path);
    const char *key = culprit && cgroup_is_real(path) ? cgroup_key(culprit) : cgroup_tree_place(tree, path).workload;
    if (!victim)
        return 0;
    Edge *edge = &kinship->edges[kinship->n_edges++];
    *edge = (Edge){cgroup_number(tree, victim), .path = path, .is_limit = is_limit, .ns = ns};
    return names_add(&kinship->culprits, *key ? key : *path ? path : PARTY_IDLE, &edge->culprit);
}

static bool counts_for(const Rule *rule, uint32_t kind) {
    CauseKind cause = rule->field == FIELD_THROTTLED ? CAUSE_THROTTLED : rule->cause;
    if (cause == ANY_CAUSE)
        return kind != BLAME_ASLEEP;
    return cause_kind(kind, cause == CAUSE_SELF) == cause;
}

static int add_row(Kinship *kinship, const Table *table, size_t row) {
    const Epoch *epoch = kinship->frame->epoch;
    const CgroupTree *tree = &kinship->frame->tree;
    const uint32_t *keys = table_keys(table, row);
    if (kinship->rule->field == FIELD_STARVING)
        return add_edge(kinship, cgroup_tree_named(tree, epoch_text(epoch, keys[STARVING_KEY_CGROUP])),
                        epoch_text(epoch, keys[STARVING_KEY_CULPRIT]), false,
                        table_values(table, row)[STARVING_LONGEST_NS]);
    if (!counts_for(kinship->rule, keys[BLAME_KEY_KIND]))
        return 0;
    return add_edge(kinship, cgroup_tree_owner(tree, epoch_text(epoch, keys[BLAME_KEY_VICTIM])),
                    epoch_text(epoch, keys[BLAME_KEY_CULPRIT]), keys[BLAME_KEY_KIND] == BLAME_THROTTLED,
                    table_values(table, row)[BLAME_NS]);
}

int kinship_make(Kinship *kinship, const Frame *frame, const Rule *rule, const Excuses *excuses) {
    *kinship = (Kinship){frame, rule, excuses};
    const Table *table = &frame->epoch->tables[rule->field == FIELD_STARVING ? SECTION_STARVING : SECTION_BLAME];
    size_t n_rows = rule_is_of_waiting(rule) ? table->n_rows : 0;
    kinship->edges = calloc(n_rows + 1, sizeof *kinship->edges);
    int r = kinship->edges ? 0 : -ENOMEM;
    for (size_t row = 0; r >= 0 && row < n_rows; row++)
        r = add_row(kinship, table, row);
    if (r < 0 || !(kinship->sums = calloc(2 * names_count(&kinship->culprits), sizeof *kinship->sums)))
        return -ENOMEM;
    ARRAY_SORT(kinship->edges, kinship->n_edges, compare_edges);
    return 0;
}

void kinship_clear(Kinship *kinship) {
    free(kinship->edges);
    free(kinship->sums);
    names_clear(&kinship->culprits);
    *kinship = (Kinship){0};
}

static const Edge *first_edge_from(const Kinship *kinship, size_t victim) {
    size_t low = 0, high = kinship->n_edges;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (kinship->edges[middle].victim < victim)
            low = middle + 1;
        else
            high = middle;
    }
    return kinship->edges + low;
}

/* A build beneath a slice says nothing of why the slice broke the rule. */
static uint64_t weight_of(const Kinship *kinship, const Grievance *grievance, const Edge *edge) {
    bool is_own = grievance->node == &kinship->frame->tree.nodes[edge->victim];
    return !is_own && kinship->excuses && kinship->excuses[edge->victim].is_nearly_all ? 0 : edge->ns;
}

static uint64_t *sum_of(const Kinship *kinship, const Edge *edge) {
    return &kinship->sums[2 * edge->culprit + edge->is_limit];
}

Grievance kinship_grievance(const Kinship *kinship, const CgroupNode *node) {
    const CgroupTree *tree = &kinship->frame->tree;
    size_t first = node ? cgroup_number(tree, node) : 0;
    size_t end = node && rule_is_of_own_tasks(kinship->rule) ? first + 1 : cgroup_subtree_end(tree, node);
    Grievance grievance = {node, first_edge_from(kinship, first), first_edge_from(kinship, end)};
    for (const Edge *edge = grievance.first; edge < grievance.end; edge++) {
        sum_add(sum_of(kinship, edge), weight_of(kinship, &grievance, edge));
        sum_add(&grievance.ns, weight_of(kinship, &grievance, edge));
    }
    for (const Edge *edge = grievance.first; edge < grievance.end; edge++) {
        if (*sum_of(kinship, edge) > grievance.ns / 3 && grievance.n_main < MAIN_CULPRIT_LIMIT)
            grievance.main[grievance.n_main++] = edge;
        *sum_of(kinship, edge) = 0;
    }
    return grievance;
}

/* Each victim's pool has other members. */
static bool is_behind_crowd(const Grievance *grievance) {
    for (size_t i = 0; i < grievance->n_main; i++)
        if (!cgroup_is_pool(grievance->main[i]->path))
            return false;
    return grievance->ns > 0;
}

/* A record names its culprit by path, and that is all that a resumed incident knows. */
static unsigned parts_of(const Parties *parties, const char *key, const char *path) {
    return parties_parts_of(parties, key) | (*path && strcmp(key, path) != 0 ? parties_parts_of(parties, path) : 0);
}

bool kinship_holds(const Kinship *kinship, const Grievance *grievance, const Parties *parties, bool is_open) {
    const CgroupNode *node = grievance->node;
    const char *own_key = node ? cgroup_key(node) : "";
    bool is_crowded = is_behind_crowd(grievance);
    if ((is_open && node && (parts_of(parties, own_key, node->path) & PART_HOLDER)) ||
        (is_crowded && parties_parts_of(parties, PARTY_CROWD)))
        return true;
    uint64_t ns = 0;
    for (const Edge *edge = grievance->first; edge < grievance->end; edge++) {
        const char *key = names_text(&kinship->culprits, edge->culprit);
        unsigned wanted = edge->is_limit ? PART_LIMIT : PART_HOLDER;
        if (is_open && !edge->is_limit && strcmp(key, own_key) != 0)
            wanted |= PART_TRIGGER;
        if (parts_of(parties, key, edge->path) & wanted)
            sum_add(&ns, weight_of(kinship, grievance, edge));
    }
    return ns > grievance->ns / (is_crowded ? 5 : 3);
}

int kinship_add_culprits(const Kinship *kinship, const Grievance *grievance, Parties *parties) {
    int r = is_behind_crowd(grievance) ? parties_add(parties, PARTY_CROWD, PART_HOLDER, NULL) : 0;
    for (size_t i = 0; r >= 0 && i < grievance->n_main; i++)
        r = parties_add(parties, names_text(&kinship->culprits, grievance->main[i]->culprit),
                        grievance->main[i]->is_limit ? PART_LIMIT : PART_HOLDER, NULL);
    return r;
}
