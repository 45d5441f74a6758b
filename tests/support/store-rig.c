#include "store-rig.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "model/section-cgroups.h"
#include "seeded.h"
#include "unit.h"

#define MARGINS (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CPUS))
#define CELLS_PER_PASS 2000

/* 2026-12-20 00:00:00 UTC */
#define FIRST_WALL_NS (INT64_C(1797724800) * NS_PER_SECOND)

static uint64_t delay_in(uint64_t epoch, unsigned cgroup, unsigned cpu) {
    uint64_t state = epoch << 20 | cgroup << 4 | cpu;
    return seeded_below(&state, NS_PER_SECOND);
}

static Word path_of(unsigned cgroup) {
    return word_format("/service%u", cgroup);
}

void rig_configure(Rig *rig, const char *settings) {
    static const SettingsSection *const sections[] = {&store_settings, NULL};
    Error error;
    AUTO_FREE char *text = text_format("[history]\n%s\n", settings);
    require(text);
    settings_free(rig->settings);
    require_ok(settings_parse(text, strlen(text), "test", sections, SETTINGS_ALL_KNOWN, &rig->settings, &error), error);
    if (rig->store) {
        store_reconfigure(rig->store, rig->settings);
        store_flush(rig->store);
    }
}

void rig_open(Rig *rig) {
    Error error;
    require_ok(store_open(rig->in_memory ? NULL : rig->folder, word_format("boot %u", rig->n_boots).text, rig->settings,
                          &rig->store, &error),
               error);
    rig->history = store_history(rig->store);
    int64_t now_ns = store_time(rig->store, clock_now_ns(CLOCK_BOOTTIME));
    rig_skip(rig, MAX(now_ns - rig->time_ns, 0));
}

void rig_close(Rig *rig) {
    rig->history = NULL;
    rig->store = store_close(rig->store);
}

void rig_start(Rig *rig, const char *settings) {
    strcpy(rig->folder, "/tmp/perfcmp-store-XXXXXX");
    rig->former_folder = open(".", O_PATH | O_CLOEXEC);
    require(rig->former_folder >= 0 && mkdtemp(rig->folder) && chdir(rig->folder) == 0);
    rig->n_cgroups = rig->n_cgroups ? rig->n_cgroups : 3;
    rig_configure(rig, settings);
    rig_open(rig);
    /* So that tests know where the tiers' epochs begin. */
    rig->time_ns += NS_PER_HOUR - rig->time_ns % NS_PER_HOUR;
    rig->wall_ns = FIRST_WALL_NS;
}

