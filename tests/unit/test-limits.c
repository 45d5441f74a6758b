/* Predictions of throttling, against a queue that is simulated millisecond by millisecond under the limit itself. */
#include <math.h>

#include "analysis/cgroup-commands.h"
#include "analysis/limit-curve.h"
#include "bpf/periods-shared.h"
#include "collect/cgroups/limit-replay.h"
#include "model/section-facts.h"
#include "tests/support/seeded.h"
#include "tests/support/staged-load.h"
#include "tests/support/unit.h"

#define PATH "/web"
#define PERIOD_MS 100
#define N_PERIODS 6000
/* The kernel's periods do not begin with ours. */
#define PHASE_MS 37
/* The kernel's min_cfs_rq_runtime. */
#define KEPT_MS 1

typedef struct Load {
    uint64_t seed; /* 0 for arrivals at even intervals */
    double gap_ms;
    unsigned batch;
    double work_ms; /* not round, or requests would often fill a quota exactly */
    unsigned n_threads;
} Load;

static const Load loads[] = {
    {1, 40, 1, 9.73, 1},  {2, 20, 1, 19.3, 4},   {0, 143, 1, 38.7, 1},   {0, 313.7, 4, 29.3, 4},
    {3, 400, 8, 9.73, 1}, {4, 400, 16, 14.7, 4}, {0, 337.8, 1, 39.7, 1}, {0, 261.8, 1, 19.7, 1},
};

static double mean_cpus(Load load) {
    return load.batch * load.work_ms / load.gap_ms;
}

typedef struct Run {
    Period periods[N_PERIODS];
    unsigned n_counted; /* as in cpu.stat */
    unsigned n_throttled;
} Run;

/* With a limit of INFINITY too. Returns the share of periods that were throttled. */
static double simulate(Load load, double cpus, double burst_cpus, Run *run) {
    *run = (Run){0};
    double due_ms = 0, backlog_ms = 0, quota_ms = 0;
    bool ran = false, ran_before = false, was_throttled = false;
    for (unsigned ms = 0; ms < N_PERIODS * PERIOD_MS; ms++) {
        if (ms % PERIOD_MS == PHASE_MS) {
            run->n_counted += ran || ran_before;
            run->n_throttled += was_throttled;
            ran_before = ran;
            ran = was_throttled = false;
            quota_ms = fmin(quota_ms + cpus * PERIOD_MS, (cpus + burst_cpus) * PERIOD_MS + KEPT_MS);
        }
        while (due_ms <= ms) {
            backlog_ms += load.batch * load.work_ms;
            due_ms += load.gap_ms * (load.seed ? -log(seeded_uniform(&load.seed)) : 1);
        }
        double wanted_ms = fmin(fmin(ceil(backlog_ms / load.work_ms), load.n_threads), backlog_ms);
        double used_ms = ms < PHASE_MS ? wanted_ms : fmin(wanted_ms, quota_ms);
        backlog_ms -= used_ms;
        quota_ms -= used_ms;
        ran |= used_ms > 0;
        was_throttled |= used_ms < wanted_ms - 1e-9;
        run->periods[ms / PERIOD_MS].used += used_ms / PERIOD_MS;
        run->periods[ms / PERIOD_MS].wanted += wanted_ms / PERIOD_MS;
    }
    return (double)run->n_throttled / run->n_counted;
}

static double true_share(Load load, double cpus, double burst_cpus) {
    static Run run;
    return simulate(load, cpus, burst_cpus, &run);
}

/* As the sum of epochs of so many periods each. */
static void read_curve_in(Epoch *epoch, const Period *periods, size_t n_periods, size_t n_in_epoch, LimitCurve *ret) {
    CLEANUP(limit_replay_clear) LimitReplay replay = {0};
    Table *demand = &epoch->tables[SECTION_DEMAND];
    Name name;
    stage_run(epoch, PATH, 0.01);
    require(names_find(&epoch->names, PATH, &name));
    demand->covered_ns = epoch->header.covered_ns;
    for (size_t i = 0; i < n_periods; i += n_in_epoch)
        require(limit_replay(&replay, periods + i, MIN(n_in_epoch, n_periods - i), name, demand) == 0);
    CLEANUP(frame_clear) Frame frame = {0};
    require(frame_build(&frame, epoch, CURVE_SECTIONS, NULL) == 0);
    const CgroupNode *node = cgroup_tree_find(&frame.tree, PATH);
    require(node);
    limit_curve_read(&frame, cgroup_alone(node), node, ret);
}

static void read_curve(const Period *periods, size_t n_periods, size_t n_in_epoch, LimitCurve *ret) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, (int64_t)(n_periods * USE_PERIOD_NS));
    read_curve_in(epoch, periods, n_periods, n_in_epoch, ret);
}

