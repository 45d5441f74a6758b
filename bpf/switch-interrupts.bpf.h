/*
 * What a task lost to interrupts and to the hypervisor while it had the CPU, at no cost for each interrupt.
 *
 * The kernel keeps these times for each CPU, most often by looking at what each tick interrupts. Their growth in a
 * slice is the slice's. Kernel threads get none, since serving softirqs is the work of some.
 */
#pragma once

#include "switch-state.bpf.h"

/* It changes whenever those times do: a tick in an interrupt adds to the system time of the task beneath. */
static __always_inline __u64 interrupt_mark(const struct task_struct *task, const struct rq *rq) {
    __u64 mark = task->stime;
    if (bpf_core_field_exists(rq->prev_steal_time))
        mark += rq->prev_steal_time;
    if (bpf_core_field_exists(rq->prev_irq_time))
        mark += rq->prev_irq_time;
    return mark;
}

static __always_inline __u64 probe_cpustat(const struct cpu_state *state, __u64 index) {
    __u64 ns = 0;
    __u64 address = state->rq + cpustat_offset + bpf_core_field_offset(struct kernel_cpustat, cpustat);
    if (cpustat_offset)
        bpf_probe_read_kernel(&ns, sizeof ns, memory_at(address + index * sizeof ns));
    return ns;
}

/* Reads the CPU's running totals, and adds what is not booked of them to `slice`, which may be NULL. */
GLOBAL int interrupts_read(const struct cpu_state *state, struct switch_interrupts *ret_all,
                           struct switch_interrupts *slice) {
    if (!state || !ret_all)
        return 0;
    __u64 irq_ns = probe_cpustat(state, bpf_core_enum_value(enum cpu_usage_stat, CPUTIME_IRQ));
    __u64 softirq_ns = probe_cpustat(state, bpf_core_enum_value(enum cpu_usage_stat, CPUTIME_SOFTIRQ));
    __u64 steal_ns = probe_cpustat(state, bpf_core_enum_value(enum cpu_usage_stat, CPUTIME_STEAL));
    const struct task_struct *task = task_at(state->slice.task);
    if (slice && !(BPF_CORE_READ(task, flags) & PF_KTHREAD)) {
        slice->irq_ns += excess(irq_ns, state->booked_interrupts.irq_ns);
        slice->softirq_ns += excess(softirq_ns, state->booked_interrupts.softirq_ns);
        slice->steal_ns += excess(steal_ns, state->booked_interrupts.steal_ns);
    }
    *ret_all = (struct switch_interrupts){irq_ns, softirq_ns, steal_ns};
    return 0;
}

/* Without a cell, they are nobody's. */
static __always_inline void interrupts_book(struct cpu_state *state, struct switch_cell *cell) {
    interrupts_read(state, &state->booked_interrupts, cell ? &cell->interrupts : NULL);
}
