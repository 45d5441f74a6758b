/* The stat and topdown tables of epochs as the daemon makes them. */
#include <math.h>

#include "analysis/topdown.h"
#include "base/clock.h"
#include "model/section-cgroups.h"
#include "pmu/machine.h"
#include "report/stat/stat.h"
#include "tests/support/unit.h"

#define SECOND ((uint64_t)NS_PER_SECOND)
#define GIGA 1e9
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define AUTO_RESULT CLEANUP(stat_result_clear) StatResult

static Name name_of(Epoch *epoch, const char *text) {
    Name name;
    require(names_add(&epoch->names, text, &name) >= 0);
    return name;
}

/* One second on four CPUs: two cores of two threads. */
static Epoch *make_epoch(const char *cpuid, bool smt) {
    Epoch *epoch = epoch_new();
    require(epoch);
    epoch->header = (EpochHeader){1, 1, 1, {0, NS_PER_SECOND}, .covered_ns = SECOND};
    for (Section section = 0; section < N_SECTIONS; section++)
        epoch->tables[section].covered_ns = SECOND;
    require(facts_add(epoch, FACT_CPUID, cpuid) >= 0 && facts_add(epoch, FACT_SMT, smt ? "on" : "off") >= 0);
    for (uint32_t cpu = 0; cpu < 4; cpu++)
        require(table_row(&epoch->tables[SECTION_TOPOLOGY], KEYS(cpu, 0, 0, 0, cpu / 2, 3, 0)));
    return epoch;
}

static void add_event(Epoch *epoch, const char *event, const char *problem) {
    uint64_t *values = table_row(&epoch->tables[SECTION_EVENTS], KEYS(name_of(epoch, event), name_of(epoch, problem)));
    require(values);
    values[EVENT_HELD_NS] = SECOND;
}

/* The cgroup ran for the whole second, and the event counted `raw` in a share of it. */
static void count(Epoch *epoch, const char *cgroup, uint32_t cpu, const char *event, double raw, double coverage) {
    uint64_t values[N_COUNT_VALUES];
    count_scale((uint64_t)raw, SECOND, (uint64_t)(coverage * GIGA), values);
    add_event(epoch, event, "");
    Name event_name = name_of(epoch, event), path = name_of(epoch, cgroup);
    require(table_merge_row(&epoch->tables[SECTION_COUNT_CELLS], KEYS(event_name, path, cpu), values) >= 0);
    require(table_merge_row(&epoch->tables[SECTION_COUNTS_BY_CGROUP], KEYS(event_name, path), values) >= 0);
    require(table_merge_row(&epoch->tables[SECTION_COUNTS_BY_CPU], KEYS(event_name, cpu), values) >= 0);
}

static void run_for_a_second(Epoch *epoch, const char *cgroup) {
    uint64_t *usage = table_row(&epoch->tables[SECTION_CGROUPS], KEYS(name_of(epoch, cgroup)));
    require(usage);
    usage[USAGE_CPU_TIME_NS] += SECOND;
}

static int try_query(const Epoch *epoch, StatRequest request, StatResult *ret, Error *error) {
    return stat_query(&request, &epoch, 1, ret, error);
}

static void query(const Epoch *epoch, StatRequest request, StatResult *ret) {
    Error error;
    require_ok(try_query(epoch, request, ret, &error), error);
}

static const StatFigure *figure(const StatResult *result, size_t row, const char *name) {
    size_t column = 0;
    while (column < result->n_columns && strcmp(result->columns[column].name, name) != 0)
        column++;
    require(column < result->n_columns && row < result->n_rows);
    return stat_current(result, row, column);
}

#define assert_figure(result, row, name, expected)                            \
    do {                                                                      \
        double actual = (double)figure((result), (row), (name))->value;       \
        if (!(fabs(actual - (expected)) < 1e-3))                              \
            fail_msg("%s is %f, not %f", (name), actual, (double)(expected)); \
    } while (0)

static void assert_withheld(const StatResult *result, size_t row, const char *name, const char *cause) {
    const StatFigure *withheld = figure(result, row, name);
    require(isnan(withheld->value) && withheld->reason);
    assert_contains(withheld->reason, cause);
}

