/* Window options against a real store, whose history begins at midnight on 2026-12-20. */
#include <inttypes.h>

#include "../support/store-rig.h"
#include "../support/unit.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "output/window-heading.h"
#include "window/window.h"

#define SECONDS(n) ((int64_t)(n)*NS_PER_SECOND)
#define SECTIONS (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CPUS))
#define AUTO_RIG CLEANUP(rig_clear)
#define OPTIONS(...) (&(WindowOptions){__VA_ARGS__})

typedef struct Outcome {
    char text[1200];
} Outcome;

static void describe(const Rig *rig, const Window *window, Outcome *outcome) {
    rig_check_sum(rig, window->sum, 0);
    size_t used = strlen(outcome->text);
    snprintf(outcome->text + used, sizeof outcome->text - used, "%s%" PRIu64 "..%" PRIu64 "%s%s", used ? " | " : "",
             window->sum->header.first, window->sum->header.last, *window->note ? " " : "", window->note);
}

/* The epochs and the note of each window, or the error. */
static Outcome outcome_of(const Rig *rig, const WindowOptions *options, bool as_pair) {
    Error error;
    Outcome outcome = {""};
    CLEANUP(window_clear) Window baseline = {0};
    CLEANUP(window_clear) Window current = {0};
    int r = as_pair ? window_read_pair(rig->history, options, SECTIONS, &baseline, &current, &error)
                    : window_read(rig->history, options, SECTIONS, &current, &error);
    if (r < 0) {
        snprintf(outcome.text, sizeof outcome.text, "%s: %s", r == -EINVAL ? "usage" : "error", error.message);
        return outcome;
    }
    if (as_pair)
        describe(rig, &baseline, &outcome);
    describe(rig, &current, &outcome);
    return outcome;
}

#define ONE(...) outcome_of(&rig, OPTIONS(__VA_ARGS__), false).text
#define PAIR(...) outcome_of(&rig, OPTIONS(__VA_ARGS__), true).text

TEST(each_option_chooses_its_epochs) {
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, SECONDS(400), SECONDS(1));
    rig_mark(&rig, "deploy");
    rig_record(&rig, SECONDS(200), SECONDS(1));

    assert_string_equal(ONE(0), "541..600");
    assert_string_equal(ONE(.last = "1m30s"), "511..600");
    assert_string_equal(ONE(.last = "100ms"), "600..600");
    assert_string_equal(ONE(.since = "deploy"), "401..600");
    assert_string_equal(ONE(.since = "2026-12-20 00:01", .until = "00:02:30"), "61..150");
    assert_string_equal(ONE(.until = "-5m"), "241..300");
    assert_string_equal(ONE(.last = "10", .until = "deploy"), "391..400");
    assert_string_equal(ONE(.around = "deploy", .window = "5s"), "396..405");
    assert_string_equal(ONE(.epochs = "7"), "7..7");
    assert_string_equal(ONE(.epochs = "7 .. 19"), "7..19");
    assert_string_equal(ONE(.epochs = "590.."), "590..600");

    assert_string_equal(PAIR(0), "481..540 | 541..600");
    assert_string_equal(PAIR(.epochs = "11..20"), "1..10 | 11..20");
    assert_string_equal(PAIR(.around = "deploy"), "341..400 | 401..460");
    assert_string_equal(PAIR(.last = "10s", .versus = "5m"), "291..300 | 591..600");
    assert_string_equal(PAIR(.last = "10s", .versus = "deploy"), "391..400 | 591..600");
    assert_string_equal(PAIR(.last = "10s", .versus = "2026-12-20 0:01:00"), "51..60 | 591..600");
    assert_string_equal(PAIR(.versus = "epochs:3..5"), "3..5 | 541..600");
    assert_string_equal(PAIR(.versus = "20s"), "521..580 The two windows overlap by 40s. | 541..600");
}

TEST(too_little_history_is_used_and_owned_up_to) {
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, SECONDS(10), SECONDS(1));
    assert_string_equal(ONE(0), "1..10 Only 10s of the 1m asked for was recorded.");
    assert_string_equal(ONE(.epochs = "8..99"), "8..10 Not all of epochs 8..99 are stored.");
    assert_string_equal(PAIR(0),
                        "1..5 | 6..10 Too little was recorded earlier, so this compares the two halves of 10s.");
    assert_string_equal(PAIR(.last = "7s"), "1..3 Only 3s of the 7s asked for was recorded. | 4..10");
    assert_contains(PAIR(.epochs = "1..4"), "error: nothing was recorded before that");
}

