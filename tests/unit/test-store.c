/* Sums, tiers, budgets and clocks, in simulated time. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "../support/seeded.h"
#include "../support/staged-crowd.h"
#include "../support/store-rig.h"
#include "../support/unit.h"
#include "analysis/blame-groups.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"
#include "model/section-facts.h"
#include "store/fold-cgroups.h"
#include "store/recording.h"
#include "store/scan.h"

#define SECONDS(n) ((int64_t)(n)*NS_PER_SECOND)
#define MINUTES(n) ((int64_t)(n)*NS_PER_MINUTE)
#define HOURS(n) ((int64_t)(n)*NS_PER_HOUR)
#define MIB (UINT64_C(1) << 20)
#define SHORT_TIERS "keep_epochs = 1m\nkeep_10s = 5m\nkeep_1m = 30m\n"
#define AUTO_RIG CLEANUP(rig_clear)

static int64_t resolution_at(const Rig *rig, int64_t time_ns) {
    for (int64_t reach_ns = SECONDS(1);; reach_ns *= 2) {
        EpochHeader found = rig_read(rig, (ReadRequest){.span = {time_ns - reach_ns, time_ns + reach_ns}});
        if (found.n_epochs > 0)
            return span_length(
                rig_read(rig, (ReadRequest){.first_epoch = found.first, .last_epoch = found.first}).span);
    }
}

static void check_random_window(const Rig *rig, uint64_t *seed) {
    size_t first = seeded_below(seed, rig->n_given);
    size_t longest = (size_t)1 << seeded_below(seed, 12);
    size_t last = first + seeded_below(seed, MIN(rig->n_given - first, longest));
    const int64_t steps_ns[] = {STEP_WHOLE, STEP_WHOLE, STEP_FINEST, SECONDS(1 + seeded_below(seed, 900))};
    ReadRequest request = {.step_ns = steps_ns[seeded_below(seed, 4)], .sections = SECTION_BIT(SECTION_CELLS)};

    request.first_epoch = rig->given[first].first;
    request.last_epoch = rig->given[last].last;
    EpochHeader got = rig_read(rig, request);
    assert_true(got.first <= request.first_epoch && got.last >= request.last_epoch);

    /* Two spans that meet share nothing and miss nothing. */
    int64_t cut_ns = rig->given[first].span.start_ns + (int64_t)seeded_below(seed, NS_PER_SECOND);
    request.first_epoch = 0;
    request.span = (Span){0, cut_ns};
    uint64_t n_before = rig_read(rig, request).n_epochs;
    request.span = (Span){cut_ns, INT64_MAX};
    assert_int_equal(n_before + rig_read(rig, request).n_epochs, rig->n_given);
}

TEST(any_window_is_the_sum_of_its_raw_epochs_across_tiers_and_restarts) {
    for (uint64_t round = 0; round < 3; round++) {
        uint64_t seed = round;
        AUTO_RIG Rig rig = {0};
        rig_start(&rig, SHORT_TIERS);
        for (int i = 0; i < 60; i++) {
            const int64_t lengths_ns[] = {10 * NS_PER_MS, 333 * NS_PER_MS, SECONDS(1),
                                          SECONDS(1) + 7, SECONDS(7),      MINUTES(1)};
            int64_t length_ns = lengths_ns[seeded_below(&seed, N_ELEMENTS(lengths_ns))];
            rig_record(&rig, length_ns * (int64_t)(1 + seeded_below(&seed, 80)), length_ns);

            uint64_t event = seeded_below(&seed, 8);
            if (event == 0)
                rig_mark(&rig, "mark");
            if (event == 1)
                rig_skip(&rig, SECONDS(1 + seeded_below(&seed, 2000)));
            if (event == 2)
                rig.wall_ns -= HOURS(1);
            if (event == 3 || event == 4) {
                rig_close(&rig);
                rig.n_boots += event == 4;
                rig_open(&rig);
            }
            /* Two reads snap alike only if no epochs age out between them. */
            store_flush(rig.store);
            for (int window = 0; window < 4; window++)
                check_random_window(&rig, &seed);
        }
        assert_int_equal(rig_check_all(&rig), rig.n_given);
        assert_true(rig_read(&rig, (ReadRequest){.first_epoch = 1, .last_epoch = 1}).n_epochs > 1);
    }
}

