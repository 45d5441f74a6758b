#include <fcntl.h>

#include "base/file.h"
#include "base/quantity.h"
#include "model/section-cgroups.h"
#include "tests/support/fake-cgroups.h"
#include "tests/support/unit.h"

#define AUTO_FAKE CLEANUP(fake_cgroups_stop)

static const char *name_of(FakeCgroups *fake, Epoch *epoch, uint64_t id) {
    Name name;
    require(cgroups_name(fake->cgroups, epoch, id, &name) == 0);
    return epoch_text(epoch, name);
}

static uint64_t make_limited(const FakeCgroups *fake, const char *path) {
    uint64_t id = fake_cgroups_make(fake, path);
    fake_cgroups_write(fake, word_format("%s/cpu.shares", path).text, "2048\n");
    fake_cgroups_write(fake, word_format("%s/cpu.cfs_quota_us", path).text, "20000\n");
    fake_cgroups_write(fake, word_format("%s/cpu.cfs_period_us", path).text, "100000\n");
    fake_cgroups_write(fake, word_format("%s/cpu.stat", path).text,
                       "nr_periods 9\nnr_throttled 2\nthrottled_time 70\n");
    return id;
}

TEST(a_path_that_is_made_again_names_both_cgroups) {
    AUTO_FAKE FakeCgroups fake;
    fake_cgroups_start(&fake);
    uint64_t ids[] = {fake_cgroups_make(&fake, "v2/job"), 0, 0, 0};
    ids[1] = fake_cgroups_make(&fake, "v2/job/step");
    epoch_free(fake_cgroups_sample(&fake));
    fake_cgroups_remove(&fake, "v2/job");
    ids[2] = fake_cgroups_make(&fake, "v2/job");
    ids[3] = fake_cgroups_make(&fake, "v2/job/step");
    AUTO_EPOCH Epoch *epoch = fake_cgroups_sample(&fake);
    for (size_t i = 0; i < N_ELEMENTS(ids); i++)
        assert_string_equal(name_of(&fake, epoch, ids[i]), i % 2 ? "/job/step" : "/job");
    assert_string_equal(name_of(&fake, epoch, ids[3] + 1000), CGROUP_OUTSIDE);
}

TEST(changes_that_overflow_the_notification_queue_are_found) {
    AUTO_FAKE FakeCgroups fake;
    fake_cgroups_start(&fake);
    uint64_t queue_length;
    require(file_read_u64(AT_FDCWD, "/proc/sys/fs/inotify/max_queued_events", &queue_length) == 0);
    for (uint64_t i = 0; i < queue_length / 2 + 1; i++) {
        fake_cgroups_write(&fake, "v2/noise", "");
        fake_cgroups_remove(&fake, "v2/noise");
    }
    uint64_t id = fake_cgroups_make(&fake, "v2/unannounced");
    AUTO_EPOCH Epoch *epoch = fake_cgroups_sample(&fake);
    assert_string_equal(name_of(&fake, epoch, id), "/unannounced");
}

TEST(a_flood_of_dead_names_is_forgotten_oldest_first) {
    AUTO_FAKE FakeCgroups fake;
    fake_cgroups_start(&fake);
    uint64_t parent = fake_cgroups_make(&fake, "v2/jobs");
    epoch_free(fake_cgroups_sample(&fake));
    const uint64_t first = UINT64_C(1) << 40;
    const uint64_t last = first + 10000;
    for (uint64_t id = first; id <= last; id++)
        require(cgroups_note_mkdir(fake.cgroups, id, parent, "brief") == 0);
    for (int round = 1; round <= 3; round++) {
        AUTO_EPOCH Epoch *epoch = fake_cgroups_sample(&fake);
        assert_string_equal(name_of(&fake, epoch, first), round < 3 ? "/jobs/brief" : CGROUP_OUTSIDE);
        assert_string_equal(name_of(&fake, epoch, last), "/jobs/brief");
    }
}

