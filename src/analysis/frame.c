#include "analysis/frame.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/section-facts.h"
#include "model/section-schedstat.h"

void frame_clear(Frame *frame) {
    cgroup_tree_clear(&frame->tree);
    free(frame->rows);
    *frame = (Frame){0};
}

const char *cgroups_unmeasured(const Epoch *epoch) {
    if (epoch_measured(epoch, SECTION_CGROUPS))
        return NULL;
    return facts_unavailable(epoch, "hook") ?: facts_unavailable(epoch, "cgroups") ?: "this source of data has none";
}

/* NULL for a section that is not by cgroup. */
static uint64_t *columns_of(Sums *sums, Section section) {
    switch (section) {
    case SECTION_CGROUPS:
        return sums->usage;
    case SECTION_WAITS:
        return sums->waits;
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

static void sums_add(Sums *into, const Sums *more) {
    values_merge(&cgroups_schema, into->usage, more->usage);
    values_merge(&waits_schema, into->waits, more->waits);
    values_merge(&throttling_schema, into->throttling, more->throttling);
    values_merge(&starving_schema, into->starving, more->starving);
    for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
        sum_add(&into->causes[kind], more->causes[kind]);
}

/* What one name of the epoch is in the tree. Rows far outnumber names. */
typedef struct Party {
    bool is_known;
    bool is_real;
    const CgroupNode *owner;
    const CgroupNode *nearest;
} Party;

static const Party *party_of(const Frame *frame, Party *parties, Name name) {
    Party *party = &parties[name];
    if (!party->is_known) {
        const char *path = epoch_text(frame->epoch, name);
        *party = (Party){true, cgroup_is_real(path), cgroup_tree_find(&frame->tree, path)};
        party->nearest = party->owner && party->is_real ? party->owner : cgroup_tree_place(&frame->tree, path).node;
        party->owner = party->owner ?: cgroup_tree_owner(&frame->tree, path);
    }
    return party;
}

static FrameRow *row_of(Frame *frame, const CgroupNode *node) {
    return &frame->rows[cgroup_number(&frame->tree, node)];
}

static void add_section(Frame *frame, Section section, Party *parties) {
    const Table *table = &frame->epoch->tables[section];
    for (size_t i = 0; i < table->n_rows; i++) {
        const CgroupNode *node = party_of(frame, parties, table_keys(table, i)[0])->owner;
        if (!node)
            continue;
        values_merge(table->schema, columns_of(&row_of(frame, node)->own, section), table_values(table, i));
        values_merge(table->schema, columns_of(&row_of(frame, node)->total, section), table_values(table, i));
        values_merge(table->schema, columns_of(&frame->host.sums, section), table_values(table, i));
    }
    for (size_t i = frame->tree.n_nodes; section != SECTION_THROTTLING && table->n_rows > 0 && i-- > 0;)
        if (frame->tree.nodes[i].parent)
            values_merge(table->schema, columns_of(&row_of(frame, frame->tree.nodes[i].parent)->total, section),
                         columns_of(&frame->rows[i].total, section));
}

/* The lowest cgroup for which a wait behind this culprit is self-inflicted, or NULL. */
static const CgroupNode *holder_of_both(const Party *victim, const Party *culprit, const char *culprit_path) {
    const CgroupNode *node = victim->owner;
    if (node->depth == CGROUP_DEPTH_LIMIT && victim->is_real && cgroup_path_within(culprit_path, node->path))
        return node;
    return cgroup_common_ancestor(node, culprit->nearest);
}

/* All waiting behind others is summed as `neighbour` at first, and the part that is `self` taken off at the end. */
static void add_blame(Frame *frame, Party *parties) {
    const Table *table = &frame->epoch->tables[SECTION_BLAME];
    for (size_t i = 0; i < table->n_rows; i++) {
        const uint32_t *keys = table_keys(table, i);
        uint64_t ns = table_values(table, i)[BLAME_NS];
        const Party *victim = party_of(frame, parties, keys[BLAME_KEY_VICTIM]);
        if (!victim->owner)
            continue;
        CauseKind kind = cause_kind(keys[BLAME_KEY_KIND], blame_is_within_cgroup(frame->epoch, keys));
        sum_add(&row_of(frame, victim->owner)->own.causes[kind], ns);
        sum_add(&frame->host.sums.causes[kind], ns);
        sum_add(&row_of(frame, victim->owner)->total.causes[cause_kind(keys[BLAME_KEY_KIND], false)], ns);

        Name culprit = keys[BLAME_KEY_CULPRIT];
        const CgroupNode *holder =
            keys[BLAME_KEY_KIND] == BLAME_HELD
                ? holder_of_both(victim, party_of(frame, parties, culprit), epoch_text(frame->epoch, culprit))
                : NULL;
        if (holder)
            sum_add(&row_of(frame, holder)->total.causes[CAUSE_SELF], ns);
    }
    for (size_t i = frame->tree.n_nodes; i-- > 0;) {
        const CgroupNode *parent = frame->tree.nodes[i].parent;
        uint64_t *causes = frame->rows[i].total.causes;
        for (CauseKind kind = 0; parent && kind < N_CAUSE_KINDS; kind++)
            sum_add(&row_of(frame, parent)->total.causes[kind], causes[kind]);
        causes[CAUSE_NEIGHBOUR] -= MIN(causes[CAUSE_NEIGHBOUR], causes[CAUSE_SELF]);
    }
}

static uint64_t coverage_of(const Frame *frame, Section section, size_t column) {
    if (!(frame->sections & SECTION_BIT(section)))
        return 0;
    return table_column_covered_ns(&frame->epoch->tables[section], section == SECTION_BLAME ? BLAME_NS : column);
}

/* Reads the fields of cgroups from the figures' sums. */
static void read_sums(const Frame *frame, Figures *figures) {
    Sums *sums = &figures->sums;
    sum_add(&sums->causes[CAUSE_UNATTRIBUTED], causes_unexplained_ns(sums->usage[USAGE_RUN_DELAY_NS], sums->causes));
    for (Field field = 0; field < N_FIELDS; field++) {
        const FieldInfo *info = &fields[field];
        const uint64_t *columns = columns_of(sums, info->section);
        if (columns)
            figures->of[field] =
                (Amount){info->percentile > 0 ? waits_percentile(columns, info->percentile) : columns[info->column],
                         coverage_of(frame, info->section, info->column)};
    }
    figures->of[FIELD_RUN_DELAY].value -= MIN(figures->of[FIELD_RUN_DELAY].value, sums->causes[CAUSE_ASLEEP]);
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

int frame_build(Frame *frame, const Epoch *epoch, SectionMask sections, Error *error) {
    *frame = (Frame){epoch, sections & FRAME_SECTIONS};
    AUTO_FREE Party *parties = calloc(names_count(&epoch->names), sizeof *parties);
    if (!parties || cgroup_tree_build(&frame->tree, &epoch, 1, frame->sections) < 0 ||
        !(frame->rows = calloc(frame->tree.n_nodes + 1, sizeof *frame->rows)))
        return error_no_memory(error);
    for (Section section = 0; section < N_SECTIONS; section++)
        if ((sections & SECTION_BIT(section)) && section != SECTION_BLAME && columns_of(&frame->host.sums, section))
            add_section(frame, section, parties);
    if (sections & SECTION_BIT(SECTION_BLAME))
        add_blame(frame, parties);

    read_sums(frame, &frame->host);
    for (Field field = 0; field < N_FIELDS; field++)
        if (fields[field].is_whole_by_cpu ||
            (frame->host.of[field].covered_ns == 0 && (fields[field].schedstat || field_is_host_only(field))))
            frame->host.of[field] = amount_of_all_cpus(frame, &fields[field]);
    return 0;
}

Figures frame_figures(const Frame *frame, Scope scope) {
    CgroupSet set = scope.cgroups;
    if (set.n_paths == 0)
        return scope.is_cpu ? figures_of_cpu(frame, scope.cpu) : frame->host;

    Figures figures = {0};
    for (const char *const *path = set.paths; path < set.paths + set.n_paths; path++) {
        const CgroupNode *node = cgroup_tree_find(&frame->tree, *path);
        if (node && scope.own_tasks)
            sums_add(&figures.sums, &frame_row(frame, node)->own);
        else if (node && (set.n_paths == 1 || cgroup_set_find_outermost(set, *path) == path))
            sums_add(&figures.sums, &frame_row(frame, node)->total);
    }
    read_sums(frame, &figures);

    bool limit_known = cgroup_is_real(set.paths[0]) && throttling_was_read(figures.sums.throttling);
    for (Field field = 0; field < N_FIELDS; field++)
        if (field_is_host_only(field))
            figures.of[field] = frame->host.of[field];
        else if (fields[field].section == SECTION_THROTTLING && !limit_known)
            figures.of[field].covered_ns = 0;
    return figures;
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
        if (cgroup_is_pool(node->path) &&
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
        frame_figures(frame, (Scope){cgroup_alone(frame->tree.nodes)}).of[field].covered_ns == 0)
        field = FIELD_CPU_TIME;
    for (size_t i = 0; i < frame->tree.n_nodes; i++) {
        ranked[i].node = &frame->tree.nodes[i];
        if (field != NO_FIELD)
            ranked[i].value = frame_figures(frame, (Scope){cgroup_alone(ranked[i].node), own_tasks}).of[field].value;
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
