#include "report/sched/sched-build.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "report/sched/sched-notes.h"

static SchedSide describe_side(const Epoch *epoch) {
    const char *untimed = facts_get(epoch, FACT_UNTIMED);
    SchedSide side = {epoch, epoch_measured(epoch, SECTION_SCHED_CPUS),
                      untimed && strcmp(untimed, UNTIMED_SINCE_BOOT) == 0};
    const Table *cpus = &epoch->tables[SECTION_SCHED_CPUS];
    for (size_t row = 0; row < cpus->n_rows; row++)
        sum_add(&side.jiffies, table_values(cpus, row)[SCHED_ELAPSED_JIFFIES]);
    return side;
}

/* Nanoseconds where both sides tell them, or else jiffies. */
static void choose_time_scales(SchedView *view) {
    const uint64_t *hz = view->request.hz;
    bool in_jiffies = false;
    for (size_t i = 0; i < view->n_sides; i++)
        in_jiffies = in_jiffies || (!facts_know_seconds(view->sides[i].epoch) && hz[i] == 0);

    for (size_t i = 0; i < view->n_sides; i++) {
        SchedSide *side = &view->sides[i];
        if (!side->measured)
            continue;
        double jiffies_per_ns = (double)side->jiffies / (double)side->epoch->tables[SECTION_SCHED_CPUS].covered_ns;
        if (in_jiffies)
            side->time_scale = jiffies_per_ns;
        else
            side->time_scale = facts_know_seconds(side->epoch) ? 1 : jiffies_per_ns * NS_PER_SECOND / (double)hz[i];
        /* Each side is then one whole, so only a stretch that was left out is made up for. */
        if (view->request.totals && side->time_scale > 0)
            side->time_scale = 1 / (double)side->epoch->tables[SECTION_SCHED_CPUS].covered_ns;
    }
    view->in_jiffies = in_jiffies && !view->request.totals;
}

static int choose_cpus(const SchedRequest *request, SchedSide *side, Error *error) {
    CLEANUP(cpuset_clear) CpuSet online = {0};
    bool takes_all = cpuset_count(&request->cpus) == 0;
    if (sched_add_online_cpus(side->epoch, &online) < 0)
        return error_no_memory(error);
    CPUSET_FOREACH(cpu, &online) {
        if ((takes_all || cpuset_has(&request->cpus, cpu)) && cpuset_add(&side->cpus, cpu) < 0)
            return error_no_memory(error);
    }
    if (request->grouping == GROUP_ALL_CPUS)
        return 0;

    int r = cpu_groups_build(side->epoch, &side->cpus, request->grouping, &side->groups, error);
    if (r == -ENODATA)
        return error_set(error, r, "%s, so CPUs cannot be grouped by it; --per-cpu and -C need no topology",
                         error->message);
    return r;
}

static int add_group(SchedView *view, CpuGrouping grouping, Word label) {
    SchedGroup *group = &view->groups[view->n_groups++];
    *group = (SchedGroup){grouping, label};
    return ARRAY_APPEND(group->tables, (SchedTable){0});
}

/* The view's groups that a CPU counts in: none, all CPUs, or also its own among the `united` ones that follow. */
static size_t groups_of(const SchedView *view, const CpuGroups *united, size_t side, uint32_t cpu, SchedGroup *ret[2]) {
    const CpuGroups *groups = &view->sides[side].groups;
    size_t own = cpu_groups_find_cpu(groups, cpu);
    ret[0] = &view->groups[0];
    if (own == NO_GROUP)
        return cpuset_has(&view->sides[side].cpus, cpu);
    ret[1] = &view->groups[1 + cpu_groups_find(united, &groups->groups[own])];
    return 2;
}

/* A CPU's rows come one after another. */
static void cover(Coverage *coverage, uint32_t cpu, uint64_t ns, uint64_t jiffies) {
    if (ns == 0)
        return;
    coverage->n_cpus += coverage->n_cpus == 0 || coverage->last_cpu != cpu;
    coverage->last_cpu = cpu;
    coverage->ns += (double)ns;
    coverage->jiffies += (double)jiffies;
}

static void add_values(SchedTotals *totals, const uint64_t *values, size_t n_fields) {
    for (size_t field = 0; field < n_fields; field++)
        sum_add(&totals->values[field], values[field]);
}

static void add_cpu_rows(SchedView *view, const CpuGroups *united, size_t side) {
    const Table *rows = &view->sides[side].epoch->tables[SECTION_SCHED_CPUS];
    for (size_t row = 0; row < rows->n_rows; row++) {
        uint32_t cpu = table_keys(rows, row)[0];
        const uint64_t *values = table_values(rows, row);
        SchedGroup *groups[2];
        for (size_t i = groups_of(view, united, side, cpu, groups); i-- > 0;) {
            SchedTotals *totals = &groups[i]->tables.items[0].sides[side];
            add_values(totals, values, N_SCHED_CPU_FIELDS);
            cover(&totals->coverage[FIELDS_EVENTS], cpu, values[SCHED_EVENTS_COVERED_NS], 0);
            cover(&totals->coverage[FIELDS_TIMES], cpu, values[SCHED_TIMES_COVERED_NS], 0);
        }
    }
}

/* NULL without memory. */
static SchedTable *domain_table(SchedGroup *group, size_t level, uint32_t layout) {
    for (size_t i = 1; i < group->tables.n; i++)
        if (group->tables.items[i].level == level)
            return &group->tables.items[i];
    SchedTable table = {.is_domain = true, .level = level, .oldest_layout = layout, .first_layout = layout};
    return ARRAY_APPEND(group->tables, table) < 0 ? NULL : &group->tables.items[group->tables.n - 1];
}

