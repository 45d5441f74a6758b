#include "perfcmpd/sources.h"

#include <assert.h>
#include <string.h>

#include "base/log.h"
#include "base/quantity.h"
#include "model/section-facts.h"

/* Logs changes only, so that a lasting failure is one line. */
static void note_result(Source *source, int result, const Error *cause) {
    result = MIN(result, 0);
    if (result < 0 && result != source->result)
        log_line(result == -ECANCELED ? LOG_INFO : LOG_WARNING, "%s: %s", source->collector->name, cause->message);
    else if (result == 0 && source->result < 0)
        log_info("%s: measuring again", source->collector->name);
    source->result = result;
    if (result < 0)
        source->cause = *cause;
}

static const char *shortfall(const Source *source) {
    return source->state && source->collector->shortfall ? source->collector->shortfall(source->state) : NULL;
}

static void stop(Source *source) {
    if (source->state)
        source->collector->stop(source->state);
    free(TAKE_PTR(source->state));
}

static void configure(Source *source, CollectContext *context, bool is_reload) {
    const Collector *collector = source->collector;
    if (source->state && (!collector->reconfigure || collector->reconfigure(source->state)))
        return;
    /* The epoch under way began before it did. */
    source->n_samples_to_discard = is_reload && !source->state;
    stop(source);

    Error error = {"it failed for an unknown reason"};
    source->state = calloc(1, collector->state_size);
    int r = source->state ? collector->start(source->state, context, &error) : error_no_memory(&error);
    if (r < 0)
        stop(source);
    note_result(source, r, &error);
    if (shortfall(source))
        log_info("%s: %s", collector->name, shortfall(source));
}

void sources_configure(Sources *sources, const Collector *const *collectors, CollectContext *context) {
    bool is_reload = sources->n > 0;
    for (size_t i = 0; collectors[i]; i++) {
        assert(i < SOURCE_LIMIT);
        sources->n = MAX(sources->n, i + 1);
        sources->all[i].collector = collectors[i];
        configure(&sources->all[i], context, is_reload);
    }
}

static void sample(Source *source, Epoch *epoch) {
    Error error = {"it failed for an unknown reason"};
    int r = source->collector->sample(source->state, epoch, &error);
    if (r < 0 || source->n_samples_to_discard == 0)
        note_result(source, r, &error);
    if (r < 0)
        source->n_samples_to_discard = r == -ECANCELED ? 0 : source->collector->n_samples_to_recover;
    else if (source->n_samples_to_discard > 0)
        source->n_samples_to_discard--;
    else
        return;

    source->n_failed_samples += source->result < 0;
    for (Section section = 0; section < N_SECTIONS; section++)
        if (source->collector->sections & SECTION_BIT(section))
            table_clear(&epoch->tables[section]);
}

void sources_sample(Sources *sources, Epoch *epoch) {
    for (Source *source = sources->all; source < sources->all + sources->n; source++) {
        if (source->state)
            sample(source, epoch);
        if (source->result < 0 && facts_add(epoch, word_format(FACT_UNAVAILABLE "%s", source->collector->name).text,
                                            source->cause.message) < 0)
            log_debug("%s: the epoch lacks the reason for its absence", source->collector->name);
    }
}

static const char *state_word(const Source *source) {
    if (source->result < 0)
        return source->result == -ECANCELED ? "off" : "failed";
    return shortfall(source) ? "partial" : "ok";
}

void sources_status(const Sources *sources, JsonWriter *status) {
    json_open_array(status, "sources");
    for (const Source *source = sources->all; source < sources->all + sources->n; source++) {
        json_open_object(status, NULL);
        json_add_string(status, "name", source->collector->name);
        json_add_string(status, "state", state_word(source));
        json_add_message(status, "reason", source->result < 0 ? source->cause.message : shortfall(source));
        json_add_u64(status, "failed_epochs", source->n_failed_samples);
        json_open_object(status, "details");
        if (source->state && source->collector->status)
            source->collector->status(source->state, status);
        json_close(status);
        json_close(status);
    }
    json_close(status);
}

void sources_stop(Sources *sources) {
    while (sources->n > 0)
        stop(&sources->all[--sources->n]);
}
