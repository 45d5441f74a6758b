/* Events as people and perf spell them. */
#pragma once

#include "base/error.h"

#define EVENT_TEXT_LIMIT 256
#define EVENT_TERM_LIMIT 12
#define PMU_NAME_LIMIT 48

typedef struct EventTerm {
    char name[24];
    uint64_t value;
} EventTerm;

/* Sorted by name. */
typedef struct EventTerms {
    EventTerm items[EVENT_TERM_LIMIT];
    size_t n;
} EventTerms;

/* All but the label is in lower case, and any of it may be empty. */
typedef struct EventSpec {
    char pmu[PMU_NAME_LIMIT];
    char name[EVENT_TEXT_LIMIT];
    EventTerms terms;
    char modifiers[8];            /* those that change what is counted, in the order `ukhIGH` */
    char label[EVENT_TEXT_LIMIT]; /* from a `name=` term */
} EventSpec;

/* Reads `name`, `name:uk`, `name [pmu]`, `name,term=1` and `pmu/name,term=0x1,flag/uk`. */
MUST_CHECK int event_spec_parse(const char *text, EventSpec *ret, Error *error);

/* Adds a term, or replaces the one of that name. */
MUST_CHECK int event_terms_set(EventTerms *terms, const char *name, uint64_t value, Error *error);

/* Sets each of `more`. */
MUST_CHECK int event_terms_override(EventTerms *terms, const EventTerms *more, Error *error);

/* 0 for a term that is absent. */
uint64_t event_terms_get(const EventTerms *terms, const char *name);

/* Writes the terms that are not 0, as `event=0x9c,umask=0x1`. */
void event_terms_format(const EventTerms *terms, char *text, size_t size);

/* Decimal, or hexadecimal after `0x`. */
MUST_CHECK int event_number_parse(const char *text, uint64_t *ret);

/* The length of a list's first item: up to a comma or a closing brace that is not between slashes. */
size_t event_list_item_length(const char *list);

/* True for the names that Linux gives to the PMUs of CPU cores. */
bool pmu_name_is_core(const char *name);