static int add_domain_row(SchedView *view, SchedGroup *group, size_t side, size_t row) {
    const Epoch *epoch = view->sides[side].epoch;
    const uint32_t *keys = table_keys(&epoch->tables[SECTION_SCHED_DOMAINS], row);
    const uint64_t *values = table_values(&epoch->tables[SECTION_SCHED_DOMAINS], row);
    uint32_t layout = keys[DOMAIN_KEY_LAYOUT];
    SchedTable *table = domain_table(group, view->levels.level_of_row[side][row], layout);
    if (!table)
        return -ENOMEM;

    table->oldest_layout = MIN(table->oldest_layout, layout);
    table->newest_layout = MAX(table->newest_layout, layout);
    if (group->grouping == GROUP_BY_CPU) {
        table->position = keys[DOMAIN_KEY_POSITION];
        table->span = epoch_text(epoch, keys[DOMAIN_KEY_SPAN]);
    } else {
        table->position = MAX(table->position, keys[DOMAIN_KEY_POSITION]);
    }

    SchedTotals *totals = &table->sides[side];
    FieldClass imbalance = domain_layout_has(layout, LB_IMBALANCE) ? FIELDS_MIXED_IMBALANCE : FIELDS_SPLIT_IMBALANCE;
    add_values(totals, values, N_DOMAIN_FIELDS);
    cover(&totals->coverage[FIELDS_EVENTS], keys[DOMAIN_KEY_CPU], values[DOMAIN_COVERED_NS],
          values[DOMAIN_COVERED_JIFFIES]);
    cover(&totals->coverage[imbalance], keys[DOMAIN_KEY_CPU], values[DOMAIN_COVERED_NS],
          values[DOMAIN_COVERED_JIFFIES]);
    return 0;
}

/* By CPU, and then so that the span that held longest is seen last. */
static int compare_rows(const void *left, const void *right, void *rows) {
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int order = COMPARE(table_keys(rows, a)[DOMAIN_KEY_CPU], table_keys(rows, b)[DOMAIN_KEY_CPU]);
    if (order == 0)
        order = COMPARE(table_values(rows, a)[DOMAIN_COVERED_NS], table_values(rows, b)[DOMAIN_COVERED_NS]);
    return order ? order : COMPARE(a, b);
}

static int add_domain_rows(SchedView *view, const CpuGroups *united, size_t side) {
    const Table *rows = &view->sides[side].epoch->tables[SECTION_SCHED_DOMAINS];
    AUTO_FREE size_t *order = calloc(rows->n_rows + 1, sizeof *order);
    if (!order)
        return -ENOMEM;
    for (size_t row = 0; row < rows->n_rows; row++)
        order[row] = row;
    qsort_r(order, rows->n_rows, sizeof *order, compare_rows, (void *)rows);

    for (size_t i = 0; i < rows->n_rows; i++) {
        SchedGroup *groups[2];
        for (size_t j = groups_of(view, united, side, table_keys(rows, order[i])[DOMAIN_KEY_CPU], groups); j-- > 0;)
            if (add_domain_row(view, groups[j], side, order[i]) < 0)
                return -ENOMEM;
    }
    return 0;
}

static int compare_tables(const void *left, const void *right) {
    const SchedTable *a = left;
    const SchedTable *b = right;
    return a->position != b->position ? COMPARE(a->position, b->position) : COMPARE(a->level, b->level);
}

static int add_tables(SchedView *view) {
    CLEANUP(cpu_groups_clear) CpuGroups united = {0};
    if (cpu_groups_unite(&view->sides[0].groups, &view->sides[1].groups, &united) < 0)
        return -ENOMEM;
    view->groups = calloc(1 + united.n_groups, sizeof *view->groups);
    int r = view->groups ? add_group(view, GROUP_ALL_CPUS, word_format("all")) : -ENOMEM;
    CpuGrouping grouping = view->request.grouping;
    for (const CpuGroup *group = united.groups; r >= 0 && group < united.groups + united.n_groups; group++)
        r = add_group(view, grouping, grouping == GROUP_BY_CPU ? word_format("%u", group->place[0]) : group->label);

    for (size_t side = 0; r >= 0 && side < view->n_sides; side++) {
        add_cpu_rows(view, &united, side);
        r = add_domain_rows(view, &united, side);
    }
    for (size_t i = 0; r >= 0 && i < view->n_groups; i++)
        ARRAY_SORT(view->groups[i].tables.items + 1, view->groups[i].tables.n - 1, compare_tables);
    return r;
}

int sched_view_build(SchedView *view, Error *error) {
    const SchedRequest *request = &view->request;
    view->n_sides = request->epochs[1] ? 2 : 1;
    int r = sched_levels_build(&view->levels, request->epochs, view->n_sides, error);
    for (size_t side = 0; r >= 0 && side < view->n_sides; side++) {
        view->sides[side] = describe_side(request->epochs[side]);
        r = choose_cpus(request, &view->sides[side], error);
    }
    if (r < 0)
        return r;
    size_t n_chosen = cpuset_count(&view->sides[0].cpus) + cpuset_count(&view->sides[1].cpus);
    if (cpuset_count(&request->cpus) > 0 && sched_view_measured(view) && n_chosen == 0)
        return error_set(error, ENODATA, "none of the CPUs that -C lists has scheduler statistics");

    choose_time_scales(view);
    return add_tables(view) < 0 || sched_notes_add(view) < 0 ? error_no_memory(error) : 0;
}
