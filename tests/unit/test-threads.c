/* Threads' names, the bounds on what is kept of threads and of single waits, and what outweighs waiting. */
#include "analysis/blame-groups.h"
#include "analysis/blame-tasks.h"
#include "analysis/thread-filter.h"
#include "model/section-threads.h"
#include "report/why/holdup.h"
#include "report/why/longest-waits.h"
#include "store/redact.h"
#include "tests/support/seeded.h"
#include "tests/support/staged-load.h"
#include "tests/support/unit.h"

#define SCOPE(path) ((Scope){{&(const char *){path}, 1}})

TEST(pools_fold_and_programs_do_not) {
    static const struct {
        const char *name;
        bool is_own_name;
        const char *folded;
    } cases[] = {
        {"worker-17", true, "worker-*"},
        {"worker17", true, "worker*"},
        {"kworker/3:1", false, "kworker/*:*"},
        {"kworker/u16:12", false, "kworker/u16:*"},
        {"GC Thread#0", true, "GC Thread#*"},
        {"pool-1-thread-3", true, "pool-*-thread-*"},
        {"sha256sum", true, "sha256sum"},
        {"python3.11", false, "python3.11"},
        {"123456789012345", false, "123456789012345"},
        {"", true, ""},
    };
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        struct folded_name folded = {0};
        thread_name_fold(cases[i].name, cases[i].is_own_name, &folded);
        assert_string_equal(folded.text, cases[i].folded);
        assert_true(thread_name_covers(cases[i].folded, cases[i].name));
    }
    assert_true(thread_name_covers("systemd-journal", "systemd-journald"));
    assert_true(thread_name_covers("kworker/*:*", "kworker/3:1-events"));
    assert_false(thread_name_covers("worker-*", "worker-main"));
}

typedef struct Found {
    Frame frame;
    Causes causes;
} Found;

static void found_clear(Found *found) {
    causes_clear(&found->causes);
    frame_clear(&found->frame);
}

static void find(const Epoch *epoch, Scope scope, Found *found) {
    Error error;
    require_ok(frame_build(&found->frame, epoch, FRAME_SECTIONS, &error), error);
    require_ok(blame_grouped_causes(&found->frame, scope, &found->causes, &error), error);
    require_ok(causes_find_tasks(&found->frame, scope, &found->causes, &error), error);
    require(found->causes.n_items > 0);
}

static uint64_t total_ns(const Table *table) {
    uint64_t ns = 0;
    for (size_t row = 0; row < table->n_rows; row++)
        ns += *table_values(table, row);
    return ns;
}

TEST(the_bound_keeps_the_total_and_a_light_cgroups_only_pair) {
    uint64_t seed = 16;
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    for (int i = 0; i < 5000; i++)
        stage_thread_wait(epoch, word_format("/batch/%d", (int)seeded_below(&seed, 10)).text,
                          word_format("a%d", (int)seeded_below(&seed, 100)).text, "/other",
                          word_format("b%d", (int)seeded_below(&seed, 100)).text, 0.02);
    stage_thread_wait(epoch, "/web", "nginx", "/other", "gzip", 0.005);
    uint64_t before_ns = total_ns(&epoch->tables[SECTION_THREADS]);
    require(epoch_bound(epoch) >= 0);
    assert_in_range(epoch->tables[SECTION_THREADS].n_rows, 256, 3 * 256 + 1);
    assert_int_equal(total_ns(&epoch->tables[SECTION_THREADS]), before_ns);

    CLEANUP(found_clear) Found found = {0};
    find(epoch, SCOPE("/web"), &found);
    require(found.causes.items->tasks.n == 1 && found.causes.waiters.n == 1);
    assert_string_equal(found.causes.items->tasks.items->thread, "gzip");
    assert_int_equal(found.causes.waiters.items->ns, 5 * NS_PER_MS);
}

TEST(estimates_never_come_to_more_than_their_cause) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_thread_wait(epoch, "/web", "nginx", "/batch", "gzip", 0.3);
    stage_thread_wait(epoch, "/web", "nginx", "/batch", "tar", 0.1);
    *table_values(&epoch->tables[SECTION_BLAME], 0) /= 2;
    CLEANUP(found_clear) Found found = {0};
    find(epoch, SCOPE("/web"), &found);
    const Cause *cause = found.causes.items;
    require(cause->kind == CAUSE_NEIGHBOUR && cause->tasks.n == 2);
    assert_in_range(cause->tasks.items[0].ns, 150 * NS_PER_MS - 2, 150 * NS_PER_MS);
    assert_in_range(cause->tasks.items[1].ns, 50 * NS_PER_MS - 2, 50 * NS_PER_MS);
}

