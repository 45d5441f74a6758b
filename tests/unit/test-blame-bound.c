#include "base/quantity.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"
#include "store/fold-cgroups.h"
#include "store/redact.h"
#include "tests/support/seeded.h"
#include "tests/support/staged-crowd.h"
#include "tests/support/unit.h"

enum {
    N_SLICES = 4,
    N_UNITS = 200
};

static Word unit_path(uint64_t unit) {
    /* `/s1` is a prefix of `/s11`, and no ancestor of it. */
    static const char *const slices[N_SLICES] = {"/s1", "/s11", "/s1/deep", "/s2"};
    return word_format("%s/u%u", slices[unit % N_SLICES], (unsigned)unit);
}

static void blame(Epoch *epoch, const char *victim, BlameKind kind, const char *culprit, uint64_t ns) {
    Name names[2];
    require(names_add(&epoch->names, victim, &names[0]) == 0 && names_add(&epoch->names, culprit, &names[1]) == 0);
    require(table_merge_row(&epoch->tables[SECTION_BLAME], KEYS(names[0], kind, names[1]), &ns) == 0);
}

static Epoch *everyone_blames_everyone(void) {
    Epoch *epoch = epoch_new();
    require(epoch);
    epoch->tables[SECTION_BLAME].covered_ns = 1;
    uint64_t seed = 1;
    for (uint64_t victim = 0; victim < N_UNITS; victim++) {
        blame(epoch, unit_path(victim).text, BLAME_THROTTLED, "/s1", 1);
        blame(epoch, unit_path(victim).text, BLAME_HELD, "/hog", 50000);
        for (uint64_t culprit = 0; culprit < N_UNITS; culprit++)
            blame(epoch, unit_path(victim).text, BLAME_HELD, unit_path(culprit).text, 1 + seeded_below(&seed, 1000));
    }
    return epoch;
}

static uint64_t sum(const Epoch *epoch, const char *victims, BlameKind kind, const char *culprits) {
    const Table *table = &epoch->tables[SECTION_BLAME];
    uint64_t ns = 0;
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        if (keys[BLAME_KEY_KIND] == kind && cgroup_path_within(epoch_text(epoch, keys[BLAME_KEY_VICTIM]), victims) &&
            (!culprits || cgroup_path_within(epoch_text(epoch, keys[BLAME_KEY_CULPRIT]), culprits)))
            ns += table_values(table, row)[BLAME_NS];
    }
    return ns;
}

TEST(pooling_keeps_totals_sides_and_main_culprits) {
    AUTO_EPOCH Epoch *whole = everyone_blames_everyone();
    AUTO_EPOCH Epoch *bounded = everyone_blames_everyone();
    require(epoch_bound(bounded) == 0);
    assert_true(bounded->tables[SECTION_BLAME].n_rows < whole->tables[SECTION_BLAME].n_rows / 7);
    assert_true(epoch_measured(bounded, SECTION_BLAME));

    static const char *const groups[] = {"/", "/s1", "/s11", "/s1/deep", "/s2", "/s1/u0", "/s1/deep/u2"};
    for (size_t i = 0; i < N_ELEMENTS(groups); i++) {
        const char *const culprits[] = {NULL, groups[i], "/hog"};
        for (size_t j = 0; j < N_ELEMENTS(culprits); j++)
            assert_int_equal(sum(bounded, groups[i], BLAME_HELD, culprits[j]),
                             sum(whole, groups[i], BLAME_HELD, culprits[j]));
    }
    assert_int_equal(sum(bounded, "/", BLAME_THROTTLED, "/s1"), N_UNITS);
}

TEST(bounding_twice_changes_nothing_more) {
    AUTO_EPOCH Epoch *epoch = everyone_blames_everyone();
    require(epoch_bound(epoch) == 0);
    size_t n_rows = epoch->tables[SECTION_BLAME].n_rows;
    require(epoch_bound(epoch) == 0);
    assert_int_equal(epoch->tables[SECTION_BLAME].n_rows, n_rows);
}

TEST(a_real_cgroup_named_like_the_pool_is_blamed_for_its_own_time_only) {
    AUTO_EPOCH Epoch *epoch = everyone_blames_everyone();
    blame(epoch, "/s2/u3", BLAME_HELD, "/s2/" CGROUP_OTHER, 40000);
    require(epoch_bound(epoch) == 0);
    assert_int_equal(sum(epoch, "/", BLAME_HELD, "/s2/" CGROUP_OTHER), 40000);
    assert_true(sum(epoch, "/s2/u3", BLAME_HELD, "/s2" CGROUP_POOL) > 0);
}

