#include "analysis/frame.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/section-facts.h"
#include "model/section-schedstat.h"

void frame_clear(Frame *frame) {
    cgroup_tree_clear(&frame->tree);
    free(frame->rows);
    free(frame->named.items);
    *frame = (Frame){0};
}

const char *cgroups_unmeasured(const Epoch *epoch) {
    if (epoch_measured(epoch, SECTION_CGROUPS))
        return NULL;
    return facts_unavailable(epoch, "hook") ?: facts_unavailable(epoch, "cgroups") ?: "this source of data has none";
}

int cgroups_require(const Epoch *epoch, Error *error) {
    const char *reason = cgroups_unmeasured(epoch);
    return reason ? error_set(error, ENODATA, "there are no figures by cgroup: %s", reason) : 0;
}

/* NULL for a section that has none there. */
static const uint64_t *columns_of(const Sums *sums, Section section) {
    switch (section) {
    case SECTION_CGROUPS:
        return sums->usage;
    case SECTION_THROTTLING:
        return sums->throttling;
    case SECTION_STARVING:
        return sums->starving;
    case SECTION_BLAME:
        return sums->causes;
    default:
        return NULL;
    }
}

static void add_all(uint64_t *restrict into, const uint64_t *restrict more, size_t n) {
    for (size_t i = 0; i < n; i++)
        sum_add(&into[i], more[i]);
}

static void sums_add_except_limit(Sums *into, const Sums *more) {
    add_all(into->usage, more->usage, N_USAGE_VALUES);
    add_all(into->causes, more->causes, N_CAUSE_KINDS);
    into->starving[STARVING_LONGEST_NS] = MAX(into->starving[STARVING_LONGEST_NS], more->starving[STARVING_LONGEST_NS]);
}

static void sums_add(Sums *into, const Sums *more) {
    sums_add_except_limit(into, more);
    add_all(into->throttling, more->throttling, N_THROTTLING_VALUES);
}

/* What one name of the epoch is in the tree. Rows far outnumber names. */
typedef struct NamedCgroup {
    bool is_known;
    bool is_real;
    const CgroupNode *owner;
    const CgroupNode *nearest;
} Party;

static void place_party(const Frame *frame, Name name, Party *party) {
    const char *path = epoch_text(frame->epoch, name);
    *party = (Party){true, cgroup_is_real(path), cgroup_tree_find_name(&frame->tree, frame->epoch, name)};
    party->nearest = party->owner && party->is_real ? party->owner : cgroup_tree_place(&frame->tree, path).node;
    party->owner = party->owner ?: cgroup_tree_owner(&frame->tree, path);
}

static const Party *party_of(Frame *frame, Name name) {
    Party *party = &frame->named.items[name];
    if (!party->is_known)
        place_party(frame, name, party);
    return party;
}

static FrameRow *row_of(Frame *frame, const CgroupNode *node) {
    return &frame->rows[cgroup_number(&frame->tree, node)];
}

static void add_section(Frame *frame, Section section) {
    const Table *table = &frame->epoch->tables[section];
    for (size_t i = 0; (frame->sections & SECTION_BIT(section)) && i < table->n_rows; i++) {
        const CgroupNode *node = party_of(frame, table_keys(table, i)[0])->owner;
        FrameRow *row = node ? row_of(frame, node) : NULL;
        if (row && section == SECTION_WAITS)
            row->waits = table_values(table, i);
        else if (row && section == SECTION_CGROUPS)
            add_all(row->own.usage, table_values(table, i), N_USAGE_VALUES);
        else if (row)
            values_merge(table->schema, (uint64_t *)columns_of(&row->own, section), table_values(table, i));
    }
}

/* The lowest cgroup for which a wait behind this culprit is self-inflicted, or NULL. */
static const CgroupNode *holder_of_both(const Party *victim, const Party *culprit, const char *culprit_path) {
    const CgroupNode *node = victim->owner;
    if (node->depth == CGROUP_DEPTH_LIMIT && victim->is_real && cgroup_path_within(culprit_path, node->path))
        return node;
    return cgroup_common_ancestor(node, culprit->nearest);
}

