/*
 * Which threads held a CPU lately, by name, without a cost for each switch.
 *
 * Every slice of 750 us or more is logged. Shorter ones are logged where they hold one of a series of random instants,
 * 500 us apart on average, and then stand for that much time. Names are copied when the slice ends, so a process that
 * lives for one slice has the name that it was last given. The log reaches back some 64 ms, or 128 long slices.
 */
#pragma once

#include "switch-state.bpf.h"

#define HOLDER_SPACING_NS 500000ULL
#define HOLDER_CERTAIN_NS (HOLDER_SPACING_NS * 3 / 2)

struct thread_name {
    __u64 words[THREAD_NAME_SIZE / sizeof(__u64)];
};

GLOBAL int name_fold(struct folded_name *folded, struct thread_name *name, bool is_own_name) {
    if (!folded || !name)
        return 0;
    __builtin_memset(folded, 0, sizeof *folded);
    thread_name_fold((const char *)name, is_own_name, folded);
    __builtin_memcpy(name, folded->text, sizeof *name);
    return 0;
}

static __always_inline __u64 hash_mix(__u64 hash, __u64 word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
    return hash ^ hash >> 29;
}

/* Returns its hash, which is not 0. */
GLOBAL __u64 thread_identify(struct cpu_state *state, __u64 task_address, __u64 cgroup, struct switch_thread *ret) {
    if (!state || !ret)
        return 1;
    const struct task_struct *task = task_at(task_address);
    struct thread_name *process = (void *)ret->process;
    struct thread_name *name = (void *)ret->name;
    __builtin_memset(ret, 0, sizeof *ret);
    ret->cgroup = cgroup;
    if (cgroup == IDLE_CGROUP)
        return 1;
    ret->policy = BPF_CORE_READ(task, policy);
    BPF_CORE_READ_STR_INTO(&ret->name, task, comm);
    BPF_CORE_READ_STR_INTO(&ret->process, task, group_leader, comm);
    bool is_own_name = name->words[0] != process->words[0] || name->words[1] != process->words[1];
    name_fold(&state->folded, process, false);
    if (is_own_name)
        name_fold(&state->folded, name, true);
    else
        *name = *process;

    __u64 hash = hash_mix(hash_mix(0, cgroup), ret->policy);
    hash = hash_mix(hash_mix(hash, process->words[0]), process->words[1]);
    return hash_mix(hash_mix(hash, name->words[0]), name->words[1]) | 1;
}

static __always_inline struct holder *holder_aged(struct holder_log *log, __u64 age) {
    __u64 index = log->newest - age;
    barrier_var(index);
    return &log->entries[index % HOLDER_LOG_LENGTH];
}

/* Call it when the slice has ended, if the next instant is due. */
GLOBAL int holder_note(struct cpu_state *state, __u64 end_ns) {
    if (!state)
        return 0;
    struct holder_log *log = &state->holders;
    __u64 start_ns = least(state->slice.began_ns, end_ns);
    if (log->due_ns < start_ns)
        log->due_ns = start_ns + bpf_get_prandom_u32() % HOLDER_SPACING_NS;
    __u64 weight_ns = 0;
    if (end_ns - start_ns >= HOLDER_CERTAIN_NS) {
        weight_ns = end_ns - start_ns;
        log->due_ns += weight_ns;
    }
#pragma nounroll
    for (int i = 0; i < 3 && log->due_ns < end_ns; i++) {
        weight_ns += HOLDER_SPACING_NS;
        log->due_ns += HOLDER_SPACING_NS / 2 + bpf_get_prandom_u32() % HOLDER_SPACING_NS;
    }
    if (!weight_ns)
        return 0;
    log->newest++;
    log->until_ns = end_ns;
    struct holder *holder = holder_aged(log, 0);
    holder->start_ns = start_ns;
    holder->end_ns = end_ns;
    holder->weight_ns = weight_ns;
    holder->hash = thread_identify(state, state->slice.task, state->timeline.running, &holder->thread);
    return 0;
}
