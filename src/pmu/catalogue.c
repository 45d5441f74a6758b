#include "pmu/catalogue.h"

#include <ctype.h>

#include "pmu/generic-events.h"

void catalogue_clear(Catalogue *catalogue) {
    for (size_t i = 0; i < catalogue->expressions.n; i++)
        expression_free(catalogue->expressions.items[i]);
    free(catalogue->expressions.items);
    free(catalogue->events.items);
    free(catalogue->metrics.items);
    free(catalogue->counter_groups.items);
    free(catalogue->rules.items);
    free(catalogue->group_descriptions.items);
    hash_index_clear(&catalogue->event_index);
    hash_index_clear(&catalogue->metric_index);
    names_clear(&catalogue->texts);
    *catalogue = (Catalogue){0};
}

static uint32_t hash_key(const char *name, const char *unit) {
    char lower[EVENT_TEXT_LIMIT];
    size_t length = 0;
    for (; name[length] && length < sizeof lower; length++)
        lower[length] = (char)tolower((unsigned char)name[length]);
    return hash_bytes(lower, length) + hash_bytes(unit, strlen(unit));
}

/* Among entries that begin with their key, the one that suits `wanted` best: by its origin first, then by its unit. */
static void *find_entry(const HashIndex *index, void *entries, size_t entry_size, CatalogueKey wanted) {
    const char *const units[] = {wanted.unit, ""};
    CatalogueKey *of_other_origin = NULL;
    for (size_t i = !*wanted.unit; i < N_ELEMENTS(units); i++) {
        uint32_t hash = hash_key(wanted.name, units[i]);
        uint32_t entry;
        for (size_t probe = 0; hash_index_next(index, hash, &probe, &entry);) {
            CatalogueKey *key = (CatalogueKey *)((char *)entries + entry * entry_size);
            if (strcasecmp(key->name, wanted.name) != 0 || strcmp(key->unit, units[i]) != 0)
                continue;
            if (key->origin == wanted.origin)
                return key;
            of_other_origin = of_other_origin ? of_other_origin : key;
        }
    }
    return of_other_origin;
}

/* Returns where an entry goes: the index of the one with the same key, or else a new one at the end. */
static int place_entry(HashIndex *index, void *entries, size_t entry_size, CatalogueKey key, Error *error) {
    const CatalogueKey *found = find_entry(index, entries, entry_size, key);
    int end = (int)index->n_entries;
    if (found && found->origin == key.origin && strcmp(found->unit, key.unit) == 0)
        return (int)((size_t)((const char *)found - (char *)entries) / entry_size);
    if (end >= CATALOGUE_ENTRY_LIMIT)
        return error_set(error, E2BIG, "there are more than %d events or metrics", CATALOGUE_ENTRY_LIMIT);
    return hash_index_insert(index, hash_key(key.name, key.unit), (uint32_t)end) < 0 ? error_no_memory(error) : end;
}

int catalogue_add_event(Catalogue *catalogue, const CatalogueEvent *event, Error *error) {
    if (ARRAY_RESERVE(catalogue->events.items, catalogue->events.capacity, catalogue->events.n + 1) < 0)
        return error_no_memory(error);
    int place = place_entry(&catalogue->event_index, catalogue->events.items, sizeof *event, event->key, error);
    if (place >= 0)
        catalogue->events.items[place] = *event;
    catalogue->events.n = catalogue->event_index.n_entries;
    return MIN(place, 0);
}

int catalogue_add_metric(Catalogue *catalogue, const Metric *metric, Error *error) {
    if (ARRAY_RESERVE(catalogue->metrics.items, catalogue->metrics.capacity, catalogue->metrics.n + 1) < 0)
        return error_no_memory(error);
    int place = place_entry(&catalogue->metric_index, catalogue->metrics.items, sizeof *metric, metric->key, error);
    if (place >= 0)
        catalogue->metrics.items[place] = *metric;
    catalogue->metrics.n = catalogue->metric_index.n_entries;
    return MIN(place, 0);
}

const CatalogueEvent *catalogue_event(const Catalogue *catalogue, const char *name, const char *unit,
                                      Origin preferred) {
    return find_entry(&catalogue->event_index, catalogue->events.items, sizeof(CatalogueEvent),
                      (CatalogueKey){name, unit, preferred});
}

const Metric *catalogue_metric(const Catalogue *catalogue, const char *name, const char *unit, Origin preferred) {
    return find_entry(&catalogue->metric_index, catalogue->metrics.items, sizeof(Metric),
                      (CatalogueKey){name, unit, preferred});
}

const char *catalogue_group_description(const Catalogue *catalogue, const char *group) {
    for (size_t i = catalogue->group_descriptions.n; i-- > 0;)
        if (strcmp(catalogue->group_descriptions.items[i].name, group) == 0)
            return catalogue->group_descriptions.items[i].text;
    return NULL;
}

static bool list_has(const char *list, const char *name, size_t name_length) {
    while (*list) {
        size_t length = strcspn(list, ";");
        if (length == name_length && length > 0 && strncasecmp(list, name, length) == 0)
            return true;
        list += length + (list[length] == ';');
    }
    return false;
}

bool metric_is_among(const Metric *metric, const char *names) {
    while (*names) {
        size_t length = strcspn(names, ";");
        if (list_has(metric->key.name, names, length) || list_has(metric->groups, names, length))
            return true;
        names += length + (names[length] == ';');
    }
    return false;
}

const Metric *catalogue_next_metric(const Catalogue *catalogue, const char *name, const char *unit, size_t *position) {
    while (*position < catalogue->metrics.n) {
        const Metric *metric = &catalogue->metrics.items[(*position)++];
        if ((strcasecmp(name, "all") == 0 || metric_is_among(metric, name)) &&
            catalogue_metric(catalogue, metric->key.name, unit, ORIGIN_LOADED) == metric)
            return metric;
    }
    return NULL;
}

unsigned metric_topdown_level(const Metric *metric) {
    if (strncasecmp(metric->key.name, "tma_", 4) != 0 || strcmp(metric->shown_unit, "%") != 0)
        return 0;
    if (metric_is_among(metric, "TopdownL1"))
        return 1;
    return metric_is_among(metric, "TopdownL2") ? 2 : 0;
}

EventIdentity catalogue_identify(const Catalogue *catalogue, const EventSpec *spec, const char *unit) {
    EventIdentity identity = {0};
    const GenericEvent *generic = generic_event(spec->name);
    const char *name = generic ? generic->name : spec->name;
    bool on_core = generic || !spec->pmu[0] || pmu_name_is_core(spec->pmu);

    EventTerms terms = spec->terms;
    const CatalogueEvent *event = on_core ? catalogue_event(catalogue, name, unit, ORIGIN_BUILT_IN) : NULL;
    if (event) {
        EventTerms merged = event->terms;
        if (event_terms_override(&merged, &spec->terms, NULL) >= 0) {
            identity.event = event;
            terms = merged;
            name = "";
        }
    }
    char encoding[EVENT_TEXT_LIMIT];
    event_terms_format(&terms, encoding, sizeof encoding);
    snprintf(identity.text, sizeof identity.text, "%s/%s/%s", on_core ? "" : spec->pmu, name, encoding);
    return identity;
}
