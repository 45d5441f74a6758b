#include "report/sched/sched-notes.h"

#include <string.h>

typedef struct Omission {
    size_t column;
    const char *what;
    const char *consequence;
} Omission;

static const Omission omissions[] = {
    {SCHED_OFFLINE_NS, "readings are missing (offline)", "that stretch is left out"},
    {SCHED_SWITCHED_OFF_NS, "statistics were switched off (kernel.sched_schedstats)",
     "that stretch is left out of all but rq_cpu_time, run_delay and pcount"},
    {SCHED_REBUILT_NS, "domain counters were reset (hotplug or a cpuset change)",
     "that stretch is left out of the domains"},
    {SCHED_BACKWARDS_NS, "a counter ran backwards", "that stretch is left out"},
};

static const char *side_prefix(const SchedView *view, size_t side) {
    if (view->n_sides == 1)
        return "";
    return side == 0 ? "in the baseline, " : "in the current window, ";
}

/* A CPU that was offline for a whole epoch has no row in it. The probe times CPUs by a clock of its own. */
static uint64_t omitted_ns(const uint64_t *values, size_t column, uint64_t window_ns) {
    uint64_t online_ns = value_merge(MERGE_SUM, values[SCHED_TIMES_COVERED_NS], values[SCHED_BACKWARDS_NS]);
    if (column == SCHED_OFFLINE_NS && online_ns < window_ns - window_ns / 20)
        return window_ns - online_ns;
    return values[column];
}

static void note_omission(SchedView *view, size_t side, const Omission *omission) {
    const Table *rows = &view->sides[side].epoch->tables[SECTION_SCHED_CPUS];
    CLEANUP(cpuset_clear) CpuSet affected = {0};
    uint64_t longest_ns = 0;
    for (size_t row = 0; row < rows->n_rows; row++) {
        uint32_t cpu = table_keys(rows, row)[0];
        uint64_t ns = omitted_ns(table_values(rows, row), omission->column, rows->covered_ns);
        if (ns == 0 || (omission->column != SCHED_OFFLINE_NS && !cpuset_has(&view->sides[side].cpus, cpu)))
            continue;
        view->notes.failed |= cpuset_add(&affected, cpu) < 0;
        longest_ns = MAX(longest_ns, ns);
    }
    AUTO_FREE char *list = cpuset_format(&affected);
    view->notes.failed |= !list;
    if (list && longest_ns > 0)
        texts_format(&view->notes, "%s%s on CPU%s %s; %s (%.3g%% of the time)", side_prefix(view, side), omission->what,
                     cpuset_count(&affected) > 1 ? "s" : "", list, omission->consequence,
                     100 * (double)longest_ns / (double)MAX(rows->covered_ns, longest_ns));
}

static const char *why_unmeasured(const SchedSide *side) {
    const char *reason = facts_unavailable(side->epoch, "schedstat");
    return reason || side->measured ? reason : "scheduler statistics were not measured";
}

static void note_unmeasured(SchedView *view) {
    const char *reasons[] = {why_unmeasured(&view->sides[0]), why_unmeasured(&view->sides[view->n_sides - 1])};
    bool is_shared = reasons[0] && reasons[1] && strcmp(reasons[0], reasons[1]) == 0;
    for (size_t side = 0; side < N_ELEMENTS(reasons); side++)
        if (reasons[side])
            texts_format(&view->notes, "%s%s", is_shared ? "" : side_prefix(view, side), reasons[side]);
}

static bool any_rates(const SchedView *view) {
    for (size_t i = 0; i < view->n_groups; i++)
        for (size_t j = 0; j < view->groups[i].tables.n; j++)
            for (FieldClass class = 0; class < N_FIELD_CLASSES; class ++)
                if (sched_compares_rates(view, &view->groups[i].tables.items[j], class))
                    return true;
    return false;
}

/* Two files of one kernel have one HZ, whatever it is. */
static bool same_kernel(const SchedView *view) {
    const char *first = facts_get(view->sides[0].epoch, FACT_KERNEL);
    const char *second = facts_get(view->sides[1].epoch, FACT_KERNEL);
    return first && second && strcmp(first, second) == 0;
}

static void note_comparison(SchedView *view) {
    Texts *notes = &view->notes;
    if (view->sides[0].time_scale == 0 || view->sides[1].time_scale == 0) {
        texts_keep(notes, "counts over an unknown time cannot be compared; for what happened between two dumps, run "
                          "`cat BEFORE AFTER | perfcmpctl report -i -`");
        return;
    }
    if (any_rates(view) && view->request.totals)
        texts_keep(notes, "where a stretch is left out, PCT_CHANGE takes it to have been like the rest");
    else if (any_rates(view))
        texts_keep(notes, "where the sides differ in length by over 1%, PCT_CHANGE compares rates; COUNT1 and COUNT2 "
                          "stay counts");
    if (view->in_jiffies && !same_kernel(view))
        texts_keep(notes, "lengths are compared in jiffies, as a file does not record HZ; if the kernels differ in it, "
                          "give --hz A,B");
    if (view->levels.paired_by_order)
        texts_keep(notes, "domains that have no name and span other CPUs on each side are paired by their order");
}

int sched_notes_add(SchedView *view) {
    note_unmeasured(view);
    for (size_t side = 0; side < view->n_sides; side++) {
        if (view->sides[side].since_boot)
            texts_format(&view->notes,
                         "%sa single dump gives totals since boot, over an unknown time; 32-bit counters may have "
                         "wrapped or been reset",
                         side_prefix(view, side));
        for (size_t i = 0; i < N_ELEMENTS(omissions); i++)
            note_omission(view, side, &omissions[i]);
    }
    if (view->sides[0].measured && view->sides[1].measured)
        note_comparison(view);
    return view->notes.failed ? -ENOMEM : 0;
}
