#include "base/quantity.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"
#include "tests/support/seeded.h"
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

    static const char *const groups[] = {"/s1", "/s11", "/s1/deep", "/s2", "/s1/u0", "/s1/deep/u2"};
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pooling_keeps_totals_sides_and_main_culprits),
        cmocka_unit_test(bounding_twice_changes_nothing_more),
        cmocka_unit_test(a_real_cgroup_named_like_the_pool_is_blamed_for_its_own_time_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
