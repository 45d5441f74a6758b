#include "report/stat/stat-columns.h"

#include "analysis/topdown.h"
#include "base/array.h"

#define DEFAULT_METRICS "Default;TopdownL1"

typedef struct Chooser {
    const StatRequest *request;
    StatResult *result;
    CountReader *reader;
    HashIndex index; /* of the result's columns, by name */
} Chooser;

static void chooser_clear(Chooser *chooser) {
    hash_index_clear(&chooser->index);
}

/* Names are kept once, so they can be compared by address. Returns NO_COLUMN if there is none. */
static size_t find_column(const Chooser *chooser, const StatColumn *wanted) {
    size_t probe = 0;
    for (uint32_t i; hash_index_next(&chooser->index, hash_bytes(&wanted->name, sizeof wanted->name), &probe, &i);) {
        const StatColumn *column = &chooser->result->columns[i];
        if (column->kind == wanted->kind && column->name == wanted->name && strcmp(column->pmu, wanted->pmu) == 0 &&
            column->occurrence == wanted->occurrence)
            return i;
    }
    return NO_COLUMN;
}

static void add_column(Chooser *chooser, StatColumn column) {
    StatResult *result = chooser->result;
    if (find_column(chooser, &column) != NO_COLUMN)
        return;
    if (ARRAY_RESERVE(result->columns, result->column_capacity, result->n_columns + 1) < 0 ||
        hash_index_insert(&chooser->index, hash_bytes(&column.name, sizeof column.name), (uint32_t)result->n_columns) <
            0)
        result->texts.failed = true;
    else
        result->columns[result->n_columns++] = column;
}

static CountColumns *measured(const Chooser *chooser) {
    return &chooser->reader->counts.columns;
}

static const char *shown_pmu(const Chooser *chooser, const char *pmu) {
    return texts_keep(&chooser->result->texts, measured(chooser)->n_pmus > 1 ? pmu : "");
}

static StatColumn event_column(const Chooser *chooser, const CountColumn *event) {
    return (StatColumn){
        .kind = STAT_EVENT,
        .name = texts_keep(&chooser->result->texts, event->name),
        .pmu = shown_pmu(chooser, event->pmu),
        .unit = texts_keep(&chooser->result->texts, event->unit),
        .is_time = strcasecmp(event->unit, "msec") == 0,
        .scale = event->scale,
        .decimals = event->scale < 1 ? 2 : 0,
        .occurrence = event->occurrence,
    };
}

/* The daemon repeats an event only to have it in several groups. In perf's output each may be of another PMU. */
static void add_measured(Chooser *chooser, const CountColumn *event) {
    if (!event->is_share && (event->occurrence == 0 || chooser->reader->counts.is_saved))
        add_column(chooser, event_column(chooser, event));
}

/* False if the side has no such event. */
static bool add_event(Chooser *chooser, const char *name, const char *pmu) {
    size_t index = count_columns_find(measured(chooser), name, pmu);
    for (size_t i = index; i != NO_COLUMN; i = measured(chooser)->items[i].next_alike)
        add_measured(chooser, &measured(chooser)->items[i]);
    return index != NO_COLUMN;
}

static bool add_event_of_each_pmu(Chooser *chooser, const char *name) {
    bool found = false;
    for (size_t i = 0; i < measured(chooser)->n_pmus; i++)
        found |= add_event(chooser, name, measured(chooser)->pmus[i]);
    return found || add_event(chooser, name, "");
}

static void add_default_events(Chooser *chooser) {
    const CountColumns *columns = measured(chooser);
    for (size_t i = 0; i < columns->n; i++)
        if (columns->items[i].probe && !columns->items[i].probe->is_part)
            add_event(chooser, columns->items[i].name, "");
    for (size_t i = 0; i < columns->n; i++)
        if (!columns->items[i].probe)
            add_measured(chooser, &columns->items[i]);
}

