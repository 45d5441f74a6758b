/*
 * fill-history usage|everything: fills the working directory with 8 days of a simulated host of 256 CPUs and 1,000
 * cgroups, ending in the mark `end`, and prints the store's status. Each age is fed at the finest resolution that the
 * store would still have of it, which leaves the same history as 691,200 single seconds would, in far less time.
 */
#include <string.h>

#include "../tests/support/simulated-host.h"
#include "base/clock.h"
#include "store/store-settings.h"
#include "store/store.h"

#define EPOCHS_PER_PASS 6

typedef struct Filling {
    Store *store;
    SimulatedHost host;
    int64_t time_ns;
    int64_t end_ns;
    int64_t wall_offset_ns;
    uint64_t most_disk_bytes;
    uint64_t most_memory_bytes;
    int64_t append_cpu_ns;
    int64_t n_timed;
} Filling;

static int note_peaks(Filling *filling, Error *error) {
    JsonWriter writer = {0};
    AUTO_JSON json_object *status = NULL;
    uint64_t disk_bytes = 0;
    uint64_t memory_bytes = 0;
    store_status(filling->store, &writer);
    int r = json_finish(&writer, &status, error);
    json_member_u64(status, "disk_bytes", &disk_bytes);
    json_member_u64(status, "memory_bytes", &memory_bytes);
    filling->most_disk_bytes = MAX(filling->most_disk_bytes, disk_bytes);
    filling->most_memory_bytes = MAX(filling->most_memory_bytes, memory_bytes);
    return r;
}

static int append(Filling *filling, int64_t length_ns, Error *error) {
    uint64_t number = store_next_epoch_number(filling->store);
    Span span = {filling->time_ns, filling->time_ns + length_ns};
    EpochHeader header = {number,
                          number,
                          1,
                          span,
                          span.start_ns + filling->wall_offset_ns,
                          span.end_ns + filling->wall_offset_ns,
                          (uint64_t)length_ns};
    AUTO_EPOCH Epoch *epoch = simulated_epoch(&filling->host, &header);
    filling->time_ns = span.end_ns;

    int64_t before_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
    int r = store_append(filling->store, epoch, error);
    if (length_ns == NS_PER_SECOND) {
        filling->append_cpu_ns += clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        filling->n_timed++;
    }
    if (r < 0 || number % EPOCHS_PER_PASS)
        return r;
    r = note_peaks(filling, error);
    store_flush(filling->store);
    return r;
}

static int fill(Filling *filling, const StoreLimits *limits, Error *error) {
    int64_t top_step_ns = tier_step_ns(TOP_TIER);
    filling->time_ns = (store_time(filling->store, clock_now_ns(CLOCK_BOOTTIME)) / top_step_ns + 1) * top_step_ns;
    filling->end_ns = filling->time_ns + limits->keep_ns[TOP_TIER];
    filling->wall_offset_ns = clock_now_ns(CLOCK_REALTIME) - filling->end_ns;
    int r = 0;
    for (unsigned tier = N_KEPT_TIERS; tier-- > 0;)
        while (r >= 0 && filling->end_ns - filling->time_ns > (tier ? limits->keep_ns[tier - 1] : 0))
            r = append(filling, tier_step_ns(tier), error);
    if (r >= 0)
        r = store_mark(filling->store, MARK_USER, "end", error);
    store_flush(filling->store);
    return r < 0 ? r : note_peaks(filling, error);
}

static int report(const Filling *filling, Error *error) {
    JsonWriter writer = {0};
    AUTO_JSON json_object *status = NULL;
    store_status(filling->store, &writer);
    json_add_u64(&writer, "most_disk_bytes", filling->most_disk_bytes);
    json_add_u64(&writer, "most_memory_bytes", filling->most_memory_bytes);
    json_add_i64(&writer, "append_cpu_ns", filling->append_cpu_ns / MAX(filling->n_timed, 1));
    int r = json_finish(&writer, &status, error);
    if (r >= 0)
        puts(json_object_to_json_string(status));
    return r;
}

int main(int argc, char **argv) {
    static const SettingsSection *const sections[] = {&store_settings, NULL};
    Error error;
    CLEANUP(settings_freep) Settings *settings = NULL;
    Filling filling = {.host = {256, 1000, 16, argc > 1 && strcmp(argv[1], "everything") == 0}};
    int r = settings_parse("", 0, "defaults", sections, SETTINGS_ALL_KNOWN, &settings, &error);
    if (r >= 0)
        r = store_open(".", "simulated", settings, &filling.store, &error);
    if (r >= 0) {
        StoreLimits limits = store_limits(settings);
        r = fill(&filling, &limits, &error);
    }
    if (r >= 0)
        r = report(&filling, &error);
    store_close(filling.store);
    if (r < 0)
        fprintf(stderr, "fill-history: %s\n", error.message);
    return r < 0;
}
