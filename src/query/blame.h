/* The causes of a cgroup's run delay: blame, which is stored between single cgroups, rolled up the tree. */
#pragma once

#include "query/cgroup-tree.h"

#define BLAME_SECTIONS (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_BLAME))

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

typedef struct Cause {
    CauseKind kind;
    /* Who held the CPU, or whose limit it was; NULL where there is nobody to name. */
    const char *path;
    uint64_t ns;
    /* For `self`: the descendant that held the CPU for most of that time, if one did. */
    const char *mostly;
} Cause;

/* Largest first. They add up to run_delay_ns: whatever blame does not explain is unattributed. */
typedef struct Causes {
    Cause *items;
    size_t n_items;
    size_t capacity;
    uint64_t run_delay_ns;
    uint64_t by_kind[N_CAUSE_KINDS];
} Causes;

void causes_clear(Causes *causes);

/*
 * The causes for some cgroups (sorted) taken together, each with its descendants; waiting behind any of them is `self`.
 * With no paths, the causes for the host, where `self` is a task waiting behind another of the very same cgroup. Texts
 * are borrowed from the epoch and from `paths`.
 */
MUST_CHECK int blame_causes(const Epoch *epoch, const char *const *paths, size_t n_paths, Causes *ret, Error *error);

/* The same for the tasks that are directly in one cgroup. */
MUST_CHECK int blame_own_causes(const Epoch *epoch, const char *path, Causes *ret, Error *error);

/* Adds time to a cause, and to the totals. */
MUST_CHECK int causes_add(Causes *causes, CauseKind kind, const char *path, uint64_t ns, Error *error);

/* The largest cause that is real waiting, or NULL. */
const Cause *causes_main(const Causes *causes);

typedef struct CauseTotals {
    uint64_t ns[N_CAUSE_KINDS];
} CauseTotals;

/* What blame_causes() gives in by_kind, for all nodes of the epoch's tree in one pass, and last for the host. */
MUST_CHECK int blame_totals(const Epoch *epoch, const CgroupTree *tree, CauseTotals **ret, Error *error);
