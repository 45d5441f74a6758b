#include "analysis/count-columns.h"

#include "base/array.h"
#include "base/text.h"
#include "decode/perfstat/perf-stat.h"
#include "model/section-counters.h"
#include "model/section-facts.h"

#define NOT_LOOKED_UP (SIZE_MAX - 1)

void count_columns_clear(CountColumns *columns) {
    free(columns->items);
    free(columns->column_of_text.items);
    texts_clear(&columns->texts);
    *columns = (CountColumns){0};
}

/* Where the column of a key is noted, until the next call; NULL without memory. */
static size_t *slot_of(CountColumns *columns, const char *key) {
    Name name = NAME_EMPTY;
    if (!names_find(&columns->texts.names, key, &name))
        names_find(&columns->texts.names, texts_keep(&columns->texts, key), &name);
    while (columns->column_of_text.n <= name && !columns->texts.failed)
        columns->texts.failed = ARRAY_APPEND(columns->column_of_text, NOT_LOOKED_UP) < 0;
    return columns->texts.failed ? NULL : &columns->column_of_text.items[name];
}

static size_t *slot_of_identity(CountColumns *columns, const EventIdentity *identity, const char *pmu,
                                const char *modifiers) {
    return slot_of(columns, texts_format(&columns->texts, "=%s %s %s", pmu, modifiers, identity->text));
}

/* A label from `name=` need not look like an event. */
static EventSpec spec_of(const char *name) {
    EventSpec spec = {0};
    if (event_spec_parse(name, &spec, NULL) < 0)
        snprintf(spec.name, sizeof spec.name, "%s", name);
    return spec;
}

/* perf may leave out the PMU of a hybrid CPU's event. The name tells, if only one PMU has it. */
static const char *pmu_of(const Catalogue *catalogue, const EventSpec *spec) {
    if (spec->pmu[0] && strcmp(spec->pmu, "cpu") != 0)
        return pmu_name_is_core(spec->pmu) ? spec->pmu : "";
    const CatalogueEvent *on_core = catalogue_event(catalogue, spec->name, "cpu_core", ORIGIN_BUILT_IN);
    const CatalogueEvent *on_atom = catalogue_event(catalogue, spec->name, "cpu_atom", ORIGIN_BUILT_IN);
    if (!on_core == !on_atom)
        return "";
    return on_core ? on_core->key.unit : on_atom->key.unit;
}

static CountColumn *add_column(CountColumns *columns) {
    if (ARRAY_RESERVE(columns->items, columns->capacity, columns->n + 1) < 0) {
        columns->texts.failed = true;
        return NULL;
    }
    CountColumn *column = &columns->items[columns->n++];
    *column = (CountColumn){.pmu = "", .unit = "", .scale = 1, .group = NO_COLUMN, .next_alike = NO_COLUMN};
    return column;
}

static void set_unit(CountColumn *column, const char *unit) {
    column->unit = unit;
    column->scale = strcasecmp(unit, "ns") == 0 ? 1 : 1.0 / PERF_STAT_UNIT_PARTS;
}

static void note_pmu(CountColumns *columns, const char *pmu) {
    size_t i = 0;
    while (i < columns->n_pmus && strcmp(columns->pmus[i], pmu) != 0)
        i++;
    if (*pmu && i == columns->n_pmus && i < COUNT_PMU_LIMIT)
        columns->pmus[columns->n_pmus++] = pmu;
}

static void add_counted(CountColumns *columns, const Epoch *epoch, size_t row, bool is_saved) {
    Name source = table_keys(&epoch->tables[SECTION_EVENTS], row)[EVENT_KEY_NAME];
    uint64_t held_ns = table_values(&epoch->tables[SECTION_EVENTS], row)[EVENT_HELD_NS];
    Texts *texts = &columns->texts;
    const char *full_name = epoch_text(epoch, source);
    size_t *seen = slot_of(columns, texts_format(texts, "+%s", full_name));
    if (seen && *seen != NOT_LOOKED_UP)
        columns->items[*seen].held_ns += held_ns;
    CountColumn *column = seen && *seen == NOT_LOOKED_UP ? add_column(columns) : NULL;
    if (!column)
        return;
    *seen = columns->n - 1;

    const char *group = strchrnul(full_name, '#');
    const char *name = texts_format(texts, "%.*s", (int)MIN(group - full_name, EVENT_TEXT_LIMIT - 1), full_name);
    EventSpec spec = spec_of(name);
    const GenericEvent *generic = generic_event(spec.name);
    column->name = name;
    column->pmu = texts_keep(texts, pmu_of(columns->catalogue, &spec));
    column->source = source;
    column->is_share = is_saved && text_after(name, PERF_STAT_SHARE);
    column->held_ns = held_ns;
    if (event_problem(epoch, source))
        column->problem = texts_format(texts, "%s: %s", name, event_problem(epoch, source));
    column->on_core = generic ? generic_needs_counter(generic) : !spec.pmu[0] || pmu_name_is_core(spec.pmu);
    column->may_be_zero = !generic || !column->on_core || generic->may_be_zero;
    memcpy(column->modifiers, spec.modifiers, sizeof column->modifiers);
    note_pmu(columns, column->pmu);

    const char *unit = is_saved ? facts_get(epoch, texts_format(texts, FACT_PERF_STAT_UNIT "%s", full_name)) : NULL;
    if (unit || (generic && generic->is_time))
        set_unit(column, unit ? unit : "msec");
    column->on_core &= !unit;

    size_t *first = *group ? slot_of(columns, texts_format(texts, "%s %s", group, column->pmu)) : NULL;
    if (first)
        column->group = *first = MIN(*first, columns->n - 1);
}

