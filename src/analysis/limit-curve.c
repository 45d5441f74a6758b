#include "analysis/limit-curve.h"

#include <math.h>

#include "base/clock.h"
#include "bpf/periods-shared.h"

/* The kernel hands quota to each CPU in slices of 5 ms, which the replay leaves out. Below this, that matters. */
#define LEAST_RECOMMENDED_CPUS 0.1
#define HEADROOM 1.05
/* A burst is worth its setting if it saves a quarter of the limit. */
#define BURST_SAVING 0.75

double cgroup_limit_cpus(const CgroupNode *node) {
    uint64_t period_ns = node->info[CGROUP_INFO_PERIOD_NS];
    return period_ns > 0 ? (double)node->info[CGROUP_INFO_QUOTA_NS] / (double)period_ns : 0;
}

static void add_counts(const Epoch *epoch, const char *path, LimitCurve *curve) {
    Name name;
    uint64_t sums[N_DEMAND_VALUES] = {0};
    if (!names_find(&epoch->names, path, &name))
        return;
    for (unsigned rung = N_RUNGS; rung-- > 0;) {
        const uint64_t *values = table_find(&epoch->tables[SECTION_DEMAND], KEYS(name, rung + 1));
        if (values)
            values_merge(&demand_schema, sums, values);
        values_merge(&demand_schema, curve->counts[rung], sums);
    }
}

static double n_active_periods(const LimitCurve *curve) {
    return (double)curve->counts[N_RUNGS - 1][DEMAND_LOW_PERIODS];
}

/* It ran nearly all the time, and was either always throttled or hardly ever slept. */
static bool is_unbounded(const LimitCurve *curve, const Figures *figures, const CgroupNode *node) {
    const uint64_t *usage = figures->sums.usage;
    double window_ns = (double)figures->of[FIELD_CPU_TIME].covered_ns;
    double runnable_ns = (double)usage[USAGE_CPU_TIME_NS] + (double)figures->of[FIELD_RUN_DELAY].value;
    double period_ns = (double)node->info[CGROUP_INFO_PERIOD_NS];
    double throttled_ns = (double)figures->of[FIELD_LIMIT_HITS].value * period_ns;
    /* While it pays off an overrun of its quota it does not run, but the kernel goes on counting periods. */
    bool is_active = n_active_periods(curve) >= 0.8 * curve->n_window_periods ||
                     (double)figures->of[FIELD_LIMIT_PERIODS].value * period_ns >= 0.8 * window_ns;
    return is_active && runnable_ns >= window_ns / 2 &&
           ((curve->throttled_share >= 0.95 && throttled_ns >= 0.8 * window_ns) || hardly_sleeps(figures));
}

void limit_curve_read(const Frame *frame, CgroupSet replicas, const CgroupNode *node, LimitCurve *ret) {
    *ret = (LimitCurve){
        .n_window_periods = (double)frame->epoch->tables[SECTION_DEMAND].covered_ns / USE_PERIOD_NS,
        .limit_cpus = cgroup_limit_cpus(node),
        .throttled_share = NAN,
    };
    for (size_t i = 0; i < replicas.n_paths; i++)
        add_counts(frame->epoch, replicas.paths[i], ret);
    Figures figures = frame_figures(frame, (Scope){replicas});
    Amount periods = figures.of[FIELD_LIMIT_PERIODS];
    if (periods.covered_ns > 0 && periods.value > 0)
        ret->throttled_share = fmin((double)figures.of[FIELD_LIMIT_HITS].value / (double)periods.value, 1);
    /* A share far from the replay's was counted under an earlier limit. */
    Prediction own = limit_predict(ret, fmin(fmax(ret->limit_cpus, rung_cpus(0)), rung_cpus(N_RUNGS - 1)));
    ret->limit_is_comparable =
        node->info[CGROUP_INFO_PERIOD_NS] == LIMIT_PERIOD_NS && (double)periods.value >= 0.9 * n_active_periods(ret) &&
        ret->throttled_share <= 1.5 * own.high + 0.01 && ret->throttled_share >= own.low / 1.5 - 0.01;
    ret->is_unbounded = ret->n_window_periods > 0 && is_unbounded(ret, &figures, node);
}