static size_t count_rows(const Epoch *epoch, const char *victim) {
    const Table *table = &epoch->tables[SECTION_BLAME];
    size_t n = 0;
    for (size_t row = 0; row < table->n_rows; row++)
        n += strcmp(epoch_text(epoch, table_keys(table, row)[BLAME_KEY_VICTIM]), victim) == 0;
    return n;
}

TEST(a_crowd_keeps_few_rows_each_and_the_heaviest_victim_more) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_crowd(epoch, 33, 0.01);
    for (unsigned i = 0; i < 30; i++)
        stage_wait(epoch, "/web", BLAME_HELD, crowd_path(i).text, 0.1);
    for (unsigned i = 0; i < 8; i++)
        stage_wait(epoch, "/light", BLAME_HELD, crowd_path(i).text, 0.0001);
    uint64_t total_ns = sum(epoch, "/", BLAME_HELD, NULL), self_ns = sum(epoch, CROWD_SLICE, BLAME_HELD, CROWD_SLICE);
    require(epoch_bound(epoch) == 0);
    assert_in_range(epoch->tables[SECTION_BLAME].n_rows, 3 * N_CROWD_PODS, 5 * N_CROWD_PODS);
    assert_int_equal(sum(epoch, "/", BLAME_HELD, NULL), total_ns);
    assert_int_equal(sum(epoch, CROWD_SLICE, BLAME_HELD, CROWD_SLICE), self_ns);
    assert_int_equal(count_rows(epoch, "/web"), 30);
    assert_int_equal(count_rows(epoch, "/light"), 8);
}

TEST(a_hog_and_a_job_that_never_wait_are_not_folded_among_those_that_do) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_run(epoch, "/rt", 0.9);
    stage_wait(epoch, "/job", BLAME_HELD, "/rt", 0.001);
    stage_run(epoch, "/job", 0.1);
    for (unsigned i = 0; i < 100; i++)
        stage_wait(epoch, word_format("/a/%u", i).text, BLAME_HELD, "/rt", 1);
    require(fold_cgroups(epoch, 10) == 0);
    assert_int_equal(sum(epoch, "/a", BLAME_HELD, "/rt"), 100 * NS_PER_SECOND);
    assert_int_equal(sum(epoch, "/job", BLAME_HELD, "/rt"), NS_PER_MS);
}

TEST(a_stored_sum_has_room_for_every_container_of_a_crowd) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_crowd(epoch, 1, 0.01);
    size_t n_rows = epoch->tables[SECTION_CGROUPS].n_rows;
    require(fold_cgroups(epoch, FOLDED_CGROUP_LIMIT) == 0);
    assert_int_equal(epoch->tables[SECTION_CGROUPS].n_rows, n_rows);
}

static size_t count_culprits_like(const Epoch *epoch, const char *part) {
    const Table *table = &epoch->tables[SECTION_BLAME];
    size_t n = 0;
    for (size_t row = 0; row < table->n_rows; row++)
        n += strstr(epoch_text(epoch, table_keys(table, row)[BLAME_KEY_CULPRIT]), part) != NULL;
    return n;
}

TEST(a_recording_for_one_tenant_does_not_name_the_workload_of_a_pool) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    PodPath victim = crowd_path(0);
    for (unsigned pod = 1; pod <= 300; pod++) {
        stage_pod(epoch, pod, "pod:secret/job");
        stage_wait(epoch, victim.text, BLAME_HELD, crowd_path(pod).text, 0.001);
    }
    require(epoch_bound(epoch) == 0);
    assert_int_equal(count_culprits_like(epoch, "secret"), 1);
    require(redact_epoch(epoch, (CgroupSet){&(const char *){victim.text}, 1}) == 0);
    assert_int_equal(count_culprits_like(epoch, "secret"), 0);
    assert_int_equal(sum(epoch, "/", BLAME_HELD, CROWD_SLICE), 300 * NS_PER_MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pooling_keeps_totals_sides_and_main_culprits),
        cmocka_unit_test(bounding_twice_changes_nothing_more),
        cmocka_unit_test(a_real_cgroup_named_like_the_pool_is_blamed_for_its_own_time_only),
        cmocka_unit_test(a_crowd_keeps_few_rows_each_and_the_heaviest_victim_more),
        cmocka_unit_test(a_hog_and_a_job_that_never_wait_are_not_folded_among_those_that_do),
        cmocka_unit_test(a_stored_sum_has_room_for_every_container_of_a_crowd),
        cmocka_unit_test(a_recording_for_one_tenant_does_not_name_the_workload_of_a_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
