#include "tests/support/fake-tables.h"
#include "tests/support/seeded.h"
#include "tests/support/unit.h"

#define MIB ((size_t)1 << 20)

/* One epoch in which the first CPUs each met so many cgroups, of all that the host has. */
static void meet(FakeTables *fake, uint32_t n_busy_cpus, uint32_t n_met, size_t n_cgroups) {
    for (uint32_t cpu = 0; cpu < fake->tables.n_cpus; cpu++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            switch_table(&fake->tables, cpu, 0, kind)->n_used = cpu < n_busy_cpus ? n_met : 0;
    switch_sizing_note(&fake->sizing, &fake->tables, 0, false, n_cgroups, &fake->online);
}

static uint32_t cells_of(const FakeTables *fake, uint32_t cpu) {
    return CELLS_FOR_ALL(switch_sizing_place(&fake->sizing, cpu, 0, TABLE_CELLS, &(uint32_t){0}).n_slots);
}

/* Checks on the way that no two tables overlap or share a cache line. */
static size_t extension_bytes(const FakeTables *fake) {
    size_t bytes = 0;
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        uint32_t n_rows = 0;
        for (uint32_t cpu = 0; cpu < fake->tables.n_cpus; cpu++) {
            uint32_t n_before = n_rows;
            struct table table = switch_sizing_place(&fake->sizing, cpu, 1, kind, &n_rows);
            assert_int_equal(table.n_slots * table_row_sizes[kind] % 64, 0);
            assert_in_range(table.n_slots, TABLE_SLOT_STEP, UINT16_MAX);
            if (table.first >= TABLE_INDEX_LIMIT)
                assert_true(table.first == TABLE_EXTENSION(1) + n_before && n_rows == n_before + table.n_slots);
        }
        bytes += n_rows * table_row_sizes[kind];
    }
    return bytes;
}

TEST(a_crowded_cpu_grows_alone_and_shrinks_later) {
    CLEANUP(fake_tables_stop) FakeTables fake;
    fake_tables_start(&fake, 4);
    uint32_t n_least = cells_of(&fake, 0);
    meet(&fake, 4, 100, 5000);
    assert_int_equal(extension_bytes(&fake), 0);
    meet(&fake, 1, 3000, 5000);
    assert_in_range(cells_of(&fake, 0), 3300, 4500);
    assert_int_equal(cells_of(&fake, 1), n_least);

    for (int i = 0; i < SIZING_WINDOW_EPOCHS; i++)
        meet(&fake, 1, 10, 5000);
    assert_true(cells_of(&fake, 0) > 3000);
    for (int i = 0; i < SIZING_WINDOW_EPOCHS; i++)
        meet(&fake, 1, 10, 5000);
    assert_int_equal(extension_bytes(&fake), 0);
}

TEST(a_table_that_grew_a_little_goes_home_too) {
    CLEANUP(fake_tables_stop) FakeTables fake;
    fake_tables_start(&fake, 1);
    meet(&fake, 1, 360, 360);
    assert_true(extension_bytes(&fake) > 0);
    for (int i = 0; i < 2 * SIZING_WINDOW_EPOCHS; i++)
        meet(&fake, 1, 10, 360);
    assert_int_equal(extension_bytes(&fake), 0);
}

TEST(many_refusals_ask_for_no_more_than_the_host_has_cgroups) {
    CLEANUP(fake_tables_stop) FakeTables fake;
    fake_tables_start(&fake, 2);
    switch_table(&fake.tables, 0, 0, TABLE_CELLS)->n_refused = UINT32_MAX;
    meet(&fake, 1, 400, 700);
    assert_in_range(cells_of(&fake, 0), 700, 1000);
}

TEST(any_crowd_stays_within_the_budget) {
    uint64_t seed = 15;
    for (int round = 0; round < 40; round++) {
        uint32_t n_cpus = 1 + (uint32_t)seeded_below(&seed, round % 2 ? 300 : 8);
        CLEANUP(fake_tables_stop) FakeTables fake;
        fake_tables_start(&fake, n_cpus);
        for (int epoch = 0; epoch < 5; epoch++) {
            meet(&fake, (uint32_t)seeded_below(&seed, n_cpus + 1), (uint32_t)seeded_below(&seed, 65000), SIZE_MAX);
            assert_true(extension_bytes(&fake) <= MAX(32 * MIB, n_cpus * MIB / 2));
        }
    }
}

TEST(cpus_that_are_absent_take_nothing_and_offline_ones_little) {
    CLEANUP(fake_tables_stop) FakeTables fake;
    fake_tables_start(&fake, 4);
    CLEANUP(switch_sizing_clear) SwitchSizing ready;
    require(switch_sizing_init(&ready, 768, 4, &fake.online) == 0);
    assert_memory_equal(ready.n_first_rows, fake.sizing.n_first_rows, sizeof ready.n_first_rows);
    CLEANUP(switch_sizing_clear) SwitchSizing half_off;
    require(switch_sizing_init(&half_off, 8, 8, &fake.online) == 0);
    assert_true(half_off.n_first_rows[TABLE_CELLS] < 1.1 * ready.n_first_rows[TABLE_CELLS]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crowded_cpu_grows_alone_and_shrinks_later),
        cmocka_unit_test(a_table_that_grew_a_little_goes_home_too),
        cmocka_unit_test(many_refusals_ask_for_no_more_than_the_host_has_cgroups),
        cmocka_unit_test(any_crowd_stays_within_the_budget),
        cmocka_unit_test(cpus_that_are_absent_take_nothing_and_offline_ones_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
