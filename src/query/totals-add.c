/* Adds a sum of epochs to running totals: chooses the cgroups that keep series, then builds the next totals aside. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "model/section-counters.h"
#include "query/blame.h"
#include "query/cpu-usage.h"
#include "query/topdown.h"
#include "query/totals.h"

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
    CgroupTree tree;
    CauseTotals *causes; /* by node, then for the host; NULL where blame was not measured */
    Totals next;
    bool failed;
} Addition;

static void addition_clear(Addition *addition) {
    cgroup_tree_clear(&addition->tree);
    free(addition->causes);
    totals_clear(&addition->next);
}

static void add(Addition *addition, Family family, const char *subject, const char *detail, uint64_t value) {
    addition->failed |= totals_add_to_series(&addition->next, &(SeriesKey){family, subject, detail}, value) < 0;
}

static double activity_ns(const CgroupNode *node) {
    return node ? (double)node->usage[USAGE_CPU_TIME_NS] + (double)node->usage[USAGE_RUN_DELAY_NS] : 0;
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
        double activity = activity_ns(cgroup_tree_find(&addition->tree, path));
        int64_t active_at_ns = activity > 0 ? now_ns : (int64_t)values[TRACKED_ACTIVE_AT_NS];
        if (active_at_ns > now_ns - FORGET_IDLE_AFTER_NS)
            candidates[n++] =
                (Candidate){path, (double)values[TRACKED_WEIGHT_NS] * decay + activity, active_at_ns, true};
    }
    for (size_t i = 0; i < addition->tree.n_nodes; i++) {
        const CgroupNode *node = &addition->tree.nodes[i];
        if (activity_ns(node) > 0 && !totals_tracks(old, node->path))
            candidates[n++] = (Candidate){node->path, activity_ns(node), now_ns, false};
    }
    return n;
}

static int choose_cgroups(Addition *addition, size_t limit) {
    AUTO_FREE Candidate *candidates =
        calloc(addition->old->cgroups.n_rows + addition->tree.n_nodes + 1, sizeof *candidates);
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
        bool renamed = key.family == FAMILY_CGROUP_INFO && has_names(cgroup_tree_find(&addition->tree, key.subject));
        if (key.family < FAMILY_CGROUP_INFO || (totals_tracks(&addition->next, key.subject) && !renamed))
            addition->failed |= totals_add_to_series(&addition->next, &key, *table_values(&old->series, row)) < 0;
    }
}

static void add_causes(Addition *addition, Family family, const char *subject, size_t node_number) {
    for (CauseKind kind = 0; addition->causes && kind < N_CAUSE_KINDS; kind++)
        add(addition, family, subject, cause_kind_names[kind], addition->causes[node_number].ns[kind]);
}

static void add_host(Addition *addition) {
    static const Section sections[] = {SECTION_CPUS,  SECTION_CGROUPS,          SECTION_THROTTLING,
                                       SECTION_BLAME, SECTION_COUNTS_BY_CGROUP, SECTION_SCHED_CPUS};
    for (size_t i = 0; i < N_ELEMENTS(sections); i++)
        add(addition, FAMILY_MEASURED, NULL, section_schema(sections[i])->name,
            addition->sum->tables[sections[i]].covered_ns);
    add_causes(addition, FAMILY_CAUSES, NULL, addition->tree.n_nodes);
}

static void add_cpus(Addition *addition) {
    const Table *cpus = cpu_usage_table(addition->sum);
    for (size_t row = 0; row < cpus->n_rows; row++) {
        Word cpu = word_format("%u", table_keys(cpus, row)[0]);
        CpuUsage usage = cpu_usage_of(cpus, table_values(cpus, row));
        add(addition, FAMILY_CPU_ONLINE, cpu.text, NULL, usage.online_ns);
        add(addition, FAMILY_CPU_TIME, cpu.text, NULL, usage.busy_ns);
        add(addition, FAMILY_CPU_RUN_DELAY, cpu.text, NULL, usage.run_delay_ns);
        add(addition, FAMILY_CPU_TIMESLICES, cpu.text, NULL, usage.pcount);
        if (epoch_measured(addition->sum, SECTION_CPUS))
            add(addition, FAMILY_CPU_STEAL, cpu.text, NULL, usage.steal_ns);
    }
}

