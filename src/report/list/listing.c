#include "report/list/listing.h"

#include <dirent.h>
#include <fnmatch.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/text.h"
#include "pmu/generic-events.h"

#define APPEND(listing, list, item) ((listing)->texts.failed |= ARRAY_APPEND((list), (item)) < 0)

typedef struct Lister {
    const ListingRequest *request;
    Listing *listing;
    Machine machine;
} Lister;

static void lister_clear(Lister *lister) {
    machine_close(&lister->machine);
}

void listing_clear(Listing *listing) {
    catalogue_clear(&listing->catalogue);
    free(listing->events.items);
    free(listing->metrics.items);
    free(listing->memberships.items);
    texts_clear(&listing->texts);
    *listing = (Listing){0};
}

static bool is_wanted(const Lister *lister, const char *name) {
    const char *const *filter = lister->request->filters;
    while (*filter && !strcasestr(name, *filter) && fnmatch(*filter, name, FNM_CASEFOLD) != 0)
        filter++;
    return *filter || !lister->request->filters[0];
}

/* The host's PMU for an entry, or NULL. */
static const Pmu *pmu_for(const Lister *lister, const char *unit) {
    for (size_t i = 0; i < lister->machine.n_pmus && lister->listing->is_for_host; i++)
        if (catalogue_unit_covers(unit, lister->machine.pmus[i].name))
            return &lister->machine.pmus[i];
    return NULL;
}

static const char *keep_reason(const Lister *lister, int errnum, const Error *reason) {
    lister->listing->texts.failed |= errnum == -ENOMEM;
    if (strcmp(reason->message, NO_PMU_REASON) != 0)
        return texts_keep(&lister->listing->texts, reason->message);
    return lister->listing->is_for_host ? "no PMU" : "this host has another CPU";
}

static void add_event(Lister *lister, ListedEvent event) {
    Listing *listing = lister->listing;
    if (!is_wanted(lister, event.name) && !(*event.aliases && is_wanted(lister, event.aliases)))
        return;
    EventSpec spec = {0};
    Encoding encoding;
    Error reason;
    snprintf(spec.name, sizeof spec.name, "%s", event.name);
    int r = generic_probe_event(event.name)
                ? 0
                : machine_encode(&lister->machine, &listing->catalogue, pmu_for(lister, event.pmu), &spec,
                                 ORIGIN_LOADED, &encoding, &reason);
    if (r < 0)
        event.reason = keep_reason(lister, r, &reason);
    APPEND(listing, listing->events, event);
}

static void add_generic_events(Lister *lister) {
    for (const GenericEvent *event = generic_events; event->name; event++) {
        const char *kind = generic_needs_counter(event) ? "Hardware event" : "Software event";
        if (event->description)
            add_event(lister, (ListedEvent){event->name, event->alias ? event->alias : "",
                                            event->type == EVENT_TYPE_PROBE ? "Scheduler event" : kind, "",
                                            event->description, ""});
    }
}

/* An event's aliases share its description, which is kept once. */
static const char *aliases_of(Listing *listing, const CatalogueEvent *event) {
    const Catalogue *catalogue = &listing->catalogue;
    CLEANUP(buffer_clear) Buffer aliases = {0};
    for (size_t i = 0; i < catalogue->events.n && catalogue->events.items[i].key.origin == event->key.origin; i++) {
        const CatalogueEvent *other = &catalogue->events.items[i];
        if (other->is_alias && other->description == event->description && other->key.unit == event->key.unit &&
            !generic_perf_event(other->key.name))
            listing->texts.failed |= buffer_printf(&aliases, "%s%s", aliases.size ? " OR " : "", other->key.name) < 0;
    }
    return texts_keep(&listing->texts, aliases.size ? aliases.data : "");
}

static void add_catalogue_events(Lister *lister) {
    const Catalogue *catalogue = &lister->listing->catalogue;
    for (size_t i = 0; i < catalogue->events.n; i++) {
        const CatalogueEvent *event = &catalogue->events.items[i];
        if (event->is_alias || catalogue_event(catalogue, event->key.name, event->key.unit, ORIGIN_LOADED) != event)
            continue;
        char terms[EVENT_TEXT_LIMIT];
        event_terms_format(&event->terms, terms, sizeof terms);
        add_event(lister,
                  (ListedEvent){event->key.name, aliases_of(lister->listing, event), "PMU event", event->key.unit,
                                event->description, texts_keep(&lister->listing->texts, terms)});
    }
}

/* The events that only the kernel's driver knows. A file with a dot in its name describes another. */
static void add_sysfs_events(Lister *lister, const Pmu *pmu) {
    Listing *listing = lister->listing;
    AUTO_FREE struct dirent **entries = NULL;
    int n = scandirat(pmu->fd, "events", &entries, NULL, NULL);
    listing->texts.failed |= n < 0 && errno == ENOMEM;
    for (int i = 0; i < n; i++) {
        const char *name = entries[i]->d_name;
        EventTerms terms;
        char encoding[EVENT_TEXT_LIMIT];
        if (!strchr(name, '.') && !generic_perf_event(name) &&
            !catalogue_event(&listing->catalogue, name, pmu->name, ORIGIN_LOADED) && pmu_alias(pmu, name, &terms)) {
            event_terms_format(&terms, encoding, sizeof encoding);
            add_event(lister, (ListedEvent){texts_keep(&listing->texts, name), "", "Kernel PMU event",
                                            texts_keep(&listing->texts, lister->machine.n_pmus > 1 ? pmu->name : ""),
                                            "", texts_keep(&listing->texts, encoding)});
        }
        free(entries[i]);
    }
}

