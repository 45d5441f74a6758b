/*
 * The daemon's CPU time for one epoch of a crowded node, from a finished epoch onwards: 3,000 pods that each wait
 * behind 33 others, calm at first and then in an incident. With a file's name, it also saves that history there.
 */
#include <sys/resource.h>

#include "alert/engine.h"
#include "base/clock.h"
#include "store/recording.h"
#include "store/store.h"
#include "tests/support/need.h"
#include "tests/support/staged-crowd.h"

enum {
    N_CALM_EPOCHS = 60,
    N_EPOCHS = 180,
    N_CULPRITS = 33,
};

typedef enum Stage {
    BOUND,
    STORE,
    WATCH_CALM,
    WATCH_FIRING,
    N_STAGES
} Stage;

typedef struct Cost {
    int64_t total_ns;
    int64_t most_ns;
    int64_t n_laps;
} Cost;

static const char config[] = "[rule shop]\ncgroup = shop/app1*\nthreshold = 10s/s\n"
                             "[rule web]\ncgroup = web.service\nthreshold = 10s/s\n";

static void lap(Cost *cost, int64_t *since_ns) {
    int64_t ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - *since_ns;
    *since_ns += ns;
    *cost = (Cost){cost->total_ns + ns, MAX(cost->most_ns, ns), cost->n_laps + 1};
}

static int save_incident(const IncidentRecord *record, void *store, Error *ret_error) {
    return store_save_incident(store, record, ret_error);
}

int main(int argc, char **argv) {
    static const SettingsSection *const sections[] = {&store_settings, &alert_settings, &rule_settings, NULL};
    static Rules rules;
    CLEANUP(settings_freep) Settings *settings = NULL;
    CLEANUP(alert_engine_freep) AlertEngine *alerts = NULL;
    Store *store;
    need(settings_parse(config, sizeof config - 1, "bench", sections, SETTINGS_ALL_KNOWN, &settings, &error));
    need(rules_load(settings, &rules, &error));
    need(store_open(NULL, "simulated", settings, &store, &error));
    need(alert_engine_new(&rules, NS_PER_SECOND, (IncidentSink){save_incident, store, 1}, &alerts, &error));

    Cost costs[N_STAGES] = {0};
    size_t n_rows = 0, n_kept = 0;
    for (int64_t second = 0; second < N_EPOCHS; second++) {
        int64_t start_ns = store_time(store, second * NS_PER_SECOND + NS_PER_DAY);
        AUTO_EPOCH Epoch *epoch = staged_epoch(store_next_epoch_number(store), start_ns, NS_PER_SECOND);
        stage_crowd(epoch, N_CULPRITS, second < N_CALM_EPOCHS ? 0.005 : 0.2);
        n_rows = epoch->tables[SECTION_BLAME].n_rows;

        int64_t since_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
        need(epoch_bound(epoch));
        lap(&costs[BOUND], &since_ns);
        need(store_append(store, epoch, &error));
        lap(&costs[STORE], &since_ns);
        need(alert_engine_observe(alerts, epoch, &error));
        lap(&costs[second < N_CALM_EPOCHS ? WATCH_CALM : WATCH_FIRING], &since_ns);
        n_kept = epoch->tables[SECTION_BLAME].n_rows;
    }
    struct rusage usage;
    need(getrusage(RUSAGE_SELF, &usage));
    if (argc > 1)
        need(recording_write(argv[1], store_history(store), &(ReadRequest){.span = {0, INT64_MAX}},
                             &(RecordingOptions){0}, &(EpochHeader){0}, &error));
    store_close(store);

    static const char *const titles[N_STAGES] = {"bound the blame", "pack for the store", "run four rules, calm",
                                                 "the same in an incident"};
    printf("3,000 pods, %zu rows of blame of which %zu stay; %ld MiB resident at most:\n", n_rows, n_kept,
           usage.ru_maxrss / 1024);
    for (Stage stage = 0; stage < N_STAGES; stage++)
        printf("  %-24s %5.1f ms on average, %5.1f at most\n", titles[stage],
               (double)costs[stage].total_ns / (double)costs[stage].n_laps / NS_PER_MS,
               (double)costs[stage].most_ns / NS_PER_MS);
    return 0;
}
