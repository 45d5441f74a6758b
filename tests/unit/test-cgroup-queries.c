#include <math.h>

#include "analysis/cgroup-select.h"
#include "base/clock.h"
#include "report/cgroups/cgroup-report.h"
#include "store/fold-cgroups.h"
#include "tests/support/simulated-host.h"
#include "tests/support/unit.h"

static Name name(Epoch *epoch, const char *text) {
    Name added;
    require(names_add_raw(&epoch->names, text, &added) == 0);
    return added;
}

static void ran(Epoch *epoch, const char *path, uint32_t cpu, uint64_t cpu_time_ns) {
    const uint64_t usage[N_USAGE_VALUES] = {[USAGE_CPU_TIME_NS] = cpu_time_ns};
    require(table_merge_row(&epoch->tables[SECTION_CGROUPS], KEYS(name(epoch, path)), usage) == 0);
    require(table_merge_row(&epoch->tables[SECTION_CELLS], KEYS(name(epoch, path), cpu), usage) == 0);
}

static void call(Epoch *epoch, const char *path, const char *label, const char *workload) {
    require(table_row(&epoch->tables[SECTION_CGROUP_INFO],
                      KEYS(name(epoch, path), name(epoch, label), name(epoch, workload))));
}

static Epoch *one_second(void) {
    Epoch *epoch = epoch_new();
    require(epoch);
    epoch->tables[SECTION_CGROUPS].covered_ns = epoch->tables[SECTION_CELLS].covered_ns = NS_PER_SECOND;
    return epoch;
}

static Epoch *example(void) {
    Epoch *epoch = one_second();
    ran(epoch, "/system.slice/web.service/worker", 1, 1);
    ran(epoch, "/system.slice/web.service", 0, 2);
    ran(epoch, "/system.slice/web.service.d", 1, 4);
    ran(epoch, "/kubepods/pod1/c\x1b", 1, 8);
    ran(epoch, "/", 0, 16);
    ran(epoch, CGROUP_OUTSIDE, 0, 32);
    call(epoch, "/kubepods/pod1", "shop/cart-1", "shop/cart");
    return epoch;
}

TEST(figures_include_descendants_and_nothing_else) {
    AUTO_EPOCH Epoch *epoch = example();
    CLEANUP(cgroup_report_clear) CgroupReport report = {0};
    Error error;
    CgroupReportOptions options = {.order = NO_FIELD, .limit = UINT64_MAX, .per_cpu = true};
    require_ok(cgroup_report_build(&report, &(Window){epoch}, &options, &error), error);

    static const struct {
        const char *path;
        uint64_t total;
        uint64_t on_last_cpu;
    } expected[] = {
        {"/", 31, 13},
        {"/kubepods", 8, 8},
        {"/kubepods/pod1", 8, 8},
        {"/kubepods/pod1/c\\x{1B}", 8, 8},
        {"/system.slice", 7, 5},
        {"/system.slice/web.service", 3, 1},
        {"/system.slice/web.service/worker", 1, 1},
        {"/system.slice/web.service.d", 4, 4},
        {CGROUP_OUTSIDE, 32, 32},
    };
    require(report.n_rows == N_ELEMENTS(expected));
    for (size_t i = 0; i < N_ELEMENTS(expected); i++) {
        const CgroupNode *node = report.rows[i].node;
        uint32_t number = cgroup_number(&report.frame.tree, node);
        const uint64_t *on_last_cpu =
            table_find(&report.cells, KEYS(number, 1)) ?: table_find(&report.cells, KEYS(number, 0));
        assert_string_equal(node->path, expected[i].path);
        assert_int_equal(frame_figures(&report.frame, (Scope){cgroup_alone(node)}).of[FIELD_CPU_TIME].value,
                         expected[i].total);
        require(on_last_cpu);
        assert_int_equal(on_last_cpu[USAGE_CPU_TIME_NS], expected[i].on_last_cpu);
    }
}

TEST(lost_detail_and_unmeasured_cgroups_are_refused) {
    AUTO_EPOCH Epoch *epoch = example();
    CLEANUP(cgroup_report_clear) CgroupReport report = {0};
    epoch->tables[SECTION_CELLS].covered_ns /= 2;
    assert_int_equal(cgroup_report_build(&report, &(Window){epoch}, &(CgroupReportOptions){.per_cpu = true}, NULL),
                     -ENODATA);
    table_clear(&epoch->tables[SECTION_CGROUPS]);
    assert_int_equal(cgroup_report_build(&report, &(Window){epoch}, &(CgroupReportOptions){0}, NULL), -ENODATA);
}

