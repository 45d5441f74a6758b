/* How the hosts of two windows differ: in their facts, their CPUs and their topology. */
#pragma once

#include "analysis/cpu-groups.h"
#include "model/section-facts.h"
#include "model/section-schedstat.h"
#include "model/texts.h"

/* Further changes are only counted, as are further values that one fact took within a window. */
#define HOST_CHANGE_LIMIT 64
#define FACT_VALUE_LIMIT 4

/* All printable. A side is NULL if it lacks the fact; one that saw it change gives `1, then 0`. */
typedef struct HostChange {
    const char *name;
    const char *baseline;
    const char *current;
} HostChange;

/* A zeroed HostChanges is empty. */
typedef struct HostChanges {
    HostChange changes[HOST_CHANGE_LIMIT];
    size_t n_changes;
    size_t n_more;
    Texts texts;
} HostChanges;

void host_changes_clear(HostChanges *changes);

/*
 * What a file does not record is no difference. Of a command line or a list of features, only the words that the other
 * side lacks are given. Returns 0 or -ENOMEM; clear the result either way.
 */
MUST_CHECK int host_changes_find(HostChanges *changes, const Epoch *baseline, const Epoch *current);
