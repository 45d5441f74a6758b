/* What `list` shows: a CPU's events, metrics and metric groups, and whether this host can measure each. */
#pragma once

#include "model/texts.h"
#include "pmu/machine.h"

typedef struct ListingRequest {
    CpuId cpuid; /* empty for this host's */
    const char *pmu_events;
    /* Ends with NULL. Each is a glob for, or a part of, the name of an entry or of one of its groups. */
    const char *const *filters;
    const char *root; /* as for machine_open() */
} ListingRequest;

typedef struct ListedEvent {
    const char *name;
    const char *aliases; /* separated by " OR ", as perf has them; may be empty */
    const char *kind;
    const char *pmu;
    const char *description;
    const char *encoding; /* its terms; empty for a generic event */
    const char *reason;   /* why this host cannot measure it, or NULL */
} ListedEvent;

typedef struct ListedMetric {
    const Metric *metric;
    const char *reason;
} ListedMetric;

/* A metric's place in one group. A metric with no group is in one of its own name. */
typedef struct Membership {
    const char *group;
    const ListedMetric *member;
} Membership;

/* A zeroed Listing is empty. Events are sorted by kind, and everything by name. */
typedef struct Listing {
    Catalogue catalogue;
    bool is_for_host;
    ARRAY_OF(ListedEvent) events;
    ARRAY_OF(ListedMetric) metrics;
    ARRAY_OF(Membership) memberships;
    Texts texts;
} Listing;

MUST_CHECK int listing_build(const ListingRequest *request, Listing *listing, Error *error);
void listing_clear(Listing *listing);

/* The index after the last membership of the group that begins at `first`. */
size_t listing_group_end(const Listing *listing, size_t first);

/* NULL if this host can measure any of the group's metrics; otherwise the first one's reason. */
const char *listing_group_reason(const Listing *listing, size_t first);