TEST(patterns_name_one_cgroup_in_many_ways) {
    static const char *const cases[][2] = {
        {"/system.slice/web.service", "/system.slice/web.service"},
        {"system.slice/web.service/", "/system.slice/web.service"},
        {"/sys/fs/cgroup/unified/system.slice", "/system.slice"},
        {"0::/system.slice", "/system.slice"},
        {"/sys/fs/cgroup", "/"},
        {"web.service", "/system.slice/web.service"},
        {"web", "/system.slice/web.service"},
        {"*.d", "/system.slice/web.service.d"},
        {"*/kubepods/pod?", "/kubepods/pod1"},
        {"shop/cart-1", "/kubepods/pod1"},
        {"shop/*", "/kubepods/pod1"},
        {"/kubepods/pod1/c\x1b", "/kubepods/pod1/c\\x{1B}"},
        {"/kubepods/pod1/c\\x{1B}", "/kubepods/pod1/c\\x{1B}"},
    };
    AUTO_EPOCH Epoch *epoch = example();
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        CLEANUP(cgroup_selection_clear) CgroupSelection chosen = {0};
        Error error;
        require_ok(cgroup_select(&chosen, (const Epoch *[]){epoch}, 1, (const char *[]){cases[i][0], NULL}, &error),
                   error);
        require(chosen.named.n_paths == 1);
        assert_string_equal(chosen.named.paths[0], cases[i][1]);
    }

    CLEANUP(cgroup_selection_clear) CgroupSelection chosen = {0};
    assert_int_equal(cgroup_select(&chosen, (const Epoch *[]){epoch}, 1, (const char *[]){"we", NULL}, NULL), -ENOENT);
    cgroup_selection_clear(&chosen);
    assert_int_equal(cgroup_select(&chosen, (const Epoch *[]){epoch}, 1, (const char *[]){"web", NULL}, NULL), 0);
    assert_true(cgroup_set_covers(chosen.named, "/system.slice/web.service/worker"));
    assert_false(cgroup_set_covers(chosen.named, "/system.slice/web.service.d"));
}

TEST(a_name_outlasts_the_bare_id_of_a_restart) {
    AUTO_EPOCH Epoch *sum = example();
    call(sum, "/kubepods/pod1", "pod-1", "");
    CLEANUP(cgroup_tree_clear) CgroupTree tree = {0};
    require(cgroup_tree_build(&tree, &(const Epoch *){sum}, 1, ALL_SECTIONS) == 0);
    assert_string_equal(cgroup_tree_find(&tree, "/kubepods/pod1")->label, "shop/cart-1");
}

TEST(a_workload_is_one_row_across_a_deploy) {
    AUTO_EPOCH Epoch *before = example();
    AUTO_EPOCH Epoch *after = one_second();
    ran(after, "/kubepods/pod2", 0, 1000);
    call(after, "/kubepods/pod2", "shop/cart-2", "shop/cart");

    CLEANUP(cgroup_selection_clear) CgroupSelection chosen = {0};
    Error error;
    require_ok(
        cgroup_select(&chosen, (const Epoch *[]){before, after}, 2, (const char *[]){"shop/cart-2", NULL}, &error),
        error);
    require(chosen.named.n_paths == 1 && chosen.followed.n_paths == 2);
    assert_string_equal(chosen.followed.paths[0], "/kubepods/pod1");
    assert_string_equal(chosen.followed.paths[1], "/kubepods/pod2");
}

TEST(a_replica_is_followed_only_across_a_deploy) {
    AUTO_EPOCH Epoch *before = example();
    AUTO_EPOCH Epoch *after = example();
    call(before, "/kubepods/pod0", "shop/cart-0", "shop/cart");
    call(after, "/kubepods/pod2", "shop/cart-2", "shop/cart");
    static const char *const replicas[] = {"/kubepods/pod1", "/kubepods/pod2"};
    for (size_t is_new = 0; is_new < 2; is_new++) {
        CLEANUP(cgroup_selection_clear) CgroupSelection chosen = {0};
        Error error;
        require_ok(
            cgroup_follow(&chosen, (const Epoch *[]){before, after}, 2, (CgroupSet){&replicas[is_new], 1}, &error),
            error);
        assert_int_equal(chosen.followed.n_paths, is_new ? 3 : 1);
        assert_int_equal(chosen.has_replicas, is_new);
    }
}

