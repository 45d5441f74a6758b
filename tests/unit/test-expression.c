#include <math.h>

#include "base/buffer.h"
#include "pmu/expression.h"
#include "tests/support/unit.h"

/* Every name is worth its length, but for `gone`. What was asked is noted in the context. */
static Operand answer(Question question, const char *name, void *context) {
    require(buffer_printf(context, "%d:%s ", question, name) >= 0);
    return strcmp(name, "gone") == 0 ? operand_missing(name, "is gone") : operand_of((double)strlen(name));
}

static Operand evaluate(const char *text, const char *expected_questions) {
    Error error;
    CLEANUP(expression_freep) Expression *expression = NULL;
    CLEANUP(buffer_clear) Buffer asked = {0};
    require_ok(expression_parse(text, &expression, &error), error);
    Operand result = expression_evaluate(expression, answer, &asked);
    if (expected_questions)
        assert_string_equal(asked.size ? asked.data : "", expected_questions);
    return (Operand){result.value, .missing = result.missing};
}

TEST(operators_bind_as_in_perf) {
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * 3", 7},
        {"(1 + 2) * 3", 9},
        {"8 - 4 - 2", 2},
        {"8 / 4 / 2", 1},
        {"7.9 % 4.9", 3},
        {"2 * -3 - - -1", -7},
        {"1 + 1 > 1", 1},
        {"3 > 2 > 1", 0},
        {"2 >= 2", 1},
        {"3 <= 2", 0},
        {"1 < 2 & 0.5", 1},
        {"1 | 1 & 0", 1},
        {"1 | 1 ^ 1", 1},
        {"1 ^ 1 & 0", 1},
        {"2 ^ 4", 0},
        {"1 + 1 if 0 | 0 else 2 + 2", 4},
        {"1 if 0 else 2 if 0 else 3", 3},
        {"min(1, 2) + max(10, 20)", 21},
        {"d_ratio(1, 0) + d_ratio(1, 4)", 0.25},
        {"1e3 + 25e-2 + .5 + 1. + 1E+1", 1011.75},
        {"abc-de", 1},
        {"1st + iffy + minor", 12},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++)
        if (evaluate(cases[i].text, NULL).value != cases[i].value)
            fail_msg("%s is not %g", cases[i].text, cases[i].value);
}

TEST(a_division_by_zero_never_becomes_a_number) {
    static const char *const undefined[] = {"1 / 0",     "1 % 0.5",           "max(1 / 0, 0)", "min(NaN, 5)",
                                            "1 / 0 > 1", "1 if 1 / 0 else 2", "1 / 0 | 0",     "d_ratio(NaN, 0)"};
    for (size_t i = 0; i < N_ELEMENTS(undefined); i++) {
        assert_true(isnan(evaluate(undefined[i], NULL).value));
        assert_false(operand_is_true(evaluate(undefined[i], NULL)));
    }
    assert_true(operand_is_true(evaluate("1 / 0 | 1", NULL)));
}

TEST(names_reach_the_oracle_unescaped) {
    evaluate("cpu@UOPS.MS\\,cmask\\=1@k / topdown\\-retiring:u", "0:cpu/uops.ms,cmask=1/k 0:topdown-retiring:u ");
    evaluate("#SMT_on + has_event(a) + source_count(b) + aggr_nr(c) + strcmp_cpuid_str(0x410fd493)",
             "1:#smt_on 2:a 3:b 4:c 5:0x410fd493 ");
}

TEST(only_the_chosen_branch_is_asked_about) {
    evaluate("a if 1 else b", "0:a ");
    evaluate("a if 0 else b", "0:b ");
    assert_non_null(evaluate("a if gone > 1 else b", "0:gone 0:a 0:b ").missing);
}

TEST(what_was_not_measured_never_becomes_a_number) {
    static const char *const lacking[] = {"max(gone, 0)", "d_ratio(gone, 0)", "0 * gone", "gone > 1", "gone | 0"};
    for (size_t i = 0; i < N_ELEMENTS(lacking); i++)
        assert_non_null(evaluate(lacking[i], NULL).missing);
    assert_true(operand_is_true(evaluate("gone | 1", NULL)));
    assert_null(evaluate("gone & 0", NULL).missing);
}

static void assert_refused(const char *text, const char *cause) {
    Error error;
    Expression *expression;
    assert_int_equal(expression_parse(text, &expression, &error), -EINVAL);
    assert_contains(error.message, cause);
}

TEST(mistakes_are_named) {
    assert_refused("", "at the end");
    assert_refused("a +", "at the end");
    assert_refused("(a", "')'");
    assert_refused("a b", "an operator at character 3");
    assert_refused("a == b", "an operator");
    assert_refused("a if b", "'else'");
    assert_refused("min(a)", "','");
    assert_refused("sqrt(a)", "no function");
    assert_refused("#cores", "unknown literal #cores");
    assert_refused("has_event()", "a name");
}

TEST(depth_and_length_are_limited) {
    static const char *const repeated[][2] = {{"(", "deep"}, {"1+", "deep"}, {"1 if 1 else ", "deep"}};
    for (size_t i = 0; i < N_ELEMENTS(repeated); i++) {
        CLEANUP(buffer_clear) Buffer text = {0};
        for (int n = 0; n < 1000; n++)
            require(buffer_printf(&text, "%s", repeated[i][0]) >= 0);
        assert_refused(text.data, repeated[i][1]);
        require(buffer_printf(&text, "%*s", EXPRESSION_LENGTH_LIMIT, "") >= 0);
        assert_refused(text.data, "longer than");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_perf),
        cmocka_unit_test(a_division_by_zero_never_becomes_a_number),
        cmocka_unit_test(names_reach_the_oracle_unescaped),
        cmocka_unit_test(only_the_chosen_branch_is_asked_about),
        cmocka_unit_test(what_was_not_measured_never_becomes_a_number),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(depth_and_length_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
