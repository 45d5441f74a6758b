/* What the daemon should count on this host: from the names in its settings to groups of encoded events. */
#pragma once

#include "base/array.h"
#include "base/cpuset.h"
#include "model/texts.h"
#include "pmu/machine.h"

#define PLAN_GROUP_EVENT_LIMIT 12
#define PLAN_GROUP_LIMIT 32

typedef struct PlannedGroup PlannedGroup;

typedef struct PlanRequest {
    /*
     * As for `perf stat -e`: `cycles,{branches,branch-misses},r1a4,cpu/event=0x3c,name=clocks/u`. NULL means
     * `{cycles,instructions}` where there is a PMU, and "" means none.
     */
    const char *events;
    /* Metrics or metric groups whose events to count, separated by commas; may be NULL. */
    const char *metrics;
    unsigned topdown_level; /* 0 for none, 1 or 2 */
    const char *pmu_events; /* a folder of further events and metrics, or NULL */
    const char *root;       /* what stands for `/` above sys and proc, or NULL */
    /*
     * Returns 1 if the PMU can count a group at once, 0 if not, or a negative errno. The events of topdown and of
     * metrics are split until it can. If this is NULL, every group fits.
     */
    int (*fits)(void *context, const PlannedGroup *group, Error *error);
    void *context;
} PlanRequest;

typedef struct PlannedEvent {
    /*
     * Printable, unique in the plan, and all that a client needs to know the event by. It names the PMU on a hybrid
     * machine, and after a `#` the group of a metric's event: `cycles`, `cpu_core/uops_retired.slots/#td1`.
     */
    const char *name;
    uint32_t type;
    uint64_t config[3]; /* config, config1, config2 */
    bool exclude_user;
    bool exclude_kernel;
    bool exclude_guest;
    /* A short busy trial may see none of it, so a count of 0 does not show that it is dead. */
    bool may_be_zero;
} PlannedEvent;

typedef struct PlannedPmu {
    const char *name;
    CpuSet cpus; /* empty for every CPU */
    uint32_t type;
} PlannedPmu;

/* Its events must be opened as one group, with the first as leader. */
struct PlannedGroup {
    PlannedEvent events[PLAN_GROUP_EVENT_LIMIT];
    size_t n_events;
    const PlannedPmu *pmu; /* NULL for software events, which need no counter */
};

typedef struct PlanNote {
    const char *name;
    const char *text;
} PlanNote;

typedef ARRAY_OF(PlanNote) PlanNotes;

/* A zeroed Plan is empty. */
typedef struct Plan {
    PlannedPmu *pmus; /* the core PMUs: none in most virtual machines, several on a hybrid one */
    size_t n_pmus;
    KvmPmu kvm;
    PlannedGroup *groups;
    size_t n_groups;
    size_t group_capacity;
    /* Events and metrics that were asked for but that this host cannot count, each with the reason. */
    PlanNotes skipped;
    /* For facts_add() in every epoch, even with no groups: what choosing formulas takes, or why there are none. */
    PlanNotes facts;
    Texts texts;
} Plan;

/* Fails for malformed names and for a bad pmu_events folder. What this host merely lacks is listed in `skipped`. */
MUST_CHECK int plan_build(const PlanRequest *request, Plan *ret, Error *error);
void plan_clear(Plan *plan);
