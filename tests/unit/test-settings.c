#include "base/clock.h"
#include "base/text.h"
#include "tests/support/example-settings.h"
#include "tests/support/unit.h"

static Settings *parse(const char *text) {
    Settings *settings;
    Error error;
    require_ok(settings_parse(text, strlen(text), "x.conf", example_sections, SETTINGS_ALL_KNOWN, &settings, &error),
               error);
    return settings;
}

TEST(files_as_people_save_them_mean_the_same) {
    static const char *const spellings[] = {
        "[main]\ndisk_budget = 2G\nevents = a,b\n",
        "\xef\xbb\xbf[main]\r\n\r\ndisk_budget=2G\r\nevents=a,b",
        "[main]\rdisk_budget = 2G\revents = a,b\r",
        "[main]\ndisk_budget\u00a0=\u00a02\u00a0G\n\u00a0events =\u00a0a,b\n",
        "  [ MAIN ]  # ours\n\tDisk-Budget: 2 GiB ; more\n    events = \"a,b\" # two\n",
        "me@host:~$ cat x.conf\n=======\n[main]\nevents = 'a,b'\n[main]\ndisk budget = 2048M\nevents = a,b\n",
    };
    for (size_t i = 0; i < N_ELEMENTS(spellings); i++) {
        CLEANUP(settings_freep) Settings *settings = parse(spellings[i]);
        const SettingsBlock *block = settings_block(settings, &example_section);
        assert_int_equal(setting_number(block, EXAMPLE_DISK_BUDGET), UINT64_C(2) << 30);
        assert_string_equal(setting_text(block, EXAMPLE_EVENTS), "a,b");
        assert_int_equal(setting_number(block, EXAMPLE_PERIOD), NS_PER_SECOND);
        assert_false(setting_given(block, EXAMPLE_PERIOD));
    }
}

TEST(faults_are_named_with_their_line) {
    static const char *const cases[][2] = {
        {"[main]\n\nperiod = soon\n", "x.conf:3: period: 'soon' is not a duration"},
        {"[main]\nperiod = 2h\n", "x.conf:2: period: 2h is above the maximum of 1m"},
        {"[main]\nperiod =\n", "x.conf:2: period: '' is not a duration"},
        {"[main]\nperiud = 1\n", "x.conf:2: unknown setting 'periud'; [main] has enabled, period"},
        {"[mian]\n", "x.conf:1: unknown section [mian]"},
        {"period = 1\n", "x.conf:1: 'period' belongs in the section [main]"},
        {"[main]\ncount = 1\ncount = 2\n", "x.conf:3: count was given another value on line 2"},
        {"[main]\nenabled\n", "x.conf:2: expected [section], key = value"},
        {"just some words\n", "x.conf:1: expected [section], key = value"},
        {"[main\n", "x.conf:1: a section's line"},
        {"[rule]\n", "x.conf:1: [rule] needs a name"},
        {"[rule a]\n[rule a]\n", "x.conf:2: [rule a] is on line 1 already"},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        Settings *settings;
        Error error;
        const char *text = cases[i][0];
        assert_true(
            settings_parse(text, strlen(text), "x.conf", example_sections, SETTINGS_ALL_KNOWN, &settings, &error) < 0);
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(long_lines_and_labels_are_kept_whole) {
    AUTO_FREE char *text = text_format("[rule %0100d]\nevents = %01000d\n[rule b]\n", 7, 7);
    require(text);
    CLEANUP(settings_freep) Settings *settings = parse(text);
    const SettingsBlock *first = settings_next_block(settings, &example_labelled_section, NULL);
    assert_int_equal(strlen(settings_label(first)), 100);
    assert_int_equal(strlen(setting_text(first, EXAMPLE_EVENTS)), 1000);
    assert_string_equal(settings_label(settings_next_block(settings, &example_labelled_section, first)), "b");
}

TEST(only_a_mark_after_a_blank_and_outside_quotes_begins_a_comment) {
    static const char *const cases[][2] = {
        {"a#b;c", "a#b;c"}, {"\"a # b ; c\" ; d", "a # b ; c"}, {"a=b:c\t# d", "a=b:c"}, {"# a", ""}};
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        AUTO_FREE char *text = text_format("[main]\ncount = 1\n  events = %s\n", cases[i][0]);
        require(text);
        CLEANUP(settings_freep) Settings *settings = parse(text);
        assert_string_equal(setting_text(settings_block(settings, &example_section), EXAMPLE_EVENTS), cases[i][1]);
    }
}

TEST(a_reload_keeps_what_needs_a_restart) {
    CLEANUP(settings_freep) Settings *running = parse("");
    CLEANUP(settings_freep) Settings *reloaded = parse("[main]\ndisk_budget = 5M\ncount = 9\n");
    Error error;
    require_ok(settings_keep_running_values(reloaded, running, &error), error);
    const SettingsBlock *block = settings_block(reloaded, &example_section);
    assert_int_equal(setting_number(block, EXAMPLE_DISK_BUDGET), UINT64_C(1) << 30);
    assert_int_equal(setting_number(block, EXAMPLE_COUNT), 9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them_mean_the_same),
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(long_lines_and_labels_are_kept_whole),
        cmocka_unit_test(only_a_mark_after_a_blank_and_outside_quotes_begins_a_comment),
        cmocka_unit_test(a_reload_keeps_what_needs_a_restart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
