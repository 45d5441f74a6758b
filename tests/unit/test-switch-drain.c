#include "model/section-blame.h"
#include "model/section-cgroups.h"
#include "tests/support/fake-cgroups.h"
#include "tests/support/fake-tables.h"
#include "tests/support/unit.h"

/* One CPU's first half, filled by hand. */
typedef struct Rig {
    FakeCgroups fake;
    uint64_t web;
    uint64_t batch;
    FakeTables probe;
    Epoch *epoch;
} Rig;

static void rig_start(Rig *rig) {
    *rig = (Rig){0};
    fake_tables_start(&rig->probe, 1);
    fake_cgroups_start(&rig->fake);
    rig->web = fake_cgroups_make(&rig->fake, "v2/web");
    rig->batch = fake_cgroups_make(&rig->fake, "v2/batch");
}

static void rig_stop(Rig *rig) {
    epoch_free(rig->epoch);
    fake_cgroups_stop(&rig->fake);
    fake_tables_stop(&rig->probe);
}

static void drain(Rig *rig) {
    epoch_free(rig->epoch);
    rig->epoch = fake_cgroups_sample(&rig->fake);
    require(switch_drain(&rig->probe.drain, 0, rig->fake.cgroups, rig->epoch) == 0);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        const char *bytes = rig->probe.tables.first_arrays[kind];
        size_t size = rig->probe.sizing.n_first_rows[kind] * table_row_sizes[kind];
        assert_true(bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
    }
}

static uint64_t usage(const Rig *rig, const char *path, size_t column) {
    Name name;
    const uint64_t *row = names_find(&rig->epoch->names, path, &name)
                              ? table_find(&rig->epoch->tables[SECTION_CGROUPS], KEYS(name))
                              : NULL;
    return row ? row[column] : 0;
}

static uint64_t web_blames(const Rig *rig, BlameKind kind, const char *culprit) {
    Name victim;
    Name name = NAME_EMPTY;
    require(names_find(&rig->epoch->names, "/web", &victim) &&
            (!culprit || names_find(&rig->epoch->names, culprit, &name)));
    const uint64_t *row = table_find(&rig->epoch->tables[SECTION_BLAME], KEYS(victim, kind, name));
    return row ? row[BLAME_NS] : 0;
}

TEST(a_slice_over_three_epochs_is_booked_once) {
    CLEANUP(rig_stop) Rig rig;
    rig_start(&rig);
    *rig.probe.reports = (struct switch_report){.cgroup = rig.web, .progress = {300, 7}};
    drain(&rig);
    assert_int_equal(usage(&rig, "/web", USAGE_CPU_TIME_NS), 300);

    rig.probe.reports->progress = (struct switch_progress){1300, 9};
    drain(&rig);
    assert_int_equal(usage(&rig, "/web", USAGE_CPU_TIME_NS), 1000);
    assert_int_equal(usage(&rig, "/web", USAGE_MINOR_FAULTS), 2);

    struct switch_cell *cell = fake_tables_cell(&rig.probe, 0, rig.web);
    *cell = (struct switch_cell){cell->row, .cpu_time_ns = 1500, .minor_faults = 9, .switches = 1};
    *rig.probe.reports = (struct switch_report){.cgroup = rig.batch, .progress = {800}};
    drain(&rig);
    assert_int_equal(usage(&rig, "/web", USAGE_CPU_TIME_NS), 200);
    assert_int_equal(usage(&rig, "/web", USAGE_MINOR_FAULTS), 0);
    assert_int_equal(usage(&rig, "/batch", USAGE_CPU_TIME_NS), 800);
    assert_int_equal(table_find(&rig.epoch->tables[SECTION_CPUS], KEYS(0))[USAGE_CPU_TIME_NS], 1000);
}

TEST(a_pool_lies_beneath_its_cgroup) {
    CLEANUP(rig_stop) Rig rig;
    rig_start(&rig);
    fake_tables_cell(&rig.probe, 0, SWITCH_POOL | rig.batch)->cpu_time_ns = 500;
    switch_table(&rig.probe.tables, 0, 0, TABLE_CELLS)->n_refused = 7;
    struct switch_cell *web = fake_tables_cell(&rig.probe, 0, rig.web);
    web->run_delay_ns = 400;
    fake_tables_pair(&rig.probe, web, SWITCH_POOL | rig.batch, 400);
    drain(&rig);
    assert_int_equal(usage(&rig, "/batch" CGROUP_POOL, USAGE_CPU_TIME_NS), 500);
    assert_int_equal(web_blames(&rig, BLAME_HELD, "/batch" CGROUP_POOL), 400);
    assert_int_equal(rig.probe.drain.n_cell_overflows, 1);
}

TEST(the_parts_of_blame_add_up_to_the_run_delay) {
    CLEANUP(rig_stop) Rig rig;
    rig_start(&rig);
    struct switch_cell *cell = fake_tables_cell(&rig.probe, 0, rig.web);
    *cell = (struct switch_cell){cell->row,    .run_delay_ns = 1000, .self_ns = 1,
                                 .idle_ns = 2, .asleep_ns = 4,       .unpaired_ns = {8, 16}};
    switch_table(&rig.probe.tables, 0, 0, TABLE_PAIRS)->n_refused = 1;
    fake_tables_pair(&rig.probe, cell, rig.batch, 32);
    /* An id of the cpu controller's hierarchy means nothing in the other. */
    fake_tables_pair(&rig.probe, cell, SWITCH_LIMIT | rig.batch, 64);
    drain(&rig);

    assert_int_equal(usage(&rig, "/web", USAGE_RUN_DELAY_NS), 1000);
    assert_int_equal(web_blames(&rig, BLAME_HELD, "/web"), 1);
    assert_int_equal(web_blames(&rig, BLAME_IDLE, NULL), 2);
    assert_int_equal(web_blames(&rig, BLAME_ASLEEP, NULL), 4);
    assert_int_equal(web_blames(&rig, BLAME_HELD, CGROUP_OTHER), 8);
    assert_int_equal(web_blames(&rig, BLAME_THROTTLED, NULL), 16 + 64);
    assert_int_equal(web_blames(&rig, BLAME_HELD, "/batch"), 32);
    assert_int_equal(web_blames(&rig, BLAME_UNATTRIBUTED, NULL), 1000 - 127);
    assert_int_equal(rig.epoch->tables[SECTION_BLAME].n_rows, 7);
    assert_int_equal(rig.probe.drain.n_pair_overflows, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slice_over_three_epochs_is_booked_once),
        cmocka_unit_test(a_pool_lies_beneath_its_cgroup),
        cmocka_unit_test(the_parts_of_blame_add_up_to_the_run_delay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