static void curve_under(Load load, double cpus, LimitCurve *ret) {
    static Run run;
    simulate(load, cpus, 0, &run);
    read_curve(run.periods, N_PERIODS, 10, ret);
}

TEST(an_unlimited_run_predicts_any_limit_to_three_points) {
    for (const Load *load = loads; load < loads + N_ELEMENTS(loads); load++) {
        LimitCurve curve;
        curve_under(*load, INFINITY, &curve);
        for (unsigned rung = 0; rung < N_RUNGS; rung++) {
            double cpus = rung_cpus(rung);
            if (cpus < 1.1 * mean_cpus(*load) || cpus > load->n_threads)
                continue;
            Prediction prediction = limit_predict(&curve, cpus);
            double truth = true_share(*load, cpus, 0);
            if (!(fabs(prediction.share - truth) <= 0.03 && prediction.low == prediction.high))
                fail_msg("load %td at %g CPUs: %g for %g", load - loads, cpus, prediction.share, truth);
        }
    }
}

TEST(a_throttled_run_gives_bounds_that_hold_and_a_limit_that_does) {
    static const double factors[] = {1.25, 1.6, 2, 2.5};
    for (size_t i = 0; i < N_ELEMENTS(loads) * N_ELEMENTS(factors); i++) {
        const Load *load = &loads[i / N_ELEMENTS(factors)];
        double limit_cpus = factors[i % N_ELEMENTS(factors)] * mean_cpus(*load);
        LimitCurve curve;
        curve_under(*load, limit_cpus, &curve);
        double least_cpus = 0;
        for (unsigned rung = 0; rung < N_RUNGS && least_cpus == 0; rung++) {
            double cpus = rung_cpus(rung);
            if (cpus < 1.4 * mean_cpus(*load))
                continue;
            Prediction prediction = limit_predict(&curve, cpus);
            double truth = true_share(*load, cpus, 0);
            if (cpus > limit_cpus && !(prediction.low <= truth + 0.01 && truth - 0.01 <= prediction.high))
                fail_msg("load %td at %g CPUs: %g to %g for %g", load - loads, cpus, prediction.low, prediction.high,
                         truth);
            least_cpus = truth <= DEFAULT_THROTTLED_TARGET ? cpus : 0;
        }
        Recommendation advised = limit_recommend(&curve, DEFAULT_THROTTLED_TARGET);
        /* Near saturation, spells of throttling run into each other and hide more. */
        assert_true(advised.cpus <= (limit_cpus < 1.5 * mean_cpus(*load) ? 2 : 1.5) * least_cpus);
        assert_true(true_share(*load, advised.cpus, 0) <= DEFAULT_THROTTLED_TARGET);
    }
}

TEST(the_recommendation_meets_its_target_with_little_to_spare_and_so_does_a_burst) {
    static const double targets[] = {0.05, 0.01, 0.001};
    size_t n_bursts = 0;
    for (size_t i = 0; i < N_ELEMENTS(loads) * N_ELEMENTS(targets); i++) {
        Load load = loads[i / N_ELEMENTS(targets)];
        double target = targets[i % N_ELEMENTS(targets)];
        LimitCurve curve;
        curve_under(load, INFINITY, &curve);
        Recommendation advised = limit_recommend(&curve, target);
        assert_int_equal(advised.verdict, LIMIT_RECOMMENDED);
        /* Another sample of the same load. */
        load.seed *= 1000;
        assert_true(true_share(load, advised.cpus, 0) <= target);
        assert_true(true_share(load, advised.cpus / 1.5, 0) > target);
        n_bursts += isnan(advised.burst_cpus) ? 0U : 1U;
        assert_true(isnan(advised.burst_cpus) || true_share(load, advised.burst_cpus, advised.burst_cpus) <= target);
    }
    assert_true(n_bursts > 0);
}

TEST(counts_do_not_depend_on_where_epochs_end) {
    static Run run;
    simulate(loads[5], 0.8, 0, &run);
    LimitCurve whole, parts;
    read_curve(run.periods, N_PERIODS, N_PERIODS, &whole);
    read_curve(run.periods, N_PERIODS, 3, &parts);
    assert_true(whole.counts[0][DEMAND_HIGH_THROTTLED] > 0);
    assert_memory_equal(whole.counts, parts.counts, sizeof whole.counts);
}

TEST(a_short_window_recommends_nothing) {
    static Run run;
    simulate(loads[0], INFINITY, 0, &run);
    LimitCurve curve;
    read_curve(run.periods, 90, 10, &curve);
    assert_int_equal(limit_recommend(&curve, 0.01).verdict, LIMIT_TOO_SHORT);
    assert_true(isnan(limit_recommend(&curve, 0.01).cpus));
    assert_int_equal(limit_recommend(&curve, 0.05).verdict, LIMIT_RECOMMENDED);
}

