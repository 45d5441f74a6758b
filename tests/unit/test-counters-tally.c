/* From the switch probe's cells to the sections of counts. */
#include "support/unit.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "collect/counters/counters-tally.h"
#include "model/section-cgroups.h"
#include "model/section-counters.h"
#include "model/section-facts.h"

#define N_CPUS 2
#define SETUP COUNTER_SETUP(1, 3)
#define MS ((uint64_t)NS_PER_MS)

/* One hardware group on two CPUs: cycles, instructions and the stopwatch, in this order. */
typedef struct Bench {
    PlannedPmu pmu;
    PlannedGroup group;
    CounterCpu cpus[N_CPUS];
    CounterSet set;
    CounterCells cells;
    double clock_ratio;
    Epoch *epoch; /* being made */
    Epoch *sum;
} Bench;

static void begin_epoch(Bench *bench) {
    bench->epoch = epoch_new();
    require(bench->epoch);
    bench->epoch->header = (EpochHeader){.n_epochs = 1, .covered_ns = NS_PER_SECOND};
}

static void bench_init(Bench *bench) {
    static char cycles[] = "cycles", instructions[] = "instructions";
    *bench = (Bench){
        .group = {.events = {{.name = cycles}, {.name = instructions}}, .n_events = 2, .pmu = &bench->pmu},
        .set = {.plan = {.groups = &bench->group, .n_groups = 1, .n_pmus = 1}, .cpus = bench->cpus, .n_cpus = N_CPUS},
        .clock_ratio = 1,
        .sum = epoch_new(),
    };
    require(bench->sum);
    bench->set.groups[0].planned = &bench->group;
    for (size_t cpu = 0; cpu < N_CPUS; cpu++)
        bench->cpus[cpu] = (CounterCpu){
            .was_counting = true, .setup = SETUP, .placements = {{.is_wanted = true, .n_slots = 3, .slots = {0, 1}}}};
    begin_epoch(bench);
}

static void bench_clear(Bench *bench) {
    counter_cells_clear(&bench->cells);
    epoch_free(bench->epoch);
    epoch_free(bench->sum);
}

/* Every slice was measured, and there were two instructions to a cycle. */
static struct counter_cell *book(Bench *bench, uint64_t cgroup, uint32_t cpu, uint64_t ran_ns, uint64_t stopwatch_ns,
                                 uint64_t cycles) {
    struct counter_cell *cell = counter_cells_add(&bench->cells, (struct counter_cell_key){cgroup, cpu});
    require(cell);
    *cell = (struct counter_cell){
        .ran_ns = ran_ns, .setup = SETUP, .measured_ns = ran_ns, .counts = {cycles, 2 * cycles, stopwatch_ns}};
    return cell;
}

static int name_cgroup(void *context, uint64_t id, Epoch *epoch, Name *ret) {
    (void)context;
    return names_add(&epoch->names, word_format("/%u", (unsigned)id).text, ret);
}

static void close_epoch(Bench *bench) {
    CounterTally tally = {.set = &bench->set,
                          .cells = &bench->cells,

                          .clock_ratio = bench->clock_ratio,
                          .name_cgroup = name_cgroup};
    require(counters_tally(&tally, bench->epoch) == 0);
    require(epoch_add(bench->sum, bench->epoch, ALL_SECTIONS) == 0);
    bench->cells.n = 0;
    epoch_free(bench->epoch);
    begin_epoch(bench);
}

static Name name_of(const Bench *bench, const char *text) {
    Name name;
    require(names_find(&bench->sum->names, text, &name));
    return name;
}

static const uint64_t *row(const Bench *bench, Section section, const char *event, uint32_t key) {
    const uint64_t *values = table_find(&bench->sum->tables[section], KEYS(name_of(bench, event), key));
    require(values);
    return values;
}

static const uint64_t *of_cgroup(const Bench *bench, const char *event, const char *cgroup) {
    return row(bench, SECTION_COUNTS_BY_CGROUP, event, name_of(bench, cgroup));
}

static void assert_count(const uint64_t *values, uint64_t count, unsigned coverage_percent) {
    uint64_t estimate = 0;
    assert_true(count_estimate(values, &estimate));
    assert_int_equal(estimate, count);
    assert_int_equal(values[COUNT_RUNNING_NS] * 100, values[COUNT_ENABLED_NS] * coverage_percent);
}

