/*
 * Makes a recording for the tests to keep, its expected answers and a seed for the fuzzers. Run it in the source
 * directory, once for each HISTORY_FORMAT: keep the old files too, which must go on being read.
 *
 * The answers are taken from the epochs before they are stored.
 */
#include <err.h>

#include "../support/need.h"
#include "../support/simulated-host.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "model/section-cgroups.h"
#include "store/epoch-codec.h"
#include "store/recording.h"
#include "store/store.h"

#define RECORDING word_format("tests/data/recording/format-%u.pcmp", HISTORY_FORMAT).text
#define ANSWERS word_format("tests/data/recording/format-%u.json", HISTORY_FORMAT).text
#define EPOCH_SEED word_format("tests/fuzz/corpus/epoch/format-%u", HISTORY_FORMAT).text

/* Twelve seconds from 2026-12-20 14:05:00 UTC, with a mark after the fourth and a gap of 3 s after the eighth. */
#define FIRST_WALL_NS (INT64_C(1797775500) * NS_PER_SECOND)
#define N_EPOCHS 12
#define EPOCH_BEFORE_MARK 4
#define EPOCH_BEFORE_GAP 8
#define GAP_NS (3 * NS_PER_SECOND)

static void add_rows(const Epoch *epoch, Section section, JsonWriter *answers) {
    const Table *table = &epoch->tables[section];
    json_open_array(answers, table->schema->name);
    for (size_t row = 0; row < table->n_rows; row++) {
        json_open_array(answers, NULL);
        if (section == SECTION_CGROUPS)
            json_add_string(answers, NULL, epoch_text(epoch, *table_keys(table, row)));
        else
            json_add_u64(answers, NULL, *table_keys(table, row));
        json_add_u64(answers, NULL, table_values(table, row)[USAGE_CPU_TIME_NS]);
        json_add_u64(answers, NULL, table_values(table, row)[USAGE_RUN_DELAY_NS]);
        json_close(answers);
    }
    json_close(answers);
}

static void save_epoch_seed(const Epoch *epoch) {
    CLEANUP(buffer_clear) Buffer packed = {0};
    need(epoch_pack(epoch, ALL_SECTIONS, NULL, &packed, &error));
    /* The fuzzer supplies the last checksum. */
    need(file_replace(EPOCH_SEED, packed.data, packed.size - sizeof(uint32_t), 0644, &error));
}

static void feed(Store *store, JsonWriter *answers) {
    SimulatedHost host = {.n_cpus = 2, .n_cgroups = 3, .active_per_cpu = 3, .every_section = true};
    int64_t first_ns = store_time(store, clock_now_ns(CLOCK_BOOTTIME));
    json_open_array(answers, "epochs");
    for (uint64_t number = 1; number <= N_EPOCHS; number++) {
        int64_t end_ns = (int64_t)number * NS_PER_SECOND + (number > EPOCH_BEFORE_GAP ? GAP_NS : 0);
        Span span = {first_ns + end_ns - NS_PER_SECOND, first_ns + end_ns};
        EpochHeader header = {
            number, number, 1, span, FIRST_WALL_NS + end_ns - NS_PER_SECOND, FIRST_WALL_NS + end_ns, NS_PER_SECOND};
        AUTO_EPOCH Epoch *epoch = simulated_epoch(&host, &header);
        json_open_object(answers, NULL);
        add_rows(epoch, SECTION_CGROUPS, answers);
        add_rows(epoch, SECTION_CPUS, answers);
        json_close(answers);

        need(store_append(store, epoch, &error));
        if (number == EPOCH_BEFORE_MARK) {
            need(store_mark(store, MARK_USER, "deploy", &error));
            save_epoch_seed(epoch);
        }
    }
    json_close(answers);
}

int main(void) {
    static const SettingsSection *const sections[] = {&store_settings, NULL};
    CLEANUP(settings_freep) Settings *settings = NULL;
    Store *store = NULL;
    JsonWriter writer = {0};
    need(settings_parse("", 0, "defaults", sections, SETTINGS_ALL_KNOWN, &settings, &error));
    need(store_open(NULL, "sample", settings, &store, &error));
    json_add_string(&writer, "about", "Each epoch's rows: a cgroup or CPU, its cpu_time_ns and its run_delay_ns.");
    feed(store, &writer);

    need(file_replace(RECORDING, "", 0, 0644, &error));
    need(recording_write(RECORDING, store_history(store), &(ReadRequest){.span = {0, INT64_MAX}},
                         &(RecordingOptions){0}, &(EpochHeader){0}, &error));
    store_close(store);

    AUTO_JSON json_object *answers = NULL;
    need(json_finish(&writer, &answers, &error));
    if (json_object_to_file_ext(ANSWERS, answers, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE) < 0)
        errx(EXIT_FAILURE, "cannot write %s", ANSWERS);
    return 0;
}
