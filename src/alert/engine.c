#include "alert/engine.h"

#include <string.h>

#include "model/section-facts.h"

#define WATCH_LIMIT N_ELEMENTS(((Rules *)NULL)->items)

struct AlertEngine {
    Watch *watches[WATCH_LIMIT];
    size_t n_watches;
    int64_t interval_ns;
    IncidentSink sink;
    History *history;
    Epoch *short_epochs;
    Frame frame;
    uint64_t n_steps;
    int64_t observed_until_ns;
};

int alert_engine_new(const Rules *rules, int64_t interval_ns, IncidentSink sink, AlertEngine **ret, Error *error) {
    CLEANUP(alert_engine_freep) AlertEngine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return error_no_memory(error);
    engine->sink = sink;
    int r = alert_engine_reconfigure(engine, rules, interval_ns, error);
    if (r >= 0)
        *ret = TAKE_PTR(engine);
    return r;
}

AlertEngine *alert_engine_free(AlertEngine *engine) {
    if (!engine)
        return NULL;
    for (size_t i = 0; i < engine->n_watches; i++)
        watch_free(engine->watches[i]);
    epoch_free(engine->short_epochs);
    frame_clear(&engine->frame);
    free(engine);
    return NULL;
}

static int abandon(AlertEngine *engine, Watch *watch, Error *error) {
    EpochHeader now = {.wall_end_ns = clock_now_ns(CLOCK_REALTIME)};
    int r = watch_abandon(watch, "rule changed", &now, &engine->sink, error);
    watch_free(watch);
    return r;
}

int alert_engine_reconfigure(AlertEngine *engine, const Rules *rules, int64_t interval_ns, Error *error) {
    Watch *fresh[WATCH_LIMIT] = {0};
    for (size_t i = 0; i < rules->n_items; i++) {
        fresh[i] = watch_new(&rules->items[i]);
        if (fresh[i])
            continue;
        while (i > 0)
            watch_free(fresh[--i]);
        return error_no_memory(error);
    }

    int r = 0;
    for (size_t old = 0; old < engine->n_watches; old++) {
        Watch *spare = engine->watches[old];
        for (size_t i = 0; i < rules->n_items; i++)
            if (rule_equal(watch_rule(engine->watches[old]), &rules->items[i])) {
                spare = fresh[i];
                fresh[i] = engine->watches[old];
                break;
            }
        int abandoned = abandon(engine, spare, error);
        r = MIN(r, abandoned);
    }
    memcpy(engine->watches, fresh, sizeof fresh);
    engine->n_watches = rules->n_items;
    engine->interval_ns = MAX(interval_ns, (int64_t)1);
    return r;
}

int alert_engine_resume(AlertEngine *engine, const IncidentEntry *entry, Error *error) {
    const char *metric = incident_text(entry->incident.tree, "metric");
    for (size_t i = 0; i < engine->n_watches; i++) {
        const Rule *rule = watch_rule(engine->watches[i]);
        if (strcmp(rule->name, entry->incident.rule) == 0 && metric && strcmp(fields[rule->field].metric, metric) == 0)
            return watch_resume(engine->watches[i], entry, error);
    }

    Rule gone = {0};
    if (strlen(entry->incident.rule) < sizeof gone.name)
        snprintf(gone.name, sizeof gone.name, "%s", entry->incident.rule);
    Watch *watch = watch_new(&gone);
    int r = watch ? watch_resume(watch, entry, error) : error_no_memory(error);
    if (r >= 0)
        return abandon(engine, watch, error);
    watch_free(watch);
    return r;
}

static SectionMask sections_judged(const AlertEngine *engine) {
    SectionMask sections = SECTION_BIT(SECTION_CGROUP_INFO) | SECTION_BIT(SECTION_THREADS) |
                           SECTION_BIT(SECTION_FACTS) | field_sections(FIELD_RUN_DELAY) | BRIEF_WAITS;
    for (size_t i = 0; i < engine->n_watches; i++) {
        Field field = watch_rule(engine->watches[i])->field;
        sections = (sections | field_sections(field)) & ~(field_needs_histogram(field) ? BRIEF_WAITS : 0);
    }
    return sections;
}

SectionMask alert_engine_read_evidence_from(AlertEngine *engine, History *history) {
    engine->history = history;
    return sections_judged(engine);
}

static int take_step(AlertEngine *engine, const Epoch *epoch, Error *error) {
    int r = frame_build(&engine->frame, epoch, sections_judged(engine), error);
    if (r < 0)
        return r;

    bool after_gap = epoch->header.span.start_ns - engine->observed_until_ns > engine->interval_ns / 2;
    engine->n_steps += after_gap ? 2 : 1;
    engine->observed_until_ns = epoch->header.span.end_ns;
    AUTO_EPOCH Epoch *evidence = NULL;
    Step step = {&engine->frame, engine->n_steps, epoch->header, engine->history, &evidence};
    /* One long epoch counts once, and so do many short ones; a sum from older history counts for its members. */
    uint64_t n_intervals = epoch->header.covered_ns / (uint64_t)engine->interval_ns;
    step.header.n_epochs = MAX(MIN(epoch->header.n_epochs, n_intervals), (uint64_t)1);

    const Course *graver[N_BUILT_IN_RULES * COURSE_LIMIT];
    for (size_t i = 0, n_graver = 0; i < engine->n_watches; i++) {
        bool built_in = watch_rule(engine->watches[i])->built_in;
        int observed = watch_observe(engine->watches[i], &step, graver, built_in ? n_graver : 0, &engine->sink, error);
        r = MIN(r, observed);
        n_graver += built_in ? watch_list_firing(engine->watches[i], graver + n_graver) : 0;
    }
    return r;
}

static bool is_short(const AlertEngine *engine, const Epoch *epoch) {
    return epoch->header.covered_ns < (uint64_t)engine->interval_ns / 2;
}

int alert_engine_observe(AlertEngine *engine, const Epoch *epoch, Error *error) {
    if (engine->n_watches == 0)
        return 0;
    if ((!engine->short_epochs || engine->short_epochs->header.n_epochs == 0) && !is_short(engine, epoch))
        return take_step(engine, epoch, error);

    Epoch *sum = engine->short_epochs = engine->short_epochs ?: epoch_new();
    if (!sum || epoch_add(sum, epoch, ENGINE_SECTIONS) < 0) {
        engine->short_epochs = epoch_free(sum);
        return error_no_memory(error);
    }
    if (is_short(engine, sum))
        return 0;
    int r = take_step(engine, sum, error);
    epoch_recycle(sum);
    return r;
}

AlertCounts alert_engine_counts(const AlertEngine *engine) {
    AlertCounts counts = {.n_rules = engine->n_watches};
    for (size_t i = 0; i < engine->n_watches; i++) {
        counts.n_armed += watch_is_armed(engine->watches[i]);
        counts.n_firing += watch_list_firing(engine->watches[i], (const Course *[COURSE_LIMIT]){0});
    }
    return counts;
}