static bool could_be_measured(const Chooser *chooser, const EventSpec *spec) {
    const Catalogue *catalogue = &chooser->reader->counts.catalogue;
    return !spec->name[0] || generic_event(spec->name) ||
           catalogue_event(catalogue, spec->name, "cpu_core", ORIGIN_LOADED) ||
           catalogue_event(catalogue, spec->name, "cpu_atom", ORIGIN_LOADED);
}

static int add_named_event(Chooser *chooser, CountReader *readers, size_t n_readers, const char *name, Error *error) {
    bool found = false;
    for (chooser->reader = readers + n_readers; !found && chooser->reader > readers;) {
        chooser->reader--;
        found = add_event_of_each_pmu(chooser, name);
    }
    if (found)
        return 0;

    EventSpec spec;
    int r = event_spec_parse(name, &spec, error);
    if (r < 0)
        return r;
    if (!could_be_measured(chooser, &spec))
        return error_set(error, EINVAL, "no event is named %s here; see `perfcmpctl list events`", name);
    add_column(chooser, event_column(chooser, &(CountColumn){.name = name, .pmu = "", .unit = "", .scale = 1}));
    return 0;
}

/* The column of the first event that the reader traced, if it is shown. */
static size_t first_traced_column(Chooser *chooser) {
    CountReader *reader = chooser->reader;
    size_t index =
        reader->n_traced ? count_columns_find(measured(chooser), reader->trace[0], reader->evaluator.unit) : NO_COLUMN;
    if (index == NO_COLUMN)
        return NO_COLUMN;
    StatColumn column = event_column(chooser, &measured(chooser)->items[index]);
    return find_column(chooser, &column);
}

/* True if the reader traced an event that is, or one that is not, counted by a core PMU. */
static bool traced_any(const Chooser *chooser, bool on_core) {
    CountReader *reader = chooser->reader;
    for (size_t i = 0; i < reader->n_traced; i++) {
        size_t index = count_columns_find(measured(chooser), reader->trace[i], reader->evaluator.unit);
        if ((index == NO_COLUMN || measured(chooser)->items[index].on_core) == on_core)
            return true;
    }
    return false;
}

/* Without `was_named`, only if its events were measured and the first of them is shown. */
static void add_metric(Chooser *chooser, const Metric *metric, bool was_named) {
    CountReader *reader = chooser->reader;
    StatResult *result = chooser->result;
    count_reader_begin(reader);
    bool is_measured = !count_reader_metric(reader, metric).missing;
    for (size_t i = 0; i < reader->n_traced && was_named; i++)
        add_event(chooser, reader->trace[i], reader->evaluator.unit);
    size_t beside = first_traced_column(chooser);

    /* Time is not split by the kind of core, so it is never set against one PMU's counts. */
    bool is_mixed = traced_any(chooser, true) && traced_any(chooser, false) && measured(chooser)->n_pmus > 1;
    if (!was_named && (!is_measured || beside == NO_COLUMN || is_mixed))
        return;
    const char *pmu = shown_pmu(chooser, is_mixed || traced_any(chooser, false) ? "" : reader->evaluator.unit);
    const char *unit = metric->shown_unit;
    add_column(chooser, (StatColumn){
                            .kind = STAT_METRIC,
                            .name = texts_keep(&result->texts, metric->key.name),
                            .pmu = pmu,
                            .title = texts_format(&result->texts, "%s%s%s%s%s%s", unit, *unit ? "  " : "",
                                                  metric->key.name, *pmu ? " [" : "", pmu, *pmu ? "]" : ""),
                            .unit = texts_keep(&result->texts, unit),
                            .scale = 1,
                            .decimals = *metric->scale_unit ? 1 : 2,
                            .beside = beside,
                        });
}