TEST(counts_are_scaled_per_cpu_and_added_before_ratios) {
    AUTO_EPOCH Epoch *epoch = make_epoch("GenuineIntel-6-3F-2", true);
    count(epoch, "/a/x", 0, "cycles", 1 * GIGA, 1);
    count(epoch, "/a/x", 0, "instructions", 4 * GIGA, 1);
    count(epoch, "/a/y", 1, "cycles", 0.75 * GIGA, 0.25);
    count(epoch, "/a/y", 1, "instructions", 0.5 * GIGA, 0.25);
    count(epoch, "/ab", 2, "cycles", 0, 0);
    count(epoch, "/ab", 2, "instructions", 0, 0);
    AUTO_RESULT result = {0};
    query(epoch, (StatRequest){.grouping = GROUP_BY_CORE, .cgroups = NAMES("/ab", "/a")}, &result);

    assert_int_equal(result.n_rows, 4);
    assert_string_equal(result.rows[2].cgroup, "/a");
    assert_string_equal(result.rows[2].cpus.label.text, "S0-D0-C0");
    assert_figure(&result, 2, "cycles", 4 * GIGA);
    assert_figure(&result, 2, "insn_per_cycle", 1.5);
    assert_true(figure(&result, 2, "cycles")->coverage == 62.5);
    assert_withheld(&result, 3, "cycles", "did not run");
    assert_withheld(&result, 1, "cycles", "never got a counter");
    assert_withheld(&result, 1, "insn_per_cycle", "never got a counter");
}

TEST(a_few_hundred_instructions_in_a_busy_second_give_no_ipc) {
    static const double cycles[] = {3 * GIGA, 20000, 400};
    for (size_t i = 0; i < N_ELEMENTS(cycles); i++) {
        AUTO_EPOCH Epoch *epoch = make_epoch("GenuineIntel-6-3F-2", true);
        run_for_a_second(epoch, "/a");
        count(epoch, "/a", 0, "cycles", cycles[i], 1);
        count(epoch, "/a", 0, "instructions", 300, 1);
        AUTO_RESULT result = {0};
        query(epoch, (StatRequest){.grouping = GROUP_ALL_CPUS, .cgroups = NAMES("/a")}, &result);
        assert_withheld(&result, 0, "insn_per_cycle", "implausible");
    }
}

/* The two groups see different clock rates. Half of the time the sibling is idle, so a cycle has three slots. */
TEST(each_group_is_divided_by_its_own_cycles) {
    AUTO_EPOCH Epoch *epoch = make_epoch("GenuineIntel-6-55-7", true);
    count(epoch, "/a", 0, "cycles", 7 * GIGA, 1);
    count(epoch, "/a", 0, "cpu_clk_unhalted.thread#td1", 1 * GIGA, 0.5);
    count(epoch, "/a", 0, "uops_issued.any#td1", 1.35 * GIGA, 0.5);
    count(epoch, "/a", 0, "uops_retired.retire_slots#td1", 1.2 * GIGA, 0.5);
    count(epoch, "/a", 0, "int_misc.recovery_cycles#td1", 0.0375 * GIGA, 0.5);
    count(epoch, "/a", 0, "cpu_clk_unhalted.thread#td2", 2 * GIGA, 0.4);
    count(epoch, "/a", 0, "idq_uops_not_delivered.core#td2", 1.2 * GIGA, 0.4);
    count(epoch, "/a", 0, "cpu_clk_unhalted.one_thread_active#td2", 5e6, 0.4);
    count(epoch, "/a", 0, "cpu_clk_unhalted.ref_xclk#td2", 1e7, 0.4);
    /* It makes no difference that the second group was added by a reload. */
    Table *events = &epoch->tables[SECTION_EVENTS];
    for (size_t row = events->n_rows - 4; row < events->n_rows; row++)
        table_values(events, row)[EVENT_HELD_NS] /= 2;
    AUTO_RESULT result = {0};
    query(epoch, (StatRequest){.grouping = GROUP_ALL_CPUS, .cgroups = NAMES("/a"), .topdown_level = 1}, &result);

    assert_figure(&result, 0, "retiring", 40);
    assert_figure(&result, 0, "bad_speculation", 10);
    assert_figure(&result, 0, "frontend_bound", 20);
    assert_figure(&result, 0, "backend_bound", 30);
    assert_true(stat_row_coverage(&result, 0, 0) == 40);
    assert_contains(texts_at(&result.remarks, 0), "estimates");
}

static void count_golden_cove(Epoch *epoch, const char *cgroup, double slots, double backend) {
    count(epoch, cgroup, 0, "cpu_core/topdown.slots_p/#td1", slots, 1);
    count(epoch, cgroup, 0, "cpu_core/idq_uops_not_delivered.core/#td1", 0.11 * slots, 1);
    count(epoch, cgroup, 0, "cpu_core/int_misc.uop_dropping/#td1", 0.01 * slots, 1);
    count(epoch, cgroup, 0, "cpu_core/topdown.backend_bound_slots/#td1", backend * slots, 1);
    count(epoch, cgroup, 0, "cpu_core/uops_retired.slots/#td1", 0.6 * slots, 1);
}