TEST(only_a_twin_lends_its_limit_and_throttling) {
    AUTO_FAKE FakeCgroups fake;
    fake_cgroups_start(&fake);
    uint64_t cpu_pod = make_limited(&fake, "v1/pod");
    uint64_t cpu_namesake = make_limited(&fake, "v1/namesake");
    uint64_t pod = fake_cgroups_make(&fake, "v2/pod");
    uint64_t container = fake_cgroups_make(&fake, "v2/pod/container");
    uint64_t namesake = fake_cgroups_make(&fake, "v2/namesake");
    uint64_t stranger = fake_cgroups_make(&fake, "v2/stranger");
    AUTO_EPOCH Epoch *epoch = fake_cgroups_sample(&fake);
    cgroups_note_activity(fake.cgroups, container, cpu_pod);
    cgroups_note_activity(fake.cgroups, namesake, cpu_pod);
    cgroups_note_activity(fake.cgroups, stranger, cpu_namesake);
    require(cgroups_add_throttling(fake.cgroups, epoch) == 0);

    CgroupLimits limits = cgroups_limits(fake.cgroups, "/pod", &(uint64_t){0});
    assert_int_equal(limits.weight, 200);
    assert_int_equal(limits.quota_ns, 20000000);
    assert_int_equal(limits.period_ns, 100000000);
    assert_int_equal(cgroups_limits(fake.cgroups, "/pod/container", &(uint64_t){0}).quota_ns, 0);
    assert_int_equal(cgroups_limits(fake.cgroups, "/namesake", &(uint64_t){0}).quota_ns, 0);
    assert_int_equal(cgroups_limit_owner(fake.cgroups, cpu_pod), pod);
    assert_int_equal(cgroups_limit_owner(fake.cgroups, cpu_namesake), 0);

    const Table *table = &epoch->tables[SECTION_THROTTLING];
    require(table->n_rows == 1);
    assert_string_equal(epoch_text(epoch, table_keys(table, 0)[0]), "/pod");
    assert_memory_equal(table_values(table, 0), ((uint64_t[]){9, 2, 70}), N_THROTTLING_FIGURES * sizeof(uint64_t));
}

TEST(setting_up_a_limit_is_no_change_of_it) {
    AUTO_FAKE FakeCgroups fake;
    fake_cgroups_start(&fake);
    uint64_t cpu_id = make_limited(&fake, "v1/web");
    uint64_t id = fake_cgroups_make(&fake, "v2/web");
    epoch_free(fake_cgroups_sample(&fake));
    assert_string_equal(fake.context.marks[MARK_LIMIT], "");
    cgroups_note_activity(fake.cgroups, id, cpu_id);

    fake_cgroups_write(&fake, "v1/web/cpu.cfs_quota_us", "20000\n");
    fake_cgroups_write(&fake, "v1/web/cpu.shares", "512\n");
    epoch_free(fake_cgroups_sample(&fake));
    assert_string_equal(fake.context.marks[MARK_LIMIT], "");
    assert_int_equal(cgroups_limits(fake.cgroups, "/web", &(uint64_t){0}).weight, 50);

    fake_cgroups_write(&fake, "v1/web/cpu.cfs_quota_us", "150000\n");
    epoch_free(fake_cgroups_sample(&fake));
    assert_string_equal(fake.context.marks[MARK_LIMIT], "limit 1.5 CPUs for /web");
}

TEST(period_counts_wrap_and_totals_restart) {
    CgroupThrottling before;
    CgroupThrottling now;
    require(cgroup_parse_throttling("usage_usec 1\nnr_periods 2147483645\nnr_throttled -2\nthrottled_usec 5\n",
                                    &before) == 0);
    require(cgroup_parse_throttling("nr_periods -2147483641\nnr_throttled 1\nthrottled_usec 8\nnr_bursts 0\n", &now) ==
            0);
    CgroupThrottling growth = cgroup_throttling_since(now, before);
    assert_memory_equal(&growth, (&(CgroupThrottling){10, 3, 3000}), sizeof growth);

    growth = cgroup_throttling_since((CgroupThrottling){4, 1, 20}, (CgroupThrottling){900, 1, 20});
    assert_memory_equal(&growth, (&(CgroupThrottling){4, 1, 20}), sizeof growth);
    assert_int_equal(cgroup_parse_throttling("usage_usec 1\n", &now), -ENODATA);
    assert_int_equal(cgroup_parse_throttling("nr_periods 1\nnr_throttled 1\nthrottled_usec 12", &now), -ENODATA);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_that_is_made_again_names_both_cgroups),
        cmocka_unit_test(changes_that_overflow_the_notification_queue_are_found),
        cmocka_unit_test(a_flood_of_dead_names_is_forgotten_oldest_first),
        cmocka_unit_test(only_a_twin_lends_its_limit_and_throttling),
        cmocka_unit_test(setting_up_a_limit_is_no_change_of_it),
        cmocka_unit_test(period_counts_wrap_and_totals_restart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
