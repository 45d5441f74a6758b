/*
 * The events and metrics of one CPU model: the built-in ones, and those loaded from a folder in perf's schema.
 *
 * Events, formulas and groups of counters are data, in perf's pmu-events schema. Those in catalogue/ are compiled in,
 * and only the files of one CPU are parsed. The daemon turns them into a plan of encoded events. An epoch holds only
 * names, counts, the CPU's id and the SMT state, so formulas are chosen and evaluated by the client, on any host.
 *
 * To add a CPU, add a row to mapfile.csv and a folder with its events, its groups of counters and its tma_ formulas,
 * and list the files in meson.build. The descriptions come from standard/topdown.json through ArchStdEvent.
 */
#pragma once

#include <string.h>

#include "base/array.h"
#include "model/names.h"
#include "pmu/cpuid.h"
#include "pmu/event-spec.h"
#include "pmu/expression.h"

#define CATALOGUE_ENTRY_LIMIT 20000

/* Where both have an entry of one name, the caller says which it wants. */
typedef enum Origin {
    ORIGIN_BUILT_IN,
    ORIGIN_LOADED,
} Origin;

/* The first member of events and metrics. All texts in a catalogue are printable, and empty if not given. */
typedef struct CatalogueKey {
    const char *name;
    const char *unit; /* the PMU of a hybrid CPU that it is for */
    Origin origin;
} CatalogueKey;

typedef struct CatalogueEvent {
    CatalogueKey key;
    const char *description;
    EventTerms terms;
    bool is_alias;
    bool may_be_zero; /* otherwise a count of 0 from a busy CPU shows that it is dead */
} CatalogueEvent;

typedef struct Metric {
    CatalogueKey key;
    const char *description;
    const char *groups; /* separated by `;` */
    const char *formula_text;
    const char *threshold_text;
    const char *scale_unit; /* as given: `100%` */
    const char *shown_unit; /* its end: `%` */
    double scale;
    const Expression *formula;
    const Expression *threshold; /* or NULL */
} Metric;

/* Events that the daemon counts together for topdown. */
typedef struct CounterGroup {
    const char *name;
    const char *unit;
    const char *events;
    unsigned level;
    const Expression *condition; /* or NULL */
} CounterGroup;

/* When its condition holds, the built-in metrics that it applies to are withheld, or shown with a remark. */
typedef struct MetricRule {
    const char *unit;
    const char *applies_to; /* names of metrics or groups, separated by `;` */
    const char *text;
    bool withholds;
    const Expression *condition;
} MetricRule;

typedef struct GroupDescription {
    const char *name;
    const char *text;
} GroupDescription;

/* A zeroed Catalogue is empty. */
typedef struct Catalogue {
    CpuId cpuid;
    bool knows_cpu; /* the built-in part has more than what every CPU gets */
    /* Entries borrow their texts and expressions from these two. */
    Names texts;
    ARRAY_OF(Expression *) expressions;
    ARRAY_OF(CatalogueEvent) events;
    ARRAY_OF(Metric) metrics;
    ARRAY_OF(CounterGroup) counter_groups;
    ARRAY_OF(MetricRule) rules;
    ARRAY_OF(GroupDescription) group_descriptions;
    HashIndex event_index;
    HashIndex metric_index;
} Catalogue;

/* Fills an empty catalogue with the built-in entries for a CPU, whose identity may be empty. */
MUST_CHECK int catalogue_load(Catalogue *catalogue, const CpuId *cpuid, Error *error);

/*
 * Adds the entries for the catalogue's CPU from perf's tree or one architecture's part of it, or all those of a JSON
 * file or a folder of them. Returns -ENODEV, having added nothing, if a tree lacks the CPU.
 */
MUST_CHECK int catalogue_load_path(Catalogue *catalogue, const char *path, Error *error);

void catalogue_clear(Catalogue *catalogue);

/* These replace an entry with the same key. */
MUST_CHECK int catalogue_add_event(Catalogue *catalogue, const CatalogueEvent *event, Error *error);
MUST_CHECK int catalogue_add_metric(Catalogue *catalogue, const Metric *metric, Error *error);

/* By name in any letter case, among the entries that are for this PMU or for any; NULL if there is none. */
const CatalogueEvent *catalogue_event(const Catalogue *catalogue, const char *name, const char *unit, Origin preferred);
const Metric *catalogue_metric(const Catalogue *catalogue, const char *name, const char *unit, Origin preferred);

/* NULL if the group has none. */
const char *catalogue_group_description(const Catalogue *catalogue, const char *group);

static inline bool catalogue_unit_covers(const char *entry_unit, const char *unit) {
    return !*entry_unit || strcmp(entry_unit, unit) == 0;
}

/*
 * Yields, until NULL, the metrics of a PMU that a name selects, as with `perf stat -M`: their own, a group's, or `all`,
 * in any letter case. Start with *position = 0.
 */
const Metric *catalogue_next_metric(const Catalogue *catalogue, const char *name, const char *unit, size_t *position);

/* Whether the metric or one of its groups is among the names, which are separated by `;`. */
bool metric_is_among(const Metric *metric, const char *names);

/* The topdown level that the metric is a share of: 1, 2, or 0 for any other. */
unsigned metric_topdown_level(const Metric *metric);

/* What is the same for every spelling of one event, modifiers apart: the terms that it comes to. */
typedef struct EventIdentity {
    char text[2 * EVENT_TEXT_LIMIT];
    const CatalogueEvent *event; /* or NULL */
} EventIdentity;

EventIdentity catalogue_identify(const Catalogue *catalogue, const EventSpec *spec, const char *unit);
