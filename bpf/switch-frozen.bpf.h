/*
 * The part of a wait that the kernel does not see. A wake-up that is to preempt freezes the run queue's clock until the
 * switch, however long the running task or a softirq goes on. So such a wake-up and its switch read another clock.
 *
 * A CPU times up to 20,000 of them a second. For each further one, the task's last timed wake-up stands in.
 */
#pragma once

#include "switch-state.bpf.h"

#define FROZEN_PRICE_NS 50000ULL
#define FROZEN_BURST_NS 1000000ULL
/* No freeze outlasts a tick, and beyond that the two clocks drift apart. */
#define FROZEN_LIMIT_NS 10000000ULL
/* More than an ordinary switch takes from its reading of the clock to the probe. */
#define FROZEN_LEAST_NS 5000U

/* `rq_address` is that of the CPU which this runs on. */
GLOBAL int cpu_is_in_softirq(__u64 rq_address) {
    const struct task_struct *task = task_at(bpf_get_current_task());
    if (bpf_core_field_exists(task->thread_info.preempt_count))
        return (BPF_CORE_READ_BITFIELD_PROBED(task, thread_info.preempt_count) & SOFTIRQ_OFFSET) != 0;
    __u64 address = rq_address + preempt_count_offset;
    if (bpf_core_field_exists(struct pcpu_hot, preempt_count))
        address += bpf_core_field_offset(struct pcpu_hot, preempt_count);
    __u32 count = 0;
    if (preempt_count_offset)
        bpf_probe_read_kernel(&count, sizeof count, memory_at(address));
    return (count & SOFTIRQ_OFFSET) != 0;
}

static __always_inline bool frozen_is_timed(const struct cpu_state *state) {
    return state->frozen.slice_serial == state->slice.serial;
}

/* The run queue's lock keeps out both other wake-ups and the switch. */
static __always_inline void frozen_note(const struct rq *rq) {
    struct cpu_state *state = cpu_state_of(rq->cpu);
    if (!state || frozen_is_timed(state))
        return;
    struct frozen_clock *frozen = &state->frozen;
    if (frozen->paid_until_ns > rq->clock) {
        frozen->untimed_serial = state->slice.serial;
        return;
    }
    frozen->paid_until_ns = greatest(frozen->paid_until_ns, excess(rq->clock, FROZEN_BURST_NS)) + FROZEN_PRICE_NS;
    frozen->slice_serial = state->slice.serial;
    frozen->at_ns = rq->clock;
    frozen->monotonic_ns = bpf_ktime_get_ns();
    frozen->by_softirq = (__u32)rq->cpu == bpf_get_smp_processor_id() && cpu_is_in_softirq(state->rq);
}

/* For the task that gets the CPU. Returns what is missing from the wait that the kernel saw, and books it. */
static __always_inline __u64 frozen_book(const struct cpu_state *state, struct switch_cell *cell,
                                         struct task_state *known, __u64 stamp_ns, __u64 now_ns) {
    const struct frozen_clock *frozen = &state->frozen;
    if (frozen_is_timed(state) && now_ns - frozen->at_ns < FROZEN_LIMIT_NS) {
        __u64 held_ns = least(excess(bpf_ktime_get_ns(), frozen->monotonic_ns), ~0U);
        /* A tick in between lets the kernel see the first part. */
        known->hidden_ns = excess(held_ns, now_ns - frozen->at_ns);
        /* Otherwise the running task was picked again, and this is a later, ordinary switch. */
        bool is_frozen = now_ns == frozen->at_ns || known->hidden_ns >= FROZEN_LEAST_NS;
        known->softirq_wait_ns = is_frozen && frozen->by_softirq && stamp_ns <= frozen->at_ns ? held_ns : 0;
    } else if (stamp_ns != now_ns || frozen->untimed_serial != state->slice.serial) {
        return 0;
    }
    cell->hidden_ns += known->hidden_ns;
    cell->softirq_wait_ns += known->softirq_wait_ns;
    return known->hidden_ns;
}
