/* Times as people type them. Expected instants were worked out with date(1). */
#include "../support/unit.h"
#include "base/clock.h"
#include "window/moment.h"

#define SECONDS(n) ((int64_t)(n)*NS_PER_SECOND)

/* Central Europe, spelled out so that no zone files are needed. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

#define NOW 1798740000       /* Thursday 2026-12-31 19:00:00 CET */
#define AT_1405 1798722300   /* 14:05:00 that day */
#define FALL_BACK 1792890000 /* 2026-10-25, when 03:00 CEST became 02:00 CET */

/* History time equals wall time here, so results read as Unix times. */
static Stretch stretch_between(int64_t start, int64_t end) {
    return (Stretch){{SECONDS(start), SECONDS(end)}, SECONDS(start)};
}

static int parse_in(const Outline *outline, const char *text, int64_t *ret_ns, Error *error) {
    MomentContext context = {outline, outline_wall_time(outline, outline_span(outline).end_ns)};
    return moment_parse(text, &context, ret_ns, error);
}

static void expect(const Outline *outline, const char *text, int64_t expected_ns) {
    Error error;
    int64_t ns = 0;
    if (parse_in(outline, text, &ns, &error) < 0 || ns != expected_ns)
        fail_msg("'%s' is off by %.3f s", text, (double)(ns - expected_ns) / NS_PER_SECOND);
}

static void expect_refusal(const Outline *outline, const char *text, const char *part) {
    Error error = {""};
    int64_t ns;
    if (parse_in(outline, text, &ns, &error) >= 0)
        fail_msg("'%s' was accepted", text);
    assert_contains(error.message, part);
}

TEST(one_moment_in_many_spellings) {
    static const char *const spellings[] = {
        "14:05",
        " 14:05:00\r\n",
        "2:05 PM",
        "2:05pm",
        "2:05\u202fPM",
        "Dec\u00a031,\u00a02026,\u00a02:05:00\u202fPM\u00a0",
        "\u200e31.12.2026 14:05",
        "295\u00a0Min\u00a0ago",
        "today 14:05",
        "Today at 14:05",
        "14:05 CET",
        "13:05 utc",
        "13:05Z",
        "2026-12-31 14:05",
        "2026-12-31T14:05:00",
        "2026-12-31t13:05:00z",
        "2026-12-31T08:05:00-05:00",
        "2026-12-31 18:35:00 +0530",
        "2026-12-31 14:05:00+01",
        "2026-12-31 14:05:00,000",
        "2026/12/31 14:05",
        "2026-12-31_14:05",
        "20261231T130500Z",
        "31.12.2026 14:05",
        "31/12/2026 14:05",
        "12/31/2026, 2:05:00 PM",
        "Dec 31 14:05:00",
        "31 December 2026 14:05",
        "Thu Dec 31 14:05:00 CET 2026",
        "Thu 2026-12-31 14:05:00 CET",
        "Thu, 31 Dec 2026 13:05:00 GMT",
        "2026-12-31 13:05:00 +0000 UTC",
        "@1798722300",
        "1798722300",
        "4h55m ago",
        "295 minutes ago",
        "-4h55m",
        "now-295m",
        "now - 17700",
        "4h 55min",
    };
    Stretch week = stretch_between(NOW - 7 * 86400, NOW);
    Outline outline = {.live = true, .stretches = &week, .n_stretches = 1};
    for (size_t i = 0; i < N_ELEMENTS(spellings); i++)
        expect(&outline, spellings[i], SECONDS(AT_1405));

    expect(&outline, "now", SECONDS(NOW));
    expect(&outline, "2026-12-31 14:05:30.25", SECONDS(AT_1405 + 30) + 250 * NS_PER_MS);
    expect(&outline, "@1798722300.5", SECONDS(AT_1405) + 500 * NS_PER_MS);
    expect(&outline, "yesterday 14:05", SECONDS(AT_1405 - 86400));
    expect(&outline, "today", SECONDS(NOW - 19 * 3600));
    expect(&outline, "12:00 am", SECONDS(NOW - 19 * 3600));
    expect(&outline, "2026-12-30", SECONDS(NOW - 43 * 3600));
    expect(&outline, "23:00", SECONDS(NOW - 20 * 3600));
}

TEST(wrong_and_ambiguous_times_name_their_cause) {
    Stretch week = stretch_between(NOW - 7 * 86400, NOW);
    Outline outline = {.live = true, .first_epoch = 3, .last_epoch = 9, .stretches = &week, .n_stretches = 1};
    expect_refusal(&outline, "01/02/2026", "day or month may come first");
    expect_refusal(&outline, "1405", "ambiguous");
    expect_refusal(&outline, "1M ago", "'1M' is ambiguous: write min for minutes, or mo for months");
    expect_refusal(&outline, "NOW - 1 M", "'1 M' is ambiguous");
    expect_refusal(&outline, "2026-02-30 10:00", "no such date");
    expect_refusal(&outline, "2026-13-01", "no such date");
    expect_refusal(&outline, "25:00", "no such date or time");
    expect_refusal(&outline, "14:61", "no such date or time");
    expect_refusal(&outline, "14:05 PST", "PST is not the local time zone");
    expect_refusal(&outline, "@1798722300000", "in seconds");
    expect_refusal(&outline, "2026-03-29 02:30", "clocks went forward");
    expect_refusal(&outline, "monday 14:05", "neither a mark nor a time");
    expect_refusal(&outline, "", "history runs from 2026-12-24 19:00:00 to 2026-12-31 19:00:00 CET (epochs 3..9)");
}