static void count_gracemont(Epoch *epoch, const char *cgroup, double cycles) {
    count(epoch, cgroup, 2, "cpu_atom/cpu_clk_unhalted.core/#td1", cycles, 1);
    count(epoch, cgroup, 2, "cpu_atom/topdown_fe_bound.all/#td1", 0.3 * 5 * cycles, 1);
    count(epoch, cgroup, 2, "cpu_atom/topdown_be_bound.all/#td1", 0.4 * 5 * cycles, 1);
    count(epoch, cgroup, 2, "cpu_atom/topdown_retiring.all/#td1", 0.2 * 5 * cycles, 1);
}

TEST(kinds_of_core_are_weighted_by_their_slots_and_unsound_rows_withheld) {
    AUTO_EPOCH Epoch *epoch = make_epoch("GenuineIntel-6-97-2", true);
    count_golden_cove(epoch, "/both", 15 * GIGA, 0.2);
    count_gracemont(epoch, "/both", GIGA);
    count_golden_cove(epoch, "/glimpse", GIGA, 0.2);
    count_gracemont(epoch, "/glimpse", 1000);
    count_golden_cove(epoch, "/slightly", GIGA, 0.31);
    count_golden_cove(epoch, "/brief", 50000, 0.2);
    count_golden_cove(epoch, "/dead", GIGA, 0);
    count_golden_cove(epoch, "/overfull", GIGA, 0.5);
    count_gracemont(epoch, "/overfull", GIGA);
    require(table_row(&epoch->tables[SECTION_CGROUPS], KEYS(name_of(epoch, "/idle"))));

    const char *const *cgroups = NAMES("/both", "/glimpse", "/slightly", "/brief", "/dead", "/overfull", "/idle");
    AUTO_RESULT result = {0};
    query(epoch, (StatRequest){.grouping = GROUP_ALL_CPUS, .cgroups = cgroups, .topdown_level = 1}, &result);
    assert_figure(&result, 0, "retiring", 0.75 * 60 + 0.25 * 20);
    assert_figure(&result, 0, "backend_bound", 0.75 * 20 + 0.25 * 40);
    assert_figure(&result, 1, "retiring", 60);
    assert_figure(&result, 2, "bad_speculation", 0);
    assert_withheld(&result, 3, "retiring", "too few slots");
    assert_withheld(&result, 4, "retiring", "dead");
    assert_withheld(&result, 5, "retiring", "cpu_core: impossible");
    assert_withheld(&result, 6, "retiring", "did not run");

    TopdownShares shares[2];
    Error error;
    require_ok(topdown_of_cgroups(epoch, cgroups, 2, shares, &error), error);
    assert_true(fabs(shares[0].percent[TMA_RETIRING] - 50) < 1e-3);

    AUTO_RESULT as_metrics = {0};
    query(epoch,
          (StatRequest){
              .grouping = GROUP_ALL_CPUS, .cgroups = NAMES("/dead"), .metrics = {(const char *[]){"tma_retiring"}, 1}},
          &as_metrics);
    assert_withheld(&as_metrics, 0, "tma_retiring", "");
}

static void run_container(Epoch *epoch, const char *path, const char *label, const char *workload, double backend) {
    count_golden_cove(epoch, path, GIGA, backend);
    require(table_row(&epoch->tables[SECTION_CGROUP_INFO],
                      KEYS(name_of(epoch, path), name_of(epoch, label), name_of(epoch, workload))));
}

TEST(a_workload_that_moved_is_one_row_by_any_of_its_names) {
    AUTO_EPOCH Epoch *before = make_epoch("GenuineIntel-6-97-2", true);
    AUTO_EPOCH Epoch *after = make_epoch("GenuineIntel-6-97-2", true);
    run_container(before, "/pods/z-old", "shop/web-1", "pod:shop/web", 0.1);
    run_container(after, "/pods/new", "shop/web-2", "pod:shop/web", 0.25);
    const StatRequest requests[] = {
        {.cgroups = NAMES("/pods/new")},
        {.cgroups = NAMES("/pods/z-old")},
        {.cgroups = NAMES("shop/web-1")},
        {.cgroups = NAMES("/pods/*")},
        {.cgroups = NAMES("^pods/z")},
        /* As in a diff, after the whole system's row. */
        {.cgroups = NAMES(NULL), .n_busiest = 5},
        {.cgroups = NAMES("shop/web-2"), .with_default = true},
    };
    for (size_t i = 0; i < N_ELEMENTS(requests); i++) {
        StatRequest request = requests[i];
        request.grouping = GROUP_ALL_CPUS;
        request.topdown_level = 1;
        AUTO_RESULT result = {0};
        Error error;
        require_ok(stat_query(&request, (const Epoch *[]){before, after}, 2, &result, &error), error);
        size_t row = request.with_default || request.n_busiest;
        require(result.n_rows == row + 1);
        assert_string_equal(result.rows[row].cgroup, "/pods/new");
        assert_string_equal(result.columns[TMA_BACKEND_BOUND].name, "backend_bound");
        assert_true(fabs(stat_change(&result, row, TMA_BACKEND_BOUND) - 15) < 1e-3);
    }
}