TEST(the_default_tiers_last_as_long_as_they_say) {
    AUTO_RIG Rig rig = {.n_cgroups = 1};
    rig_start(&rig, "");
    rig_record(&rig, HOURS(8 * 24), MINUTES(1));
    rig_record(&rig, HOURS(7), SECONDS(10));
    rig_record(&rig, MINUTES(20), SECONDS(1));

    assert_int_equal(resolution_at(&rig, rig.time_ns - MINUTES(15) + SECONDS(2)), SECONDS(1));
    assert_int_equal(resolution_at(&rig, rig.time_ns - MINUTES(16)), SECONDS(10));
    assert_int_equal(resolution_at(&rig, rig.time_ns - HOURS(6) + MINUTES(1)), SECONDS(10));
    assert_int_equal(resolution_at(&rig, rig.time_ns - HOURS(6) - MINUTES(3)), MINUTES(1));
    assert_int_equal(resolution_at(&rig, rig.time_ns - HOURS(24) + MINUTES(2)), MINUTES(1));
    assert_int_equal(resolution_at(&rig, rig.time_ns - HOURS(25)), MINUTES(10));
    assert_in_range(rig_status_number(&rig, "covered_ns"), HOURS(8 * 24), HOURS(8 * 24) + MINUTES(10));
}

static void record_within(Rig *rig, int64_t total_ns, int64_t epoch_ns, uint64_t disk_bytes, uint64_t memory_bytes) {
    for (int64_t done_ns = 0; done_ns < total_ns; done_ns += 60 * epoch_ns) {
        rig_record(rig, 60 * epoch_ns, epoch_ns);
        assert_in_range(rig_disk_bytes(), 0, disk_bytes);
        assert_in_range(rig_status_number(rig, "memory_bytes"), 0, memory_bytes);
    }
}

static void check_only_the_oldest_is_gone(const Rig *rig) {
    EpochHeader all = rig_read(rig, (ReadRequest){.span = {0, INT64_MAX}});
    assert_int_equal(all.span.end_ns, rig->time_ns);
    assert_int_equal(all.covered_ns, span_length(all.span));
}

TEST(a_week_stays_within_both_budgets_by_giving_up_resolution) {
    AUTO_RIG Rig rig = {.n_cgroups = 80};
    rig_start(&rig, "disk_limit = 4M\nmemory_limit = 4M");
    record_within(&rig, HOURS(8 * 24), MINUTES(2), 4 * MIB, 4 * MIB);
    record_within(&rig, HOURS(6), SECONDS(10), 4 * MIB, 4 * MIB);
    record_within(&rig, MINUTES(15), SECONDS(1), 4 * MIB, 4 * MIB);

    assert_true(rig_disk_bytes() > 3 * MIB);
    assert_true(rig_status_number(&rig, "covered_ns") >= HOURS(8 * 24));
    assert_int_equal(rig_status_number(&rig, "unwritten_bytes"), 0);
    assert_int_equal(resolution_at(&rig, rig.time_ns - MINUTES(2)), SECONDS(1));
    assert_true(resolution_at(&rig, rig.time_ns - MINUTES(14)) > SECONDS(1));
    check_only_the_oldest_is_gone(&rig);
}

TEST(a_lowered_budget_shrinks_the_file_and_takes_the_oldest) {
    AUTO_RIG Rig rig = {.n_cgroups = 800};
    rig_start(&rig, "");
    rig_record(&rig, HOURS(7 * 24), MINUTES(10));
    assert_true(rig_disk_bytes() > 6 * MIB);
    rig_configure(&rig, "disk_limit = 4M");
    assert_in_range(rig_disk_bytes(), 2 * MIB, 4 * MIB);
    record_within(&rig, HOURS(10), MINUTES(10), 4 * MIB, 64 * MIB);
    assert_in_range(rig_status_number(&rig, "covered_ns"), HOURS(24), HOURS(7 * 24));
    check_only_the_oldest_is_gone(&rig);
}

