/*
 * Topdown shares, and the checks that they must pass before anyone sees them. A wrong event code or a dead counter
 * still gives a number, so a share that cannot be true is withheld with its reason, and not clamped into a plausible
 * one.
 */
#pragma once

#include "analysis/count-reader.h"

/* With fewer counted slots, the cost of switching and reading outweighs the work. */
#define TOPDOWN_LEAST_SLOTS 100000

/* The nodes of the top-down analysis tree, whose metrics perf names tma_*. Each has a share of the pipeline's slots. */
typedef enum TmaNode {
    TMA_RETIRING,
    TMA_BAD_SPECULATION,
    TMA_FRONTEND_BOUND,
    TMA_BACKEND_BOUND,
    TMA_SMT_CONTENTION,
    N_TMA_LEVEL_1,
    TMA_HEAVY_OPERATIONS = N_TMA_LEVEL_1,
    TMA_LIGHT_OPERATIONS,
    TMA_BRANCH_MISPREDICTS,
    TMA_MACHINE_CLEARS,
    TMA_FETCH_LATENCY,
    TMA_FETCH_BANDWIDTH,
    TMA_MEMORY_BOUND,
    TMA_RESOURCE_BOUND,
    TMA_CORE_BOUND,
    N_TMA_NODES,
} TmaNode;

/* The first four, which every CPU with topdown has. */
#define N_TMA_COMMON TMA_SMT_CONTENTION

typedef struct TmaNodeInfo {
    const char *metric; /* `tma_bad_speculation` */
    const char *key;    /* `bad_speculation` */
    const char *title;  /* `bad speculation` */
    TmaNode parent;     /* itself at level 1 */
} TmaNodeInfo;

extern const TmaNodeInfo tma_nodes[N_TMA_NODES];

typedef struct TopdownShares {
    double percent[N_TMA_NODES]; /* NAN where withheld, or not defined for the CPU */
    bool is_high[N_TMA_NODES];
    double coverage; /* from 0 to 1 */
    double slots;
    bool lacks_events;  /* or formulas */
    bool is_saved;      /* as perf printed them, without their slots */
    Reason reason;      /* empty unless something is withheld */
    const char *remark; /* from the catalogue, or NULL */
} TopdownShares;

/* The formula for one PMU, or NULL. */
const Metric *topdown_metric(const Counts *counts, TmaNode node, const char *pmu, Origin preferred);

/* True if the share has a formula for the PMU, or perf printed it. */
bool topdown_has_node(Counts *counts, TmaNode node, const char *pmu);

/* A quick look that needs no catalogue: why topdown_check_available() is sure to fail, or NULL. */
const char *topdown_uncounted(const Epoch *epoch);

static inline bool topdown_may_be_available(const Epoch *epoch) {
    return !topdown_uncounted(epoch);
}

/* Fails with -ENODATA, and says why and what else there is, unless the window has what topdown needs. */
MUST_CHECK int topdown_check_available(const Counts *counts, Error *error);

/* For the row and the PMU that the reader has chosen. */
void topdown_of_pmu(CountReader *reader, unsigned level, Origin preferred, TopdownShares *ret);

/* For a row, with the PMUs of a hybrid CPU weighted by their slots. */
void topdown_of_row(CountReader *reader, size_t row, unsigned level, TopdownShares *ret);

#define TOPDOWN_SECTIONS \
    (SECTION_BIT(SECTION_EVENTS) | SECTION_BIT(SECTION_COUNTS_BY_CPU) | SECTION_BIT(SECTION_COUNTS_BY_CGROUP))

/*
 * Level 1 for each of some cgroups (no path twice; WHOLE_SYSTEM is the host), from an epoch with TOPDOWN_SECTIONS and
 * its facts. The remarks are NULL. Returns -ENODATA, cheaply where nothing was counted, if there is no topdown.
 */
MUST_CHECK int topdown_of_cgroups(const Epoch *epoch, const char *const *paths, size_t n_paths, TopdownShares *ret,
                                  Error *error);
