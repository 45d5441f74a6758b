/* Why tasks waited, and who is waiting still. */
#pragma once

#include "model/epoch.h"

/* Stored in history: add at the end only. */
typedef enum BlameKind {
    BLAME_HELD,      /* the culprit held the CPU: self or a neighbour, depending on the cgroup asked about */
    BLAME_THROTTLED, /* the culprit, if known, is the cgroup whose limit it was */
    BLAME_IDLE,      /* the CPU was free: wake-up latency */
    BLAME_ASLEEP,    /* sleep that the kernel booked as run delay */
    BLAME_UNATTRIBUTED,
    N_BLAME_KINDS,
} BlameKind;

/*
 * SECTION_BLAME: a victim's rows add up to its run delay in SECTION_CGROUPS. In a large table the lesser holders of
 * each victim are pooled. A pool is named CGROUP_OTHER, beneath the ancestor that its members share with the victim
 * unless that is the root, so that it counts as self or as a neighbour exactly when they would have.
 */
enum {
    BLAME_KEY_VICTIM,
    BLAME_KEY_KIND,
    BLAME_KEY_CULPRIT
};
enum {
    BLAME_NS
};
extern const Schema blame_schema;

/*
 * SECTION_STARVING: long waits still in progress when the epoch closed, of unthrottled tasks of ordinary weight. The
 * holder is the cgroup that was on their CPU.
 */
enum {
    STARVING_KEY_CGROUP,
    STARVING_KEY_HOLDER
};
enum {
    STARVING_LONGEST_NS
};
extern const Schema starving_schema;