/* False if no metric of this side has the name or is in such a group. */
static bool add_metrics(Chooser *chooser, const char *name, bool was_named) {
    const Catalogue *catalogue = &chooser->reader->counts.catalogue;
    bool found = false;
    for (size_t pmu_index = 0; pmu_index < measured(chooser)->n_pmus; pmu_index++) {
        const char *pmu = measured(chooser)->pmus[pmu_index];
        count_reader_choose(chooser->reader, NO_ROW, pmu);
        const Metric *metric;
        for (size_t position = 0; (metric = catalogue_next_metric(catalogue, name, pmu, &position));) {
            found = true;
            add_metric(chooser, metric, was_named);
        }
    }
    return found;
}

static int add_named_metrics(Chooser *chooser, CountReader *readers, size_t n_readers, const char *name, Error *error) {
    bool found = false;
    for (chooser->reader = readers; chooser->reader < readers + n_readers; chooser->reader++)
        found |= add_metrics(chooser, name, true);
    const Counts *counts = &readers[n_readers - 1].counts;
    bool is_topdown = strncasecmp(name, "TopdownL", strlen("TopdownL")) == 0 || strncasecmp(name, "tma_", 4) == 0;
    int r =
        is_topdown && (!found || !topdown_may_be_available(counts->epoch)) ? topdown_check_available(counts, error) : 0;
    return r < 0 || found
               ? r
               : error_set(error, EINVAL, "no metric or metric group is named %s%s; see `perfcmpctl list metrics`",
                           name, counts->catalogue.cpuid.text[0] ? " on this CPU" : " without --cpuid");
}

static void add_shares(Chooser *chooser, CountReader *readers, size_t n_readers) {
    TmaNode end = chooser->request->topdown_level > 1 ? N_TMA_NODES : N_TMA_LEVEL_1;
    for (TmaNode node = 0; node < end; node++)
        for (CountReader *reader = readers; reader < readers + n_readers; reader++)
            for (size_t i = 0; i < reader->counts.columns.n_pmus; i++)
                if (topdown_has_node(&reader->counts, node, reader->counts.columns.pmus[i]))
                    add_column(chooser, (StatColumn){STAT_SHARE, tma_nodes[node].key, "", tma_nodes[node].title, "%",
                                                     .scale = 1, .decimals = 1, .beside = NO_COLUMN});
}

static void add_lines(StatResult *result, size_t event) {
    size_t n_before = result->lines.n;
    for (size_t i = 0; i < result->n_columns; i++)
        if (result->columns[i].kind != STAT_EVENT && result->columns[i].beside == event) {
            bool continues = result->lines.n > n_before;
            result->texts.failed |=
                ARRAY_APPEND(result->lines, (StatLine){continues ? NO_COLUMN : event, i, continues}) < 0;
        }
    if (result->lines.n == n_before && event != NO_COLUMN)
        result->texts.failed |= ARRAY_APPEND(result->lines, (StatLine){event, NO_COLUMN}) < 0;
}

int stat_choose_columns(const StatRequest *request, CountReader *readers, size_t n_readers, StatResult *result,
                        Error *error) {
    CLEANUP(chooser_clear) Chooser chooser = {request, result};
    if (request->topdown_level > 0) {
        add_shares(&chooser, readers, n_readers);
        return 0;
    }

    int r = 0;
    for (size_t i = 0; i < request->events.n && r >= 0; i++)
        r = add_named_event(&chooser, readers, n_readers, request->events.items[i], error);
    for (size_t i = 0; i < request->metrics.n && r >= 0; i++)
        r = add_named_metrics(&chooser, readers, n_readers, request->metrics.items[i], error);
    for (size_t side = n_readers; side-- > 0 && request->metrics.n == 0;) {
        chooser.reader = &readers[side];
        if (request->events.n == 0)
            add_default_events(&chooser);
        add_metrics(&chooser, DEFAULT_METRICS, false);
    }
    for (size_t i = 0; i < result->n_columns; i++)
        if (result->columns[i].kind == STAT_EVENT)
            add_lines(result, i);
    add_lines(result, NO_COLUMN);
    return r;
}
