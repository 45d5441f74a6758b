/* Adds a sum of epochs to running totals: chooses the cgroups that keep series, then builds the next totals aside. */
#include <math.h>
#include <string.h>

#include "analysis/frame.h"
#include "analysis/topdown.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "model/section-counters.h"
#include "report/export/seats.h"
#include "report/export/workload-blame.h"

/* Those of the host and of the daemon's health, with room to spare. */
#define N_FIXED_SERIES 80
/* Its names, its limit and the recommended one, besides the basic fields. */
#define N_GAUGES_OF_A_CGROUP 3
#define N_CPU_FAMILIES (FAMILY_BLAME - FAMILY_CPU_ONLINE)

typedef struct Addition {
    const Totals *old;
    const Epoch *sum;
    Frame frame;
    CpuSet cpus;
    bool pools_cpus;
    Totals next;
    bool failed;
} Addition;

static void addition_clear(Addition *addition) {
    frame_clear(&addition->frame);
    cpuset_clear(&addition->cpus);
    totals_clear(&addition->next);
}

static void add(Addition *addition, Family family, const char *subject, const char *detail, uint64_t value) {
    addition->failed |= totals_add_to_series(&addition->next, &(SeriesKey){family, subject, detail}, value) < 0;
}

static bool has_child_with_limit(const CgroupTree *tree, const CgroupNode *node) {
    for (const CgroupNode *below = node + 1, *end = tree->nodes + cgroup_subtree_end(tree, node); below < end; below++)
        if (below->parent == node && below->info[CGROUP_INFO_QUOTA_NS] > 0)
            return true;
    return false;
}

/* As a pod or a QoS class does. The root and the slices right beneath it hold what has no series. */
static bool only_repeats_children(const Frame *frame, const CgroupNode *node) {
    const Sums *own = &frame_row(frame, node)->own;
    return node->depth > 1 && !own->usage[USAGE_CPU_TIME_NS] && !own->usage[USAGE_RUN_DELAY_NS] &&
           !own->throttling[THROTTLING_THROTTLED_PERIODS] &&
           (!node->info[CGROUP_INFO_QUOTA_NS] || has_child_with_limit(&frame->tree, node));
}

static size_t count_series_of_fields(bool basic) {
    size_t n = 0;
    for (Field field = 0; field < N_FIELDS; field++)
        if (fields[field].family && fields[field].is_basic == basic)
            n += field == FIELD_LONGEST ? N_WAIT_PARTS + 2 : field == FIELD_RUN_DELAY ? N_CAUSE_KINDS : 1;
    return n;
}

/* Detail is given to as many cgroups as the other series leave room for. */
static int choose_cgroups(Addition *addition, size_t limit, size_t scale) {
    const Frame *frame = &addition->frame;
    CLEANUP(totals_clear) Totals claims;
    totals_init(&claims, 0);
    for (const CgroupNode *node = frame->tree.nodes; node < frame->tree.nodes + frame->tree.n_nodes; node++) {
        const uint64_t *usage = frame_row(frame, node)->total.usage;
        uint64_t activity_ns = value_merge(MERGE_SUM, usage[USAGE_CPU_TIME_NS], usage[USAGE_RUN_DELAY_NS]);
        if (activity_ns > 0 && !only_repeats_children(frame, node) &&
            (totals_give_seat(&claims, (Seat){SEAT_CGROUP, node->path}, activity_ns, 0) < 0 ||
             totals_give_seat(&claims, (Seat){SEAT_DETAIL, node->path}, activity_ns, 0) < 0))
            return -ENOMEM;
    }
    int n_left_out = seats_assign(addition->old, &claims, SEAT_CGROUP, limit, &addition->next);
    if (n_left_out < 0)
        return n_left_out;
    addition->next.n_left_out = (size_t)n_left_out;

    size_t n_taken = N_FIXED_SERIES + workload_blame_series_limit(scale) +
                     N_CPU_FAMILIES * (addition->pools_cpus ? 1 : cpuset_count(&addition->cpus)) +
                     addition->next.seats.n_rows * (count_series_of_fields(true) + N_GAUGES_OF_A_CGROUP);
    size_t n_each = count_series_of_fields(false) + addition->sum->tables[SECTION_EVENTS].n_rows + N_TMA_LEVEL_1;
    size_t n_detailed = MAX((scale * SERIES_PER_EXPORTED_CGROUP - n_taken) / n_each, (size_t)1);
    return MIN(seats_assign(addition->old, &claims, SEAT_DETAIL, n_detailed, &addition->next), 0);
}

