/*
 * backfill-history RECORDING COUNT INCIDENTS: fills the working directory with eight days of history that end now, by
 * repeating what a recording holds, with COUNT short-lived cgroups in each epoch. The oldest hours have an incident
 * each, which keeps 600 epochs. The figures mean nothing; they give commands that reach back a day or a week something
 * to read.
 */
#include <err.h>
#include <fcntl.h>

#include "../support/need.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "model/section-cgroups.h"
#include "store/recording.h"
#include "store/store.h"

#define HISTORY_NS (8 * NS_PER_DAY)
#define INCIDENT_NS (10 * NS_PER_MINUTE)
#define RECORDING_SIZE_LIMIT ((size_t)64 << 20)

static bool is_in_incident(int64_t age_ns, uint64_t n_incidents) {
    int64_t elapsed_ns = HISTORY_NS - age_ns;
    return (uint64_t)(elapsed_ns / NS_PER_HOUR) < n_incidents && elapsed_ns % NS_PER_HOUR >= NS_PER_HOUR - INCIDENT_NS;
}

static void begin_incident(Store *store, const EpochHeader *first) {
    IncidentRecord record = {
        store_next_incident_id(store), 0, {first->span.start_ns, first->span.start_ns + INCIDENT_NS}};
    AUTO_FREE char *json = text_format(
        "{\"id\":%ju,\"state\":\"resolved\",\"rule\":\"run_delay\",\"summary\":\"made up\","
        "\"victims\":[],\"first_epoch\":%ju,\"last_epoch\":%ju}",
        (uintmax_t)record.id, (uintmax_t)first->first, (uintmax_t)first->first + INCIDENT_NS / NS_PER_SECOND - 1);
    record.json = json;
    need(json ? store_save_incident(store, &record, &error) : -ENOMEM);
}

static int64_t length_at_age(int64_t age_ns, uint64_t n_incidents) {
    if (is_in_incident(age_ns, n_incidents))
        return NS_PER_SECOND;
    if (age_ns <= 5 * NS_PER_MINUTE)
        return 5 * NS_PER_SECOND;
    return age_ns <= 3 * NS_PER_HOUR ? NS_PER_MINUTE : 10 * NS_PER_MINUTE;
}

static void append(Store *store, const Epoch *repeated, uint64_t n_short_lived) {
    AUTO_EPOCH Epoch *epoch = epoch_new();
    need(epoch ? epoch_add(epoch, repeated, ALL_SECTIONS) : -ENOMEM);
    const uint64_t usage[N_USAGE_VALUES] = {[USAGE_CPU_TIME_NS] = NS_PER_MS};
    for (uintmax_t i = 0; i < n_short_lived; i++) {
        Name name;
        need(names_add(&epoch->names, word_format("/jobs/%ju-%ju", (uintmax_t)epoch->header.first, i).text, &name));
        need(table_merge_row(&epoch->tables[SECTION_CGROUPS], KEYS(name), usage));
    }
    need(store_append(store, epoch, &error));
}

static void fill(Store *store, Epoch *epoch, uint64_t n_short_lived, uint64_t n_incidents) {
    int64_t end_ns = store_time(store, clock_now_ns(CLOCK_BOOTTIME)) + HISTORY_NS;
    int64_t wall_end_ns = clock_now_ns(CLOCK_REALTIME);
    for (int64_t age_ns = HISTORY_NS; age_ns > 0; age_ns -= length_at_age(age_ns, n_incidents)) {
        int64_t length_ns = length_at_age(age_ns, n_incidents);
        uint64_t number = store_next_epoch_number(store);
        epoch->header = (EpochHeader){
            .first = number,
            .last = number,
            .n_epochs = 1,
            .span = {end_ns - age_ns, end_ns - age_ns + length_ns},
            .wall_start_ns = wall_end_ns - age_ns,
            .wall_end_ns = wall_end_ns - age_ns + length_ns,
            .covered_ns = (uint64_t)length_ns,
        };
        if (is_in_incident(age_ns, n_incidents) && !is_in_incident(age_ns + NS_PER_SECOND, n_incidents))
            begin_incident(store, &epoch->header);
        append(store, epoch, n_short_lived);
    }
}

int main(int argc, char **argv) {
    uint64_t n_short_lived = 0;
    uint64_t n_incidents = 0;
    if (argc != 4 || text_parse_u64(argv[2], &n_short_lived) < 0 || text_parse_u64(argv[3], &n_incidents) < 0)
        errx(EXIT_FAILURE, "usage: backfill-history RECORDING COUNT INCIDENTS");
    CLEANUP(buffer_clear) Buffer bytes = {0};
    CLEANUP(history_freep) History *recording = NULL;
    AUTO_EPOCH Epoch *epoch = NULL;
    need(file_read(AT_FDCWD, argv[1], RECORDING_SIZE_LIMIT, &bytes, &error));
    need(recording_open(bytes.data, bytes.size, &recording, &error));
    ReadRequest everything = {.first_epoch = 1, .last_epoch = UINT64_MAX, .sections = ALL_SECTIONS};
    need(history_sum(recording, &everything, &epoch, &error));

    const SettingsSection *const sections[] = {&store_settings, NULL};
    CLEANUP(settings_freep) Settings *settings = NULL;
    Store *store;
    need(settings_parse("", 0, "", sections, SETTINGS_ALL_KNOWN, &settings, &error));
    need(store_open(".", "an earlier boot", settings, &store, &error));
    fill(store, epoch, n_short_lived, n_incidents);
    store_close(store);
    return 0;
}