TEST(a_group_of_culprits_has_its_members_threads) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    for (int i = 0; i < 40; i++)
        stage_thread_wait(epoch, "/web", "nginx", word_format("/ci/%d", i).text, "cc1", 0.01);
    CLEANUP(found_clear) Found found = {0};
    find(epoch, SCOPE("/web"), &found);
    require(found.causes.items->group && found.causes.items->tasks.n == 1);
    assert_int_equal(found.causes.items->tasks.items->ns, 400 * NS_PER_MS);
}

TEST(a_filter_leaves_only_the_chosen_threads_waiting) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_thread_wait(epoch, "/web", "worker-*", "/batch", "gzip", 0.1);
    stage_thread_wait(epoch, "/web", "worker-main", "/web", "worker-*", 0.3);
    require(thread_filter_apply((ThreadFilter){"worker-3"}, epoch) >= 0);
    CLEANUP(found_clear) Found found = {0};
    find(epoch, SCOPE("/web"), &found);
    assert_int_equal(found.causes.run_delay_ns, 100 * NS_PER_MS);
    assert_string_equal(found.causes.items->path, "/batch");
    assert_int_equal(found.frame.host.of[FIELD_P99].covered_ns, 0);
}

static Name name_of(Epoch *epoch, const char *text) {
    Name name;
    require(names_add(&epoch->names, text, &name) >= 0);
    return name;
}

/* One that was all behind `gzip` of /batch. */
static void stage_long_wait(Epoch *epoch, const char *path, const char *thread, uint64_t ms) {
    Table *table = &epoch->tables[SECTION_LONGEST_WAITS];
    Name cgroup = name_of(epoch, path), name = name_of(epoch, thread), gzip = name_of(epoch, "gzip");
    uint32_t serial = (uint32_t)table->n_rows;
    const uint64_t values[N_LONGEST_VALUES] = {ms * NS_PER_MS};
    table->covered_ns = epoch->header.covered_ns;
    require(table_merge_row(table, KEYS(cgroup, name, name, 0, serial, 0, 0, 0, 0), values) >= 0);
    require(table_merge_row(table, KEYS(cgroup, name, name, 0, serial, 1, name_of(epoch, "/batch"), gzip, gzip),
                            values) >= 0);
}

TEST(the_longest_waits_of_all_and_of_a_light_cgroup_are_kept_with_their_turns) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    for (uint64_t i = 0; i < 500; i++)
        stage_long_wait(epoch, "/batch", word_format("job%d", (int)(i / 10)).text, 100 + i);
    stage_long_wait(epoch, "/web", "nginx", 2);
    require(epoch_bound(epoch) >= 0);
    assert_int_equal(epoch->tables[SECTION_LONGEST_WAITS].n_rows, 2 * 24);

    LongWaits waits;
    long_waits_find(epoch, (Scope){0}, &waits);
    require(waits.n == LONG_WAIT_LIMIT);
    for (uint64_t i = 0; i < 4; i++)
        assert_int_equal(waits.items[i].waiter.ns, (599 - i) * NS_PER_MS);
    long_waits_find(epoch, SCOPE("/web"), &waits);
    require(waits.n == 1 && waits.items->n_turns == 1);
    assert_string_equal(waits.items->turns->thread, "gzip");
}

TEST(a_recording_of_one_tenant_names_no_thread_of_another) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    AUTO_EPOCH Epoch *kept = epoch_new();
    stage_thread_wait(epoch, "/web", "nginx", "/batch", "gzip", 0.1);
    stage_thread_wait(epoch, "/batch", "tar", "/web", "nginx", 0.1);
    stage_long_wait(epoch, "/web", "nginx", 5);
    stage_long_wait(epoch, "/batch", "tar", 9);
    require(kept && redact_epoch(epoch, SCOPE("/web").cgroups) >= 0 && epoch_add(kept, epoch, ALL_SECTIONS) >= 0);
    static const char *const secrets[] = {"/batch", "gzip", "tar"};
    for (size_t i = 0; i < N_ELEMENTS(secrets); i++)
        assert_false(names_find(&kept->names, secrets[i], &(Name){0}));
    LongWaits waits;
    long_waits_find(kept, SCOPE("/web"), &waits);
    require(waits.n == 1 && waits.items->n_turns == 1);
    assert_string_equal(waits.items->waiter.thread, "nginx");
}

