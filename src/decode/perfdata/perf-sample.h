/* The kernel's sample records, which are the same in its ring buffers and in perf.data. */
#pragma once

#include "base/perf-abi.h"
#include "decode/perfdata/perf-file.h"
#include "model/section-profile.h"

#define PERF_BRANCH_SIZE 24

typedef struct PerfBranch {
    uint64_t from;
    uint64_t to;
    uint32_t flags;  /* BRANCH_MISPREDICTED to BRANCH_ABORT */
    uint32_t cycles; /* since the branch before; 0 where unknown */
    uint32_t type;
    uint32_t reserved;
} PerfBranch;

/* What the event does not record is 0, but pid and tid are then UINT32_MAX. */
typedef struct PerfSample {
    CodeLevel level;
    uint64_t address;
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    uint64_t period;
    uint64_t cgroup_id;
    uint64_t n_represented; /* how many samples its stack stands for */
    size_t chain_limit;     /* the kernel lists no more frames than this */
    uint64_t register_mask;
    bool stack_is_sparse;
    /* Borrowed from the record. */
    PerfCursor chain;     /* addresses, and marks of the level */
    PerfCursor registers; /* of a 64-bit user task */
    PerfCursor stack;     /* from its stack pointer on */
    PerfCursor counts;
    const char *branches;
    size_t n_branches;
} PerfSample;

/* False if the record is shorter than the event says that it is. */
bool perf_sample_decode(const PerfEvent *event, const PerfRecord *record, PerfSample *ret);

static inline bool perf_event_has_stacks(const PerfEvent *event) {
    return event->sample_type & PERF_SAMPLE_CALLCHAIN;
}

/* Entry 0 is the newest. */
PerfBranch perf_sample_branch(const PerfSample *sample, size_t index);

/* The counter values of a sample with PERF_SAMPLE_READ and ids: one for each member of its group. */
size_t perf_sample_n_counts(const PerfEvent *event, const PerfSample *sample);
uint64_t perf_sample_count(const PerfEvent *event, const PerfSample *sample, size_t index, uint64_t *ret_id);

/* For a kernel record of any type: when it was written, and the id of its event. 0 where it does not tell. */
uint64_t perf_record_time(const PerfEvent *event, const PerfRecord *record);
uint64_t perf_record_id(const PerfEvent *event, const PerfRecord *record);
