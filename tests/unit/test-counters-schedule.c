/* Which CPUs the turns pass over. */
#include "support/unit.h"

#include "base/clock.h"
#include "collect/counters/counters-state.h"
#include "model/section-cgroups.h"

#define CLOSED_NS (10 * NS_PER_SECOND)
#define JOB_CGROUP 7

/* Of a CPU that worked for 0.01% of an epoch, by what it ran at the close and when its present slice began. */
static bool passes_for_idle(uint64_t cgroup_at_close, int64_t slice_start_ns) {
    AUTO_EPOCH Epoch *epoch = epoch_new();
    require(epoch);
    epoch->header.covered_ns = NS_PER_SECOND;
    uint64_t *usage = table_row(&epoch->tables[SECTION_CPUS], KEYS(0));
    require(usage);
    usage[USAGE_CPU_TIME_NS] = 100 * NS_PER_US;

    CounterCpu cpu = {0};
    CounterSet set = {.cpus = &cpu, .n_cpus = 1};
    CollectContext context = {.closed_ns = CLOSED_NS};
    struct counter_cpu slice = {.slice_start_ns = (uint64_t)slice_start_ns};
    struct switch_report report = {.cgroup = cgroup_at_close};
    Counters counters = {.context = &context, .set = &set, .maps = {.n_cpus = 1, .reports = &report, .cpus = &slice}};
    require(sd_event_new(&context.event) >= 0);
    require(sd_event_add_time(context.event, &counters.duty.timer, CLOCK_MONOTONIC, 0, 0, NULL, NULL) >= 0);
    counters_note_idle_cpus(&counters, epoch);
    sd_event_source_unref(counters.duty.timer);
    sd_event_unref(context.event);
    return cpu.was_idle;
}

TEST(a_cpu_that_has_just_woken_is_not_idle) {
    assert_true(passes_for_idle(COUNTER_CGROUP_IDLE, CLOSED_NS - 100 * NS_PER_US));
    assert_false(passes_for_idle(COUNTER_CGROUP_IDLE, CLOSED_NS + 100 * NS_PER_US));
    assert_false(passes_for_idle(JOB_CGROUP, CLOSED_NS - 100 * NS_PER_US));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpu_that_has_just_woken_is_not_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