static void add_waits(Addition *addition, const CgroupNode *node, uint64_t asleep_ns) {
    SeriesKey key = {FAMILY_CGROUP_WAITS, node->path};
    uint64_t n_waits = 0;
    for (size_t bucket = 0; key.part < N_WAIT_PARTS; key.part++) {
        for (; bucket < N_WAIT_BUCKETS && wait_bucket_end_ns(bucket) <= wait_part_end_ns(key.part); bucket++)
            n_waits = value_merge(MERGE_SUM, n_waits, node->waits[WAITS_FIRST_BUCKET + bucket]);
        addition->failed |= totals_add_to_series(&addition->next, &key, n_waits) < 0;
    }
    uint64_t run_delay_ns = node->usage[USAGE_RUN_DELAY_NS];
    addition->failed |= totals_add_to_series(&addition->next, &key, run_delay_ns - MIN(asleep_ns, run_delay_ns)) < 0;
}

static void add_cgroup(Addition *addition, size_t node_number) {
    const CgroupNode *node = &addition->tree.nodes[node_number];
    const char *path = node->path;
    if (has_names(node))
        addition->failed |=
            totals_add_to_series(&addition->next,
                                 &(SeriesKey){FAMILY_CGROUP_INFO, path, node->label, 0, node->workload}, 1) < 0;
    for (unsigned value = USAGE_CPU_TIME_NS; value <= USAGE_MIGRATIONS; value++)
        add(addition, FAMILY_CGROUP_TIME + value, path, NULL, node->usage[value]);
    add(addition, FAMILY_CGROUP_FAULTS, path, "minor", node->usage[USAGE_MINOR_FAULTS]);
    add(addition, FAMILY_CGROUP_FAULTS, path, "major", node->usage[USAGE_MAJOR_FAULTS]);

    add_causes(addition, FAMILY_CGROUP_CAUSES, path, node_number);
    if (addition->tree.waits_covered_ns)
        add_waits(addition, node, addition->causes ? addition->causes[node_number].ns[CAUSE_ASLEEP] : 0);
    for (unsigned value = 0; node->throttling[THROTTLING_PERIODS] && value < N_THROTTLING_FIGURES; value++)
        add(addition, FAMILY_CGROUP_PERIODS + value, path, NULL, node->throttling[value]);
}

static void add_events(Addition *addition) {
    const Epoch *sum = addition->sum;
    const Table *counts = &sum->tables[SECTION_COUNTS_BY_CGROUP];
    CLEANUP(table_clear) Table by_node = {.schema = counts->schema};
    for (size_t row = 0; row < counts->n_rows; row++) {
        const uint32_t *keys = table_keys(counts, row);
        const CgroupNode *node = cgroup_tree_find_or_other(&addition->tree, epoch_text(sum, keys[COUNT_KEY_CGROUP]));
        for (; node; node = node->parent)
            addition->failed |=
                table_merge_row(&by_node, KEYS(keys[COUNT_KEY_EVENT], (uint32_t)(node - addition->tree.nodes)),
                                table_values(counts, row)) < 0;
    }

    for (size_t row = 0; row < by_node.n_rows; row++) {
        const uint32_t *keys = table_keys(&by_node, row);
        const char *path = addition->tree.nodes[keys[COUNT_KEY_CGROUP]].path;
        uint64_t count;
        if (totals_tracks(&addition->next, path) && !event_problem(sum, keys[COUNT_KEY_EVENT]) &&
            count_estimate(table_values(&by_node, row), &count))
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
        for (Share share = 0; share < N_LEVEL_1_SHARES; share++) {
            double slots = shares[i].slots * shares[i].percent[share] / 100;
            if (isfinite(slots))
                add(addition, FAMILY_CGROUP_SLOTS, paths[i], share_names[share].key,
                    (uint64_t)fmin(fmax(slots, 0), 0x1p63));
        }
    return r == -ENODATA ? 0 : r;
}

int totals_add(Totals *totals, const Epoch *sum, size_t cgroup_limit, Error *error) {
    if (sum->header.n_epochs == 0)
        return 0;

    CLEANUP(addition_clear) Addition addition = {.old = totals, .sum = sum};
    totals_init(&addition.next, sum->header.span.end_ns);
    int r = cgroup_tree_build(sum, &addition.tree, error);
    if (r >= 0 && epoch_measured(sum, SECTION_BLAME))
        r = blame_totals(sum, &addition.tree, &addition.causes, error);
    if (r < 0)
        return r;
    if (choose_cgroups(&addition, cgroup_limit) < 0)
        return error_no_memory(error);

    carry_over(&addition);
    add_host(&addition);
    add_cpus(&addition);
    for (size_t i = 0; addition.tree.usage_covered_ns && i < addition.tree.n_nodes; i++)
        if (totals_tracks(&addition.next, addition.tree.nodes[i].path))
            add_cgroup(&addition, i);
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
