/*
 * Fills an empty working directory with a small history that has every tier and section, a mark and an incident, and
 * prints its expected answers. Run it once for each HISTORY_FORMAT, and keep both in tests/data/history/ for good.
 *
 * The answers are taken from the epochs before they are stored.
 */
#include <string.h>

#include "../support/need.h"
#include "../support/simulated-host.h"
#include "alert/engine.h"
#include "base/clock.h"
#include "model/section-cgroups.h"
#include "store/store.h"

#define SETTINGS "[history]\nkeep_epochs = 10s\nkeep_10s = 1m\nkeep_1m = 5m\n"

/* From 2026-12-20 14:05:00 UTC. */
#define FIRST_WALL_NS (INT64_C(1797775500) * NS_PER_SECOND)
#define SPIKE_EPOCH 40
#define SPIKE_LENGTH 5
#define SPIKE_FACTOR 50
#define EPOCH_BEFORE_MARK 700
#define N_EPOCHS 1500

typedef struct Answer {
    uint64_t first;
    uint64_t last;
    uint64_t cpu_time_ns;
    uint64_t run_delay_ns;
} Answer;

static Answer answers[] = {
    {1, EPOCH_BEFORE_MARK}, {EPOCH_BEFORE_MARK + 1, N_EPOCHS}, {SPIKE_EPOCH, SPIKE_EPOCH}, {N_EPOCHS, N_EPOCHS}};

static int save_incident(const IncidentRecord *record, void *store, Error *store_error) {
    return store_save_incident(store, record, store_error);
}

static void raise_run_delay(Table *table) {
    for (size_t row = 0; row < table->n_rows; row++)
        table_values(table, row)[USAGE_RUN_DELAY_NS] *= SPIKE_FACTOR;
}

static void add_to_answers(const Table *cgroups, uint64_t number) {
    for (Answer *answer = answers; answer < answers + N_ELEMENTS(answers); answer++)
        for (size_t row = 0; number >= answer->first && number <= answer->last && row < cgroups->n_rows; row++) {
            answer->cpu_time_ns += table_values(cgroups, row)[USAGE_CPU_TIME_NS];
            answer->run_delay_ns += table_values(cgroups, row)[USAGE_RUN_DELAY_NS];
        }
}

static void feed(Store *store, AlertEngine *engine) {
    SimulatedHost host = {.n_cpus = 2, .n_cgroups = 3, .active_per_cpu = 3, .every_section = true};
    int64_t first_ns = store_time(store, clock_now_ns(CLOCK_BOOTTIME));
    for (uint64_t number = 1; number <= N_EPOCHS; number++) {
        int64_t end_ns = (int64_t)number * NS_PER_SECOND;
        Span span = {first_ns + end_ns - NS_PER_SECOND, first_ns + end_ns};
        EpochHeader header = {
            number, number, 1, span, FIRST_WALL_NS + end_ns - NS_PER_SECOND, FIRST_WALL_NS + end_ns, NS_PER_SECOND};
        AUTO_EPOCH Epoch *epoch = simulated_epoch(&host, &header);
        if (number >= SPIKE_EPOCH && number < SPIKE_EPOCH + SPIKE_LENGTH) {
            raise_run_delay(&epoch->tables[SECTION_CGROUPS]);
            raise_run_delay(&epoch->tables[SECTION_CPUS]);
        }
        add_to_answers(&epoch->tables[SECTION_CGROUPS], number);

        need(store_append(store, epoch, &error));
        need(alert_engine_observe(engine, epoch, &error));
        if (number == EPOCH_BEFORE_MARK)
            need(store_mark(store, MARK_USER, "deploy", &error));
        /* Any earlier, the short tiers would have lost the incident's lead-up. */
        if (number > SPIKE_EPOCH + SPIKE_LENGTH)
            store_flush(store);
    }
}

static void print_answers(void) {
    JsonWriter writer = {0};
    json_open_array(&writer, "windows");
    for (const Answer *answer = answers; answer < answers + N_ELEMENTS(answers); answer++) {
        json_open_object(&writer, NULL);
        json_add_u64(&writer, "first_epoch", answer->first);
        json_add_u64(&writer, "last_epoch", answer->last);
        json_add_u64(&writer, "cpu_time_ns", answer->cpu_time_ns);
        json_add_u64(&writer, "run_delay_ns", answer->run_delay_ns);
        json_close(&writer);
    }
    json_close(&writer);
    AUTO_JSON json_object *tree = NULL;
    need(json_finish(&writer, &tree, &error));
    puts(json_object_to_json_string_ext(tree, JSON_C_TO_STRING_PRETTY));
}

int main(void) {
    static const SettingsSection *const sections[] = {&store_settings, &alert_settings, &rule_settings, NULL};
    CLEANUP(settings_freep) Settings *settings = NULL;
    CLEANUP(alert_engine_freep) AlertEngine *engine = NULL;
    Store *store = NULL;
    Rules rules;
    need(settings_parse(SETTINGS, strlen(SETTINGS), "settings", sections, SETTINGS_ALL_KNOWN, &settings, &error));
    need(store_open(".", "sample", settings, &store, &error));
    need(rules_load(settings, &rules, &error));
    need(alert_engine_new(&rules, NS_PER_SECOND, (IncidentSink){save_incident, store, 1}, &engine, &error));
    feed(store, engine);
    store_close(store);
    print_answers();
    return 0;
}
