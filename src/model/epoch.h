/*
 * An epoch is what happened between two samples: differences, never running totals. Epochs add up, so a window, an
 * entry of a coarser tier and the content of a file are all epochs too. Each stands alone, with its own names and the
 * facts of the host it was measured on. Wraps, resets, hotplug and cgroup churn are settled once, when it is made.
 */
#pragma once

#include "base/error.h"
#include "model/names.h"
#include "model/table.h"

/*
 * A section's number is its permanent id, on disk and in the `sections` mask of a Read call: add at the end only.
 * Readers skip the sections that they do not know. The columns are in model/section-*.h.
 */
typedef enum Section {
    SECTION_FACTS,
    SECTION_TOPOLOGY,
    SECTION_SCHED_CPUS,
    SECTION_SCHED_DOMAINS,
    SECTION_CGROUPS,
    SECTION_CPUS,
    SECTION_CELLS,
    SECTION_WAITS,
    SECTION_THROTTLING,
    SECTION_CGROUP_INFO,
    SECTION_BLAME,
    SECTION_STARVING,
    SECTION_EVENTS,
    SECTION_COUNTS_BY_CGROUP,
    SECTION_COUNTS_BY_CPU,
    SECTION_COUNT_CELLS,
    SECTION_PROFILE,
    SECTION_BRANCHES,
    SECTION_THREADS,
    SECTION_LONGEST_WAITS,
    SECTION_DEMAND,
    SECTION_STACKS,
    N_SECTIONS,
} Section;

typedef uint32_t SectionMask;

#define SECTION_BIT(section) ((SectionMask)1 << (section))
#define ALL_SECTIONS (SECTION_BIT(N_SECTIONS) - 1)

/* With these in its mask, a read may leave out what takes longest to decode. */
#define BRIEF_BLAME ((SectionMask)1 << 30) /* all but throttling and sleep, so that the rest is unattributed */
#define BRIEF_WAITS ((SectionMask)1 << 31) /* the histograms, though not the longest wait */

const Schema *section_schema(Section section);

/*
 * A stretch of history time, from start_ns up to end_ns. History time runs with CLOCK_BOOTTIME, goes on across
 * restarts and boots, and ignores steps of the wall clock.
 */
typedef struct Span {
    int64_t start_ns;
    int64_t end_ns;
} Span;

typedef struct EpochHeader {
    /* The sampled epochs that it sums, numbered from 1. n_epochs is 0 in an empty sum. */
    uint64_t first;
    uint64_t last;
    uint64_t n_epochs;
    Span span;
    /* The wall clock at both ends, or 0 where a file does not tell. */
    int64_t wall_start_ns;
    int64_t wall_end_ns;
    /* The span less its gaps. */
    uint64_t covered_ns;
} EpochHeader;

/* `later` must not begin before `into` does. */
void epoch_header_add(EpochHeader *into, const EpochHeader *later);

struct Epoch {
    EpochHeader header;
    Names names;
    Table tables[N_SECTIONS];
    size_t name_limit; /* for epoch_recycle() */
};

/* An empty sum, in which nothing is measured; NULL without memory. */
Epoch *epoch_new(void);
Epoch *epoch_free(Epoch *epoch);
DEFINE_CLEANUP(Epoch *, epoch_free);
#define AUTO_EPOCH CLEANUP(epoch_freep)

/*
 * Empties it for the next of a series. It keeps its memory, and its names until they have doubled, so that what is
 * known of them need not be worked out again. Such an epoch has names that none of its rows uses.
 */
void epoch_recycle(Epoch *epoch);

/* Adds the header and the chosen sections of a later epoch. After -ENOMEM, `into` is fit only to be freed. */
MUST_CHECK int epoch_add(Epoch *into, const Epoch *later, SectionMask sections);

/* Applies every section's bound. */
MUST_CHECK int epoch_bound(Epoch *epoch);

/* For a section of two names and how long they held, such as the facts: the second that held longest, or NULL. */
const char *epoch_longest_held(const Epoch *epoch, Section section, Name first);

static inline bool epoch_measured(const Epoch *epoch, Section section) {
    return epoch->tables[section].covered_ns > 0;
}

static inline const char *epoch_text(const Epoch *epoch, Name name) {
    return names_text(&epoch->names, name);
}
