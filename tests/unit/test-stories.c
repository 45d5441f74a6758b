/* Whose story `why` tells, of which episode, and which remedies it keeps back. */
#include "analysis/frame.h"
#include "analysis/onset.h"
#include "base/quantity.h"
#include "tests/support/explain.h"
#include "tests/support/staged-load.h"
#include "tests/support/unit.h"

#define WEB "/system.slice/web.service"
#define BATCH "/system.slice/batch.service"

#define assert_lacks(text, part)                           \
    do {                                                   \
        if (strstr((text), (part)))                        \
            fail_msg("\"%s\" has \"%s\"", (text), (part)); \
    } while (0)

/* Three minutes in which the web server works. The last of them, which is explained, is from second 0 to 59. */
static char *explain_staged(void (*stage)(Epoch *epoch, int second), const char *path) {
    CLEANUP(history_freep) History *history = staged_history();
    for (int second = -120; second < 60; second++) {
        Epoch *epoch = staged_history_add(history);
        stage_settings(epoch, WEB, "unit:/web.service", 100, 0);
        stage_run(epoch, WEB, 0.3);
        stage_wait(epoch, WEB, BLAME_IDLE, "", 0.002);
        stage(epoch, second);
    }
    return explain(history, path);
}

static void batch_hogs(Epoch *epoch, double share) {
    stage_settings(epoch, BATCH, "unit:/batch.service", 100, 0);
    stage_run(epoch, BATCH, 0.66);
    stage_wait(epoch, WEB, BLAME_HELD, BATCH, share);
    stage_wait(epoch, BATCH, BLAME_HELD, WEB, 1.2);
    stage_wait(epoch, BATCH, BLAME_HELD, BATCH, 2.1);
}

static void steady_hog(Epoch *epoch, int second) {
    (void)second;
    batch_hogs(epoch, 0.3);
}

TEST(a_hog_that_was_always_there_is_not_the_one_who_waited) {
    AUTO_FREE char *text = explain_staged(steady_hog, NULL);
    assert_contains(text, "web.service waited 18.1 s");
    assert_contains(text, "systemctl set-property --runtime batch.service CPUWeight=10");
}

static void hog_and_kernel_threads(Epoch *epoch, int second) {
    if (second < 20)
        return;
    batch_hogs(epoch, 0.3);
    stage_run(epoch, "/", 0.001);
    stage_wait(epoch, "/", BLAME_HELD, BATCH, 0.8);
}

TEST(nor_are_the_kernels_threads) {
    AUTO_FREE char *text = explain_staged(hog_and_kernel_threads, NULL);
    assert_contains(text, "web.service waited 12.1 s");
}

static void hog_of_many_threads(Epoch *epoch, int second) {
    if (second < 20)
        return;
    stage_settings(epoch, BATCH, "unit:/batch.service", 100, 0);
    stage_run(epoch, BATCH, 1.7);
    stage_wait(epoch, WEB, BLAME_HELD, BATCH, 0.05);
    stage_wait(epoch, BATCH, BLAME_HELD, WEB, 0.3);
    stage_wait(epoch, BATCH, BLAME_HELD, BATCH, 6);
}

TEST(nor_is_a_hog_that_waits_a_hundred_times_as_long_as_its_victim) {
    AUTO_FREE char *text = explain_staged(hog_of_many_threads, NULL);
    assert_contains(text, "web.service waited 2.12 s");
}

TEST(on_a_large_host_a_beginning_is_found_days_back_to_the_epoch) {
    CLEANUP(history_freep) History *history = staged_history();
    for (unsigned i = 0; i < 6 * 144; i++) {
        Epoch *epoch = staged_history_add_long(history, 10 * NS_PER_MINUTE);
        for (unsigned pod = 0; pod < 120; pod++)
            stage_run(epoch, word_format("/pods/%u", pod).text, 0.01);
        stage_wait(epoch, WEB, BLAME_HELD, BATCH, i >= 3 * 144 + 31 ? 0.4 : 0.01);
    }
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(onset_clear) Onset onset = {0};
    Error error;
    require_ok(window_read(history, &(WindowOptions){.last = "1h"}, FRAME_SECTIONS, &window, &error), error);
    require_ok(onset_find(&window, (CgroupSet){0}, 0, &onset, &error), error);
    assert_true(onset.found && !onset.over);
    assert_int_equal(onset.began.epoch, 3 * 144 + 32);
}

static void idle_batch(Epoch *epoch, int second) {
    (void)second;
    stage_settings(epoch, BATCH, "unit:/batch.service", 1, 0);
    stage_run(epoch, BATCH, 0.7);
    stage_wait(epoch, BATCH, BLAME_HELD, WEB, 1.2);
    stage_background_wait(epoch, BATCH, 1.2);
}