static void stage_usage(Epoch *epoch, const char *path, size_t column, uint64_t ms) {
    uint64_t *usage = table_row(&epoch->tables[SECTION_CGROUPS], KEYS(name_of(epoch, path)));
    require(usage);
    usage[column] = ms * NS_PER_MS;
}

/* Of a cgroup, or of the host with that cgroup as its first victim. */
static Field holdup_of(const Epoch *epoch, const char *path, bool of_host) {
    Error error;
    CLEANUP(frame_clear) Frame frame = {0};
    require_ok(frame_build(&frame, epoch, FRAME_SECTIONS, &error), error);
    if (!of_host)
        return holdup_find(&frame, (CgroupSet){&path, 1}, (Waiting){0}).field;
    Waiting waiting = {cgroup_tree_find(&frame.tree, path), path ? 0.2 * NS_PER_SECOND : 0};
    return holdup_find(&frame, (CgroupSet){0}, waiting).field;
}

TEST(only_what_outweighs_the_victims_own_waiting_leads) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_run(epoch, "/web", 0.5);
    stage_wait(epoch, "/web", BLAME_HELD, "/batch", 0.2);
    stage_usage(epoch, "/web", USAGE_BLOCKED_IO_NS, 100);
    stage_usage(epoch, "/backup", USAGE_BLOCKED_IO_NS, 900);
    assert_int_equal(holdup_of(epoch, "/web", false), NO_FIELD);
    assert_int_equal(holdup_of(epoch, "/web", true), NO_FIELD);
    assert_int_equal(holdup_of(epoch, NULL, true), FIELD_BLOCKED_IO);
    stage_usage(epoch, "/reader", USAGE_SOFTIRQ_WAIT_NS, 1);
    assert_int_equal(holdup_of(epoch, "/reader", false), FIELD_SOFTIRQ_WAIT);
    assert_int_equal(holdup_of(epoch, "/", true), NO_FIELD);
    assert_int_equal(holdup_of(epoch, CGROUP_OTHER, true), NO_FIELD);

    stage_usage(epoch, "/web", USAGE_BLOCKED_MEMORY_NS, 150);
    assert_int_equal(holdup_of(epoch, "/web", true), FIELD_BLOCKED_MEMORY);
    stage_usage(epoch, "/web", USAGE_STOLEN_NS, 300);
    assert_int_equal(holdup_of(epoch, "/web", false), FIELD_STOLEN);
}

TEST(softirqs_lead_a_longer_wait_only_if_that_was_behind_their_thread) {
    AUTO_EPOCH Epoch *epoch = staged_epoch(1, 0, NS_PER_SECOND);
    stage_run(epoch, "/web", 0.5);
    stage_wait(epoch, "/web", BLAME_HELD, "/", 0.4);
    stage_usage(epoch, "/web", USAGE_SOFTIRQ_NS, 200);
    Error error;
    CLEANUP(frame_clear) Frame frame = {0};
    require_ok(frame_build(&frame, epoch, FRAME_SECTIONS, &error), error);
    CgroupSet web = SCOPE("/web").cgroups;
    assert_int_equal(holdup_find(&frame, web, (Waiting){0}).field, NO_FIELD);
    assert_int_equal(holdup_find(&frame, web, (Waiting){.is_behind_ksoftirqd = true}).field, FIELD_SOFTIRQ);
    assert_int_equal(holdup_find(&frame, SCOPE("/idle").cgroups, (Waiting){.is_behind_ksoftirqd = true}).field,
                     NO_FIELD);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pools_fold_and_programs_do_not),
        cmocka_unit_test(the_bound_keeps_the_total_and_a_light_cgroups_only_pair),
        cmocka_unit_test(estimates_never_come_to_more_than_their_cause),
        cmocka_unit_test(a_group_of_culprits_has_its_members_threads),
        cmocka_unit_test(a_filter_leaves_only_the_chosen_threads_waiting),
        cmocka_unit_test(the_longest_waits_of_all_and_of_a_light_cgroup_are_kept_with_their_turns),
        cmocka_unit_test(a_recording_of_one_tenant_names_no_thread_of_another),
        cmocka_unit_test(only_what_outweighs_the_victims_own_waiting_leads),
        cmocka_unit_test(softirqs_lead_a_longer_wait_only_if_that_was_behind_their_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