static void for_each_file(void (*visit)(const char *name, uint64_t *total), uint64_t *total) {
    glob_t files = {0};
    glob("*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        visit(files.gl_pathv[i], total);
    globfree(&files);
}

static void remove_file(const char *name, uint64_t *n_failures) {
    *n_failures += unlink(name) < 0;
}

static void add_size(const char *name, uint64_t *bytes) {
    struct stat status;
    *bytes += stat(name, &status) == 0 ? (uint64_t)status.st_size : 0;
}

uint64_t rig_disk_bytes(void) {
    uint64_t bytes = 0;
    for_each_file(add_size, &bytes);
    return bytes;
}

void rig_clear(Rig *rig) {
    rig_close(rig);
    uint64_t n_failures = 0;
    if (chdir(rig->folder) == 0)
        for_each_file(remove_file, &n_failures);
    require(n_failures == 0 && fchdir(rig->former_folder) == 0 && rmdir(rig->folder) == 0);
    close(rig->former_folder);
    settings_free(rig->settings);
    free(rig->given);
}

void rig_skip(Rig *rig, int64_t gap_ns) {
    rig->time_ns += gap_ns;
    rig->wall_ns += gap_ns;
}

Epoch *rig_next_epoch(Rig *rig, int64_t length_ns) {
    Epoch *epoch = epoch_new();
    uint64_t number = store_next_epoch_number(rig->store);
    require(epoch && ARRAY_RESERVE(rig->given, rig->capacity, rig->n_given + 1) >= 0);
    epoch->header = rig->given[rig->n_given++] = (EpochHeader){number,
                                                               number,
                                                               1,
                                                               {rig->time_ns, rig->time_ns + length_ns},
                                                               rig->wall_ns,
                                                               rig->wall_ns + length_ns,
                                                               (uint64_t)length_ns};
    rig_skip(rig, length_ns);

    Table *tables = epoch->tables;
    tables[SECTION_CGROUPS].covered_ns = tables[SECTION_CPUS].covered_ns = tables[SECTION_CELLS].covered_ns =
        (uint64_t)length_ns;
    for (unsigned cgroup = 0; cgroup < rig->n_cgroups; cgroup++) {
        Name name;
        require(names_add(&epoch->names, path_of(cgroup).text, &name) >= 0);
        for (unsigned cpu = 0; cpu < RIG_CPUS; cpu++) {
            uint64_t values[N_CPUS_VALUES] = {[USAGE_RUN_DELAY_NS] = delay_in(number, cgroup, cpu)};
            values[CPUS_ONLINE_NS] = cgroup ? 0 : (uint64_t)length_ns;
            require(table_merge_row(&tables[SECTION_CGROUPS], KEYS(name), values) >= 0 &&
                    table_merge_row(&tables[SECTION_CPUS], KEYS(cpu), values) >= 0 &&
                    table_merge_row(&tables[SECTION_CELLS], KEYS(name, cpu), values) >= 0);
        }
    }
    return epoch;
}

void rig_record(Rig *rig, int64_t total_ns, int64_t epoch_ns) {
    Error error;
    unsigned epochs_per_pass = CELLS_PER_PASS / rig->n_cgroups + 8;
    for (int64_t i = 1; i <= total_ns / epoch_ns; i++) {
        AUTO_EPOCH Epoch *epoch = rig_next_epoch(rig, epoch_ns);
        require_ok(store_append(rig->store, epoch, &error), error);
        if (i % epochs_per_pass == 0)
            store_flush(rig->store);
    }
    store_flush(rig->store);
}

int64_t rig_mark(Rig *rig, const char *name) {
    Error error;
    require_ok(store_mark(rig->store, MARK_USER, name, &error), error);
    return rig->time_ns;
}

static size_t position_of(const Rig *rig, uint64_t number) {
    size_t low = 0;
    for (size_t high = rig->n_given; low < high;) {
        size_t middle = (low + high) / 2;
        if (rig->given[middle].first < number)
            low = middle + 1;
        else
            high = middle;
    }
    require(low < rig->n_given && rig->given[low].first == number);
    return low;
}

static void check_delay(const Epoch *sum, Section section, const uint32_t *keys, uint64_t expected_ns) {
    const uint64_t *values = table_find(&sum->tables[section], keys);
    require(values);
    assert_int_equal(values[USAGE_RUN_DELAY_NS], expected_ns);
}

void rig_check_sum(const Rig *rig, const Epoch *sum, SectionMask sections) {
    size_t first = position_of(rig, sum->header.first);
    size_t last = position_of(rig, sum->header.last);
    uint64_t covered_ns = 0;
    for (size_t i = first; i <= last; i++)
        covered_ns += rig->given[i].covered_ns;
    assert_int_equal(sum->header.n_epochs, last - first + 1);
    assert_int_equal(sum->header.covered_ns, covered_ns);
    assert_int_equal(sum->header.span.start_ns, rig->given[first].span.start_ns);
    assert_int_equal(sum->header.span.end_ns, rig->given[last].span.end_ns);
    assert_int_equal(sum->tables[SECTION_CGROUPS].covered_ns, covered_ns);

    uint64_t by_cpu[RIG_CPUS] = {0};
    for (unsigned cgroup = 0; cgroup < rig->n_cgroups; cgroup++) {
        Name name;
        require(names_find(&sum->names, path_of(cgroup).text, &name));
        uint64_t by_cgroup = 0;
        for (unsigned cpu = 0; cpu < RIG_CPUS; cpu++) {
            uint64_t cell = 0;
            for (size_t i = first; i <= last; i++)
                cell += delay_in(rig->given[i].first, cgroup, cpu);
            if (sections & SECTION_BIT(SECTION_CELLS))
                check_delay(sum, SECTION_CELLS, KEYS(name, cpu), cell);
            by_cgroup += cell;
            by_cpu[cpu] += cell;
        }
        check_delay(sum, SECTION_CGROUPS, KEYS(name), by_cgroup);
    }
    for (unsigned cpu = 0; cpu < RIG_CPUS; cpu++)
        check_delay(sum, SECTION_CPUS, KEYS(cpu), by_cpu[cpu]);
}

typedef struct Checking {
    const Rig *rig;
    SectionMask sections;
    EpochHeader total;
} Checking;

static int check_step(Epoch **epoch, void *context, Error *error) {
    (void)error;
    Checking *checking = context;
    require((*epoch)->header.first > checking->total.last);
    rig_check_sum(checking->rig, *epoch, checking->sections);
    epoch_header_add(&checking->total, &(*epoch)->header);
    return 0;
}

EpochHeader rig_read(const Rig *rig, ReadRequest request) {
    Error error;
    request.sections |= MARGINS;
    Checking checking = {rig, request.sections};
    require_ok(rig->history->read(rig->history, &request, check_step, &checking, &error), error);
    return checking.total;
}

uint64_t rig_check_all(const Rig *rig) {
    return rig_read(rig, (ReadRequest){.first_epoch = 1, .last_epoch = UINT64_MAX, .step_ns = STEP_FINEST}).n_epochs;
}

static json_object *status_of(const Rig *rig) {
    Error error;
    JsonWriter writer = {0};
    json_object *status = NULL;
    store_status(rig->store, &writer);
    require_ok(json_finish(&writer, &status, &error), error);
    return status;
}

uint64_t rig_status_number(const Rig *rig, const char *key) {
    AUTO_JSON json_object *status = status_of(rig);
    uint64_t number = 0;
    require(json_member_u64(status, key, &number));
    return number;
}

bool rig_status_mentions(const Rig *rig, const char *text) {
    AUTO_JSON json_object *status = status_of(rig);
    return strstr(json_object_to_json_string(status), text) != NULL;
}