static void assert_not_counted(const uint64_t *values) {
    assert_false(count_estimate(values, &(uint64_t){0}));
    assert_true(values[COUNT_ENABLED_NS] > 0);
}

#define BENCH(name)                  \
    CLEANUP(bench_clear) Bench name; \
    bench_init(&(name))

TEST(a_quarter_of_the_time_counts_fourfold_and_none_of_it_is_not_counted) {
    BENCH(bench);
    book(&bench, 1, 0, 1000 * MS, 250 * MS, 1000);
    book(&bench, 2, 1, 1000 * MS, 0, 0);
    close_epoch(&bench);

    assert_count(of_cgroup(&bench, "cycles", "/1"), 4000, 25);
    assert_int_equal(of_cgroup(&bench, "cycles", "/1")[COUNT_RAW], 1000);
    assert_count(row(&bench, SECTION_COUNTS_BY_CPU, "instructions", 0), 8000, 25);
    assert_not_counted(of_cgroup(&bench, "cycles", "/2"));
    assert_not_counted(row(&bench, SECTION_COUNTS_BY_CPU, "cycles", 1));
}

TEST(each_cgroup_is_scaled_on_each_cpu_by_its_own_time) {
    BENCH(bench);
    book(&bench, 1, 0, 500 * MS, 50 * MS, 100);
    book(&bench, 1, 1, 500 * MS, 450 * MS, 9000);
    book(&bench, 2, 0, 500 * MS, 250 * MS, 7);
    close_epoch(&bench);

    assert_count(of_cgroup(&bench, "cycles", "/1"), 1000 + 10000, 50);
    assert_count(of_cgroup(&bench, "cycles", "/2"), 14, 50);
    assert_count(row(&bench, SECTION_COUNTS_BY_CPU, "cycles", 0), 1014, 30);
}

TEST(an_epoch_in_which_a_cgroup_went_unseen_does_not_lower_its_sum) {
    BENCH(bench);
    book(&bench, 1, 0, 100 * MS, 50 * MS, 500);
    book(&bench, COUNTER_CGROUP_IDLE, 0, 900 * MS, 150 * MS, 0);
    close_epoch(&bench);
    book(&bench, 1, 0, 100 * MS, 0, 0);
    book(&bench, COUNTER_CGROUP_IDLE, 0, 900 * MS, 200 * MS, 0);
    close_epoch(&bench);

    assert_count(of_cgroup(&bench, "cycles", "/1"), 2000, 25);
    assert_count(row(&bench, SECTION_COUNTS_BY_CPU, "cycles", 0), 2000, 20);
}

TEST(slices_with_unlike_chances_are_scaled_apart) {
    BENCH(bench);
    book(&bench, 1, 0, 400 * MS, 400 * MS, 400);
    book(&bench, 1, 0, 400 * MS, 40 * MS, 4000)->measured_ns = 40 * MS;
    bench.cells.items[1].key.thinning = 3;
    close_epoch(&bench);

    assert_count(of_cgroup(&bench, "cycles", "/1"), 400 + 40000, 55);
}

TEST(jitter_and_slew_between_the_clocks_change_no_count) {
    BENCH(bench);
    book(&bench, 1, 0, 5000, 4700, 1234);
    book(&bench, 2, 0, 1000 * MS, 1000 * MS - 9000, 1000000);
    close_epoch(&bench);
    bench.clock_ratio = 0.92;
    book(&bench, 3, 0, 1000 * MS, 920 * MS, 1000000);
    close_epoch(&bench);

    assert_count(of_cgroup(&bench, "cycles", "/1"), 1234, 100);
    assert_count(of_cgroup(&bench, "cycles", "/2"), 1000000, 100);
    assert_count(of_cgroup(&bench, "cycles", "/3"), 1000000, 100);
}

TEST(a_pause_in_the_reading_between_two_epochs_changes_no_count) {
    BENCH(bench);
    book(&bench, 1, 0, 1000 * MS, 1050 * MS, 1000);
    close_epoch(&bench);
    book(&bench, 1, 0, 1000 * MS, 950 * MS, 950);
    close_epoch(&bench);
    assert_count(of_cgroup(&bench, "cycles", "/1"), 1950, 100);

    book(&bench, 2, 0, 1000 * MS, 950 * MS, 950);
    close_epoch(&bench);
    assert_count(of_cgroup(&bench, "cycles", "/2"), 1000, 95);
}