TEST(without_a_folder_history_stays_within_the_memory_budget) {
    AUTO_RIG Rig rig = {.n_cgroups = 800, .in_memory = true};
    rig_start(&rig, "memory_limit = 4M");
    record_within(&rig, HOURS(7 * 24), MINUTES(10), 0, 4 * MIB);
    assert_true(rig_status_number(&rig, "dropped_epochs") > 0);
    check_only_the_oldest_is_gone(&rig);
}

TEST(detail_goes_from_sums_when_space_is_short_and_finer_tiers_supply_it) {
    AUTO_RIG Rig rig = {.n_cgroups = 80};
    rig_start(&rig, "disk_limit = 4M\nkeep_epochs = 1m");
    rig_record(&rig, MINUTES(5), SECONDS(1));
    ReadRequest request = {.span = {rig.time_ns - MINUTES(1), rig.time_ns}, .sections = SECTION_BIT(SECTION_CELLS)};
    assert_int_equal(rig_read(&rig, request).n_epochs, 60);

    Error error;
    AUTO_EPOCH Epoch *old = NULL;
    request = (ReadRequest){.span = {0, rig.time_ns - MINUTES(2)}, .sections = ALL_SECTIONS};
    require_ok(history_sum(rig.history, &request, &old, &error), error);
    assert_false(epoch_measured(old, SECTION_CELLS));
    rig_check_sum(&rig, old, 0);
}

TEST(a_mark_stays_exact_in_every_tier) {
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, SHORT_TIERS);
    rig_record(&rig, SECONDS(243), SECONDS(1));
    int64_t mark_ns = rig_mark(&rig, "deploy");
    rig_record(&rig, HOURS(1), SECONDS(1));
    assert_true(resolution_at(&rig, mark_ns + MINUTES(2)) > MINUTES(5));
    assert_int_equal(rig_read(&rig, (ReadRequest){.span = {0, mark_ns}}).n_epochs, 243);
}

TEST(a_mark_every_second_crowds_out_no_history) {
    AUTO_RIG Rig rig = {.in_memory = true};
    rig_start(&rig, SHORT_TIERS "memory_limit = 4M");
    for (int second = 0; second < 4 * 3600; second++) {
        Error error;
        AUTO_EPOCH Epoch *epoch = rig_next_epoch(&rig, SECONDS(1));
        require_ok(store_append(rig.store, epoch, &error), error);
        rig_mark(&rig, "build");
        if (second % 100 == 0)
            store_flush(rig.store);
    }
    assert_int_equal(rig_check_all(&rig), 4 * 3600);
}

typedef struct SlowRead {
    Rig *rig;
    uint64_t n_fine;
    EpochHeader total;
} SlowRead;

/* Lets the oldest single epochs age out when it has had one of them. */
static int read_slowly(Epoch **epoch, void *context, Error *error) {
    (void)error;
    SlowRead *read = context;
    if ((*epoch)->header.n_epochs == 1 && ++read->n_fine == 2) {
        unsigned n_cgroups = read->rig->n_cgroups;
        read->rig->n_cgroups = 1;
        rig_record(read->rig, MINUTES(3), SECONDS(1));
        read->rig->n_cgroups = n_cgroups;
    }
    epoch_header_add(&read->total, &(*epoch)->header);
    return 0;
}

TEST(what_ages_between_the_pages_of_a_read_is_read_once) {
    Error error;
    AUTO_RIG Rig rig = {.n_cgroups = 1500};
    rig_start(&rig, SHORT_TIERS);
    rig_record(&rig, MINUTES(2), SECONDS(1));
    SlowRead read = {&rig};
    ReadRequest request = {
        .first_epoch = 1, .last_epoch = UINT64_MAX, .sections = ALL_SECTIONS, .step_ns = STEP_FINEST};
    require_ok(rig.history->read(rig.history, &request, read_slowly, &read, &error), error);
    assert_int_equal(read.total.n_epochs, 5 * 60);
}

