/* Telling change from noise: the error rates of the standouts, and the conditions of --fail-if. */
#include <math.h>

#include "analysis/condition.h"
#include "report/diff/standouts.h"
#include "tests/support/staged-load.h"
#include "tests/support/unit.h"

#define N_PAIRS 200
#define N_CGROUPS 4

typedef struct Process {
    size_t n_epochs; /* of each window */
    double correlation;
    double spread;
    bool skewed;
    double shift; /* of the first cgroup's run delay in the second window */
} Process;

typedef struct Findings {
    size_t n_standouts;
    bool found_shift;
    Outcome fail_if;
} Findings;

static Findings compare_halves(History *history, size_t n_epochs) {
    Error error;
    CLEANUP(window_clear) Window before = {.history = history};
    CLEANUP(window_clear) Window after = {.history = history};
    require_ok(history_sum(history, &(ReadRequest){1, n_epochs, .sections = FRAME_SECTIONS}, &before.sum, &error),
               error);
    require_ok(history_sum(history, &(ReadRequest){n_epochs + 1, 2 * n_epochs, .sections = FRAME_SECTIONS}, &after.sum,
                           &error),
               error);

    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    CLEANUP(comparison_clear) Comparison comparison = {0};
    Standouts standouts;
    Condition condition;
    require_ok(cgroup_select(&selection, (const Epoch *[]){before.sum, after.sum}, N_SIDES, NULL, &error), error);
    require_ok(comparison_make(&comparison, &before, &after, &selection, &error), error);
    require_ok(comparison_read_steps(&comparison, &error), error);
    standouts_find(&comparison, &standouts);
    require_ok(condition_parse("run_delay>+5%", &condition, &error), error);
    assert_true(standouts.judged);

    Change whole = comparison_of_whole(&comparison, FIELD_RUN_DELAY);
    Findings findings = {standouts.n_items, .fail_if = condition_judge(&condition, &whole)};
    for (size_t i = 0; i < standouts.n_items; i++) {
        const Standout *standout = &standouts.items[i];
        findings.found_shift |=
            standout->workload && strcmp(standout->workload->path, "/0") == 0 && standout->field == FIELD_RUN_DELAY;
    }
    return findings;
}

static double draw(const Process *process, Noise *noise) {
    double deviation = process->spread * noise_next(noise);
    return process->skewed ? exp(deviation) : 1 + deviation;
}

static Findings run_pair(const Process *process, uint64_t seed) {
    Noise noises[2 * N_CGROUPS];
    for (size_t i = 0; i < N_ELEMENTS(noises); i++)
        noises[i] = (Noise){seed * 1000003 + i * 7919, process->correlation};
    CLEANUP(history_freep) History *history = staged_history();
    for (size_t i = 0; i < 2 * process->n_epochs; i++) {
        Epoch *epoch = staged_history_add(history);
        for (size_t group = 0; group < N_CGROUPS; group++) {
            Word path = word_format("/%zu", group);
            double shift = group == 0 && i >= process->n_epochs ? process->shift : 0;
            stage_run(epoch, path.text, 0.5 * draw(process, &noises[2 * group]));
            stage_wait(epoch, path.text, BLAME_HELD, path.text, 0.2 * (draw(process, &noises[2 * group + 1]) + shift));
        }
    }
    return compare_halves(history, process->n_epochs);
}

TEST(steady_windows_rarely_report_a_change) {
    static const Process processes[] = {
        {60, 0, 0.1},    {60, 0.5, 0.3},       {60, 0.9, 0.1}, {60, 0.9, 0.3},
        {60, 0.95, 0.3}, {60, 0.8, 0.7, true}, {10, 0.5, 0.3},
    };
    for (size_t i = 0; i < N_ELEMENTS(processes); i++) {
        size_t n_reports = 0, n_failures = 0;
        for (uint64_t seed = 0; seed < N_PAIRS; seed++) {
            Findings findings = run_pair(&processes[i], i * N_PAIRS + seed);
            n_reports += findings.n_standouts > 0;
            n_failures += findings.fail_if == OUTCOME_MET;
        }
        print_message("# %zu epochs, correlation %g, noise %g: %zu report a change, %zu fail the gate\n",
                      processes[i].n_epochs, processes[i].correlation, processes[i].spread, n_reports, n_failures);
        assert_in_range(n_reports, 0, N_PAIRS / 20);
        assert_in_range(n_failures, 0, N_PAIRS / 20);
    }
}

static size_t count_found(const Process *process, size_t batch) {
    size_t n_found = 0;
    for (uint64_t seed = 0; seed < N_PAIRS; seed++)
        n_found += run_pair(process, batch * N_PAIRS + seed).found_shift;
    print_message("# %zu epochs, correlation %g: found in %zu\n", process->n_epochs, process->correlation, n_found);
    return n_found;
}

