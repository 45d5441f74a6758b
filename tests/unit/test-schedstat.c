#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/file.h"
#include "decode/schedstat/sched-stats-file.h"
#include "decode/schedstat/schedstat-text.h"
#include "model/domain-names.h"
#include "report/diff/host-changes.h"
#include "report/sched/sched-build.h"
#include "report/sched/sched-rows.h"
#include "tests/support/unit.h"

#define SIZE_LIMIT ((size_t)1 << 20)

static Error error;

static Buffer read_data(const char *name) {
    Buffer buffer = {0};
    require_ok(file_read(AT_FDCWD, word_format("tests/data/schedstat/%s", name).text, SIZE_LIMIT, &buffer, &error),
               error);
    return buffer;
}

static Epoch *read_dumps(const char *name) {
    CLEANUP(buffer_clear) Buffer text = read_data(name);
    Epoch *epoch;
    require_ok(schedstat_text_read(text.data, text.size, &epoch, &error), error);
    return epoch;
}

typedef struct Drip {
    int fd;
    const Buffer *text;
    size_t chunk;
} Drip;

static void *drip(void *argument) {
    const Drip *source = argument;
    for (size_t at = 0; at < source->text->size; at += source->chunk)
        if (file_write_all(source->fd, source->text->data + at, MIN(source->chunk, source->text->size - at)) < 0)
            break;
    close(source->fd);
    return NULL;
}

/* Each read of such a socket gives one message, as each read of /proc/schedstat gives one buffer. */
TEST(short_reads_lose_no_cpu) {
    CLEANUP(buffer_clear) Buffer text = {0};
    require(buffer_printf(&text, "version 15\ntimestamp 4294988963\n") >= 0);
    for (unsigned cpu = 0; cpu < 104; cpu++)
        require(buffer_printf(&text, "cpu%u 1 0 3533438552 2553969831 385368410 246573154 2045936778163039 %u 47674\n",
                              cpu, 1000000 + cpu) >= 0);
    require(text.size > 8192);

    static const size_t chunks[] = {1, 4095, 4096};
    for (size_t i = 0; i < N_ELEMENTS(chunks); i++) {
        int fds[2];
        pthread_t writer;
        require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds) == 0);
        Drip source = {fds[1], &text, chunks[i]};
        require(pthread_create(&writer, NULL, drip, &source) == 0);
        CLEANUP(buffer_clear) Buffer read = {0};
        int r = file_read_fd(fds[0], SIZE_LIMIT, &read);
        close(fds[0]);
        pthread_join(writer, NULL);
        require(r >= 0);

        CLEANUP(sched_snapshot_clear) SchedSnapshot snapshot = {0};
        require_ok(schedstat_text_parse(read.data, read.size, &snapshot, &error), error);
        require(snapshot.n_cpus == 104);
        for (unsigned cpu = 0; cpu < 104; cpu++)
            assert_int_equal(snapshot.cpus[cpu].values[SCHED_RUN_DELAY], 1000000 + cpu);
    }
}

/* The only cuts that leave a valid text are those after a dump's last number, or the very first cpu line. */
TEST(text_cut_anywhere_else_is_refused) {
    CLEANUP(buffer_clear) Buffer text = read_data("v17.txt");
    const char *second = strstr(text.data + 1, "version");
    require(second);
    size_t first_end = (size_t)(second - text.data);
    size_t lone_cpu = (size_t)(strstr(text.data, "domain0") - text.data);

    for (size_t size = 0; size < text.size - 1; size++) {
        AUTO_EPOCH Epoch *epoch = NULL;
        bool valid = size == first_end || size == first_end - 1 || size == lone_cpu;
        if ((schedstat_text_read(text.data, size, &epoch, &error) >= 0) != valid)
            fail_msg("cut at byte %zu: %s", size, valid ? error.message : "accepted");
    }
}

TEST(a_recording_cut_anywhere_is_refused) {
    CLEANUP(buffer_clear) Buffer file = read_data("v15.data");
    for (size_t size = 0; size < file.size; size += 7) {
        Epoch *epoch;
        if (sched_stats_file_read(file.data, size, &epoch, &error) >= 0)
            fail_msg("cut at byte %zu: accepted", size);
    }
}

static const SchedRow *find_row(const SchedRows *rows, const char *name) {
    for (size_t i = 0; i < rows->n_rows; i++)
        if (strcmp(rows->rows[i].name, name) == 0)
            return &rows->rows[i];
    fail_msg("no row %s", name);
    abort();
}

/* One second of one CPU whose only domain counted ten of everything that its version has. */
static void add_second(Epoch *sum, unsigned version) {
    CLEANUP(sched_snapshot_clear) SchedSnapshot before = {.version = version, .layout = version};
    CLEANUP(sched_snapshot_clear) SchedSnapshot after = {.version = version, .layout = version};
    SchedSnapshot *snapshots[] = {&before, &after};
    for (uint32_t i = 0; i < 2; i++) {
        CpuSample *cpu;
        DomainSample *domain;
        require_ok(sched_snapshot_add_cpu(snapshots[i], 0, &cpu, &error), error);
        require_ok(sched_snapshot_add_domain(snapshots[i], 0, &domain, &error), error);
        require(names_add(&snapshots[i]->names, version < 16 ? "DIE" : "PKG", &domain->name) >= 0);
        for (size_t field = 0; field < N_DOMAIN_FIELDS; field++)
            domain->values[field] = domain_layout_has(version, field) ? 10 * i : 0;
    }
    require(sched_interval_add(&(SchedInterval){&before, &after, 1000000000, 250}, sum) >= 0);
}