static unsigned count_records(const Rig *rig, Span span, int64_t step_ns) {
    Error error;
    CLEANUP(scan_clear) Scan scan = {rig->history, {{.span = span, .step_ns = step_ns}}};
    unsigned n = 0;
    for (StoredEpoch stored; scan_next(&scan, &stored, &error) > 0;)
        n++;
    return n;
}

TEST(a_week_is_read_from_a_few_summaries_which_age_out_with_their_parts) {
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "keep_10m = 7d");
    for (int hour = 0; hour < 8 * 24; hour++)
        rig_record(&rig, HOURS(1), MINUTES(10));
    for (int i = 0; i < 7; i++) {
        rig_record(&rig, MINUTES(10), MINUTES(10));
        assert_in_range(count_records(&rig, (Span){0, INT64_MAX}, STEP_WHOLE), 28, 50);
        assert_int_equal(rig_read(&rig, (ReadRequest){.span = {0, INT64_MAX}}).covered_ns, HOURS(7 * 24));
    }
    assert_int_equal(resolution_at(&rig, rig.time_ns - HOURS(100)), MINUTES(10));
}

TEST(round_steps_take_whole_sums_although_epochs_end_off_the_second) {
    for (int64_t offset_ms = 100; offset_ms < 1000; offset_ms += 350) {
        AUTO_RIG Rig rig = {0};
        rig_start(&rig, "");
        int64_t start_ns = rig.time_ns;
        rig_skip(&rig, offset_ms * NS_PER_MS);
        rig_record(&rig, MINUTES(11), SECONDS(1));
        /* The sums at its two ends are still split. */
        assert_in_range(count_records(&rig, (Span){start_ns, start_ns + MINUTES(10)}, MINUTES(1)), 10, 40);
        assert_int_equal(rig_read(&rig, (ReadRequest){.span = {0, INT64_MAX}, .step_ns = MINUTES(1)}).n_epochs, 660);
    }
}

static int keep_incident(const IncidentRecord *record, void *context, Error *error) {
    (void)error;
    assert_string_equal(record->json, "{}");
    *(IncidentRecord *)context = *record;
    return 0;
}

static IncidentRecord last_incident(const Rig *rig, uint64_t after_sequence) {
    Error error;
    IncidentRecord last = {0};
    require_ok(rig->history->incidents(rig->history, after_sequence, keep_incident, &last, &error), error);
    return last;
}

TEST(an_incident_keeps_its_span_at_full_resolution_until_history_ends) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, SHORT_TIERS "keep_10m = 3h");
    rig_record(&rig, SECONDS(1234), SECONDS(1));
    Span span = {rig.time_ns - SECONDS(33), rig.time_ns};
    require_ok(store_save_incident(rig.store, &(IncidentRecord){7, 0, span, "{}"}, &error), error);
    rig_close(&rig);
    rig_open(&rig);
    rig_record(&rig, HOURS(2), SECONDS(10));

    assert_int_equal(rig_read(&rig, (ReadRequest){.span = span}).n_epochs, 33);
    assert_int_equal(resolution_at(&rig, span.start_ns - MINUTES(15)), MINUTES(10));
    IncidentRecord record = last_incident(&rig, 0);
    assert_int_equal(record.id, 7);
    assert_int_equal(last_incident(&rig, record.sequence).id, 0);

    rig_record(&rig, HOURS(2), SECONDS(10));
    rig_close(&rig);
    rig_open(&rig);
    assert_int_equal(rig_read(&rig, (ReadRequest){.span = span}).n_epochs, 0);
    assert_int_equal(last_incident(&rig, 0).id, 0);
    assert_int_equal(store_next_incident_id(rig.store), 8);
}

static int is_odd(IncidentRecord *record, const EpochHeader *saved, void *context, Error *error) {
    (void)context, (void)error;
    assert_int_equal(saved->n_epochs, 3600);
    return record->id % 2 == 1;
}

