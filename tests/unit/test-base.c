#include "base/clock.h"
#include "base/cpuset.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"
#include "tests/support/unit.h"

TEST(a_decimal_ends_where_its_form_does) {
    static const struct {
        const char *text;
        unsigned options;
        double value;
        const char *rest;
    } cases[] = {
        {"2.5x", 0, 2.5, "x"},
        {".5", 0, 0.5, ""},
        {"0x10", 0, 0, "x10"},
        {"1.5.5", 0, 1.5, ".5"},
        {"1,5", 0, 1, ",5"},
        {"1,5", DECIMAL_COMMA, 1.5, ""},
        {"1e3", 0, 1, "e3"},
        {"25E-2s", DECIMAL_EXPONENT, 0.25, "s"},
        {"1e+", DECIMAL_EXPONENT, 1, "e+"},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        long double value = -1;
        const char *rest = decimal_parse_with(cases[i].text, cases[i].options, &value);
        require(rest);
        assert_string_equal(rest, cases[i].rest);
        assert_true(value == cases[i].value);
    }
    static const char *const refused[] = {"", ".", "-1", "+1", " 1", "inf", "nan", ",5"};
    for (size_t i = 0; i < N_ELEMENTS(refused); i++)
        assert_null(decimal_parse(refused[i], &(double){0}));
}

TEST(pasted_blanks_are_skipped_and_letters_are_not) {
    assert_string_equal(text_skip_blanks("\ufeff \u00a0\u2009\u202f\u3000\u2010x"), "\u2010x");
    assert_string_equal(text_skip_blanks("\u00b5s"), "\u00b5s");
    assert_int_equal(text_blank_length("\ufeff", 2), 0);
}

TEST(durations_as_people_type_them) {
    static const struct {
        const char *text;
        int64_t ms;
    } cases[] = {
        {"90", 90000},
        {"90s", 90000},
        {"1m30s", 90000},
        {"1m 30s", 90000},
        {"1.5h", 5400000},
        {"1,5h", 5400000},
        {"2 min", 120000},
        {" 2 Minutes ", 120000},
        {"250ms", 250},
        {"7d", 604800000},
        {"0:01:30", 90000},
        {".5", 500},
        {"1W", 604800000},
        {"3mo", 7889400000},
        {"6 Months", 15778800000},
        {"1y", 31557600000},
        {"2 MIN", 120000},
        {"5MS", 5},
        {"2\u00a0min\u202f", 120000},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        Error error;
        int64_t ns;
        require_ok(duration_parse(cases[i].text, &ns, &error), error);
        assert_int_equal(ns, cases[i].ms * NS_PER_MS);
    }
}

TEST(doubtful_durations_are_refused) {
    static const char *const cases[] = {"",          "s",   "-5s",    "1m30", "1,500s",  "1:30", "1e3",
                                        "5 parsecs", "inf", "40000d", "3M",   "1h 30 M", "1M30s"};
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        Error error;
        int64_t ns;
        assert_true(duration_parse(cases[i], &ns, &error) < 0);
        assert_contains(error.message, cases[i]);
    }
}

TEST(quantities_are_written_to_three_digits) {
    assert_string_equal(duration_format(90 * NS_PER_SECOND).text, "1m30s");
    assert_string_equal(duration_format(59999 * NS_PER_MS).text, "1m");
    assert_string_equal(duration_format(8 * NS_PER_DAY).text, "8d");
    assert_string_equal(amount_format(999600).text, "1.00 ms");
    assert_string_equal(amount_format(12345678).text, "12.3 ms");
    assert_string_equal(size_format(1536).text, "1.50 KiB");
}

TEST(sizes_and_shares) {
    uint64_t value;
    assert_true(size_parse("1.5 GiB", &value, NULL) == 0 && value == 1610612736);
    assert_true(size_parse("512m", &value, NULL) == 0 && value == 536870912);
    assert_true(size_parse("1G1", &value, NULL) < 0);
    assert_true(percent_parse("0.5 %", &value, NULL) == 0 && value == 5000);
    assert_true(percent_parse("0.5", &value, NULL) < 0);
    assert_true(percent_parse("101%", &value, NULL) < 0);
}

