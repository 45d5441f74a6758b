#include "analysis/topdown.h"

#include <math.h>

#include "decode/perfstat/perf-stat.h"
#include "pmu/machine.h"

/* How far a share may lie outside its bounds through rounding and skid, and is then clamped. */
#define SHARE_TOLERANCE 2.0
/* Level 2, and the sum of level 1, can rest on groups that counted at different times. */
#define LEVEL_2_TOLERANCE 5.0
#define SUM_TOLERANCE 10.0
/* A kind of core that ran for less of a row cannot change its shares by more than 0.1 point. */
#define NEGLIGIBLE_WEIGHT 0.001

#define SLOTS_METRIC "tma_info_thread_slots"
#define NODE(key, title, parent) \
    { "tma_" key, key, title, TMA_##parent }

const TmaNodeInfo tma_nodes[N_TMA_NODES] = {
    NODE("retiring", "retiring", RETIRING),
    NODE("bad_speculation", "bad speculation", BAD_SPECULATION),
    NODE("frontend_bound", "frontend bound", FRONTEND_BOUND),
    NODE("backend_bound", "backend bound", BACKEND_BOUND),
    NODE("smt_contention", "smt contention", SMT_CONTENTION),
    NODE("heavy_operations", "heavy operations", RETIRING),
    NODE("light_operations", "light operations", RETIRING),
    NODE("branch_mispredicts", "branch mispredicts", BAD_SPECULATION),
    NODE("machine_clears", "machine clears", BAD_SPECULATION),
    NODE("fetch_latency", "fetch latency", FRONTEND_BOUND),
    NODE("fetch_bandwidth", "fetch bandwidth", FRONTEND_BOUND),
    NODE("memory_bound", "memory bound", BACKEND_BOUND),
    NODE("resource_bound", "resource bound", BACKEND_BOUND),
    NODE("core_bound", "core bound", BACKEND_BOUND),
};

const Metric *topdown_metric(const Counts *counts, TmaNode node, const char *pmu, Origin preferred) {
    /* One set of formulas is never completed from the other. */
    const Metric *retiring = catalogue_metric(&counts->catalogue, tma_nodes[TMA_RETIRING].metric, pmu, preferred);
    const Metric *metric = catalogue_metric(&counts->catalogue, tma_nodes[node].metric, pmu, preferred);
    return metric && retiring && metric->key.origin == retiring->key.origin ? metric : NULL;
}

static bool has_formulas(const Counts *counts) {
    for (size_t i = 0; i < counts->columns.n_pmus; i++)
        if (topdown_metric(counts, TMA_RETIRING, counts->columns.pmus[i], ORIGIN_BUILT_IN))
            return true;
    return false;
}

static size_t find_saved(Counts *counts, TmaNode node, const char *pmu) {
    return count_columns_find(&counts->columns, word_format(PERF_STAT_SHARE "%s", tma_nodes[node].key).text, pmu);
}

static bool has_saved_shares(const Counts *counts) {
    for (size_t i = 0; i < counts->columns.n; i++)
        if (counts->columns.items[i].is_share)
            return true;
    return false;
}

bool topdown_has_node(Counts *counts, TmaNode node, const char *pmu) {
    if (topdown_metric(counts, node, pmu, ORIGIN_BUILT_IN))
        return true;
    return has_saved_shares(counts) && (node < N_TMA_COMMON || find_saved(counts, node, pmu) != NO_COLUMN);
}

const char *topdown_uncounted(const Epoch *epoch) {
    const char *reason = facts_unavailable(epoch, "topdown");
    if (reason || epoch->tables[SECTION_EVENTS].n_rows > 0)
        return reason;
    return facts_unavailable(epoch, "counters") ?: "no hardware counters (PMU) were read in this window";
}

int topdown_check_available(const Counts *counts, Error *error) {
    if (has_saved_shares(counts))
        return 0;
    const char *cpuid = counts->catalogue.cpuid.text;
    const char *reason = topdown_uncounted(counts->epoch);
    if (reason)
        return error_set(error, ENODATA,
                         "no topdown: %s. `perfcmpctl stat` still shows CPU time, context switches, migrations, page "
                         "faults and run delay, by cgroup and by core",
                         reason);
    if (!*cpuid)
        return error_set(
            error, ENODATA,
            "no topdown: the formulas depend on the CPU, which is not recorded here. Name it with --cpuid, "
            "as in --cpuid GenuineIntel-6-8F; `perfcmpctl list` on that host prints it");
    if (has_formulas(counts))
        return 0;
    if (topdown_metric(counts, TMA_RETIRING, "cpu_core", ORIGIN_BUILT_IN))
        return error_set(error, ENODATA, "no topdown: %s is a hybrid CPU, and no event names cpu_core or cpu_atom",
                         cpuid);
    if (counts->catalogue.knows_cpu)
        return error_set(error, ENODATA,
                         "no topdown: this CPU (%s) has no events that count pipeline slots. `perfcmpctl stat -M "
                         "IPC,Stalls` shows instructions per cycle and the shares of stalled cycles",
                         cpuid);
    return error_set(error, ENODATA,
                     "no topdown: this CPU (%s) is unknown, and another's event codes would count the wrong things. "
                     "`perfcmpctl stat` shows its generic counters, and --pmu-events loads perf's own tables",
                     cpuid);
}

static void withhold(TopdownShares *shares, TmaNode first, TmaNode end) {
    for (TmaNode node = first; node < end; node++) {
        shares->percent[node] = NAN;
        shares->is_high[node] = false;
    }
}

#define withhold_because(shares, first, ...)   \
    (withhold((shares), (first), N_TMA_NODES), \
     (void)snprintf((shares)->reason.text, sizeof(shares)->reason.text, __VA_ARGS__))

/* Returns the first missing value, but prefers one that tells of a fault to that of an event which nobody asked for. */
static Operand evaluate_level(CountReader *reader, TmaNode first, TmaNode end, Origin preferred,
                              TopdownShares *shares) {
    Operand failure = {0};
    for (TmaNode node = first; node < end; node++) {
        const Metric *metric = topdown_metric(&reader->counts, node, reader->evaluator.unit, preferred);
        if (!metric)
            continue;
        Operand result = count_reader_metric(reader, metric);
        if (result.missing && (!failure.missing || failure.missing == missing_event))
            failure = failure.missing && result.missing == missing_event ? failure : result;
        if (result.missing)
            continue;
        double coverage = reader->coverage;
        shares->percent[node] = result.value * metric->scale;
        shares->is_high[node] = count_reader_is_beyond_threshold(reader, metric);
        shares->remark = shares->remark ? shares->remark : evaluator_rule(&reader->evaluator, metric, false);
        reader->coverage = coverage;
    }
    return failure;
}

static bool check_bounds(TopdownShares *shares, TmaNode first, TmaNode end, double tolerance) {
    for (TmaNode node = first; node < end; node++) {
        double percent = shares->percent[node];
        double parent = shares->percent[tma_nodes[node].parent];
        double most = node < N_TMA_LEVEL_1 || isnan(parent) ? 100 : parent;
        if (percent < -tolerance || percent > most + tolerance) {
            withhold_because(shares, first, "impossible: %s would be %s", tma_nodes[node].title,
                             percent < 0  ? "negative"
                             : most < 100 ? "more than the share that it is part of"
                                          : "over 100%");
            return false;
        }
        if (!isnan(percent))
            shares->percent[node] = percent > 0 ? fmin(percent, most) : 0;
    }
    return true;
}

static bool check_level_1(TopdownShares *shares) {
    double sum = 0;
    for (TmaNode node = 0; node < N_TMA_LEVEL_1; node++)
        sum += isnan(shares->percent[node]) ? 0 : shares->percent[node];
    if (!check_bounds(shares, 0, N_TMA_LEVEL_1, SHARE_TOLERANCE))
        return false;
    if (fabs(sum - 100) > SUM_TOLERANCE)
        withhold_because(shares, 0, "impossible: the shares account for %.2f times the slots", sum / 100);
    return fabs(sum - 100) <= SUM_TOLERANCE;
}

static bool changed_in_window(const Epoch *epoch, const char *fact) {
    const Table *facts = &epoch->tables[SECTION_FACTS];
    size_t n_values = 0;
    for (size_t row = 0; row < facts->n_rows; row++)
        n_values += strcmp(epoch_text(epoch, table_keys(facts, row)[FACT_KEY_NAME]), fact) == 0;
    return n_values > 1;
}

/* False, with the reason, if there are too few slots to judge by. */
static bool check_slots(CountReader *reader, Origin preferred, TopdownShares *shares) {
    const Counts *counts = &reader->counts;
    const Metric *metric = catalogue_metric(&counts->catalogue, SLOTS_METRIC, reader->evaluator.unit, preferred);
    Operand slots =
        metric ? count_reader_metric(reader, metric) : operand_missing("", "this CPU has no topdown formulas");
    shares->slots = slots.missing ? NAN : slots.value;
    shares->lacks_events = !metric || slots.missing == missing_event;
    if (changed_in_window(counts->epoch, FACT_CPUID) || changed_in_window(counts->epoch, FACT_SMT))
        withhold_because(shares, 0, "the CPU or its SMT setting changed within the window");
    else if (slots.missing)
        withhold_because(shares, 0, "%s", reason_of(slots).text);
    else if (slots.value * reader->coverage < TOPDOWN_LEAST_SLOTS)
        withhold_because(shares, 0, "too few slots were counted (%.0f, under %d)", slots.value * reader->coverage,
                         TOPDOWN_LEAST_SLOTS);
    return !shares->reason.text[0];
}

static void compute_shares(CountReader *reader, unsigned level, Origin preferred, TopdownShares *ret) {
    *ret = (TopdownShares){0};
    withhold(ret, 0, N_TMA_NODES);
    count_reader_begin(reader);
    if (!check_slots(reader, preferred, ret))
        return;

    /* One share alone cannot be checked, so level 1 is shown whole or not at all. */
    Operand failure = evaluate_level(reader, 0, N_TMA_LEVEL_1, preferred, ret);
    ret->lacks_events = failure.missing == missing_event;
    if (failure.missing)
        withhold_because(ret, 0, "%s", reason_of(failure).text);
    if (failure.missing ? failure.missing != missing_event
                        : !check_level_1(ret) || !check_slots(reader, preferred, ret))
        return;
    ret->coverage = failure.missing ? 0 : reader->coverage;
    if (level < 2)
        return;

    failure = evaluate_level(reader, N_TMA_LEVEL_1, N_TMA_NODES, preferred, ret);
    if (failure.missing && !ret->reason.text[0])
        snprintf(ret->reason.text, sizeof ret->reason.text, "level 2: %s", reason_of(failure).text);
    ret->coverage = reader->coverage;
    check_bounds(ret, N_TMA_LEVEL_1, N_TMA_NODES, LEVEL_2_TOLERANCE);
}

static void read_saved_shares(CountReader *reader, unsigned level, TopdownShares *ret) {
    *ret = (TopdownShares){.coverage = 1, .slots = NAN, .is_saved = true};
    ret->remark = "The shares are those that perf printed; the file lacks their counts.";
    withhold(ret, 0, N_TMA_NODES);
    for (TmaNode node = 0; node < (level < 2 ? N_TMA_LEVEL_1 : N_TMA_NODES); node++) {
        size_t column = find_saved(&reader->counts, node, reader->evaluator.unit);
        const uint64_t *cell = column == NO_COLUMN ? NULL : counts_cell(&reader->counts, reader->row, column);
        uint64_t n_readings = cell ? cell[SAVED_SHARE_READINGS] : 0;
        if (n_readings == 1) {
            ret->percent[node] = (double)cell[SAVED_SHARE_PARTS] / PERF_STAT_UNIT_PARTS - SAVED_SHARE_OFFSET;
            ret->coverage = fmin(ret->coverage, (double)cell[SAVED_SHARE_COVERAGE_PARTS] / PERF_STAT_UNIT_PARTS);
        } else if (n_readings > 1) {
            withhold_because(ret, 0,
                             "perf printed shares without counts, and those of several intervals or rows "
                             "cannot be added up; save with -M TopdownL1");
            return;
        } else if (node < N_TMA_COMMON) {
            withhold_because(ret, 0, "perf printed no share for %s here", tma_nodes[node].title);
            return;
        }
    }
    if (level > 1 && isnan(ret->percent[TMA_FETCH_LATENCY]))
        snprintf(ret->reason.text, sizeof ret->reason.text, "level 2: perf did not print it");
    if (check_level_1(ret))
        check_bounds(ret, N_TMA_LEVEL_1, N_TMA_NODES, LEVEL_2_TOLERANCE);
}

void topdown_of_pmu(CountReader *reader, unsigned level, Origin preferred, TopdownShares *ret) {
    compute_shares(reader, level, preferred, ret);
    if (ret->lacks_events && reader->row != NO_ROW && has_saved_shares(&reader->counts))
        read_saved_shares(reader, level, ret);
}

static void weigh_pmus(const TopdownShares *parts, const char *const *pmus, size_t n_parts, TopdownShares *ret) {
    *ret = (TopdownShares){.coverage = 1};
    for (size_t i = 0; i < n_parts; i++)
        ret->slots += isnan(parts[i].slots) ? 0 : parts[i].slots;

    double weights = 0;
    for (size_t i = 0; i < n_parts; i++) {
        const TopdownShares *part = &parts[i];
        double weight = part->slots / ret->slots;
        if (weight < NEGLIGIBLE_WEIGHT)
            continue;
        weights += weight;
        for (TmaNode node = 0; node < N_TMA_NODES; node++) {
            ret->percent[node] += weight * part->percent[node];
            ret->is_high[node] |= weight > 0.5 && part->is_high[node];
        }
        ret->coverage = fmin(ret->coverage, part->coverage);
        ret->remark = ret->remark ? ret->remark : part->remark;
        if (part->reason.text[0])
            snprintf(ret->reason.text, sizeof ret->reason.text, "%s: %s", pmus[i], part->reason.text);
    }
    for (TmaNode node = 0; node < N_TMA_NODES; node++)
        ret->percent[node] /= weights;
}

void topdown_of_row(CountReader *reader, size_t row, unsigned level, TopdownShares *ret) {
    const Counts *counts = &reader->counts;
    TopdownShares parts[COUNT_PMU_LIMIT];
    const char *pmus[COUNT_PMU_LIMIT];
    size_t n_parts = 0;
    double coverages = 0;
    bool lacks_slots = false;
    for (size_t i = 0; i < counts->columns.n_pmus; i++) {
        count_reader_choose(reader, row, counts->columns.pmus[i]);
        bool is_fallback = n_parts == 0 && i + 1 == counts->columns.n_pmus;
        if (!is_fallback && !count_reader_pmu_ran(reader, counts->is_saved))
            continue;
        pmus[n_parts] = counts->columns.pmus[i];
        topdown_of_pmu(reader, level, ORIGIN_BUILT_IN, &parts[n_parts]);
        lacks_slots |= parts[n_parts].is_saved;
        coverages += parts[n_parts++].coverage;
    }
    if (n_parts == 1) {
        *ret = parts[0];
        return;
    }
    weigh_pmus(parts, pmus, n_parts, ret);
    /* Counting a task, perf scales each PMU's counts as if it had run on that kind of core all the time. */
    bool is_of_task = counts->is_saved && counts->grouping == GROUP_ALL_CPUS && !*counts->cgroups->paths.items[row] &&
                      coverages <= 1.005;
    if ((is_of_task || lacks_slots) && !ret->reason.text[0])
        withhold_because(ret, 0,
                         "these counts do not tell how the time was split between the kinds of core; "
                         "`stat -M TopdownL1` shows each");
}

int topdown_of_cgroups(const Epoch *epoch, const char *const *paths, size_t n_paths, TopdownShares *ret, Error *error) {
    CLEANUP(stat_cgroups_clear) StatCgroups cgroups = {0};
    CLEANUP(count_reader_close) CountReader reader = {.counts.epoch = epoch};
    int r = topdown_may_be_available(epoch) ? stat_cgroups_open(&cgroups, &epoch, 1, error)
                                            : topdown_check_available(&reader.counts, error);
    for (size_t i = 0; i < n_paths && r >= 0; i++)
        r = stat_cgroups_add(&cgroups, paths[i], error);
    if (r >= 0)
        r = count_reader_open(&reader, epoch, &(MachineHints){0}, GROUP_ALL_CPUS, &cgroups, error);
    if (r >= 0)
        r = topdown_check_available(&reader.counts, error);
    for (size_t i = 0; i < n_paths && r >= 0; i++) {
        topdown_of_row(&reader, i, 1, &ret[i]);
        ret[i].remark = NULL;
    }
    return r >= 0 && reader.counts.columns.texts.failed ? error_no_memory(error) : r;
}