TEST(work_that_gives_way_is_no_victim_and_nobody_is_slowed_for_it) {
    AUTO_FREE char *of_host = explain_staged(idle_batch, NULL);
    assert_contains(of_host, "Nothing was waiting");
    assert_contains(of_host, "work that has asked to give way");
    AUTO_FREE char *of_batch = explain_staged(idle_batch, BATCH);
    assert_contains(of_batch, "Try: Nothing: batch.service has asked to give way");
    assert_lacks(of_batch, "CPUWeight");
}

static void light_batch(Epoch *epoch, int second) {
    (void)second;
    stage_settings(epoch, BATCH, "unit:/batch.service", 20, 0);
    stage_run(epoch, BATCH, 0.1);
    stage_wait(epoch, BATCH, BLAME_HELD, WEB, 0.3);
}

TEST(a_low_weight_is_taken_to_be_meant) {
    AUTO_FREE char *text = explain_staged(light_batch, BATCH);
    assert_contains(text, "Unless it is meant to give way, raise it to 300.");
    assert_lacks(text, "systemctl");
}

static void heavy_neighbour(Epoch *epoch, int second) {
    (void)second;
    stage_settings(epoch, "/system.slice/db.service", "unit:/db.service", 1000, 0);
    stage_run(epoch, "/system.slice/db.service", 0.7);
    stage_wait(epoch, WEB, BLAME_HELD, "/system.slice/db.service", 0.5);
}

static void small_pods(Epoch *epoch, int second) {
    (void)second;
    stage_settings(epoch, "/kubepods.slice", "", 79, 0);
    for (unsigned pod = 0; pod < 50; pod++)
        stage_wait(epoch, WEB, BLAME_HELD, word_format("/kubepods.slice/%u", pod).text, 0.01);
}

TEST(so_is_a_high_one_and_the_kubelets) {
    for (int of_pods = 0; of_pods <= 1; of_pods++) {
        AUTO_FREE char *text = explain_staged(of_pods ? small_pods : heavy_neighbour, WEB);
        assert_contains(text, of_pods ? "raise it to 400." : "raise it to 3000.");
        assert_lacks(text, "Lower");
    }
}

static void two_causes(Epoch *epoch, int second) {
    if (second >= 10 && second < 20)
        batch_hogs(epoch, 0.6);
    if (second >= 40 && second < 46) {
        stage_run(epoch, "/miner", 0.5);
        stage_wait(epoch, WEB, BLAME_HELD, "/miner", 0.5);
    }
}

TEST(episodes_of_different_causes_are_listed_apart_and_the_worst_is_explained) {
    for (int of_host = 0; of_host <= 1; of_host++) {
        AUTO_FREE char *text = explain_staged(two_causes, of_host ? NULL : WEB);
        assert_contains(text, "There were 2 episodes, not all alike. In the worst (--epochs 131..140):");
        assert_contains(text, "web.service waited 6.02 s for a CPU: 100% of that behind batch.service.");
        assert_contains(text, "It began at 00:02:10");
        assert_contains(text, "ended at 00:02:20");
        assert_contains(text, "Try: Lower the CPU weight of batch.service");
        assert_contains(text, "Another, of 6s from 00:02:40 (--epochs 161..166): web.service waited 3.01 s");
        assert_contains(text, "100% of that behind /miner.");
    }
}

static void one_cause_thrice(Epoch *epoch, int second) {
    if (second >= 0 && second % 20 < 5)
        batch_hogs(epoch, 0.5);
}

TEST(episodes_of_one_cause_are_one_story) {
    AUTO_FREE char *text = explain_staged(one_cause_thrice, WEB);
    assert_contains(text, "web.service waited 7.62 s");
    assert_contains(text, "It came and went 3 times.");
    assert_lacks(text, "Another");
}

static void short_hog(Epoch *epoch, int second) {
    if (second >= 30 && second < 43)
        batch_hogs(epoch, 0.5);
}

TEST(the_culprits_cpus_are_the_same_in_the_table_and_the_sentence) {
    AUTO_FREE char *text = explain_staged(short_hog, WEB);
    assert_contains(text, "went from using 0 to 0.66 CPUs");
    assert_contains(text, "6.50 s  0.66  ");
}

int main(void) {
    setenv("TZ", "UTC", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hog_that_was_always_there_is_not_the_one_who_waited),
        cmocka_unit_test(nor_are_the_kernels_threads),
        cmocka_unit_test(on_a_large_host_a_beginning_is_found_days_back_to_the_epoch),
        cmocka_unit_test(nor_is_a_hog_that_waits_a_hundred_times_as_long_as_its_victim),
        cmocka_unit_test(work_that_gives_way_is_no_victim_and_nobody_is_slowed_for_it),
        cmocka_unit_test(a_low_weight_is_taken_to_be_meant),
        cmocka_unit_test(so_is_a_high_one_and_the_kubelets),
        cmocka_unit_test(episodes_of_different_causes_are_listed_apart_and_the_worst_is_explained),
        cmocka_unit_test(episodes_of_one_cause_are_one_story),
        cmocka_unit_test(the_culprits_cpus_are_the_same_in_the_table_and_the_sentence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