TEST(the_hour_that_daylight_saving_repeats_is_ambiguous_only_if_both_were_recorded) {
    Stretch night = stretch_between(FALL_BACK - 7200, FALL_BACK + 7200);
    Outline outline = {.live = true, .stretches = &night, .n_stretches = 1};
    expect_refusal(&outline, "02:30", "write '2026-10-25 02:30:00 +0200' or '2026-10-25 02:30:00 +0100'");
    expect(&outline, "2026-10-25 02:30:00 +0200", SECONDS(FALL_BACK - 1800));
    expect(&outline, "02:30 CET", SECONDS(FALL_BACK + 1800));
    night = stretch_between(FALL_BACK, FALL_BACK + 7200);
    expect(&outline, "02:30", SECONDS(FALL_BACK + 1800));
}

TEST(a_time_that_the_clock_showed_twice_is_ambiguous) {
    Stretch stretches[] = {stretch_between(AT_1405 - 7200, AT_1405 + 600), stretch_between(AT_1405 + 600, NOW)};
    stretches[1].wall_start_ns -= NS_PER_HOUR;
    Outline outline = {.live = true, .stretches = stretches, .n_stretches = 2};
    expect_refusal(&outline, "14:05", "the clock was set back: write '4h55m ago' or '3h55m ago'");
    expect(&outline, "13:05", SECONDS(AT_1405 - 3600));
    expect(&outline, "15:05", SECONDS(AT_1405 + 7200));
}

TEST(a_time_of_day_in_a_file_is_the_one_that_it_holds) {
    Stretch stretch = stretch_between(AT_1405 - 86400 - 60, AT_1405 - 3600);
    Outline outline = {.stretches = &stretch, .n_stretches = 1};
    expect(&outline, "14:05", SECONDS(AT_1405 - 86400));
    stretch = stretch_between(AT_1405 - 86400 - 60, NOW);
    expect_refusal(&outline, "14:05", "write '2026-12-30 14:05:00 +0100' or '2026-12-31 14:05:00 +0100'");
}

TEST(marks_go_by_name_or_kind_and_the_latest_counts) {
    Stretch day = stretch_between(NOW - 86400, NOW);
    Mark marks[] = {
        {1, MARK_START, (char[]){"start"}},
        {2, MARK_USER, (char[]){"deploy"}},
        {3, MARK_USER, (char[]){"restart"}},
        {4, MARK_RESTART, (char[]){"restart"}},
        {5, MARK_BOOT, (char[]){"boot"}},
        {6, MARK_USER, (char[]){"deploy"}},
        {7, MARK_HOTPLUG, (char[]){"CPUs online: 0"}},
    };
    Outline outline = {.live = true, .stretches = &day, .n_stretches = 1, .marks = marks, .n_marks = N_ELEMENTS(marks)};
    expect(&outline, "deploy", 6);
    expect(&outline, "deploy~1", 2);
    expect(&outline, "Boot", 5);
    expect(&outline, "boot~1", 1);
    expect(&outline, "start", 1);
    expect(&outline, "restart", 3);
    expect(&outline, "hotplug", 7);
    expect_refusal(&outline, "deploy~2", "its latest marks are: hotplug, deploy, boot, restart, start");
}

TEST(a_mark_cannot_be_named_like_a_time) {
    static const char *const good[] = {"deploy", "v1.2.3", "1.2.3", "may", "before chicago",
                                       "run-1",  "t",      "mon",   "a",   "é"};
    static const char *const bad[] = {"", " ", "now", "boot", "10m", "42", "14:05", "2026-12-31", "today", "epochs:1"};
    for (size_t i = 0; i < N_ELEMENTS(good); i++)
        assert_int_equal(moment_check_mark_name(good[i], NULL), 0);
    for (size_t i = 0; i < N_ELEMENTS(bad); i++)
        assert_int_equal(moment_check_mark_name(bad[i], NULL), -EINVAL);
}

int main(void) {
    setenv("TZ", ZONE, true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_moment_in_many_spellings),
        cmocka_unit_test(wrong_and_ambiguous_times_name_their_cause),
        cmocka_unit_test(the_hour_that_daylight_saving_repeats_is_ambiguous_only_if_both_were_recorded),
        cmocka_unit_test(a_time_that_the_clock_showed_twice_is_ambiguous),
        cmocka_unit_test(a_time_of_day_in_a_file_is_the_one_that_it_holds),
        cmocka_unit_test(marks_go_by_name_or_kind_and_the_latest_counts),
        cmocka_unit_test(a_mark_cannot_be_named_like_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
