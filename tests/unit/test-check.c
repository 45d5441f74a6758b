#include "base/clock.h"
#include "report/check/check.h"
#include "tests/support/unit.h"

#define BILLION UINT64_C(1000000000)

static Finding judge_count(double ratio, double coverage, uint64_t n_switches, uint64_t running_ns) {
    CountFinding count = {
        .finding = {.coverage = coverage, .running_ns = running_ns},
        .expected = BILLION,
        .count = (uint64_t)(ratio * BILLION),
        .n_switches = n_switches,
    };
    count_finding_judge(&count);
    return count.finding;
}

static Verdict count_verdict(double ratio, double coverage, uint64_t n_switches) {
    return judge_count(ratio, coverage, n_switches, 10 * NS_PER_SECOND).verdict;
}

TEST(an_exact_count_is_right_or_wrong) {
    assert_int_equal(count_verdict(1.015, 1, 1), VERDICT_PASSED);
    assert_int_equal(count_verdict(0.985, 1, 1), VERDICT_PASSED);
    assert_int_equal(count_verdict(1.025, 1, 1), VERDICT_MISMATCH);
    assert_int_equal(count_verdict(0.975, 1, 1), VERDICT_MISMATCH);
    assert_int_equal(count_verdict(0, 1, 1), VERDICT_MISMATCH);
}

/* The load runs at one rate while it is counted, and at another for the rest of the time. */
TEST(an_uneven_load_is_never_a_mismatch) {
    for (int percent = 5; percent <= 100; percent += 5)
        for (int tenths = 5; tenths <= 20; tenths++) {
            double coverage = percent / 100.0, truth = coverage + (1 - coverage) * tenths / 10;
            assert_int_not_equal(count_verdict(1 / truth, coverage, 1), VERDICT_MISMATCH);
        }
    assert_int_equal(count_verdict(1.04, 0.2, 1), VERDICT_PASSED);
    assert_int_equal(count_verdict(1.2, 0.2, 1), VERDICT_UNCHECKED);
}

TEST(a_count_that_was_not_scaled_or_scaled_twice_is_a_mismatch) {
    for (int percent = 10; percent <= 90; percent += 10) {
        assert_int_equal(count_verdict(100.0 / percent, percent / 100.0, 1), VERDICT_MISMATCH);
        assert_int_not_equal(count_verdict(percent / 100.0, percent / 100.0, 1), VERDICT_PASSED);
    }
    assert_int_equal(count_verdict(0.2, 0.2, 1), VERDICT_MISMATCH);
}

TEST(many_switches_excuse_a_difference_but_do_not_pass_it) {
    assert_int_equal(count_verdict(1.1, 1, 10000), VERDICT_UNCHECKED);
    assert_int_equal(count_verdict(1.5, 1, 10000), VERDICT_MISMATCH);
}

TEST(what_one_stray_slice_could_cause_takes_a_longer_run) {
    Finding finding = judge_count(1.05, 1, 1, 500 * NS_PER_MS);
    assert_true(finding.verdict == VERDICT_UNCHECKED && finding.needs_time);
    assert_int_equal(judge_count(1.05, 1, 1, 2 * NS_PER_SECOND).verdict, VERDICT_MISMATCH);
    assert_int_equal(judge_count(1.1, 1, 1, 500 * NS_PER_MS).verdict, VERDICT_MISMATCH);
}

TEST(a_moment_of_counting_and_a_count_of_nothing_prove_nothing) {
    for (int ratio = 1; ratio <= 10; ratio += 9) {
        Finding finding = judge_count(ratio, 0.01, 1, NS_PER_MS);
        assert_true(finding.verdict == VERDICT_UNCHECKED && finding.needs_time);
    }
    CountFinding nothing = {{.coverage = 1, .running_ns = NS_PER_SECOND}};
    count_finding_judge(&nothing);
    assert_int_equal(nothing.finding.verdict, VERDICT_UNCHECKED);
}

static Verdict topdown_verdict(TmaNode expected, TmaNode alternative, double retiring, double bad, double frontend,
                               double backend) {
    TopdownFinding topdown = {{.running_ns = NS_PER_SECOND}, expected, alternative, {retiring, bad, frontend, backend}};
    topdown_finding_judge(&topdown);
    return topdown.finding.verdict;
}

