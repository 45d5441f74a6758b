#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "report/export/exposition.h"

typedef struct TotalsFamily {
    MetricFamily metric;
    const char *detail_label;
} TotalsFamily;

#define COUNTER(name, help, detail_label) \
    { {(name), METRIC_COUNTER, (help)}, (detail_label) }

static const TotalsFamily families[N_FAMILIES] = {
    [FAMILY_MEASURED] =
        COUNTER("measured_seconds", "Time during which a section of the epochs was measured.", "section"),
    [FAMILY_CAUSES] = COUNTER("run_delay_cause_seconds", "The host's run delay by cause.", "cause"),
    [FAMILY_CPU_ONLINE] = COUNTER("cpu_online_seconds", "Time during which the CPU was online and measured.", NULL),
    [FAMILY_CPU_TIME] = COUNTER("cpu_busy_seconds", "Time that tasks ran on the CPU.", NULL),
    [FAMILY_CPU_RUN_DELAY] = COUNTER("cpu_run_delay_seconds", "Time that runnable tasks waited for the CPU.", NULL),
    [FAMILY_CPU_TIMESLICES] = COUNTER("cpu_timeslices", "Times that a task got the CPU.", NULL),
    [FAMILY_CPU_STEAL] = COUNTER("cpu_steal_seconds", "Time that the hypervisor kept the CPU.", NULL),
    [FAMILY_CPU_IRQ] = COUNTER("cpu_irq_seconds", "Time that the CPU spent in hard interrupts.", NULL),
    [FAMILY_CPU_SOFTIRQ] = COUNTER("cpu_softirq_seconds", "Time that the CPU spent in softirqs.", NULL),
    [FAMILY_BLAME] = COUNTER("blame_seconds", "Time that one workload waited for a CPU which another held.", "victim"),
    [FAMILY_CGROUP_INFO] = {{"cgroup_info", METRIC_GAUGE, "The name and the workload of a cgroup; always 1."}, "name"},
    [FAMILY_CGROUP_EVENTS] = COUNTER("cgroup_events", "Performance counter events, scaled for multiplexing.", "event"),
    [FAMILY_CGROUP_SLOTS] = COUNTER("cgroup_topdown_slots", "Pipeline slots by topdown category.", "category"),
};

static const MetricFamily left_out = {"cgroups_without_series", METRIC_GAUGE,
                                      "Active cgroups beyond the limit, which count only in their ancestors."};

static TotalsFamily describe(Family family) {
    if (family < FAMILY_FIELDS || family >= FAMILY_CGROUP_EVENTS)
        return families[family];
    const FieldInfo *info = &fields[family - FAMILY_FIELDS];
    return (TotalsFamily){{info->family, family == FAMILY_CGROUP_WAITS ? METRIC_HISTOGRAM : METRIC_COUNTER, info->help},
                          info == &fields[FIELD_RUN_DELAY] ? "cause"
                          : info->kind                     ? "kind"
                                                           : NULL};
}

static int compare_series(const void *a, const void *b, void *totals) {
    SeriesKey left = totals_series_key(totals, *(const size_t *)a);
    SeriesKey right = totals_series_key(totals, *(const size_t *)b);
    int order = COMPARE(left.family, right.family);
    if (!order)
        order = strverscmp(left.subject, right.subject);
    if (!order)
        order = strcmp(left.detail, right.detail);
    return order ? order : COMPARE(left.part, right.part);
}

static void add_wait_part(Exposition *exposition, const TotalsFamily *family, const SeriesKey *key, uint64_t value) {
    const MetricFamily *metric = &family->metric;
    const Label cgroup[] = {{"cgroup", key->subject}, {0}};
    if (key->part == WAIT_SUM_PART) {
        exposition_add_sample(exposition, metric, "_sum", cgroup, value);
        return;
    }

    bool is_last = key->part + 1 == N_WAIT_PARTS;
    Word end =
        is_last ? word_format("+Inf") : word_format("%.10g", (double)wait_part_end_ns(key->part) / NS_PER_SECOND);
    exposition_add_sample(exposition, metric, "_bucket", (const Label[]){cgroup[0], {"le", end.text}, {0}}, value);
    if (is_last)
        exposition_add_sample(exposition, metric, "_count", cgroup, value);
}

static void add_series(Exposition *exposition, const TotalsFamily *family, const SeriesKey *key, uint64_t value) {
    Label labels[4] = {{0}};
    size_t n = 0;
    if (key->family >= FAMILY_CPU_ONLINE)
        labels[n++] = (Label){key->family >= FAMILY_CGROUP_INFO ? "cgroup"
                              : key->family == FAMILY_BLAME     ? "culprit"
                                                                : "cpu",
                              key->subject};
    if (family->detail_label)
        labels[n++] = (Label){family->detail_label, key->detail};
    if (key->workload)
        labels[n] = (Label){"workload", key->workload};
    exposition_add_sample(exposition, &family->metric, NULL, labels, value);
}

void exposition_add_totals(Exposition *exposition, const Totals *totals) {
    size_t n = totals->series.n_rows;
    AUTO_FREE size_t *order = calloc(n + 1, sizeof *order);
    if (!order) {
        exposition->failed = true;
        return;
    }
    for (size_t i = 0; i < n; i++)
        order[i] = i;
    qsort_r(order, n, sizeof *order, compare_series, (void *)totals);

    Family current = N_FAMILIES;
    for (size_t i = 0; i < n; i++) {
        SeriesKey key = totals_series_key(totals, order[i]);
        TotalsFamily family = describe(key.family);
        if (key.family != current)
            exposition_begin_family(exposition, &family.metric);
        current = key.family;
        (current == FAMILY_CGROUP_WAITS ? add_wait_part : add_series)(exposition, &family, &key,
                                                                      *table_values(&totals->series, order[i]));
    }
    exposition_begin_family(exposition, &left_out);
    exposition_add_sample(exposition, &left_out, NULL, NULL, totals->n_left_out);
}
