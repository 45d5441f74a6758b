#include "model/section-blame.h"

#include <string.h>

#include "base/array.h"
#include "model/cgroup-tree.h"

/* A table of up to this many rows, or of one for every second cgroup, is left as it is. */
#define SMALL_TABLE_ROWS 64
/* So many named culprits are shared out among the victims, evenly or by their waiting, within these bounds for each. */
#define CULPRITS_IN_TABLE 4096
#define CULPRITS_LEAST 3
#define CULPRITS_MOST 32
/* A culprit is named only if it caused at least this fraction of the victim's run delay. */
#define LEAST_SHARE_DIVISOR 200
/* Whoever caused this fraction of a victim's wait behind others is heavy, and loses none of it to a wider pool. */
#define HEAVY_SHARE_DIVISOR 10

const char *const cause_kind_names[N_CAUSE_KINDS] = {
    [CAUSE_THROTTLED] = "throttled", [CAUSE_SELF] = "self",     [CAUSE_NEIGHBOUR] = "neighbour",
    [CAUSE_IDLE] = "idle",           [CAUSE_ASLEEP] = "asleep", [CAUSE_UNATTRIBUTED] = "unattributed",
};

CauseKind cause_kind(uint32_t blame_kind, bool inside) {
    switch (blame_kind) {
    case BLAME_HELD:
        return inside ? CAUSE_SELF : CAUSE_NEIGHBOUR;
    case BLAME_THROTTLED:
        return CAUSE_THROTTLED;
    case BLAME_IDLE:
        return CAUSE_IDLE;
    case BLAME_ASLEEP:
        return CAUSE_ASLEEP;
    default:
        return CAUSE_UNATTRIBUTED;
    }
}

bool blame_is_within_cgroup(const Epoch *epoch, const uint32_t *keys) {
    return keys[BLAME_KEY_VICTIM] == keys[BLAME_KEY_CULPRIT] &&
           cgroup_is_real(epoch_text(epoch, keys[BLAME_KEY_VICTIM]));
}

uint64_t causes_unexplained_ns(uint64_t run_delay_ns, const uint64_t by_kind[N_CAUSE_KINDS]) {
    for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
        run_delay_ns -= MIN(run_delay_ns, by_kind[kind]);
    return run_delay_ns;
}

/* What one name of the epoch is as a culprit, and which rows it has as a victim. */
typedef struct Party {
    bool is_placed;
    bool is_real;
    const CgroupNode *node;
    Name workload; /* in Bounding.workloads */
    uint32_t first_row;
    uint32_t n_rows;
    uint64_t waited_ns;
} Party;

/* A row of the victim at hand. */
typedef struct Charge {
    uint32_t kind;
    Name culprit;
    uint64_t ns;
} Charge;

typedef struct Pool {
    const CgroupNode *parent;
    Name workload;
    Name sole_member; /* NAME_EMPTY once there are several */
    uint64_t ns;
} Pool;

typedef struct Bounding {
    Epoch *epoch;
    CgroupTree tree;
    Names workloads;
    Party *parties;
    Charge *charges; /* all rows, by victim */
    size_t n_victims;
    double waited_ns;
    Table bounded;

    /* Of the victim at hand. */
    uint64_t *subtree_ns;
    uint64_t *workload_ns;
    ARRAY_OF(Pool) pools;
} Bounding;

static void bounding_clear(Bounding *work) {
    cgroup_tree_clear(&work->tree);
    names_clear(&work->workloads);
    free(work->parties);
    free(work->charges);
    table_clear(&work->bounded);
    free(work->subtree_ns);
    free(work->workload_ns);
    free(work->pools.items);
}

static int place_party(Bounding *work, Name name) {
    Party *party = &work->parties[name];
    if (party->is_placed)
        return 0;
    const char *path = epoch_text(work->epoch, name);
    CgroupPlace place = cgroup_tree_place(&work->tree, path);
    party->is_placed = true;
    party->is_real = cgroup_is_real(path);
    party->node = place.node;
    return names_add(&work->workloads, place.workload, &party->workload);
}