/* Leaves in each total what is self-inflicted there and at no lower level. */
static void add_blame(Frame *frame) {
    const Table *table = &frame->epoch->tables[SECTION_BLAME];
    for (size_t i = 0; (frame->sections & SECTION_BIT(SECTION_BLAME)) && i < table->n_rows; i++) {
        const uint32_t *keys = table_keys(table, i);
        uint64_t ns = table_values(table, i)[BLAME_NS];
        const Party *victim = party_of(frame, keys[BLAME_KEY_VICTIM]);
        if (!victim->owner)
            continue;
        Name culprit = keys[BLAME_KEY_CULPRIT];
        bool is_within = keys[BLAME_KEY_VICTIM] == culprit && blame_is_within_cgroup(frame->epoch, keys);
        sum_add(&row_of(frame, victim->owner)->own.causes[cause_kind(keys[BLAME_KEY_KIND], is_within)], ns);
        const CgroupNode *holder =
            keys[BLAME_KEY_KIND] == BLAME_HELD
                ? holder_of_both(victim, party_of(frame, culprit), epoch_text(frame->epoch, culprit))
                : NULL;
        if (holder)
            sum_add(&row_of(frame, holder)->total.causes[CAUSE_SELF], ns);
    }
}

/* All waiting behind others goes up as `neighbour`, and the part that is `self` at each level is taken off there. */
static void roll_up(Frame *frame) {
    for (size_t i = frame->tree.n_nodes; i-- > 0;) {
        FrameRow *row = &frame->rows[i];
        uint64_t *causes = row->total.causes, self_ns = causes[CAUSE_SELF];
        sums_add(&frame->host.sums, &row->own);
        sums_add(&row->total, &row->own);
        sum_add(&causes[CAUSE_NEIGHBOUR], row->own.causes[CAUSE_SELF]);
        causes[CAUSE_SELF] = self_ns;
        if (frame->tree.nodes[i].parent)
            sums_add_except_limit(&row_of(frame, frame->tree.nodes[i].parent)->total, &row->total);
        causes[CAUSE_NEIGHBOUR] -= MIN(causes[CAUSE_NEIGHBOUR], self_ns);
    }
}

static uint64_t coverage_of(const Frame *frame, Section section, size_t column) {
    bool is_left_out = section == SECTION_WAITS && column >= WAITS_FIRST_BUCKET && (frame->sections & BRIEF_WAITS);
    if (!(frame->sections & SECTION_BIT(section)) || is_left_out)
        return 0;
    return table_column_covered_ns(&frame->epoch->tables[section], section == SECTION_BLAME ? BLAME_NS : column);
}

static void add_own_waits(const Frame *frame, const CgroupNode *node, bool with_histogram, uint64_t *into) {
    const uint64_t *waits = frame_row(frame, node)->waits;
    if (waits)
        into[WAITS_LONGEST_NS] = MAX(into[WAITS_LONGEST_NS], waits[WAITS_LONGEST_NS]);
    if (waits && with_histogram)
        add_all(into + WAITS_FIRST_BUCKET, waits + WAITS_FIRST_BUCKET, N_WAIT_BUCKETS);
}

static void add_waits(const Frame *frame, const CgroupNode *node, bool own_tasks, bool with_histogram, uint64_t *into) {
    const CgroupNode *end = own_tasks ? node + 1 : frame->tree.nodes + cgroup_subtree_end(&frame->tree, node);
    for (; node < end; node++)
        add_own_waits(frame, node, with_histogram, into);
}

/* For a field that cgroups have. */
static Amount amount_of_sums(const Frame *frame, const Sums *sums, const uint64_t *waits, Field field) {
    const FieldInfo *info = &fields[field];
    if (field_needs_histogram(field))
        return (Amount){waits_percentile(waits, info->percentile),
                        coverage_of(frame, SECTION_WAITS, WAITS_FIRST_BUCKET)};
    const uint64_t *columns = info->section == SECTION_WAITS ? waits : columns_of(sums, info->section);
    uint64_t value = columns[info->column];
    if (field == FIELD_RUN_DELAY)
        value -= MIN(value, sums->causes[CAUSE_ASLEEP]);
    return (Amount){value, coverage_of(frame, info->section, info->column)};
}

