/* Why tasks waited, and who is waiting still. */
#pragma once

#include "model/epoch.h"

/* Stored in history: add at the end only. */
typedef enum BlameKind {
    BLAME_HELD,      /* the culprit held the CPU: self or a neighbour, depending on the cgroup asked about */
    BLAME_THROTTLED, /* the culprit, if known, is the cgroup whose limit it was */
    BLAME_IDLE,      /* the CPU ran no task */
    BLAME_ASLEEP,    /* sleep that the kernel booked as run delay */
    BLAME_UNATTRIBUTED,
    N_BLAME_KINDS,
} BlameKind;

/* The culprit of BLAME_THROTTLED where a SCHED_DEADLINE task had used up or yielded its own budget. */
#define CULPRIT_DEADLINE "(deadline)"

/*
 * SECTION_BLAME: a victim's rows add up to its run delay in SECTION_CGROUPS. In a large table the lesser culprits of
 * each victim are pooled, but so that any cgroup, slice or workload that caused a tenth of its wait behind others keeps
 * all of that time. No pool lies above the ancestor which its members share with the victim, so it counts as self or as
 * a neighbour exactly when they would have.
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

/* What blame comes to for the cgroups asked about. */
typedef enum CauseKind {
    CAUSE_THROTTLED,
    CAUSE_SELF,
    CAUSE_NEIGHBOUR,
    CAUSE_IDLE,
    CAUSE_ASLEEP,
    CAUSE_UNATTRIBUTED,
    N_CAUSE_KINDS,
} CauseKind;

/* As in JSON and in the configuration. */
extern const char *const cause_kind_names[N_CAUSE_KINDS];

/* Of a BlameKind as it is stored. `inside` says that the culprit is among the cgroups asked about. */
CauseKind cause_kind(uint32_t blame_kind, bool inside);

/* Whether a row's victim and culprit are one cgroup. A pool holds many, so waiting within it is not known to be. */
bool blame_is_within_cgroup(const Epoch *epoch, const uint32_t *keys);

uint64_t causes_unexplained_ns(uint64_t run_delay_ns, const uint64_t by_kind[N_CAUSE_KINDS]);

/*
 * SECTION_STARVING: long waits still in progress when the epoch closed, of unthrottled tasks that have not asked to
 * wait. The culprit is the cgroup that was on their CPU.
 */
enum {
    STARVING_KEY_CGROUP,
    STARVING_KEY_CULPRIT
};
enum {
    STARVING_LONGEST_NS,
    N_STARVING_VALUES
};
extern const Schema starving_schema;
