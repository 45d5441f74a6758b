/*
 * What the stack probe sends: the body of a PERF_RECORD_SAMPLE with STACK_SAMPLE_TYPE. Its weight is how many samples
 * it stands for.
 *
 * The user stack is sparse. Only the words that could be an address of code or of the stack leave the kernel, each with
 * its index from the stack pointer in its upper bits. Registers that could be neither are 0.
 */
#pragma once

#include <linux/perf_event.h>
#include <linux/types.h>

#define STACK_SAMPLE_TYPE                                                                               \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | \
     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_CGROUP)

#define STACK_INDEX_SHIFT 48
#define STACK_ADDRESS_MASK ((1ULL << STACK_INDEX_SHIFT) - 1)
#define STACK_SIZE_LIMIT (512ULL * 1024)
#define STACK_REGISTER_LIMIT 33

/* Where the kernel's struct pt_regs has things, in words. */
struct stack_machine {
    __u8 n_registers;
    __u8 registers[STACK_REGISTER_LIMIT]; /* in the order of a sample's */
    __u8 program_counter;
    __u8 stack_pointer;
    __u8 frame_pointer;
    __u8 signs_addresses; /* in their upper bits */
};
