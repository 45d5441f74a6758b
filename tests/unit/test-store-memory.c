/* Fails each allocation of a store's life in turn, SQLite's and zstd's too. */
#include <fcntl.h>

#include "../support/failing-malloc.h"
#include "../support/store-rig.h"
#include "../support/unit.h"
#include "base/clock.h"
#include "base/file.h"
#include "report/timeline/timeline.h"
#include "store/recording.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
/* Thousands of lives would take minutes if each waited for the disk. */
int fdatasync(int fd) {
    return fd < 0 ? -1 : 0;
}

int fsync(int fd) {
    return fdatasync(fd);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void append(Rig *rig) {
    malloc_exempt = true;
    AUTO_EPOCH Epoch *epoch = rig_next_epoch(rig, 6 * NS_PER_MINUTE);
    malloc_exempt = false;
    if (store_append(rig->store, epoch, NULL) < 0)
        rig->n_given--;
}

static void query(const Rig *rig, History *history) {
    Error error;
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(timeline_clear) Timeline timeline = {0};
    if (window_read(history, &(WindowOptions){.last = "1h"}, timeline_sections(FIELD_RUN_DELAY), &window, &error) < 0)
        return;
    rig_check_sum(rig, window.sum, 0);
    if (timeline_build(&timeline, &window,
                       &(TimelineOptions){FIELD_RUN_DELAY, .n_cgroups = 2, .step_ns = NS_PER_SECOND}, &error) >= 0)
        assert_int_equal(timeline.series.n_steps, rig->n_given);
}

static void save_and_query(const Rig *rig) {
    Error error;
    CLEANUP(buffer_clear) Buffer bytes = {0};
    CLEANUP(history_freep) History *file = NULL;
    if (recording_write("a.pcmp", rig->history, &(ReadRequest){.span = {0, INT64_MAX}}, &(RecordingOptions){0},
                        &(EpochHeader){0}, &error) >= 0 &&
        file_read(AT_FDCWD, "a.pcmp", (size_t)1 << 20, &bytes, &error) >= 0 &&
        recording_open(bytes.data, bytes.size, &file, &error) >= 0)
        query(rig, file);
}

static void live(Rig *rig) {
    Error error;
    if (store_open(rig->folder, "boot 0", rig->settings, &rig->store, &error) < 0)
        return;
    rig->history = store_history(rig->store);
    malloc_exempt = true;
    bool has_file = !rig_status_mentions(rig, "ends with this run");
    assert_false(rig_status_mentions(rig, "damaged and"));
    malloc_exempt = false;
    if (!has_file)
        return;

    append(rig);
    if (store_mark(rig->store, MARK_USER, "deploy", &error) >= 0)
        append(rig);
    store_flush(rig->store);
    query(rig, rig->history);
    save_and_query(rig);
}

/* Returns true if the allocation was reached. */
static bool live_failing(long n_allocations) {
    CLEANUP(rig_clear) Rig rig = {0};
    rig_start(&rig, "");
    rig_record(&rig, NS_PER_SECOND, NS_PER_SECOND);
    rig_close(&rig);
    rig_skip(&rig, NS_PER_MINUTE);

    malloc_fail_after(n_allocations);
    live(&rig);
    bool reached = malloc_stop_failing();
    rig_close(&rig);

    rig_open(&rig);
    assert_int_equal(rig_check_all(&rig), rig.n_given);
    return reached;
}

TEST(any_allocation_can_fail_without_a_crash_a_leak_or_a_wrong_number) {
    /* What is allocated once for a process or a thread is no leak. */
    assert_false(live_failing(LONG_MAX));
    long n_blocks = malloc_count_blocks();
    long n_allocations = 0;
    while (live_failing(n_allocations))
        n_allocations++;
    assert_true(n_allocations > 500);
    assert_in_range(malloc_count_blocks(), 0, n_blocks + 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_can_fail_without_a_crash_a_leak_or_a_wrong_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