TEST(bad_and_out_of_range_options_say_what_there_is) {
    static const char available[] = "history runs from 2026-12-20 00:00:00 to 00:00:10 UTC (epochs 1..10)";
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, SECONDS(10), SECONDS(1));
    assert_contains(ONE(.epochs = "11"), available);
    assert_contains(ONE(.since = "2026-12-21"), available);
    assert_contains(ONE(.until = "2026-12-19"), available);
    assert_contains(ONE(.around = "1h ago"), available);
    assert_contains(PAIR(.versus = "7d"), available);
    assert_contains(ONE(.since = "-2s", .until = "-5s"), "usage: --until (2026-12-20 00:00:05) must come after");
    assert_contains(ONE(.last = "1m", .since = "boot"), "usage: give only one of");
    assert_contains(ONE(.window = "1m"), "usage: --window goes with --around");
    assert_contains(ONE(.last = "0"), "usage: --last must be longer");
    assert_contains(ONE(.epochs = "9..3"), "usage: '9..3' is not a range");
    assert_contains(ONE(.epochs = "-3"), "usage");
}

TEST(both_sides_of_a_boot_reach_over_its_gap) {
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, SECONDS(100), SECONDS(1));
    rig_close(&rig);
    rig.n_boots++;
    rig_open(&rig);
    rig_skip(&rig, SECONDS(2));
    rig_record(&rig, SECONDS(70), SECONDS(1));

    assert_contains(PAIR(.around = "boot"), "41..100 A gap of ");
    assert_contains(PAIR(.around = "boot"), "between the two windows. | 101..160");
    assert_contains(PAIR(.since = "boot"), "31..100 A gap");
    assert_string_equal(PAIR(.versus = "boot"), "41..100 | 111..170");
    assert_string_equal(ONE(.around = "boot", .window = "3s"), "98..103");
    assert_contains(ONE(.since = "2026-12-20 00:02", .until = "00:02:01"), "with a gap there");
}

TEST(old_windows_snap_to_what_is_stored_but_never_across_a_mark) {
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "keep_epochs = 1m\nkeep_10s = 1m\nkeep_1m = 1m");
    rig_record(&rig, SECONDS(840), SECONDS(1));
    rig_mark(&rig, "deploy");
    rig_record(&rig, SECONDS(1200), SECONDS(1));
    assert_contains(PAIR(.around = "deploy"), "601..840 That time is kept in longer sums");
    assert_contains(PAIR(.around = "deploy"), "| 841..1200 That time is kept in longer sums, so this is the nearest to "
                                              "2026-12-20 00:14:00 to 00:15:00 UTC.");
    assert_contains(ONE(.since = "2026-12-20 00:09:50", .until = "00:09:55"), "1..600 That time");
    assert_string_equal(ONE(.epochs = "700"), "601..840 Epochs 700 are kept only within longer sums.");
}

TEST(the_heading_shows_real_bounds_and_gaps) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, SECONDS(30), SECONDS(1));
    rig_skip(&rig, SECONDS(15));
    rig_record(&rig, SECONDS(30), SECONDS(1));
    CLEANUP(window_clear) Window window = {0};
    require_ok(window_read(rig.history, OPTIONS(.last = "59.8s"), SECTIONS, &window, &error), error);

    char text[200] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    require(out);
    output_window(&(Output){OUTPUT_TEXT, out}, NULL, "Window", &window);
    fclose(out);
    assert_string_equal(text, "Window 2026-12-20 00:00:15 to 00:01:15 UTC, 45s, epochs 16..60, with a gap of 15s\n");
}

TEST(a_file_without_times_of_day_takes_no_options) {
    Error error;
    Epoch *epoch = epoch_new();
    CLEANUP(history_freep) History *history = NULL;
    CLEANUP(window_clear) Window window = {0};
    require(epoch);
    require_ok(history_of_epoch(epoch, &history, &error), error);
    assert_int_equal(window_read(history, OPTIONS(.last = "5s"), SECTIONS, &window, &error), -EINVAL);
    assert_contains(error.message, "no times of day");
    assert_int_equal(window_read_pair(history, OPTIONS(0), SECTIONS, &window, &window, &error), -ENODATA);
    assert_contains(error.message, "give a second file");
    require_ok(window_read(history, OPTIONS(0), SECTIONS, &window, &error), error);
}

int main(void) {
    setenv("TZ", "UTC0", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_chooses_its_epochs),
        cmocka_unit_test(too_little_history_is_used_and_owned_up_to),
        cmocka_unit_test(bad_and_out_of_range_options_say_what_there_is),
        cmocka_unit_test(both_sides_of_a_boot_reach_over_its_gap),
        cmocka_unit_test(old_windows_snap_to_what_is_stored_but_never_across_a_mark),
        cmocka_unit_test(the_heading_shows_real_bounds_and_gaps),
        cmocka_unit_test(a_file_without_times_of_day_takes_no_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