TEST(names_become_printable_and_stay_distinct) {
    static const char *const cases[][2] = {
        {"a\\x2db caf\xc3\xa9", "a\\x2db caf\xc3\xa9"},
        {"\x1b[2J\x7f\n", "\\x{1B}[2J\\x{7F}\\x{0A}"},
        {"\\x{1B}", "\\x{5C}x{1B}"},
        {"caf\xe9", "caf\\x{E9}"},
        {"\xc2\x9b", "\\x{C2}\\x{9B}"},
        {"\xc0\xaf", "\\x{C0}\\x{AF}"},
        {"\xed\xa0\x80", "\\x{ED}\\x{A0}\\x{80}"},
        {"\xef\xbf\xbe", "\\x{EF}\\x{BF}\\x{BE}"},
        {"\xe2\x80\xa8", "\\x{E2}\\x{80}\\x{A8}"},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        AUTO_FREE char *text = text_escape(cases[i][0], strlen(cases[i][0]));
        require(text);
        assert_string_equal(text, cases[i][1]);
        assert_true(text_is_printable(text, strlen(text)));
    }
    assert_int_equal(text_width("caf\xc3\xa9 \xe6\x97\xa5"), 7);
}

TEST(cpu_lists_come_back_in_order) {
    CLEANUP(cpuset_clear) CpuSet set = {0};
    Error error;
    require_ok(cpuset_parse(&set, "128, 62-65,0\n", &error), error);
    AUTO_FREE char *list = cpuset_format(&set);
    assert_string_equal(list, "0,62-65,128");
    assert_int_equal(cpuset_count(&set), 6);

    static const char *const wrong[] = {"3-1", "0-", "a", "65536", "-1", "4294967296"};
    for (size_t i = 0; i < N_ELEMENTS(wrong); i++)
        assert_int_equal(cpuset_parse(&set, wrong[i], &error), -EINVAL);
    assert_int_equal(cpuset_count(&set), 6);
}

TEST(json_is_parsed_across_its_numbers) {
    static const char *const cases[][2] = {
        {"{\"a, 1\": [-1, 2.5e-3,\n3],\"b\":4} ", NULL},
        {"{} 5", "byte 3: unexpected character"},
        {"[1, 2, x]", "byte 7: unexpected character"},
        {"[1, 2", "byte 5: it ends too soon"},
        {"", "byte 0: it ends too soon"},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        Error error;
        AUTO_JSON json_object *tree = NULL;
        int r = json_parse(cases[i][0], strlen(cases[i][0]), &tree, &error);
        assert_int_equal(r, cases[i][1] ? -EBADMSG : 0);
        if (cases[i][1])
            assert_contains(error.message, cases[i][1]);
        else
            assert_string_equal(json_text(tree), "{\"a, 1\":[-1,2.5e-3,3],\"b\":4}");
    }
}

TEST(json_members_are_not_coerced) {
    static const char text[] =
        "{\"minus\":-1,\"text\":\"12\",\"real\":1.5,\"huge\":18446744073709551615,\"nul\":\"a\\u0000b\"}";
    AUTO_JSON json_object *object = NULL;
    Error error;
    require_ok(json_parse_object(text, strlen(text), &object, &error), error);
    uint64_t number;
    int64_t signed_number;
    assert_false(json_member_u64(object, "minus", &number));
    assert_false(json_member_u64(object, "text", &number));
    assert_false(json_member_u64(object, "real", &number));
    assert_false(json_member_i64(object, "huge", &signed_number));
    assert_null(json_member_string(object, "nul"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decimal_ends_where_its_form_does),
        cmocka_unit_test(pasted_blanks_are_skipped_and_letters_are_not),
        cmocka_unit_test(durations_as_people_type_them),
        cmocka_unit_test(doubtful_durations_are_refused),
        cmocka_unit_test(quantities_are_written_to_three_digits),
        cmocka_unit_test(sizes_and_shares),
        cmocka_unit_test(names_become_printable_and_stay_distinct),
        cmocka_unit_test(cpu_lists_come_back_in_order),
        cmocka_unit_test(json_members_are_not_coerced),
        cmocka_unit_test(json_is_parsed_across_its_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