uint64_t sums_cause_ns(const Sums *sums, CauseKind kind) {
    uint64_t unexplained_ns =
        kind == CAUSE_UNATTRIBUTED ? causes_unexplained_ns(sums->usage[USAGE_RUN_DELAY_NS], sums->causes) : 0;
    return value_merge(MERGE_SUM, sums->causes[kind], unexplained_ns);
}

static Amount schedstat_amount(const uint64_t *values, size_t column) {
    return (Amount){values[column],
                    values[column < SCHED_RQ_CPU_TIME ? SCHED_EVENTS_COVERED_NS : SCHED_TIMES_COVERED_NS]};
}

/* The switch probe's figures are preferred, because it books a task that never switches in every epoch. */
static Figures figures_of_cpu(const Frame *frame, uint32_t cpu) {
    const uint64_t *probed = table_find(&frame->epoch->tables[SECTION_CPUS], KEYS(cpu));
    const uint64_t *schedstat = table_find(&frame->epoch->tables[SECTION_SCHED_CPUS], KEYS(cpu));
    Figures figures = {0};
    for (Field field = 0; field < N_FIELDS; field++) {
        const FieldInfo *info = &fields[field];
        if (probed && (info->section == SECTION_CGROUPS || info->section == SECTION_CPUS))
            figures.of[field] = (Amount){probed[info->column],
                                         MIN(probed[CPUS_ONLINE_NS], coverage_of(frame, SECTION_CPUS, info->column))};
        if (figures.of[field].covered_ns == 0 && schedstat && info->schedstat)
            figures.of[field] = schedstat_amount(schedstat, info->schedstat);
    }
    if (probed)
        figures.of[FIELD_RUN_DELAY].value -= MIN(figures.of[FIELD_RUN_DELAY].value, probed[CPUS_ASLEEP_NS]);
    return figures;
}

/* For what cgroups did not tell. */
static Amount amount_of_all_cpus(const Frame *frame, const FieldInfo *info) {
    const Table *table = &frame->epoch->tables[info->schedstat ? SECTION_SCHED_CPUS : SECTION_CPUS];
    Amount sum = {.covered_ns = info->schedstat ? 0 : coverage_of(frame, SECTION_CPUS, info->column)};
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint64_t *values = table_values(table, row);
        Amount amount = info->schedstat ? schedstat_amount(values, info->schedstat) : (Amount){values[info->column]};
        sum_add(&sum.value, amount.value);
        sum.covered_ns = MAX(sum.covered_ns, amount.covered_ns);
    }
    return sum;
}

static void read_host(Frame *frame) {
    Figures *host = &frame->host;
    bool has_histograms = coverage_of(frame, SECTION_WAITS, WAITS_FIRST_BUCKET) > 0;
    for (size_t i = 0; i < frame->tree.n_nodes; i++)
        add_own_waits(frame, &frame->tree.nodes[i], has_histograms, host->waits);
    host->sums.causes[CAUSE_UNATTRIBUTED] = sums_cause_ns(&host->sums, CAUSE_UNATTRIBUTED);
    for (Field field = 0; field < N_FIELDS; field++) {
        if (!field_is_host_only(field))
            host->of[field] = amount_of_sums(frame, &host->sums, host->waits, field);
        if (fields[field].is_whole_by_cpu ||
            (host->of[field].covered_ns == 0 && (fields[field].schedstat || field_is_host_only(field))))
            host->of[field] = amount_of_all_cpus(frame, &fields[field]);
    }
}

static int make_room(Frame *frame) {
    int has_changed = cgroup_tree_update(&frame->tree, frame->epoch, frame->sections);
    if (has_changed) {
        free(TAKE_PTR(frame->rows));
        frame->named.n = 0;
    }
    size_t n_names = names_count(&frame->epoch->names), size = (frame->tree.n_nodes + 1) * sizeof *frame->rows;
    frame->rows = frame->rows ?: malloc(size);
    if (has_changed < 0 || !frame->rows || ARRAY_RESERVE(frame->named.items, frame->named.capacity, n_names) < 0)
        return -ENOMEM;
    memset(frame->rows, 0, size);
    memset(frame->named.items + frame->named.n, 0, (n_names - frame->named.n) * sizeof(Party));
    frame->named.n = n_names;
    return 0;
}