/* Yields the metric's groups in turn, until NULL. Start with *rest = metric->groups. */
static const char *next_group(Listing *listing, const char **rest) {
    char name[EVENT_TEXT_LIMIT];
    *rest += strspn(*rest, "; ");
    size_t length = strcspn(*rest, ";");
    snprintf(name, sizeof name, "%.*s", (int)length, *rest);
    *rest += length;
    return length > 0 ? texts_keep(&listing->texts, name) : NULL;
}

static void add_metric(Lister *lister, const Metric *metric) {
    Listing *listing = lister->listing;
    bool wanted = is_wanted(lister, metric->key.name);
    for (const char *rest = metric->groups, *group; !wanted && (group = next_group(listing, &rest));)
        wanted = is_wanted(lister, group);
    if (!wanted)
        return;

    ListedMetric listed = {metric};
    NeededEvents needed;
    Error reason;
    int r = machine_needs(&lister->machine, &listing->catalogue, pmu_for(lister, metric->key.unit), metric->key.unit,
                          metric->formula, metric->key.origin, &needed, &reason);
    if (r < 0)
        listed.reason = keep_reason(lister, r, &reason);
    APPEND(listing, listing->metrics, listed);
}

static void add_memberships(Lister *lister, const ListedMetric *member) {
    Listing *listing = lister->listing;
    const char *name = member->metric->key.name;
    size_t n_groups = 0;
    for (const char *rest = member->metric->groups, *group; (group = next_group(listing, &rest)); n_groups++)
        if (is_wanted(lister, name) || is_wanted(lister, group))
            APPEND(listing, listing->memberships, ((Membership){group, member}));
    if (n_groups == 0)
        APPEND(listing, listing->memberships, ((Membership){texts_keep(&listing->texts, name), member}));
}

static int compare_events(const void *left, const void *right) {
    const ListedEvent *a = left, *b = right;
    int order = COMPARE(a->encoding[0] != '\0', b->encoding[0] != '\0');
    order = order ? order : strcmp(a->kind, b->kind);
    order = order ? order : strcmp(a->pmu, b->pmu);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_metrics(const void *left, const void *right) {
    const CatalogueKey *a = &((const ListedMetric *)left)->metric->key;
    const CatalogueKey *b = &((const ListedMetric *)right)->metric->key;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->unit, b->unit);
}

static int compare_memberships(const void *left, const void *right) {
    const Membership *a = left, *b = right;
    int order = strcmp(a->group, b->group);
    return order ? order : compare_metrics(a->member, b->member);
}

static void add_metrics(Lister *lister) {
    Listing *listing = lister->listing;
    const Catalogue *catalogue = &listing->catalogue;
    for (size_t i = 0; i < catalogue->metrics.n; i++) {
        const Metric *metric = &catalogue->metrics.items[i];
        if (catalogue_metric(catalogue, metric->key.name, metric->key.unit, ORIGIN_LOADED) == metric)
            add_metric(lister, metric);
    }
    ARRAY_SORT(listing->metrics.items, listing->metrics.n, compare_metrics);
    for (size_t i = 0; i < listing->metrics.n; i++)
        add_memberships(lister, &listing->metrics.items[i]);
    ARRAY_SORT(listing->memberships.items, listing->memberships.n, compare_memberships);
}

int listing_build(const ListingRequest *request, Listing *listing, Error *error) {
    CLEANUP(lister_clear) Lister lister = {request, listing};
    int r = machine_open(request->root, &lister.machine, error);
    const CpuId *cpuid = request->cpuid.text[0] ? &request->cpuid : &lister.machine.cpuid;
    if (r >= 0)
        r = catalogue_load(&listing->catalogue, cpuid, error);
    if (r >= 0 && request->pmu_events)
        r = catalogue_load_path(&listing->catalogue, request->pmu_events, error);
    if (r < 0)
        return r;

    listing->is_for_host = strcmp(cpuid->text, lister.machine.cpuid.text) == 0;
    add_generic_events(&lister);
    add_catalogue_events(&lister);
    for (size_t i = 0; i < lister.machine.n_pmus && listing->is_for_host; i++)
        add_sysfs_events(&lister, &lister.machine.pmus[i]);
    ARRAY_SORT(listing->events.items, listing->events.n, compare_events);
    add_metrics(&lister);
    return listing->texts.failed ? error_no_memory(error) : 0;
}

size_t listing_group_end(const Listing *listing, size_t first) {
    size_t end = first;
    while (end < listing->memberships.n &&
           listing->memberships.items[end].group == listing->memberships.items[first].group)
        end++;
    return end;
}

const char *listing_group_reason(const Listing *listing, size_t first) {
    for (size_t i = first, end = listing_group_end(listing, first); i < end; i++)
        if (!listing->memberships.items[i].member->reason)
            return NULL;
    return listing->memberships.items[first].member->reason;
}