TEST(a_recording_has_the_windows_epochs_marks_and_incidents_from_every_tier) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, SHORT_TIERS);
    rig_record(&rig, HOURS(1), SECONDS(1));
    int64_t mark_ns = rig_mark(&rig, "deploy");
    rig_record(&rig, HOURS(1), SECONDS(1));
    IncidentRecord incident = {3, 0, {rig.time_ns - SECONDS(5), rig.time_ns}, "{}"};
    require_ok(store_save_incident(rig.store, &incident, &error), error);
    incident = (IncidentRecord){4, 0, {mark_ns - SECONDS(9), mark_ns - SECONDS(5)}, "{}"};
    require_ok(store_save_incident(rig.store, &incident, &error), error);

    CLEANUP(buffer_clear) Buffer bytes = {0};
    CLEANUP(outline_clear) Outline outline = {0};
    Rig file = rig;
    require_ok(recording_write("a.pcmp", rig.history, &(ReadRequest){.span = {mark_ns, INT64_MAX}},
                               &(RecordingOptions){.choose_incident = is_odd}, &(EpochHeader){0}, &error),
               error);
    require_ok(file_read(AT_FDCWD, "a.pcmp", 16 * MIB, &bytes, &error), error);
    require_ok(recording_open(bytes.data, bytes.size, &file.history, &error), error);
    require_ok(file.history->outline(file.history, &outline, &error), error);
    assert_int_equal(rig_check_all(&file), 3600);
    assert_int_equal(resolution_at(&file, rig.time_ns - SECONDS(30)), SECONDS(1));
    assert_int_equal(last_incident(&file, 0).id, 3);
    assert_int_equal(outline.n_marks, 1);
    assert_int_equal(outline.marks[0].time_ns, mark_ns);
    history_free(file.history);
}

TEST(a_recording_has_no_name_from_outside_its_window) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, SECONDS(5), SECONDS(1));
    Span later = {rig.time_ns, INT64_MAX};
    rig.n_cgroups = 2;
    rig_record(&rig, SECONDS(5), SECONDS(1));

    CLEANUP(buffer_clear) Buffer bytes = {0};
    Rig file = rig;
    require_ok(recording_write("a.pcmp", rig.history, &(ReadRequest){.span = later}, &(RecordingOptions){0},
                               &(EpochHeader){0}, &error),
               error);
    require_ok(file_read(AT_FDCWD, "a.pcmp", MIB, &bytes, &error), error);
    /* So few names are stored as they are. */
    assert_non_null(memmem(bytes.data, bytes.size, "/service1", 9));
    assert_null(memmem(bytes.data, bytes.size, "/service2", 9));
    require_ok(recording_open(bytes.data, bytes.size, &file.history, &error), error);
    assert_int_equal(rig_check_all(&file), 5);
    history_free(file.history);
}

TEST(a_recording_for_some_cgroups_has_no_mark_or_reason_that_names_another) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    /* In the last minute of an hour, the mark of the start would be near enough to be saved too. */
    rig_skip(&rig, MINUTES(2));
    AUTO_EPOCH Epoch *epoch = rig_next_epoch(&rig, SECONDS(1));
    require(facts_add(epoch, FACT_UNAVAILABLE "a", "cannot read /sys/fs/cgroup/service2/cpu.stat") >= 0 &&
            facts_add(epoch, FACT_UNAVAILABLE "b", "it is turned off") >= 0);
    require_ok(store_append(rig.store, epoch, &error), error);
    const char *const names[] = {"limit 2 CPUs for /service1", "deploy",
                                 "limit 2 CPUs for /service2", "limit none for /service10",
                                 "/service1/a and /service2",  "deploy shop/web"};
    for (size_t i = 0; i < N_ELEMENTS(names); i++)
        require_ok(store_mark(rig.store, i % 2 ? MARK_USER : MARK_LIMIT, names[i], &error), error);

    const ReadRequest all = {.span = {0, INT64_MAX}, .sections = ALL_SECTIONS};
    const RecordingOptions options = {{(const char *[]){"/service1"}, 1}};
    CLEANUP(buffer_clear) Buffer bytes = {0};
    CLEANUP(history_freep) History *file = NULL;
    CLEANUP(outline_clear) Outline outline = {0};
    AUTO_EPOCH Epoch *sum = NULL;
    require_ok(recording_write("a.pcmp", rig.history, &all, &options, &(EpochHeader){0}, &error), error);
    require_ok(file_read(AT_FDCWD, "a.pcmp", MIB, &bytes, &error), error);
    require_ok(recording_open(bytes.data, bytes.size, &file, &error), error);
    require_ok(file->outline(file, &outline, &error), error);
    require_ok(history_sum(file, &all, &sum, &error), error);
    require(outline.n_marks == 2);
    assert_string_equal(outline.marks[0].name, names[0]);
    assert_string_equal(outline.marks[1].name, names[1]);
    assert_contains(facts_unavailable(sum, "a"), "left out");
    assert_string_equal(facts_unavailable(sum, "b"), "it is turned off");
    assert_null(memmem(bytes.data, bytes.size, "service2", strlen("service2")));
}