static int sort_by_victim(Bounding *work, size_t n_names) {
    const Table *table = &work->epoch->tables[SECTION_BLAME];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        if (place_party(work, keys[BLAME_KEY_VICTIM]) < 0 || place_party(work, keys[BLAME_KEY_CULPRIT]) < 0)
            return -ENOMEM;
        work->parties[keys[BLAME_KEY_VICTIM]].n_rows++;
    }
    uint32_t end = 0;
    for (Party *party = work->parties; party < work->parties + n_names; party++) {
        end += party->n_rows;
        party->first_row = end;
        work->n_victims += party->n_rows > 0;
    }
    for (size_t row = table->n_rows; row-- > 0;) {
        const uint32_t *keys = table_keys(table, row);
        Party *victim = &work->parties[keys[BLAME_KEY_VICTIM]];
        uint64_t ns = table_values(table, row)[BLAME_NS];
        work->charges[--victim->first_row] = (Charge){keys[BLAME_KEY_KIND], keys[BLAME_KEY_CULPRIT], ns};
        sum_add(&victim->waited_ns, ns);
        work->waited_ns += (double)ns;
    }
    return 0;
}

static bool may_be_pooled(const Bounding *work, Name victim, const Charge *charge) {
    if (charge->kind != BLAME_HELD || charge->culprit == victim || !work->parties[charge->culprit].node)
        return false;
    /* So deep down, the tree does not tell a descendant from a sibling. */
    const CgroupNode *node = work->parties[victim].node;
    return !node || node->depth < CGROUP_DEPTH_LIMIT ||
           !cgroup_path_within(epoch_text(work->epoch, charge->culprit), node->path);
}

/* Moves the rows that stay in any case to the end, and returns how many others there are. */
static size_t put_neighbours_first(const Bounding *work, Name victim, Charge *charges, size_t n_charges) {
    size_t n = 0;
    for (size_t i = 0; i < n_charges; i++)
        if (may_be_pooled(work, victim, &charges[i])) {
            Charge charge = charges[i];
            charges[i] = charges[n];
            charges[n++] = charge;
        }
    return n;
}

/* Moves the culprits that earn a name by their rank to the front, and returns how many they are. */
static size_t put_largest_first(const Bounding *work, const Party *victim, Charge *charges, size_t n_charges) {
    size_t by_share = (size_t)(CULPRITS_IN_TABLE * (double)victim->waited_ns / (work->waited_ns + 1));
    size_t limit = MAX(CULPRITS_IN_TABLE / MAX(work->n_victims, (size_t)1), by_share), n = 0;
    limit = MIN(MAX(limit, CULPRITS_LEAST), CULPRITS_MOST);
    for (size_t i = 0; i < n_charges; i++) {
        Charge charge = charges[i];
        if (!work->parties[charge.culprit].is_real || charge.ns < victim->waited_ns / LEAST_SHARE_DIVISOR ||
            (n == limit && charge.ns <= charges[n - 1].ns))
            continue;
        n += n < limit;
        size_t at = n - 1;
        charges[i] = charges[at];
        for (; at > 0 && charges[at - 1].ns < charge.ns; at--)
            charges[at] = charges[at - 1];
        charges[at] = charge;
    }
    return n;
}

/* Returns their total. */
static uint64_t weigh_culprits(Bounding *work, const Charge *charges, size_t n_charges) {
    uint64_t total_ns = 0;
    for (const Charge *charge = charges; charge < charges + n_charges; charge++) {
        const Party *culprit = &work->parties[charge->culprit];
        for (const CgroupNode *node = culprit->node; node; node = node->parent)
            sum_add(&work->subtree_ns[cgroup_number(&work->tree, node)], charge->ns);
        sum_add(&work->workload_ns[culprit->workload], charge->ns);
        sum_add(&total_ns, charge->ns);
    }
    return total_ns;
}

static void forget_weights(Bounding *work, const Charge *charges, size_t n_charges) {
    for (const Charge *charge = charges; charge < charges + n_charges; charge++) {
        const Party *culprit = &work->parties[charge->culprit];
        for (const CgroupNode *node = culprit->node; node; node = node->parent)
            work->subtree_ns[cgroup_number(&work->tree, node)] = 0;
        work->workload_ns[culprit->workload] = 0;
    }
}

static int add_to_pool(Bounding *work, const Party *victim, const Charge *charge, uint64_t heavy_ns) {
    const Party *culprit = &work->parties[charge->culprit];
    const CgroupNode *shared = cgroup_common_ancestor(victim->node, culprit->node), *parent = culprit->node;
    while (parent != shared && parent->parent && work->subtree_ns[cgroup_number(&work->tree, parent)] < heavy_ns)
        parent = parent->parent;
    Name workload = work->workload_ns[culprit->workload] < heavy_ns ? NAME_EMPTY : culprit->workload;
    if (workload && strcmp(cgroup_whole_workload(parent), names_text(&work->workloads, workload)) == 0)
        workload = NAME_EMPTY;

    for (size_t i = 0; i < work->pools.n; i++) {
        Pool *pool = &work->pools.items[i];
        if (pool->parent == parent && pool->workload == workload) {
            pool->sole_member = NAME_EMPTY;
            sum_add(&pool->ns, charge->ns);
            return 0;
        }
    }
    return ARRAY_APPEND(work->pools, (Pool){parent, workload, charge->culprit, charge->ns});
}