TEST(a_shift_of_30_percent_is_found_under_10_percent_noise) {
    static const Process processes[] = {{60, 0, 0.1, .shift = 0.3},
                                        {60, 0, 0.1, .shift = -0.3},
                                        {60, 0.5, 0.1, .shift = 0.3},
                                        {20, 0, 0.1, .shift = 0.3}};
    for (size_t i = 0; i < N_ELEMENTS(processes); i++)
        assert_in_range(count_found(&processes[i], i), N_PAIRS * 19 / 20, N_PAIRS);
}

/* The manual quotes these. */
TEST(few_independent_epochs_show_the_shift_less_often) {
    static const Process processes[] = {
        {60, 0.7, 0.1, .shift = 0.3}, {60, 0.9, 0.1, .shift = 0.3}, {10, 0, 0.1, .shift = 0.3}};
    static const size_t fewest[] = {170, 50, 25};
    for (size_t i = 0; i < N_ELEMENTS(processes); i++)
        assert_in_range(count_found(&processes[i], i), fewest[i], N_PAIRS);
}

TEST(a_burst_in_part_of_a_window_stands_out) {
    CLEANUP(history_freep) History *history = staged_history();
    Noise noise = {1};
    for (size_t i = 0; i < 120; i++)
        stage_wait(staged_history_add(history), "/0", BLAME_HELD, "/1",
                   i >= 112 ? 0.9 : 0.01 + 0.002 * noise_next(&noise));
    Findings findings = compare_halves(history, 60);
    assert_true(findings.found_shift);
    assert_int_equal(findings.fail_if, OUTCOME_MET);
}

TEST(a_deploy_and_miscounted_sleep_are_no_change) {
    CLEANUP(history_freep) History *history = staged_history();
    for (size_t i = 0; i < 40; i++) {
        Epoch *epoch = staged_history_add(history);
        const char *path = i < 20 ? "/old" : "/new";
        stage_run(epoch, path, 0.5);
        stage_wait(epoch, path, BLAME_IDLE, "", 0.2);
        stage_wait(epoch, path, BLAME_ASLEEP, "", i < 20 ? 0 : 0.7);
        stage_name(epoch, path, path + 1, "pod:shop/web");
    }
    Findings findings = compare_halves(history, 20);
    assert_int_equal(findings.n_standouts, 0);
    assert_int_equal(findings.fail_if, OUTCOME_NOT_MET);
}

static Outcome judge(const char *text, double before, double after) {
    Error error;
    Condition condition;
    require_ok(condition_parse(text, &condition, &error), error);
    return condition_judge(&condition, &(Change){before, after, .n_steps = 1});
}

TEST(conditions_compare_as_written) {
    assert_int_equal(judge("run_delay>+20%", 100, 121), OUTCOME_MET);
    assert_int_equal(judge("run_delay>+20%", 100, 120), OUTCOME_NOT_MET);
    assert_int_equal(judge(" Run-Delay >= +20 % ", 100, 120), OUTCOME_MET);
    assert_int_equal(judge("run_delay>+500%", 0, 1), OUTCOME_MET);
    assert_int_equal(judge("run_delay>+20%", 0, 0), OUTCOME_NOT_MET);
    assert_int_equal(judge("cpu_time<-10%", 100, 89), OUTCOME_MET);
    assert_int_equal(judge("cpu_time<-10%", 100, 91), OUTCOME_NOT_MET);
    assert_int_equal(judge("p99>+2ms", 4e6, 5e6), OUTCOME_NOT_MET);
    assert_int_equal(judge("p99>2ms", NAN, 5e6), OUTCOME_MET);
    assert_int_equal(judge("throttled>50ms/s", 0, 5.1e7), OUTCOME_MET);
    assert_int_equal(judge("switches>1000/s", 0, 999), OUTCOME_NOT_MET);
    assert_int_equal(judge("run_delay>+20%", NAN, 5), OUTCOME_NOT_MEASURED);
}

TEST(bad_conditions_name_their_fault) {
    static const char *const cases[][2] = {
        {"run_delay", "with the quotes"},
        {"delay>+20%", "longest, run_delay, throttled"},
        {"run_delay>20%", "write +20%"},
        {"run_delay>+20", "200ms/s"},
        {"p99>", "like 5ms"},
        {"run_delay>+1e9%", "not a percentage"},
        {"p99>5ms/s", "like 5ms"},
        {"switches>5ms", "500/s"},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        Error error;
        assert_int_equal(condition_parse(cases[i][0], &(Condition){0}, &error), -EINVAL);
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_windows_rarely_report_a_change),
        cmocka_unit_test(a_shift_of_30_percent_is_found_under_10_percent_noise),
        cmocka_unit_test(few_independent_epochs_show_the_shift_less_often),
        cmocka_unit_test(a_burst_in_part_of_a_window_stands_out),
        cmocka_unit_test(a_deploy_and_miscounted_sleep_are_no_change),
        cmocka_unit_test(conditions_compare_as_written),
        cmocka_unit_test(bad_conditions_name_their_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