TEST(idle_counts_for_its_cpu_alone_and_overflow_keeps_the_total) {
    BENCH(bench);
    book(&bench, COUNTER_CGROUP_IDLE, 0, 300 * MS, 300 * MS, 3);
    book(&bench, COUNTER_CGROUP_OTHER, 0, 200 * MS, 200 * MS, 20);
    book(&bench, 1, 0, 500 * MS, 500 * MS, 500);
    close_epoch(&bench);

    assert_int_equal(bench.sum->tables[SECTION_COUNTS_BY_CGROUP].n_rows, 4);
    assert_count(of_cgroup(&bench, "cycles", CGROUP_OTHER), 20, 100);
    assert_count(row(&bench, SECTION_COUNTS_BY_CPU, "cycles", 0), 523, 100);
}

TEST(counts_of_an_earlier_setup_are_void) {
    BENCH(bench);
    book(&bench, 1, 0, 500 * MS, 500 * MS, 500)->setup = COUNTER_SETUP(0, 3);
    book(&bench, 1, 1, 500 * MS, 500 * MS, 7);
    close_epoch(&bench);

    assert_count(of_cgroup(&bench, "cycles", "/1"), 14, 50);
}

TEST(an_event_is_dead_for_as_long_as_it_counts_nothing_under_load) {
    BENCH(bench);
    book(&bench, 1, 0, 500 * MS, 500 * MS, 500)->counts[1] = 0;
    close_epoch(&bench);
    const char *problem = event_problem(bench.sum, name_of(&bench, "instructions"));
    require(problem);
    assert_contains(problem, "dead");
    assert_not_counted(of_cgroup(&bench, "instructions", "/1"));
    assert_count(of_cgroup(&bench, "cycles", "/1"), 500, 100);

    book(&bench, 1, 0, 500 * MS, 500 * MS, 500);
    close_epoch(&bench);
    assert_null(event_problem(bench.sum, name_of(&bench, "instructions")));
    assert_count(of_cgroup(&bench, "instructions", "/1"), 2000, 50);
}

TEST(a_rare_event_may_count_nothing) {
    BENCH(bench);
    bench.group.events[1].may_be_zero = true;
    book(&bench, 1, 0, 500 * MS, 500 * MS, 500)->counts[1] = 0;
    close_epoch(&bench);

    assert_count(of_cgroup(&bench, "instructions", "/1"), 0, 100);
}

TEST(time_on_an_uncounted_cpu_lowers_the_coverage) {
    BENCH(bench);
    Name cgroup;
    require(names_add(&bench.epoch->names, "/1", &cgroup) == 0);
    uint64_t *usage = table_row(&bench.epoch->tables[SECTION_CELLS], KEYS(cgroup, 1));
    uint64_t *online = table_row(&bench.epoch->tables[SECTION_TOPOLOGY], KEYS(1, 0, 0, 0, 1, 0, 0));
    require(usage && online);
    online[TOPOLOGY_ONLINE_NS] = 1000 * MS;
    bench.cpus[1].was_counting = false;
    book(&bench, 1, 1, 5000 * MS, 5000 * MS, 1);
    usage[USAGE_CPU_TIME_NS] = 900 * MS;
    book(&bench, 1, 0, 100 * MS, 100 * MS, 100);
    close_epoch(&bench);

    assert_count(of_cgroup(&bench, "cycles", "/1"), 1000, 10);
    assert_not_counted(row(&bench, SECTION_COUNTS_BY_CPU, "cycles", 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quarter_of_the_time_counts_fourfold_and_none_of_it_is_not_counted),
        cmocka_unit_test(each_cgroup_is_scaled_on_each_cpu_by_its_own_time),
        cmocka_unit_test(an_epoch_in_which_a_cgroup_went_unseen_does_not_lower_its_sum),
        cmocka_unit_test(slices_with_unlike_chances_are_scaled_apart),
        cmocka_unit_test(jitter_and_slew_between_the_clocks_change_no_count),
        cmocka_unit_test(a_pause_in_the_reading_between_two_epochs_changes_no_count),
        cmocka_unit_test(idle_counts_for_its_cpu_alone_and_overflow_keeps_the_total),
        cmocka_unit_test(counts_of_an_earlier_setup_are_void),
        cmocka_unit_test(an_event_is_dead_for_as_long_as_it_counts_nothing_under_load),
        cmocka_unit_test(a_rare_event_may_count_nothing),
        cmocka_unit_test(time_on_an_uncounted_cpu_lowers_the_coverage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