TEST(steps_of_the_wall_clock_change_no_order_and_evict_nothing) {
    const int64_t steps_ns[] = {-HOURS(1), HOURS(3 * 365 * 24)};
    for (size_t i = 0; i < 6; i++) {
        AUTO_RIG Rig rig = {0};
        rig_start(&rig, "");
        /* The store sees the real clock when it opens, so the old epochs get the opposite step. */
        rig.wall_ns = clock_now_ns(CLOCK_REALTIME) - MINUTES(5) - steps_ns[i % 2];
        rig_record(&rig, MINUTES(5), SECONDS(1));
        if (i >= 2) {
            rig_close(&rig);
            rig.n_boots += i >= 4;
            rig_open(&rig);
        }
        rig.wall_ns = clock_now_ns(CLOCK_REALTIME);
        rig_record(&rig, MINUTES(5), SECONDS(1));

        assert_int_equal(rig_check_all(&rig), 600);
        assert_int_equal(resolution_at(&rig, rig.given[1].span.end_ns), SECONDS(1));
        Error error;
        CLEANUP(outline_clear) Outline outline = {0};
        require_ok(rig.history->outline(rig.history, &outline, &error), error);
        assert_int_equal(outline.n_stretches, 2);
        assert_int_equal(outline.stretches[1].wall_start_ns, rig.given[300].wall_start_ns);
    }
}

TEST(one_epoch_that_lasts_weeks_ages_nothing_out) {
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, MINUTES(1), SECONDS(1));
    rig_record(&rig, HOURS(20 * 24), HOURS(20 * 24));
    rig_record(&rig, MINUTES(1), SECONDS(1));
    assert_int_equal(rig_check_all(&rig), 121);
}

TEST(automatic_marks_do_not_crowd_out_the_others) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, SECONDS(1), SECONDS(1));
    rig_mark(&rig, "deploy\033");
    for (int i = 0; i < 1000; i++)
        require_ok(store_mark(rig.store, MARK_LIMIT, word_format("%d", i).text, &error), error);
    CLEANUP(outline_clear) Outline outline = {0};
    require_ok(rig.history->outline(rig.history, &outline, &error), error);
    assert_int_equal(outline.n_marks, 202);
    assert_int_equal(outline.marks[0].kind, MARK_START);
    assert_string_equal(outline.marks[1].name, "deploy\\x{1B}");
    assert_string_equal(outline.marks[201].name, "999");
}

static uint64_t total_within(const Epoch *epoch, Section section, size_t value, const char *ancestor) {
    const Table *table = &epoch->tables[section];
    uint64_t total = 0;
    for (size_t row = 0; row < table->n_rows; row++)
        if (cgroup_path_within(epoch_text(epoch, table_keys(table, row)[0]), ancestor))
            total += table_values(table, row)[value];
    return total;
}

static void add_job(Epoch *epoch, const char *path, uint64_t delay_ns) {
    Name name;
    require(names_add(&epoch->names, path, &name) >= 0 &&
            table_merge_row(&epoch->tables[SECTION_CGROUPS], KEYS(name), (uint64_t[N_USAGE_VALUES]){0, delay_ns}) >=
                0 &&
            table_merge_row(&epoch->tables[SECTION_BLAME], KEYS(name, BLAME_HELD, name), &delay_ns) >= 0);
}