static int keep_pool(Bounding *work, Name victim, const Pool *pool) {
    Name name = pool->sole_member;
    int r = name ? 0
                 : cgroup_pool_add(&work->epoch->names, pool->parent->path,
                                   names_text(&work->workloads, pool->workload), &name);
    if (r == -ENAMETOOLONG)
        r = names_add(&work->epoch->names, CGROUP_OTHER, &name);
    return r < 0 ? r : table_merge_row(&work->bounded, KEYS(victim, BLAME_HELD, name), &pool->ns);
}

static int bound_victim(Bounding *work, Name name) {
    const Party *victim = &work->parties[name];
    Charge *charges = work->charges + victim->first_row;
    size_t n_neighbours = put_neighbours_first(work, name, charges, victim->n_rows);
    size_t n_largest = put_largest_first(work, victim, charges, n_neighbours);
    uint64_t heavy_ns = weigh_culprits(work, charges, n_neighbours) / HEAVY_SHARE_DIVISOR + 1;

    int r = 0;
    work->pools.n = 0;
    for (size_t i = 0; r >= 0 && i < victim->n_rows; i++) {
        const Charge *charge = &charges[i];
        bool stays =
            i < n_largest || i >= n_neighbours || (charge->ns >= heavy_ns && work->parties[charge->culprit].is_real);
        r = stays ? table_merge_row(&work->bounded, KEYS(name, charge->kind, charge->culprit), &charge->ns)
                  : add_to_pool(work, victim, charge, heavy_ns);
    }
    for (size_t i = 0; r >= 0 && i < work->pools.n; i++)
        r = keep_pool(work, name, &work->pools.items[i]);
    forget_weights(work, charges, n_neighbours);
    return r;
}

static int bound_blame(Epoch *epoch) {
    Table *table = &epoch->tables[SECTION_BLAME];
    if (table->n_rows <= MAX((size_t)SMALL_TABLE_ROWS, epoch->tables[SECTION_CGROUPS].n_rows / 2))
        return 0;
    size_t n_names = names_count(&epoch->names);
    CLEANUP(bounding_clear) Bounding work = {epoch, .bounded = {.schema = table->schema}};
    SectionMask sections = SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CGROUP_INFO) | SECTION_BIT(SECTION_BLAME);
    if (cgroup_tree_build(&work.tree, &(const Epoch *){epoch}, 1, sections) < 0)
        return -ENOMEM;
    work.parties = calloc(n_names, sizeof *work.parties);
    work.charges = calloc(table->n_rows, sizeof *work.charges);
    work.subtree_ns = calloc(work.tree.n_nodes + 1, sizeof *work.subtree_ns);
    work.workload_ns = calloc(n_names + 1, sizeof *work.workload_ns);
    if (!work.parties || !work.charges || !work.subtree_ns || !work.workload_ns || sort_by_victim(&work, n_names) < 0)
        return -ENOMEM;
    for (Name name = 0; name < n_names; name++)
        if (work.parties[name].n_rows > 0 && bound_victim(&work, name) < 0)
            return -ENOMEM;
    table_swap_rows(table, &work.bounded);
    return 0;
}

static const KeyColumn blame_keys[] = {{"victim", KEY_CGROUP, 1}, {"kind", KEY_NUMBER, 2}, {"culprit", KEY_CGROUP, 3}};
static const ValueColumn blame_values[] = {{"ns", MERGE_SUM, 1}};
const Schema blame_schema = {.name = "blame", SCHEMA_COLUMNS(blame_keys, blame_values), .bound = bound_blame};

static const KeyColumn starving_keys[] = {{"cgroup", KEY_CGROUP, 1}, {"holder", KEY_CGROUP, 2}};
static const ValueColumn starving_values[] = {{"longest_ns", MERGE_MAX, 1}};
const Schema starving_schema = {.name = "starving", SCHEMA_COLUMNS(starving_keys, starving_values)};
