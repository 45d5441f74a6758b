#include "decode/unwind/call-chain.h"

#include "decode/unwind/unwinder.h"

static CodeLevel level_of_context(uint64_t context) {
    switch (context) {
    case PERF_CONTEXT_KERNEL:
        return CODE_KERNEL;
    case PERF_CONTEXT_USER:
        return CODE_USER;
    case PERF_CONTEXT_HV:
        return CODE_HYPERVISOR;
    case PERF_CONTEXT_GUEST_KERNEL:
        return CODE_GUEST_KERNEL;
    case PERF_CONTEXT_GUEST_USER:
        return CODE_GUEST_USER;
    default:
        return CODE_UNKNOWN;
    }
}

static void add_listed(CallChain *chain, Tasks *tasks, const Task *process, const PerfSample *sample) {
    CodeLevel level = sample->level;
    bool is_caller = false;
    for (PerfCursor listed = sample->chain; listed.left > 0 && chain->n_frames < N_ELEMENTS(chain->frames);) {
        uint64_t address = perf_take_u64(&listed);
        if (address >= PERF_CONTEXT_MAX) {
            level = level_of_context(address);
            is_caller = false;
        } else {
            /* A call that does not return may be its function's last instruction. */
            chain->frames[chain->n_frames++] =
                tasks_locate_address(tasks, process, sample, address - (is_caller && address), level);
            is_caller = true;
        }
    }
    chain->is_cut = chain->n_frames >= sample->chain_limit || chain->n_frames == N_ELEMENTS(chain->frames);
}

int call_chain_make(CallChain *chain, Tasks *tasks, const Task *process, const PerfSample *sample, RuleFinder find_rule,
                    void *context) {
    chain->n_frames = 0;
    add_listed(chain, tasks, process, sample);
    Unwinder unwinder;
    bool has_user_frames = chain->n_frames > 0 && chain->frames[chain->n_frames - 1].level == CODE_USER;
    if (chain->is_cut || has_user_frames || !unwinder_start(&unwinder, sample)) {
        if (chain->n_frames == 0) {
            chain->frames[chain->n_frames++] =
                tasks_locate_address(tasks, process, sample, sample->address, sample->level);
            chain->is_cut = true;
        }
        return 0;
    }

    UnwindRule rule = {UNWIND_UNKNOWN};
    do {
        Frame frame = tasks_locate_address(tasks, process, sample, unwinder.address, CODE_USER);
        /* What lies in no code is not a return address. */
        if (frame.mapping.dso || chain->n_frames == 0)
            chain->frames[chain->n_frames++] = frame;
        rule.kind = UNWIND_UNKNOWN;
        int r = frame.mapping.dso ? find_rule(&frame, &rule, context) : 0;
        if (r < 0)
            return r;
    } while (chain->n_frames < N_ELEMENTS(chain->frames) && unwinder_step(&unwinder, rule));
    chain->is_cut = rule.kind != UNWIND_OUTERMOST;
    return 0;
}