/* The high columns lack a spell of throttling that was still going on, which may be all that there was. */
static Prediction predict_rung(const LimitCurve *curve, unsigned rung) {
    const uint64_t *counts = curve->counts[rung];
    if (counts[DEMAND_LOW_PERIODS] == 0)
        return (Prediction){NAN, NAN, NAN};
    double low = fmin((double)counts[DEMAND_LOW_THROTTLED] / (double)counts[DEMAND_LOW_PERIODS], 1);
    double high = fmin((double)counts[DEMAND_HIGH_THROTTLED] / (double)counts[DEMAND_HIGH_PERIODS], 1);
    return (Prediction){(low + fmax(low, high)) / 2, low, fmax(low, high)};
}

Prediction limit_predict(const LimitCurve *curve, double cpus) {
    unsigned rung = 1;
    while (rung < N_RUNGS - 1 && rung_cpus(rung) < cpus)
        rung++;
    double part = (cpus - rung_cpus(rung - 1)) / (rung_cpus(rung) - rung_cpus(rung - 1));
    Prediction a = predict_rung(curve, rung - 1), b = predict_rung(curve, rung);
    Prediction between = {a.share * (1 - part) + b.share * part, a.low * (1 - part) + b.low * part,
                          a.high * (1 - part) + b.high * part};
    if (!curve->limit_is_comparable || fabs(cpus - curve->limit_cpus) > 0.001 * cpus)
        return between;
    return (Prediction){curve->throttled_share, fmin(between.low, curve->throttled_share),
                        fmax(between.high, curve->throttled_share)};
}

/* Two standard deviations above a count whose events come in pairs, as the next window may well have. */
static double with_margin(uint64_t n_throttled) {
    return (double)n_throttled + 2 * sqrt(2 * (double)n_throttled);
}

static bool meets(const uint64_t *counts, double target, size_t column) {
    double n_periods = (double)counts[column == DEMAND_LOW_THROTTLED ? DEMAND_LOW_PERIODS : DEMAND_HIGH_PERIODS];
    /* The high bound is a margin in itself. */
    return (column == DEMAND_HIGH_THROTTLED ? (double)counts[column] : with_margin(counts[column])) <=
           target * n_periods;
}

static double least_limit(const LimitCurve *curve, double target, size_t column) {
    unsigned rung = N_RUNGS - 1;
    while (rung > 0 && meets(curve->counts[rung - 1], target, column))
        rung--;
    double wanted = fmax((column == DEMAND_HIGH_THROTTLED ? 1 : HEADROOM) * rung_cpus(rung), LEAST_RECOMMENDED_CPUS);
    while (rung < N_RUNGS - 1 && rung_cpus(rung) < wanted)
        rung++;
    return rung_cpus(rung);
}

Recommendation limit_recommend(const LimitCurve *curve, double target) {
    if (curve->n_window_periods == 0)
        return (Recommendation){LIMIT_NOT_MEASURED, NAN, NAN};
    const uint64_t *top = curve->counts[N_RUNGS - 1];
    if (curve->is_unbounded || !meets(top, target, DEMAND_LOW_THROTTLED) || !meets(top, target, DEMAND_HIGH_THROTTLED))
        return (Recommendation){LIMIT_UNBOUNDED, NAN, NAN};
    if (n_active_periods(curve) * target < 1 || top[DEMAND_HIGH_PERIODS] == 0)
        return (Recommendation){LIMIT_TOO_SHORT, NAN, NAN};
    double cpus =
        fmax(least_limit(curve, target, DEMAND_LOW_THROTTLED), least_limit(curve, target, DEMAND_HIGH_THROTTLED));
    double burst_cpus = least_limit(curve, target, DEMAND_THROTTLED_WITH_BURST);
    bool spares_a_raise = burst_cpus <= curve->limit_cpus && curve->limit_cpus < cpus;
    return (Recommendation){LIMIT_RECOMMENDED, cpus,
                            spares_a_raise || burst_cpus <= BURST_SAVING * cpus ? burst_cpus : NAN};
}