int frame_build(Frame *frame, const Epoch *epoch, SectionMask sections, Error *error) {
    frame->epoch = epoch;
    frame->sections = sections & (FRAME_SECTIONS | BRIEF_WAITS);
    frame->host = (Figures){0};
    if (make_room(frame) < 0)
        return error_no_memory(error);
    add_section(frame, SECTION_CGROUPS);
    add_section(frame, SECTION_WAITS);
    add_section(frame, SECTION_THROTTLING);
    add_section(frame, SECTION_STARVING);
    add_blame(frame);
    roll_up(frame);
    read_host(frame);
    return 0;
}

static Amount amount_of_cgroups(const Frame *frame, const char *first_path, const Sums *sums, const uint64_t *waits,
                                Field field) {
    if (field_is_host_only(field))
        return frame->host.of[field];
    Amount amount = amount_of_sums(frame, sums, waits, field);
    if (fields[field].section == SECTION_THROTTLING &&
        !(cgroup_is_real(first_path) && throttling_was_read(sums->throttling)))
        amount.covered_ns = 0;
    return amount;
}

/* `waits` may be NULL. */
static void add_scope(const Frame *frame, Scope scope, Sums *sums, uint64_t *waits) {
    CgroupSet set = scope.cgroups;
    for (const char *const *path = set.paths; path < set.paths + set.n_paths; path++) {
        const CgroupNode *node = cgroup_tree_find(&frame->tree, *path);
        if (!node || (!scope.own_tasks && set.n_paths > 1 && cgroup_set_find_outermost(set, *path) != path))
            continue;
        sums_add(sums, frame_sums(frame, node, scope.own_tasks));
        if (waits)
            add_waits(frame, node, scope.own_tasks, true, waits);
    }
}

Figures frame_figures(const Frame *frame, Scope scope) {
    if (scope.cgroups.n_paths == 0)
        return scope.is_cpu ? figures_of_cpu(frame, scope.cpu) : frame->host;
    Figures figures = {0};
    add_scope(frame, scope, &figures.sums, figures.waits);
    figures.sums.causes[CAUSE_UNATTRIBUTED] = sums_cause_ns(&figures.sums, CAUSE_UNATTRIBUTED);
    for (Field field = 0; field < N_FIELDS; field++)
        figures.of[field] = amount_of_cgroups(frame, scope.cgroups.paths[0], &figures.sums, figures.waits, field);
    return figures;
}

void frame_amounts(const Frame *frame, Scope scope, const Field *wanted, size_t n_wanted, Amount *ret) {
    bool takes_all = scope.cgroups.n_paths == 0;
    for (size_t i = 0; i < n_wanted; i++)
        takes_all |= fields[wanted[i]].section == SECTION_WAITS;
    if (takes_all) {
        Figures figures = frame_figures(frame, scope);
        for (size_t i = 0; i < n_wanted; i++)
            ret[i] = figures.of[wanted[i]];
        return;
    }
    static const uint64_t no_waits[N_WAITS_VALUES];
    Sums sums = {0};
    add_scope(frame, scope, &sums, NULL);
    for (size_t i = 0; i < n_wanted; i++)
        ret[i] = amount_of_cgroups(frame, scope.cgroups.paths[0], &sums, no_waits, wanted[i]);
}

Amount frame_amount_of_node(const Frame *frame, const CgroupNode *node, bool own_tasks, Field field) {
    uint64_t waits[N_WAITS_VALUES];
    if (fields[field].section == SECTION_WAITS) {
        memset(waits, 0, field_needs_histogram(field) ? sizeof waits : sizeof *waits);
        add_waits(frame, node, own_tasks, field_needs_histogram(field), waits);
    }
    return amount_of_cgroups(frame, node->path, frame_sums(frame, node, own_tasks), waits, field);
}