static bool has_names(const CgroupNode *node) {
    return node && (*node->label || *node->workload);
}

static void carry_over(Addition *addition) {
    const Totals *old = addition->old;
    for (size_t row = 0; row < old->series.n_rows; row++) {
        SeriesKey key = totals_series_key(old, row);
        bool renamed =
            key.family == FAMILY_CGROUP_INFO && has_names(cgroup_tree_find(&addition->frame.tree, key.subject));
        bool is_of_cpu = key.family >= FAMILY_CPU_ONLINE && key.family < FAMILY_BLAME;
        bool regrouped = is_of_cpu && cpuset_count(&addition->cpus) > 0 &&
                         addition->pools_cpus != (strcmp(key.subject, ALL_CPUS) == 0);
        if (totals_have_seat(&addition->next, series_seat(&key)) && !renamed && !regrouped)
            addition->failed |= totals_add_to_series(&addition->next, &key, *table_values(&old->series, row)) < 0;
    }
}

static void add_causes(Addition *addition, Family family, const char *subject, const Figures *figures) {
    for (CauseKind kind = 0; epoch_measured(addition->sum, SECTION_BLAME) && kind < N_CAUSE_KINDS; kind++)
        add(addition, family, subject, cause_kind_names[kind], figures->sums.causes[kind]);
}

static void add_host(Addition *addition) {
    static const Section sections[] = {SECTION_CPUS,  SECTION_CGROUPS,          SECTION_THROTTLING,
                                       SECTION_BLAME, SECTION_COUNTS_BY_CGROUP, SECTION_SCHED_CPUS};
    for (size_t i = 0; i < N_ELEMENTS(sections); i++)
        add(addition, FAMILY_MEASURED, NULL, section_schema(sections[i])->name,
            addition->sum->tables[sections[i]].covered_ns);
    add_causes(addition, FAMILY_CAUSES, NULL, &addition->frame.host);
}

static void add_cpus(Addition *addition) {
    static const Field in_order[] = {FIELD_CPU_TIME, FIELD_KERNEL_RUN_DELAY, FIELD_PCOUNT, FIELD_STEAL,
                                     FIELD_IRQ,      FIELD_SOFTIRQ};
    CPUSET_FOREACH(cpu, &addition->cpus) {
        Word name = addition->pools_cpus ? word_format(ALL_CPUS) : word_format("%u", cpu);
        Figures figures = frame_figures(&addition->frame, (Scope){.is_cpu = true, .cpu = cpu});
        add(addition, FAMILY_CPU_ONLINE, name.text, NULL, figures.of[FIELD_CPU_TIME].covered_ns);
        for (unsigned i = 0; i < N_ELEMENTS(in_order); i++)
            if (figures.of[in_order[i]].covered_ns > 0)
                add(addition, FAMILY_CPU_TIME + i, name.text, NULL, figures.of[in_order[i]].value);
    }
}

static void add_waits(Addition *addition, const char *path, const Figures *figures) {
    SeriesKey key = {FAMILY_CGROUP_WAITS, path};
    uint64_t n_waits = 0;
    for (size_t bucket = 0; key.part < N_WAIT_PARTS; key.part++) {
        for (; bucket < N_WAIT_BUCKETS && wait_bucket_end_ns(bucket) <= wait_part_end_ns(key.part); bucket++)
            sum_add(&n_waits, figures->waits[WAITS_FIRST_BUCKET + bucket]);
        addition->failed |= totals_add_to_series(&addition->next, &key, n_waits) < 0;
    }
    uint64_t waited_ns = figures->of[FIELD_RUN_DELAY].value;
    sum_add(&waited_ns, figures->of[FIELD_HIDDEN_WAIT].value);
    addition->failed |= totals_add_to_series(&addition->next, &key, waited_ns) < 0;
}

static void add_field(Addition *addition, const char *path, const Figures *figures, Field field) {
    const FieldInfo *info = &fields[field];
    if (!info->family)
        return;
    Field first = field;
    while (info->kind && first > 0 && fields[first - 1].kind && strcmp(fields[first - 1].family, info->family) == 0)
        first--;
    /* A counter that skipped what was read of a limit would fall further behind cpu.stat. */
    if (info->section == SECTION_THROTTLING ? !figures->of[FIELD_LIMIT_PERIODS].value : !figures->of[field].covered_ns)
        return;
    if (field == FIELD_LONGEST)
        add_waits(addition, path, figures);
    else if (field == FIELD_RUN_DELAY)
        add_causes(addition, FAMILY_FIELDS + field, path, figures);
    else
        add(addition, FAMILY_FIELDS + first, path, info->kind, figures->of[field].value);
}