TEST(a_window_across_a_reboot_knows_how_long_each_field_was_counted) {
    AUTO_EPOCH Epoch *mixed = epoch_new();
    AUTO_EPOCH Epoch *later = epoch_new();
    require(mixed && later);
    for (unsigned i = 0; i < 4; i++) {
        add_second(mixed, i < 3 ? 15 : 17);
        add_second(later, 17);
    }

    CLEANUP(sched_view_clear) SchedView view = {{.epochs = {mixed, later}, .grouping = GROUP_ALL_CPUS}};
    require_ok(sched_view_build(&view, &error), error);
    require(view.groups[0].tables.n == 2);
    const SchedTable *table = &view.groups[0].tables.items[1];
    SchedRows rows;
    sched_rows_of(&view, table, &rows);
    assert_true(find_row(&rows, "busy_lb_count")->sides[0].total == 40);
    assert_true(find_row(&rows, "busy_lb_count")->sides[0].interval == 25);
    assert_true(find_row(&rows, "busy_lb_imbalance")->sides[0].total == 30);
    assert_true(isnan(find_row(&rows, "busy_lb_imbalance")->sides[1].total));
    /* 10 in the one second that had the field, against 40 in four. */
    assert_true(find_row(&rows, "busy_lb_imbalance_load")->sides[0].total == 10);
    assert_true(find_row(&rows, "busy_lb_imbalance_load")->change == 0);
}

/* Each of 64 CPUs has two threads in a core, 8 in a cache, 16 in a node and socket. */
static void assert_level_names(unsigned version, const char *const *spans, const char *expected) {
    AUTO_EPOCH Epoch *epoch = epoch_new();
    require(epoch);
    for (uint32_t cpu = 0; cpu < 64; cpu++)
        require(table_row(&epoch->tables[SECTION_TOPOLOGY],
                          KEYS(cpu, cpu / 16, cpu / 16, 0, cpu % 16 / 2, 3, cpu / 8 * 8)));
    epoch->tables[SECTION_TOPOLOGY].covered_ns = 1;

    CLEANUP(sched_snapshot_clear) SchedSnapshot snapshot = {.version = version, .layout = version};
    CpuSample *cpu;
    require_ok(sched_snapshot_add_cpu(&snapshot, 0, &cpu, &error), error);
    for (size_t i = 0; spans[i]; i++) {
        DomainSample *domain;
        require_ok(sched_snapshot_add_domain(&snapshot, i, &domain, &error), error);
        require(names_add(&snapshot.names, spans[i], &domain->span) >= 0);
    }
    require(domains_name_by_topology(&snapshot, epoch) >= 0);

    CLEANUP(buffer_clear) Buffer names = {0};
    for (size_t i = 0; i < snapshot.n_domains; i++)
        require(buffer_printf(&names, "%s%s", i ? " " : "", names_text(&snapshot.names, snapshot.domains[i].name)) >=
                0);
    assert_string_equal(names.data, expected);
}

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(domains_are_named_as_the_kernel_names_them) {
    assert_level_names(15, LIST("0-1", "0-7", "0-15", "0-31", "0-63"), "SMT MC DIE NUMA NUMA");
    assert_level_names(16, LIST("0-1", "0-3", "0-7", "0-15"), "SMT CLS MC PKG");
    assert_level_names(16, LIST("0,2,4", "0,2,4,16"), "MC NUMA");
}

static void add_facts(Epoch *sum, const char *const *pairs) {
    for (; *pairs; pairs += 2)
        require(facts_add(sum, pairs[0], pairs[1]) >= 0);
}

static void assert_changes(const Epoch *baseline, const Epoch *current, const char *expected) {
    CLEANUP(host_changes_clear) HostChanges host = {0};
    CLEANUP(buffer_clear) Buffer text = {0};
    require(host_changes_find(&host, baseline, current) >= 0 && buffer_append(&text, "", 0) >= 0);
    for (const HostChange *change = host.changes; change < host.changes + host.n_changes; change++)
        require(buffer_printf(&text, "%s: %s -> %s\n", change->name, change->baseline ? change->baseline : "absent",
                              change->current ? change->current : "absent") >= 0);
    assert_string_equal(text.data, expected);
}

TEST(the_heading_lists_what_differs_and_nothing_else) {
    AUTO_EPOCH Epoch *before = epoch_new();
    AUTO_EPOCH Epoch *after = epoch_new();
    AUTO_EPOCH Epoch *file = read_dumps("v17.txt");
    require(before && after);
    add_facts(before, LIST("hostname", "db1", "boot_id", "a", "cmdline", "ro quiet nosmt", "old", "1", "governor",
                           "powersave", "schedstat_version", "15", "unavailable.hook", "no BTF"));
    add_facts(after, LIST("hostname", "db1", "boot_id", "b", "cmdline", "ro quiet", "new", "\033", "governor",
                          "powersave", "governor", "performance", "schedstat_version", "15"));
    assert_changes(before, before, "");
    assert_changes(before, after,
                   "boot_id: a -> b\ncmdline: nosmt ... -> ...\nold: 1 -> absent\n"
                   "governor: powersave -> powersave, then performance\nnew: absent -> \\x{1B}\n");
    assert_changes(before, file, "schedstat_version: 15 -> 17\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_reads_lose_no_cpu),
        cmocka_unit_test(text_cut_anywhere_else_is_refused),
        cmocka_unit_test(a_recording_cut_anywhere_is_refused),
        cmocka_unit_test(a_window_across_a_reboot_knows_how_long_each_field_was_counted),
        cmocka_unit_test(domains_are_named_as_the_kernel_names_them),
        cmocka_unit_test(the_heading_lists_what_differs_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