TEST(endless_new_cgroups_leave_sums_bounded_and_ancestors_exact) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, SHORT_TIERS);
    for (unsigned second = 0; second < 620; second++) {
        AUTO_EPOCH Epoch *epoch = rig_next_epoch(&rig, SECONDS(1));
        for (unsigned job = 0; job < 20; job++)
            add_job(epoch, word_format("/batch%u/job%u-%u/main", job % 2, second, job).text, 5);
        require_ok(store_append(rig.store, epoch, &error), error);
    }
    store_flush(rig.store);

    AUTO_EPOCH Epoch *sum = NULL;
    ReadRequest request = {.first_epoch = 1, .last_epoch = 600, .sections = ALL_SECTIONS & ~SECTION_BIT(SECTION_CELLS)};
    require_ok(history_sum(rig.history, &request, &sum, &error), error);
    assert_in_range(sum->tables[SECTION_CGROUPS].n_rows, 1000, 2 * FOLDED_CGROUP_LIMIT);
    assert_int_equal(total_within(sum, SECTION_CGROUPS, USAGE_RUN_DELAY_NS, "/batch1"), 600 * 10 * 5);
    assert_int_equal(total_within(sum, SECTION_BLAME, BLAME_NS, "/batch1"), 600 * 10 * 5);
    rig_check_sum(&rig, sum, 0);
}

TEST(short_pods_of_one_workload_stay_the_cause_in_every_tier) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, SHORT_TIERS);
    for (unsigned second = 0; second < 620; second++) {
        AUTO_EPOCH Epoch *epoch = rig_next_epoch(&rig, SECONDS(1));
        epoch->tables[SECTION_CGROUP_INFO].covered_ns = epoch->tables[SECTION_BLAME].covered_ns = SECONDS(1);
        for (unsigned job = 0; job < 10; job++) {
            PodPath path = crowd_path(10 * second + job);
            stage_pod(epoch, 10 * second + job, job < 6 ? CROWD_JOB_WORKLOAD : NULL);
            stage_run(epoch, path.text, 0.01);
            stage_wait(epoch, "/victim", BLAME_HELD, path.text, 0.01);
        }
        require(epoch_bound(epoch) == 0);
        require_ok(store_append(rig.store, epoch, &error), error);
    }
    store_flush(rig.store);

    static const uint64_t ranges[][2] = {{1, 600}, {541, 600}, {601, 610}, {620, 620}};
    for (size_t i = 0; i < N_ELEMENTS(ranges); i++) {
        AUTO_EPOCH Epoch *sum = NULL;
        CLEANUP(frame_clear) Frame frame = {0};
        CLEANUP(causes_clear) Causes causes = {0};
        ReadRequest request = {.first_epoch = ranges[i][0], .last_epoch = ranges[i][1], .sections = FRAME_SECTIONS};
        require_ok(history_sum(rig.history, &request, &sum, &error), error);
        require_ok(frame_build(&frame, sum, FRAME_SECTIONS, &error), error);
        require_ok(blame_grouped_causes(&frame, (Scope){{&(const char *){"/victim"}, 1}}, &causes, &error), error);
        require(causes.n_items > 0 && causes.items[0].workload);
        assert_string_equal(causes.items[0].workload, CROWD_JOB_WORKLOAD);
        assert_int_equal(causes.items[0].ns, sum->header.n_epochs * 60 * NS_PER_MS);
    }
}

TEST(a_window_over_endless_new_cgroups_is_bounded_too) {
    Error error;
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "");
    for (unsigned step = 0; step < 100; step++) {
        AUTO_EPOCH Epoch *epoch = rig_next_epoch(&rig, MINUTES(10));
        for (unsigned job = 0; job < 2000; job++)
            add_job(epoch, word_format("/batch%u/job%u-%u", job % 2, step, job).text, 5);
        require_ok(store_append(rig.store, epoch, &error), error);
    }

    AUTO_EPOCH Epoch *sum = NULL;
    ReadRequest request = {.first_epoch = 1, .last_epoch = 100, .sections = ALL_SECTIONS & ~SECTION_BIT(SECTION_CELLS)};
    require_ok(history_sum(rig.history, &request, &sum, &error), error);
    assert_in_range(names_count(&sum->names), WINDOW_CGROUP_LIMIT, 4 * WINDOW_CGROUP_LIMIT);
    assert_int_equal(total_within(sum, SECTION_CGROUPS, USAGE_RUN_DELAY_NS, "/batch1"), 100 * 1000 * 5);
    rig_check_sum(&rig, sum, 0);
}