static void add_cgroup(Addition *addition, const CgroupNode *node) {
    if (has_names(node))
        addition->failed |=
            totals_add_to_series(&addition->next,
                                 &(SeriesKey){FAMILY_CGROUP_INFO, node->path, node->label, 0, node->workload}, 1) < 0;
    Figures figures = frame_figures(&addition->frame, (Scope){cgroup_alone(node)});
    bool has_detail = totals_have_seat(&addition->next, (Seat){SEAT_DETAIL, node->path});
    for (Field field = 0; field < N_FIELDS; field++)
        if (has_detail || fields[field].is_basic)
            add_field(addition, node->path, &figures, field);
}

static void add_events(Addition *addition) {
    const Epoch *sum = addition->sum;
    CLEANUP(table_clear) Table counts = {0};
    addition->failed |= roll_up_table(&addition->frame.tree, sum, SECTION_COUNTS_BY_CGROUP, &counts) < 0;
    for (size_t row = 0; row < counts.n_rows; row++) {
        const uint32_t *keys = table_keys(&counts, row);
        const char *path = addition->frame.tree.nodes[keys[COUNT_KEY_CGROUP]].path;
        uint64_t count;
        if (totals_have_seat(&addition->next, (Seat){SEAT_DETAIL, path}) &&
            !event_problem(sum, keys[COUNT_KEY_EVENT]) && count_estimate(table_values(&counts, row), &count))
            add(addition, FAMILY_CGROUP_EVENTS, path, epoch_text(sum, keys[COUNT_KEY_EVENT]), count);
    }
}

/* Slots add up over time and over hosts, as shares do not. A row that is withheld adds nothing. */
static int add_slots(Addition *addition, Error *error) {
    size_t n_seats = addition->next.seats.n_rows, n_paths = 0;
    AUTO_FREE const char **paths = calloc(n_seats + 1, sizeof *paths);
    AUTO_FREE TopdownShares *shares = calloc(n_seats + 1, sizeof *shares);
    if (!paths || !shares)
        return error_no_memory(error);
    for (size_t i = 0; i < n_seats; i++)
        if (totals_seat(&addition->next, i).kind == SEAT_DETAIL)
            paths[n_paths++] = totals_seat(&addition->next, i).subject;

    int r = topdown_of_cgroups(addition->sum, paths, n_paths, shares, error);
    for (size_t i = 0; r >= 0 && i < n_paths; i++)
        for (TmaNode share = 0; share < N_TMA_LEVEL_1; share++) {
            double slots = shares[i].slots * shares[i].percent[share] / 100;
            if (isfinite(slots))
                add(addition, FAMILY_CGROUP_SLOTS, paths[i], tma_nodes[share].key,
                    (uint64_t)fmin(fmax(slots, 0), 0x1p63));
        }
    return r == -ENODATA ? 0 : r;
}

int totals_add(Totals *totals, const Epoch *sum, size_t cgroup_limit, Error *error) {
    if (sum->header.n_epochs == 0)
        return 0;

    CLEANUP(addition_clear) Addition addition = {.old = totals, .sum = sum};
    totals_init(&addition.next, sum->header.span.end_ns);
    int r = frame_build(&addition.frame, sum, TOTALS_SECTIONS, error);
    if (r < 0)
        return r;
    size_t scale = MAX(cgroup_limit, (size_t)LEAST_EXPORT_SCALE);
    r = frame_add_cpus(&addition.frame, &addition.cpus);
    addition.pools_cpus = cpuset_count(&addition.cpus) > scale * 2 / 3;
    if (r < 0 || choose_cgroups(&addition, cgroup_limit, scale) < 0 ||
        workload_blame_add(totals, &addition.frame, scale, &addition.next) < 0)
        return error_no_memory(error);

    carry_over(&addition);
    add_host(&addition);
    add_cpus(&addition);
    for (size_t i = 0; epoch_measured(sum, SECTION_CGROUPS) && i < addition.frame.tree.n_nodes; i++)
        if (totals_have_seat(&addition.next, (Seat){SEAT_CGROUP, addition.frame.tree.nodes[i].path}))
            add_cgroup(&addition, &addition.frame.tree.nodes[i]);
    add_events(&addition);
    r = add_slots(&addition, error);
    if (r < 0)
        return r;
    if (addition.failed)
        return error_no_memory(error);

    Totals replaced = *totals;
    *totals = addition.next;
    addition.next = replaced;
    return 0;
}