static void add_probe_events(CountColumns *columns) {
    for (const GenericEvent *event = generic_events; event->type == EVENT_TYPE_PROBE; event++) {
        CountColumn *column = add_column(columns);
        if (!column)
            return;
        column->probe = event;
        column->name = column->probe->name;
        column->may_be_zero = true;
        if (column->probe->is_time)
            set_unit(column, "msec");
    }
}

static void index_column(CountColumns *columns, size_t index) {
    CountColumn *column = &columns->items[index];
    if (column->on_core && columns->n_pmus == 1)
        column->pmu = columns->pmus[0];
    EventSpec spec = spec_of(column->name);
    EventIdentity identity = catalogue_identify(columns->catalogue, &spec, column->pmu);
    if (identity.event)
        column->may_be_zero = identity.event->may_be_zero;

    size_t *link = slot_of_identity(columns, &identity, column->pmu, column->modifiers);
    if (!link)
        return;
    for (; *link < NOT_LOOKED_UP; column->occurrence++)
        link = &columns->items[*link].next_alike;
    *link = index;
}

static void find_shared_modifiers(CountColumns *columns) {
    const char *shared = NULL;
    for (size_t i = 0; i < columns->n; i++) {
        const CountColumn *column = &columns->items[i];
        if (column->on_core || column->modifiers[0])
            shared = !shared || strcmp(shared, column->modifiers) == 0 ? column->modifiers : "";
    }
    snprintf(columns->shared_modifiers, sizeof columns->shared_modifiers, "%s", shared ? shared : "");
}

int count_columns_build(const Epoch *epoch, const Catalogue *catalogue, CountColumns *columns, Error *error) {
    const Table *events = &epoch->tables[SECTION_EVENTS];
    bool is_saved = perf_stat_saved(epoch);
    if (events->n_rows > COUNT_COLUMN_LIMIT)
        return error_set(error, E2BIG, "the window has more than %d events", COUNT_COLUMN_LIMIT);

    columns->catalogue = catalogue;
    for (size_t row = 0; row < events->n_rows; row++)
        add_counted(columns, epoch, row, is_saved);
    if (!is_saved)
        add_probe_events(columns);
    if (columns->n_pmus == 0)
        columns->pmus[columns->n_pmus++] = "";
    for (size_t i = 0; i < columns->n; i++)
        index_column(columns, i);
    find_shared_modifiers(columns);
    return columns->texts.failed ? error_no_memory(error) : 0;
}

static size_t find_identity(CountColumns *columns, const EventSpec *spec, const char *pmu) {
    EventIdentity identity = catalogue_identify(columns->catalogue, spec, pmu);
    const size_t *slot = slot_of_identity(columns, &identity, pmu, spec->modifiers);
    if (slot && *slot == NOT_LOOKED_UP && !spec->modifiers[0])
        slot = slot_of_identity(columns, &identity, pmu, columns->shared_modifiers);
    return slot && *slot != NOT_LOOKED_UP ? *slot : NO_COLUMN;
}

static size_t look_up(CountColumns *columns, const char *name, const char *pmu) {
    EventSpec spec = spec_of(name);
    if (columns->n_pmus > 1 && text_after(spec.pmu, "cpu_"))
        pmu = spec.pmu;
    size_t column = find_identity(columns, &spec, pmu);
    if (column != NO_COLUMN || !*pmu)
        return column;
    /* What was counted on both kinds of core says nothing about one of them. */
    column = find_identity(columns, &spec, "");
    return column != NO_COLUMN && !columns->items[column].on_core ? column : NO_COLUMN;
}

bool count_column_has_modifiers_of(const CountColumn *column, const char *name) {
    return strcmp(column->modifiers, spec_of(name).modifiers) == 0;
}

size_t count_columns_find(CountColumns *columns, const char *name, const char *pmu) {
    char key[PMU_NAME_LIMIT + 2 * EVENT_TEXT_LIMIT];
    snprintf(key, sizeof key, "?%s %s", pmu, name);
    size_t *slot = slot_of(columns, key);
    if (!slot || *slot != NOT_LOOKED_UP)
        return slot ? *slot : NO_COLUMN;
    size_t column = look_up(columns, name, pmu);
    slot = slot_of(columns, key);
    if (slot)
        *slot = column;
    return column;
}