typedef struct Watcher {
    History *history;
    atomic_bool stop;
    unsigned n_reads;
    unsigned n_wrong;
} Watcher;

static void *watch(void *context) {
    Watcher *watcher = context;
    for (; !watcher->stop || watcher->n_reads == 0; watcher->n_reads++) {
        AUTO_EPOCH Epoch *sum = NULL;
        ReadRequest request = {.first_epoch = 1, .last_epoch = UINT64_MAX, .sections = ALL_SECTIONS};
        int r = history_sum(watcher->history, &request, &sum, NULL);
        watcher->n_wrong += r < 0 || sum->header.n_epochs != sum->header.last ||
                            sum->tables[SECTION_CPUS].covered_ns != (uint64_t)SECONDS(sum->header.last);
    }
    return NULL;
}

TEST(a_reader_misses_nothing_while_epochs_roll_up_and_age_out) {
    AUTO_RIG Rig rig = {0};
    rig_start(&rig, "keep_epochs = 1s\nkeep_10s = 1s\nkeep_1m = 1s");
    Watcher watcher = {0};
    pthread_t thread;
    watcher.history = store_history(rig.store);
    require(pthread_create(&thread, NULL, watch, &watcher) == 0);
    for (int i = 0; i < 200; i++)
        rig_record(&rig, SECONDS(13), SECONDS(1));
    watcher.stop = true;
    pthread_join(thread, NULL);
    assert_int_equal(watcher.n_wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_window_is_the_sum_of_its_raw_epochs_across_tiers_and_restarts),
        cmocka_unit_test(the_default_tiers_last_as_long_as_they_say),
        cmocka_unit_test(a_week_stays_within_both_budgets_by_giving_up_resolution),
        cmocka_unit_test(a_lowered_budget_shrinks_the_file_and_takes_the_oldest),
        cmocka_unit_test(without_a_folder_history_stays_within_the_memory_budget),
        cmocka_unit_test(detail_goes_from_sums_when_space_is_short_and_finer_tiers_supply_it),
        cmocka_unit_test(a_mark_stays_exact_in_every_tier),
        cmocka_unit_test(a_mark_every_second_crowds_out_no_history),
        cmocka_unit_test(what_ages_between_the_pages_of_a_read_is_read_once),
        cmocka_unit_test(round_steps_take_whole_sums_although_epochs_end_off_the_second),
        cmocka_unit_test(a_week_is_read_from_a_few_summaries_which_age_out_with_their_parts),
        cmocka_unit_test(an_incident_keeps_its_span_at_full_resolution_until_history_ends),
        cmocka_unit_test(a_recording_has_the_windows_epochs_marks_and_incidents_from_every_tier),
        cmocka_unit_test(a_recording_has_no_name_from_outside_its_window),
        cmocka_unit_test(a_recording_for_some_cgroups_has_no_mark_or_reason_that_names_another),
        cmocka_unit_test(steps_of_the_wall_clock_change_no_order_and_evict_nothing),
        cmocka_unit_test(one_epoch_that_lasts_weeks_ages_nothing_out),
        cmocka_unit_test(automatic_marks_do_not_crowd_out_the_others),
        cmocka_unit_test(endless_new_cgroups_leave_sums_bounded_and_ancestors_exact),
        cmocka_unit_test(short_pods_of_one_workload_stay_the_cause_in_every_tier),
        cmocka_unit_test(a_window_over_endless_new_cgroups_is_bounded_too),
        cmocka_unit_test(a_reader_misses_nothing_while_epochs_roll_up_and_age_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
