/* Walks a copy of a user stack, one frame at a time. */
#pragma once

#include "decode/perfdata/perf-sample.h"
#include "decode/unwind/unwind-table.h"

typedef struct Unwinder {
    const PerfSample *sample;
    unsigned machine;
    uint64_t stack_start;
    uint64_t registers[N_REGISTERS];
    uint32_t known; /* a bit for each of them */
    uint64_t floor; /* the frames so far lie below it */
    /* Within the frame's instruction: for a caller, that is the call. */
    uint64_t address;
} Unwinder;

/* False if the sample has no user registers of a machine that is known. */
bool unwinder_start(Unwinder *unwinder, const PerfSample *sample);

/* Moves to the caller. False if that cannot be found for sure. */
bool unwinder_step(Unwinder *unwinder, UnwindRule rule);
