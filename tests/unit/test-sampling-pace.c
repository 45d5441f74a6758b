/* Steering a hardware event's period, against a CPU whose events are known. */
#include "support/unit.h"

#include "base/clock.h"
#include "collect/profile/profile-pace.h"

#define RATE 19
#define PERIOD 1000001
#define RING_WAKEUP_SAMPLES 21

typedef struct Cpu {
    SamplingPace pace;
    int64_t now_ns;
    double progress; /* towards the next sample */
    double count;
    uint64_t n_unread;
} Cpu;

typedef struct Outcome {
    uint64_t n_samples;
    uint64_t weight;
    uint64_t n_changes;
} Outcome;

static void note_change(Cpu *cpu, bool has_changed, Outcome *outcome) {
    outcome->n_changes += has_changed;
    cpu->progress = has_changed ? 0 : cpu->progress;
}

/* In steps of a millisecond, with epochs of a second. */
static Outcome run(Cpu *cpu, double events_per_busy_second, double busy_share, int seconds) {
    Outcome outcome = {0};
    for (int step = 1; step <= 1000 * seconds; step++) {
        cpu->now_ns += NS_PER_MS;
        cpu->count += events_per_busy_second * busy_share / 1000;
        cpu->progress += events_per_busy_second * busy_share / 1000;
        uint64_t n_samples = (uint64_t)(cpu->progress / (double)cpu->pace.period);
        cpu->progress -= (double)(n_samples * cpu->pace.period);
        cpu->n_unread += n_samples;
        outcome.n_samples += n_samples;
        outcome.weight += n_samples * cpu->pace.period;
        if (cpu->n_unread >= RING_WAKEUP_SAMPLES || step % 1000 == 0) {
            note_change(cpu, sampling_pace_add_samples(&cpu->pace, cpu->n_unread, false, cpu->now_ns), &outcome);
            cpu->n_unread = 0;
        }
        if (step % 1000 == 0 && sampling_pace_add_epoch(&cpu->pace, (uint64_t)(busy_share * 1e9), NS_PER_SECOND))
            note_change(cpu, sampling_pace_judge(&cpu->pace, (uint64_t)cpu->count), &outcome);
    }
    return outcome;
}

TEST(any_steady_event_comes_to_the_rate_and_is_then_left_alone) {
    static const double speeds[] = {1e5, 1e7, 1e9, 2.6e9, 5e9, 3e10};
    for (size_t i = 0; i < N_ELEMENTS(speeds); i++) {
        Cpu cpu = {sampling_pace_start(RATE, false, 0, 0)};
        run(&cpu, speeds[i], 1, 15);
        Outcome settled = run(&cpu, speeds[i], 1, 100);
        assert_in_range(settled.n_samples, 79 * RATE, 126 * RATE);
        assert_in_range(settled.weight, (uint64_t)(99.9 * speeds[i]), (uint64_t)(100.1 * speeds[i]));
        assert_int_equal(settled.n_changes, 0);
    }
}

TEST(an_idle_or_lightly_loaded_cpu_keeps_its_period) {
    Cpu cpu = {sampling_pace_start(RATE, false, 0, 0)};
    assert_int_equal(run(&cpu, 3e9, 0, 100).n_changes, 0);
    Outcome light = run(&cpu, 3e9, 0.05, 200);
    assert_in_range(light.n_samples, 10 * RATE - 1, 10 * RATE + 1);
    assert_int_equal(light.n_changes, 0);
}

TEST(a_rare_event_that_turns_common_floods_for_a_moment_only) {
    Cpu cpu = {sampling_pace_start(RATE, false, 0, 0)};
    run(&cpu, 100, 1, 30);
    assert_int_equal(cpu.pace.period, SHORTEST_SAMPLING_PERIOD);
    Outcome flood = run(&cpu, 1e8, 1, 10);
    assert_in_range(flood.n_samples, 5 * RATE, 30 * RATE);
    assert_in_range(flood.weight, 950000000, 1000000000);
}

TEST(an_event_that_is_kept_off_the_pmu_keeps_its_period) {
    Cpu cpu = {sampling_pace_start(RATE, false, 0, 0)};
    assert_int_equal(run(&cpu, 0, 1, 30).n_changes, 0);
}

TEST(one_poor_stretch_shortens_the_period_by_a_bounded_factor) {
    Cpu cpu = {sampling_pace_start(RATE, false, 0, 0)};
    uint64_t before = cpu.pace.period;
    assert_int_equal(run(&cpu, 100, 1, 3).n_changes, 1);
    assert_in_range(cpu.pace.period, before / 16, before / 2);
}

TEST(cycles_that_were_starved_return_without_a_storm) {
    Cpu cpu = {sampling_pace_start(RATE, true, 0, 0)};
    run(&cpu, 100, 1, 60);
    assert_in_range(run(&cpu, 3e9, 1, 1).n_samples, RATE / 2, 5 * RATE);
}

/* Each of some epochs of ten seconds has few samples, so many periods' worth of events, and so much work. */
static uint64_t period_after(uint64_t n_periods, int64_t busy_seconds, bool was_throttled) {
    SamplingPace pace = sampling_pace_start(RATE, false, PERIOD, 0);
    for (int64_t epoch = 1; epoch <= 3; epoch++) {
        sampling_pace_add_samples(&pace, 10, was_throttled, epoch * 10 * NS_PER_SECOND);
        require(sampling_pace_add_epoch(&pace, (uint64_t)(busy_seconds * NS_PER_SECOND), 10 * NS_PER_SECOND));
        sampling_pace_judge(&pace, (uint64_t)epoch * n_periods * PERIOD);
    }
    return pace.period;
}

TEST(samples_that_were_lost_or_throttled_do_not_shorten_the_period) {
    assert_in_range(period_after(95, 10, false), PERIOD / 2, PERIOD / 2 + 2);
    assert_int_equal(period_after(190, 10, false), PERIOD);
    assert_true(period_after(95, 10, true) > PERIOD);
}

TEST(a_cpu_that_polls_when_idle_keeps_its_period) {
    assert_int_equal(period_after(190, 2, false), PERIOD);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_steady_event_comes_to_the_rate_and_is_then_left_alone),
        cmocka_unit_test(an_idle_or_lightly_loaded_cpu_keeps_its_period),
        cmocka_unit_test(a_rare_event_that_turns_common_floods_for_a_moment_only),
        cmocka_unit_test(an_event_that_is_kept_off_the_pmu_keeps_its_period),
        cmocka_unit_test(one_poor_stretch_shortens_the_period_by_a_bounded_factor),
        cmocka_unit_test(cycles_that_were_starved_return_without_a_storm),
        cmocka_unit_test(samples_that_were_lost_or_throttled_do_not_shorten_the_period),
        cmocka_unit_test(a_cpu_that_polls_when_idle_keeps_its_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