bool waits_by_design(const Frame *frame, const Sums *sums) {
    uint64_t background_ns = sums->usage[USAGE_BACKGROUND_WAIT_NS], all_ns = sums->usage[USAGE_RUN_DELAY_NS];
    uint64_t rest_ns = all_ns - MIN(all_ns, background_ns + sums->causes[CAUSE_ASLEEP]);
    return rest_ns < background_ns / 20 && rest_ns < frame->epoch->tables[SECTION_CGROUPS].covered_ns / 50;
}

bool hardly_sleeps(const Figures *figures) {
    const uint64_t *usage = figures->sums.usage;
    double runnable_ns = (double)usage[USAGE_CPU_TIME_NS] + (double)figures->of[FIELD_RUN_DELAY].value;
    double n_sleeps = (double)usage[USAGE_SWITCHES] - (double)usage[USAGE_INVOLUNTARY_SWITCHES];
    double stretch_ns = fmax((double)figures->of[FIELD_CPU_TIME].covered_ns / 10, 0.25 * NS_PER_SECOND);
    return figures_are_whole(figures, FIELD_INVOLUNTARY_SWITCHES) && runnable_ns >= n_sleeps * stretch_ns;
}

uint64_t imposed_wait_ns(const Sums *sums) {
    uint64_t all_ns = sums->usage[USAGE_RUN_DELAY_NS];
    uint64_t own_ns = MAX(sums->usage[USAGE_BACKGROUND_WAIT_NS], sums->causes[CAUSE_SELF]);
    return all_ns - MIN(all_ns, own_ns);
}

static bool lies_above_any(const CgroupNode *node, CgroupSet cgroups) {
    for (size_t i = 0; i < cgroups.n_paths; i++)
        if (cgroup_path_within(cgroups.paths[i], node->path))
            return true;
    return false;
}

Pooled frame_pooled(const Frame *frame, CgroupSet cgroups) {
    Pooled pooled = {0};
    for (const CgroupNode *node = frame->tree.nodes; node < frame->tree.nodes + frame->tree.n_nodes; node++)
        if (node->is_pool &&
            (!node->parent || cgroup_set_covers(cgroups, node->path) || lies_above_any(node->parent, cgroups))) {
            sum_add(&pooled.cpu_time_ns, frame_row(frame, node)->own.usage[USAGE_CPU_TIME_NS]);
            sum_add(&pooled.run_delay_ns, frame_row(frame, node)->own.usage[USAGE_RUN_DELAY_NS]);
        }
    return pooled;
}

static int compare_ranked(const void *left, const void *right) {
    const RankedCgroup *a = left, *b = right;
    return COMPARE(b->value, a->value) ?: COMPARE(a->node, b->node);
}

RankedCgroup *frame_rank(const Frame *frame, Field field, bool own_tasks) {
    RankedCgroup *ranked = calloc(frame->tree.n_nodes + 1, sizeof *ranked);
    if (!ranked)
        return NULL;
    if (field != NO_FIELD && !own_tasks && !epoch_measured(frame->epoch, SECTION_BLAME) && frame->tree.n_nodes > 0 &&
        frame_amount_of_node(frame, frame->tree.nodes, false, field).covered_ns == 0)
        field = FIELD_CPU_TIME;
    for (size_t i = 0; i < frame->tree.n_nodes; i++) {
        ranked[i].node = &frame->tree.nodes[i];
        if (field != NO_FIELD)
            ranked[i].value = frame_amount_of_node(frame, ranked[i].node, own_tasks, field).value;
    }
    qsort(ranked, frame->tree.n_nodes, sizeof *ranked, compare_ranked);
    return ranked;
}

int frame_add_cpus(const Frame *frame, CpuSet *cpus) {
    const Epoch *epoch = frame->epoch;
    const Table *table = &epoch->tables[epoch_measured(epoch, SECTION_CPUS) ? SECTION_CPUS : SECTION_SCHED_CPUS];
    for (size_t row = 0; row < table->n_rows; row++)
        if (cpuset_add(cpus, table_keys(table, row)[0]) < 0)
            return -ENOMEM;
    return 0;
}