TEST(a_real_cgroup_named_like_the_pool_keeps_its_own_time) {
    AUTO_EPOCH Epoch *epoch = one_second();
    ran(epoch, "/a/" CGROUP_OTHER, 0, 1000);
    for (unsigned i = 0; i < 10; i++)
        ran(epoch, word_format("/a/%u", i).text, 0, 1);
    require(fold_cgroups(epoch, 1) == 0);

    CLEANUP(frame_clear) Frame frame = {0};
    require(frame_build(&frame, epoch, FRAME_SECTIONS, NULL) == 0);
    static const char *const paths[] = {"/a", "/a/" CGROUP_OTHER, "/a" CGROUP_POOL};
    static const uint64_t expected[] = {1010, 1000, 10};
    for (size_t i = 0; i < N_ELEMENTS(paths); i++)
        assert_int_equal(frame_figures(&frame, (Scope){{&paths[i], 1}}).of[FIELD_CPU_TIME].value, expected[i]);
    assert_int_equal(frame.tree.n_nodes, 4);
}

TEST(a_column_that_older_epochs_lack_is_a_rate_over_the_others) {
    AUTO_EPOCH Epoch *epoch = example();
    for (unsigned halves = 1; halves <= 2; halves++) {
        require(table_add_unmeasured(&epoch->tables[SECTION_CGROUPS], USAGE_CPU_TIME_NS, NS_PER_SECOND / 2) == 0);
        CLEANUP(frame_clear) Frame frame = {0};
        require(frame_build(&frame, epoch, FRAME_SECTIONS, NULL) == 0);
        double rate = figures_value(&frame.host, FIELD_CPU_TIME);
        assert_true(halves == 1 ? rate == 2 * 63 : isnan(rate));
    }
}

TEST(percentiles_round_up_to_their_bucket) {
    uint64_t waits[N_WAITS_VALUES] = {[WAITS_LONGEST_NS] = 2500};
    assert_int_equal(waits_percentile(waits, 0.5), 0);
    waits[WAITS_FIRST_BUCKET + 1] = 99; /* from 1024 to 1536 ns */
    waits[WAITS_FIRST_BUCKET + 3] = 1;  /* from 2048 to 3072 ns */
    assert_int_equal(waits_percentile(waits, 0.99), 1536);
    assert_int_equal(waits_percentile(waits, 0.999), 2500);
}

TEST(a_frame_that_is_kept_up_to_date_has_the_figures_of_a_new_one) {
    SimulatedHost host = {2, 3000, 60, true};
    AUTO_EPOCH Epoch *recycled = epoch_new();
    CLEANUP(frame_clear) Frame kept = {0};
    uint64_t first_generation = 0;
    for (unsigned step = 0; recycled && step < 12; step++) {
        /* So that names pile up until they are all forgotten. */
        host.n_cgroups = 50 + 150 * step;
        AUTO_EPOCH Epoch *epoch = simulated_epoch(&host, &(EpochHeader){1, 1, 1, .covered_ns = NS_PER_SECOND});
        CLEANUP(frame_clear) Frame fresh = {0};
        epoch_recycle(recycled);
        require(epoch_add(recycled, epoch, FRAME_SECTIONS) == 0 &&
                frame_build(&kept, recycled, FRAME_SECTIONS, NULL) == 0 &&
                frame_build(&fresh, epoch, FRAME_SECTIONS, NULL) == 0);
        first_generation = first_generation ?: recycled->names.generation;
        assert_memory_equal(&kept.host, &fresh.host, sizeof fresh.host);
        for (const CgroupNode *node = kept.tree.nodes; node < kept.tree.nodes + kept.tree.n_nodes; node++) {
            Figures ours = frame_figures(&kept, (Scope){cgroup_alone(node)}),
                    theirs = frame_figures(&fresh, (Scope){cgroup_alone(node)});
            const CgroupNode *twin = cgroup_tree_find(&fresh.tree, node->path);
            assert_memory_equal(&ours, &theirs, sizeof ours);
            assert_string_equal(node->label, twin ? twin->label : "");
            for (Field field = 0; field < N_FIELDS; field++)
                assert_int_equal(frame_amount_of_node(&kept, node, false, field).value, theirs.of[field].value);
        }
    }
    assert_true(recycled && recycled->names.generation != first_generation);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_include_descendants_and_nothing_else),
        cmocka_unit_test(lost_detail_and_unmeasured_cgroups_are_refused),
        cmocka_unit_test(patterns_name_one_cgroup_in_many_ways),
        cmocka_unit_test(a_name_outlasts_the_bare_id_of_a_restart),
        cmocka_unit_test(a_workload_is_one_row_across_a_deploy),
        cmocka_unit_test(a_replica_is_followed_only_across_a_deploy),
        cmocka_unit_test(a_real_cgroup_named_like_the_pool_keeps_its_own_time),
        cmocka_unit_test(a_column_that_older_epochs_lack_is_a_rate_over_the_others),
        cmocka_unit_test(percentiles_round_up_to_their_bucket),
        cmocka_unit_test(a_frame_that_is_kept_up_to_date_has_the_figures_of_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