TEST(replicas_that_stayed_keep_their_own_rows) {
    AUTO_EPOCH Epoch *epoch = make_epoch("GenuineIntel-6-97-2", true);
    run_container(epoch, "/pods/a", "shop/web-1", "pod:shop/web", 0.1);
    run_container(epoch, "/pods/b", "shop/web-2", "pod:shop/web", 0.25);
    StatRequest request = {.grouping = GROUP_ALL_CPUS, .cgroups = NAMES("/pods/*"), .topdown_level = 1};
    AUTO_RESULT result = {0};
    Error error;
    require_ok(stat_query(&request, (const Epoch *[]){epoch, epoch}, 2, &result, &error), error);
    assert_figure(&result, 0, "backend_bound", 10);
    assert_figure(&result, 1, "backend_bound", 25);
}

TEST(a_window_across_a_change_of_smt_is_withheld) {
    AUTO_EPOCH Epoch *epoch = make_epoch("GenuineIntel-6-97-2", true);
    count_golden_cove(epoch, "/a", GIGA, 0.2);
    require(facts_add(epoch, FACT_SMT, "off") >= 0);
    AUTO_RESULT result = {0};
    query(epoch, (StatRequest){.grouping = GROUP_ALL_CPUS, .cgroups = NAMES("/a"), .topdown_level = 1}, &result);
    assert_withheld(&result, 0, "retiring", "changed within the window");
}

TEST(a_dead_event_gives_its_problem_to_its_metric) {
    AUTO_EPOCH Epoch *epoch = make_epoch("0x413fd0c1", false);
    count(epoch, "/a", 0, "cpu_cycles#td1", GIGA, 1);
    count(epoch, "/a", 0, "stall_backend#td1", GIGA / 4, 1);
    add_event(epoch, "stall_frontend#td1", "it is dead");
    StatRequest request = {.grouping = GROUP_ALL_CPUS, .cgroups = NAMES("/a")};
    AUTO_RESULT result = {0};
    query(epoch, request, &result);
    assert_figure(&result, 0, "backend_cycles_idle", 25);
    assert_withheld(&result, 0, "frontend_cycles_idle", "stall_frontend: it is dead");

    Error error;
    AUTO_RESULT topdown = {0};
    request.topdown_level = 1;
    assert_int_equal(try_query(epoch, request, &topdown, &error), -ENODATA);
    assert_contains(error.message, "stat -M IPC,Stalls");
}

TEST(lost_detail_is_told_and_rates_stay_true) {
    AUTO_EPOCH Epoch *epoch = make_epoch("GenuineIntel-6-3F-2", true);
    uint64_t *usage = table_row(&epoch->tables[SECTION_CELLS], KEYS(name_of(epoch, "/a"), 0));
    require(usage);
    usage[USAGE_CPU_TIME_NS] = SECOND / 8;
    epoch->tables[SECTION_CELLS].covered_ns = epoch->tables[SECTION_COUNT_CELLS].covered_ns = SECOND / 4;
    StatRequest request = {.grouping = GROUP_BY_SOCKET, .cgroups = NAMES("/a")};
    AUTO_RESULT result = {0};
    query(epoch, request, &result);
    assert_figure(&result, 0, "CPUs_utilized", 0.5);
    require(texts_count(&result.remarks) > 0);
    assert_contains(texts_at(&result.remarks, 0), "250ms of the 1s: older history");

    Error error;
    AUTO_RESULT none = {0};
    epoch->tables[SECTION_CELLS].covered_ns = epoch->tables[SECTION_COUNT_CELLS].covered_ns = 0;
    assert_int_equal(try_query(epoch, request, &none, &error), -ENODATA);
    assert_contains(error.message, "no longer keeps counts by cgroup and CPU");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_scaled_per_cpu_and_added_before_ratios),
        cmocka_unit_test(a_few_hundred_instructions_in_a_busy_second_give_no_ipc),
        cmocka_unit_test(each_group_is_divided_by_its_own_cycles),
        cmocka_unit_test(kinds_of_core_are_weighted_by_their_slots_and_unsound_rows_withheld),
        cmocka_unit_test(a_workload_that_moved_is_one_row_by_any_of_its_names),
        cmocka_unit_test(replicas_that_stayed_keep_their_own_rows),
        cmocka_unit_test(a_window_across_a_change_of_smt_is_withheld),
        cmocka_unit_test(a_dead_event_gives_its_problem_to_its_metric),
        cmocka_unit_test(lost_detail_is_told_and_rates_stay_true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