TEST(the_expected_share_must_lead) {
    assert_int_equal(topdown_verdict(TMA_RETIRING, TMA_RETIRING, 60, 1, 4, 35), VERDICT_PASSED);
    assert_int_equal(topdown_verdict(TMA_RETIRING, TMA_RETIRING, 45, 1, 4, 50), VERDICT_UNCHECKED);
    assert_int_equal(topdown_verdict(TMA_RETIRING, TMA_RETIRING, 35, 1, 4, 60), VERDICT_MISMATCH);
    /* The core's other thread has 70% of the slots. */
    assert_int_equal(topdown_verdict(TMA_RETIRING, TMA_RETIRING, 25, 0, 2, 3), VERDICT_PASSED);
    assert_int_equal(topdown_verdict(TMA_RETIRING, TMA_RETIRING, 10, 0, 2, 18), VERDICT_MISMATCH);
}

TEST(the_front_end_may_lead_for_mispredicts_but_not_alone) {
    assert_int_equal(topdown_verdict(TMA_BAD_SPECULATION, TMA_FRONTEND_BOUND, 10, 60, 25, 5), VERDICT_PASSED);
    assert_int_equal(topdown_verdict(TMA_BAD_SPECULATION, TMA_FRONTEND_BOUND, 10, 25, 60, 5), VERDICT_PASSED);
    assert_int_equal(topdown_verdict(TMA_BAD_SPECULATION, TMA_FRONTEND_BOUND, 10, 1, 84, 5), VERDICT_MISMATCH);
    assert_int_equal(topdown_verdict(TMA_BAD_SPECULATION, TMA_FRONTEND_BOUND, 10, 20, 10, 60), VERDICT_MISMATCH);
}

static Verdict whole_verdict(Verdict count, Verdict topdown, const char *obstacle) {
    CountFinding counts[] = {{{.verdict = VERDICT_PASSED}}, {{.verdict = count}}};
    Check check = {{counts, N_ELEMENTS(counts)}, {&(TopdownFinding){{.verdict = topdown}}, 1}};
    error_write(&check.obstacle, 0, "%s", obstacle);
    return check_verdict(&check);
}

TEST(a_pass_takes_every_figure_that_the_host_has) {
    assert_int_equal(check_verdict(&(Check){0}), VERDICT_UNCHECKED);
    assert_int_equal(whole_verdict(VERDICT_PASSED, VERDICT_PASSED, ""), VERDICT_PASSED);
    assert_int_equal(whole_verdict(VERDICT_PASSED, VERDICT_NOT_MEASURED, ""), VERDICT_PASSED);
    assert_int_equal(whole_verdict(VERDICT_PASSED, VERDICT_UNCHECKED, ""), VERDICT_UNCHECKED);
    assert_int_equal(whole_verdict(VERDICT_UNCHECKED, VERDICT_PASSED, ""), VERDICT_UNCHECKED);
    assert_int_equal(whole_verdict(VERDICT_PASSED, VERDICT_PASSED, "paused"), VERDICT_UNCHECKED);
    assert_int_equal(whole_verdict(VERDICT_UNCHECKED, VERDICT_MISMATCH, ""), VERDICT_MISMATCH);
    assert_int_equal(whole_verdict(VERDICT_MISMATCH, VERDICT_PASSED, "paused"), VERDICT_MISMATCH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exact_count_is_right_or_wrong),
        cmocka_unit_test(an_uneven_load_is_never_a_mismatch),
        cmocka_unit_test(a_count_that_was_not_scaled_or_scaled_twice_is_a_mismatch),
        cmocka_unit_test(many_switches_excuse_a_difference_but_do_not_pass_it),
        cmocka_unit_test(what_one_stray_slice_could_cause_takes_a_longer_run),
        cmocka_unit_test(a_moment_of_counting_and_a_count_of_nothing_prove_nothing),
        cmocka_unit_test(the_expected_share_must_lead),
        cmocka_unit_test(the_front_end_may_lead_for_mispredicts_but_not_alone),
        cmocka_unit_test(a_pass_takes_every_figure_that_the_host_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