TEST(a_spinner_that_runs_only_when_its_overruns_are_paid_off_is_unbounded) {
    static Period periods[N_PERIODS];
    for (size_t i = 0; i < N_PERIODS; i++)
        periods[i] = (Period){.used = i % 4 == 0 ? 0.04 : 0, .wanted = i % 4 == 0 ? 1 : 0};
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, (int64_t)(N_PERIODS * USE_PERIOD_NS));
    stage_settings(epoch, PATH, PATH, 100, 0.01);
    stage_wait(epoch, PATH, BLAME_THROTTLED, PATH, 0.99);
    Name name;
    uint64_t *throttling;
    require(names_find(&epoch->names, PATH, &name));
    require((throttling = table_row(&epoch->tables[SECTION_THROTTLING], KEYS(name))));
    throttling[THROTTLING_PERIODS] = throttling[THROTTLING_THROTTLED_PERIODS] = N_PERIODS;
    epoch->tables[SECTION_THROTTLING].covered_ns = epoch->header.covered_ns;
    LimitCurve curve;
    read_curve_in(epoch, periods, N_PERIODS, 10, &curve);
    assert_int_equal(limit_recommend(&curve, 0.01).verdict, LIMIT_UNBOUNDED);
}

TEST(a_stretch_is_split_at_the_periods_ends) {
    struct period_use use = {0};
    period_use_add(&use, 17 * USE_PERIOD_NS - 5, 18 * USE_PERIOD_NS + 7, false);
    struct period_use expected = {.ran_ns = {5, USE_PERIOD_NS, 7}};
    assert_memory_equal(&use, &expected, sizeof use);
}

#define ID "0123456789ab0123456789ab0123456789ab0123456789ab0123456789abcdef"

TEST(a_setting_is_in_the_terms_of_what_manages_the_cgroup) {
    static const char *const cases[][4] = {
        {"/system.slice/web.service", "", FACT_CPU_CGROUPS_V2,
         "systemctl set-property --runtime web.service CPUQuota=130%"},
        {"/system.slice/a\\x2db.service", "", FACT_CPU_CGROUPS_V1,
         "systemctl set-property --runtime 'a\\x2db.service' CPUQuota=130%"},
        {"/system.slice/docker-" ID ".scope", "", FACT_CPU_CGROUPS_V2, "docker update 0123456789ab --cpus 1.3"},
        {"/machine.slice/libpod-" ID ".scope", "", FACT_CPU_CGROUPS_V2, "podman update 0123456789ab --cpus 1.3"},
        {"/machine.slice/libpod-" ID ".scope/container", "", FACT_CPU_CGROUPS_V2,
         "podman update 0123456789ab --cpus 1.3"},
        {"/kubepods.slice/app.scope", "pod:shop/web", FACT_CPU_CGROUPS_V2, ""},
        {"/user.slice/user@1.service/a.service", "", FACT_CPU_CGROUPS_V2,
         "echo 130000 100000 > /cg/user.slice/user@1.service/a.service/cpu.max"},
        {"/it's $(id)", "", FACT_CPU_CGROUPS_V1, "echo 130000 > '/cg/it'\\''s $(id)/cpu.cfs_quota_us'"},
        {"/a\x1b", "", FACT_CPU_CGROUPS_V2, ""},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
        stage_run(epoch, cases[i][0], 1);
        stage_settings(epoch, cases[i][0], cases[i][1], 100, 0.5);
        stage_cpu(epoch, 0, 1, 0, 0);
        stage_cpu(epoch, 1, 0, 0, 0);
        require(facts_add(epoch, cases[i][2], "/cg") >= 0);
        CLEANUP(frame_clear) Frame frame = {0};
        CLEANUP(buffer_clear) Buffer command = {0};
        require(frame_build(&frame, epoch, CURVE_SECTIONS, NULL) == 0);
        require(command_for_limit(epoch, &frame.tree.nodes[frame.tree.n_nodes - 1], 1.3, &command) >= 0);
        assert_string_equal(command.data ?: "", cases[i][3]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unlimited_run_predicts_any_limit_to_three_points),
        cmocka_unit_test(a_throttled_run_gives_bounds_that_hold_and_a_limit_that_does),
        cmocka_unit_test(the_recommendation_meets_its_target_with_little_to_spare_and_so_does_a_burst),
        cmocka_unit_test(counts_do_not_depend_on_where_epochs_end),
        cmocka_unit_test(a_short_window_recommends_nothing),
        cmocka_unit_test(a_spinner_that_runs_only_when_its_overruns_are_paid_off_is_unbounded),
        cmocka_unit_test(a_stretch_is_split_at_the_periods_ends),
        cmocka_unit_test(a_setting_is_in_the_terms_of_what_manages_the_cgroup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
