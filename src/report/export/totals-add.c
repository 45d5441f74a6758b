/* Adds a sum of epochs to running totals: chooses the cgroups that keep series, then builds the next totals aside. */
#include <math.h>
#include <string.h>

#include "analysis/frame.h"
#include "analysis/topdown.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "model/section-counters.h"
#include "report/export/totals.h"

#define FORGET_IDLE_AFTER_NS NS_PER_HOUR
#define WEIGHT_HALF_LIFE_NS (10 * NS_PER_MINUTE)
/* A newcomer must be this much busier to take a place, so that series do not come and go with every scrape. */
#define INCUMBENT_ADVANTAGE 4

typedef struct Candidate {
    const char *path;
    double weight_ns;
    int64_t active_at_ns;
    bool incumbent;
} Candidate;

typedef struct Addition {
    const Totals *old;
    const Epoch *sum;
    Frame frame;
    Totals next;
    bool failed;
} Addition;

static void addition_clear(Addition *addition) {
    frame_clear(&addition->frame);
    totals_clear(&addition->next);
}

static void add(Addition *addition, Family family, const char *subject, const char *detail, uint64_t value) {
    addition->failed |= totals_add_to_series(&addition->next, &(SeriesKey){family, subject, detail}, value) < 0;
}

static double activity_ns(const Frame *frame, const CgroupNode *node) {
    const uint64_t *usage = node ? frame_row(frame, node)->total.usage : NULL;
    return usage ? (double)usage[USAGE_CPU_TIME_NS] + (double)usage[USAGE_RUN_DELAY_NS] : 0;
}

static double claim(const Candidate *candidate) {
    if (strcmp(candidate->path, "/") == 0)
        return INFINITY;
    return candidate->weight_ns * (candidate->incumbent ? INCUMBENT_ADVANTAGE : 1);
}

/* Of equals, a parent comes before its child. */
static int compare_candidates(const void *a, const void *b) {
    int order = COMPARE(claim(b), claim(a));
    return order ? order : strcmp(((const Candidate *)a)->path, ((const Candidate *)b)->path);
}

static size_t list_candidates(const Addition *addition, Candidate *candidates) {
    const Totals *old = addition->old;
    int64_t now_ns = addition->next.until_ns;
    double decay = exp2(-fmax(0, (double)now_ns - (double)old->until_ns) / WEIGHT_HALF_LIFE_NS);
    size_t n = 0;
    for (size_t row = 0; row < old->cgroups.n_rows; row++) {
        const char *path = names_text(&old->names, table_keys(&old->cgroups, row)[0]);
        const uint64_t *values = table_values(&old->cgroups, row);
        double activity = activity_ns(&addition->frame, cgroup_tree_find(&addition->frame.tree, path));
        int64_t active_at_ns = activity > 0 ? now_ns : (int64_t)values[TRACKED_ACTIVE_AT_NS];
        if (active_at_ns > now_ns - FORGET_IDLE_AFTER_NS)
            candidates[n++] =
                (Candidate){path, (double)values[TRACKED_WEIGHT_NS] * decay + activity, active_at_ns, true};
    }
    for (size_t i = 0; i < addition->frame.tree.n_nodes; i++) {
        const CgroupNode *node = &addition->frame.tree.nodes[i];
        double activity = activity_ns(&addition->frame, node);
        if (activity > 0 && !totals_tracks(old, node->path))
            candidates[n++] = (Candidate){node->path, activity, now_ns, false};
    }
    return n;
}

static int choose_cgroups(Addition *addition, size_t limit) {
    AUTO_FREE Candidate *candidates =
        calloc(addition->old->cgroups.n_rows + addition->frame.tree.n_nodes + 1, sizeof *candidates);
    if (!candidates)
        return -ENOMEM;
    size_t n = list_candidates(addition, candidates);
    ARRAY_SORT(candidates, n, compare_candidates);

    for (size_t i = 0; i < n; i++)
        if (i >= limit)
            addition->next.n_left_out += candidates[i].active_at_ns == addition->next.until_ns;
        else if (totals_track(&addition->next, candidates[i].path, (uint64_t)fmin(candidates[i].weight_ns, 0x1p63),
                              candidates[i].active_at_ns) < 0)
            return -ENOMEM;
    return 0;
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
        if (key.family < FAMILY_CGROUP_INFO || (totals_tracks(&addition->next, key.subject) && !renamed))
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
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    addition->failed |= frame_add_cpus(&addition->frame, &cpus) < 0;
    CPUSET_FOREACH(cpu, &cpus) {
        Word name = word_format("%u", cpu);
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
            sum_add(&n_waits, figures->sums.waits[WAITS_FIRST_BUCKET + bucket]);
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
    for (Field field = 0; field < N_FIELDS; field++)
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
        if (totals_tracks(&addition->next, path) && !event_problem(sum, keys[COUNT_KEY_EVENT]) &&
            count_estimate(table_values(&counts, row), &count))
            add(addition, FAMILY_CGROUP_EVENTS, path, epoch_text(sum, keys[COUNT_KEY_EVENT]), count);
    }
}

/* Slots add up over time and over hosts, as shares do not. A row that is withheld adds nothing. */
static int add_slots(Addition *addition, Error *error) {
    const Table *tracked = &addition->next.cgroups;
    AUTO_FREE const char **paths = calloc(tracked->n_rows + 1, sizeof *paths);
    AUTO_FREE TopdownShares *shares = calloc(tracked->n_rows + 1, sizeof *shares);
    if (!paths || !shares)
        return error_no_memory(error);
    for (size_t i = 0; i < tracked->n_rows; i++)
        paths[i] = names_text(&addition->next.names, table_keys(tracked, i)[0]);

    int r = topdown_of_cgroups(addition->sum, paths, tracked->n_rows, shares, error);
    for (size_t i = 0; r >= 0 && i < tracked->n_rows; i++)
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
    if (choose_cgroups(&addition, cgroup_limit) < 0)
        return error_no_memory(error);

    carry_over(&addition);
    add_host(&addition);
    add_cpus(&addition);
    for (size_t i = 0; epoch_measured(sum, SECTION_CGROUPS) && i < addition.frame.tree.n_nodes; i++)
        if (totals_tracks(&addition.next, addition.frame.tree.nodes[i].path))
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
