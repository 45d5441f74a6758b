#include "collect/switch/switch-drain.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"
#include "tests/support/fake-cgroups.h"
#include "tests/support/unit.h"

enum {
    N_SLOTS = 4
};

/* One CPU's first half, filled by hand. */
typedef struct Rig {
    FakeCgroups fake;
    uint64_t web;
    uint64_t batch;
    struct switch_cell cells[2 * N_SLOTS];
    struct switch_pair pairs[2 * N_SLOTS];
    struct switch_report report;
    SwitchAdvance advance;
    SwitchTables tables;
    Epoch *epoch;
} Rig;

static void rig_start(Rig *rig) {
    *rig = (Rig){.tables = {{1, N_SLOTS, N_SLOTS}, rig->cells, rig->pairs, &rig->report, &rig->advance}};
    fake_cgroups_start(&rig->fake);
    rig->web = fake_cgroups_make(&rig->fake, "v2/web");
    rig->batch = fake_cgroups_make(&rig->fake, "v2/batch");
}

static void rig_stop(Rig *rig) {
    epoch_free(rig->epoch);
    fake_cgroups_stop(&rig->fake);
}

static void drain(Rig *rig) {
    epoch_free(rig->epoch);
    rig->epoch = fake_cgroups_sample(&rig->fake);
    require(switch_drain(&rig->tables, 0, rig->fake.cgroups, rig->epoch) == 0);
    static const Rig empty;
    assert_memory_equal(rig->cells, empty.cells, sizeof empty.cells);
    assert_memory_equal(rig->pairs, empty.pairs, sizeof empty.pairs);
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
    rig.report = (struct switch_report){.cgroup = rig.web, .progress = {300, 7}};
    drain(&rig);
    assert_int_equal(usage(&rig, "/web", USAGE_CPU_TIME_NS), 300);

    rig.report.progress = (struct switch_progress){1300, 9};
    drain(&rig);
    assert_int_equal(usage(&rig, "/web", USAGE_CPU_TIME_NS), 1000);
    assert_int_equal(usage(&rig, "/web", USAGE_MINOR_FAULTS), 2);

    rig.cells[0].next = 2;
    rig.cells[2] = (struct switch_cell){.cgroup = rig.web, .cpu_time_ns = 1500, .minor_faults = 9, .switches = 1};
    rig.report = (struct switch_report){.cgroup = rig.batch, .progress = {800}};
    drain(&rig);
    assert_int_equal(usage(&rig, "/web", USAGE_CPU_TIME_NS), 200);
    assert_int_equal(usage(&rig, "/web", USAGE_MINOR_FAULTS), 0);
    assert_int_equal(usage(&rig, "/batch", USAGE_CPU_TIME_NS), 800);
    assert_int_equal(table_find(&rig.epoch->tables[SECTION_CPUS], KEYS(0))[USAGE_CPU_TIME_NS], 1000);
}

TEST(a_slice_that_ends_with_no_room_is_booked_once) {
    CLEANUP(rig_stop) Rig rig;
    rig_start(&rig);
    rig.report = (struct switch_report){.cgroup = rig.web, .progress = {300}};
    drain(&rig);
    rig.cells[0] = (struct switch_cell){.cpu_time_ns = 500, .switches = 1};
    rig.report = (struct switch_report){0};
    drain(&rig);
    assert_int_equal(usage(&rig, CGROUP_OTHER, USAGE_CPU_TIME_NS), 200);
    assert_int_equal(rig.tables.n_cell_overflows, 1);
}

TEST(the_parts_of_blame_add_up_to_the_run_delay) {
    CLEANUP(rig_stop) Rig rig;
    rig_start(&rig);
    rig.cells[0].next = 3;
    rig.cells[3] = (struct switch_cell){
        .cgroup = rig.web, .run_delay_ns = 1000, .self_ns = 1, .idle_ns = 2, .asleep_ns = 4, .unpaired_ns = {8, 16}};
    rig.pairs[0] = (struct switch_pair){.next = 1, .ns = 1};
    rig.pairs[1] = (struct switch_pair){rig.batch, 32, 3 * SWITCH_PAIR_KINDS + SWITCH_PAIR_HELD, 2};
    /* An id of the cpu controller's hierarchy means nothing in the other. */
    rig.pairs[2] = (struct switch_pair){rig.batch, 64, 3 * SWITCH_PAIR_KINDS + SWITCH_PAIR_THROTTLED};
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
    assert_int_equal(rig.tables.n_pair_overflows, 1);
}

TEST(no_two_tables_share_a_cache_line) {
    for (uint32_t n_cpus = 1; n_cpus <= 8192; n_cpus++)
        assert_int_equal(switch_layout(n_cpus).n_pair_slots * sizeof(struct switch_pair) % 64, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slice_over_three_epochs_is_booked_once),
        cmocka_unit_test(a_slice_that_ends_with_no_room_is_booked_once),
        cmocka_unit_test(the_parts_of_blame_add_up_to_the_run_delay),
        cmocka_unit_test(no_two_tables_share_a_cache_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
