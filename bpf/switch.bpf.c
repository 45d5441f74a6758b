/*
 * The switch probe. sched_switch does the work; the other tracepoints tell what a switch cannot see.
 *
 * A CPU's state and tables are written on that CPU, or by a migration that holds its run queue's lock. The tables of
 * an epoch hold the slices that ended in it. The daemon adds the slice in progress from each CPU's report, and takes
 * it off again in the next epoch, so a task that never switches is booked without being disturbed.
 *
 * Some kernels do not run the program at every switch; those count as missed. A slice whose beginning or end
 * was missed is made up from the task's totals, as long as those can still tell.
 */
#include "switch-slices.bpf.h"
#include "switch-starving.bpf.h"
#include "switch-waits.bpf.h"

#define CLOSE_ATTEMPTS 4

/* The kernel lets only such programs read its structures. */
char LICENSE[] SEC("license") = "GPL";

static __always_inline __u64 booked_cgroup(const struct task_struct *task) {
    return task->pid ? task_cgroup(task) : IDLE_CGROUP;
}

/*
 * Begins the slice of a running task whose arrival was not seen: the first on a CPU, or one after a switch for which
 * the kernel did not run the switch probe.
 */
GLOBAL int slice_catch_up(struct cpu_state *state, __u64 now_ns) {
    struct task_struct *task = bpf_get_current_task_btf();
    if (!state)
        return 0;
    __u64 cgroup = booked_cgroup(task);
    __u64 arrival_ns = now_ns;
    __u64 minor_faults = task->min_flt;
    __u64 major_faults = task->maj_flt;
    if (!state->slice.serial) {
        state->cpu = bpf_get_smp_processor_id();
        state->rq = (__u64)task_rq(task);
        state->first_seen_ns = now_ns;
        state->timeline.since_ns = now_ns;
        interrupts_book(state, NULL);
    } else {
        state->missed_switches++;
        if (task->sched_info.last_arrival >= state->timeline.since_ns)
            arrival_ns = least(task->sched_info.last_arrival, now_ns);
        const struct task_state *known = task_state_of(task);
        if (known && task->sched_info.pcount == known->pcount + 1) {
            minor_faults = known->minor_faults;
            major_faults = known->major_faults;
        }
        if (state->slice.cgroup == IDLE_CGROUP || probe_task_cgroup(task_at(state->slice.task)) == state->slice.cgroup)
            holder_note(state, arrival_ns);
        /* Interrupts and counters cannot be read in the past, so they go to whoever had the longer part. */
        if (now_ns - arrival_ns <= excess(arrival_ns, state->slice.began_ns))
            interrupts_book(state, NULL);
        if (cgroup != state->slice.cgroup && now_ns - arrival_ns > excess(arrival_ns, state->timeline.since_ns)) {
            timeline_hand_over(&state->timeline, cgroup, arrival_ns);
            state->slice.cgroup = cgroup;
        }
    }
    slice_begin(state, task, task_rq(task), cgroup, arrival_ns);
    state->slice.began_ns = arrival_ns;
    state->slice.interrupt_mark = ~0ULL;
    state->slice.base.cpu_time_ns = excess(state->slice.base.cpu_time_ns, now_ns - arrival_ns);
    state->slice.base.minor_faults = minor_faults;
    state->slice.base.major_faults = major_faults;
    return 0;
}

/* Three calls, because one within the other would take more stack than Linux 6.1 allows. */
static __always_inline void slice_recover(struct cpu_state *state, struct task_struct *task, __u64 now_ns) {
    bool was_seen = state->slice.serial;
    slice_end_unseen(state, now_ns);
    slice_catch_up(state, now_ns);
    if (was_seen && state->slice.cgroup != IDLE_CGROUP)
        wait_catch_up(state, task, now_ns);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next, unsigned prev_state) {
    __u32 cpu = bpf_get_smp_processor_id();
    struct cpu_state *state = cpu_state_of(cpu);
    if (unlikely(!state))
        return 0;
    const struct rq *rq = task_rq(next);
    __u64 now_ns = rq->clock;
    __u64 gate = gate_enter(state);
    __u32 tables = tables_number(cpu, gate);

    if (unlikely(state->slice.task != (__u64)prev))
        slice_recover(state, prev, now_ns);
    struct switch_cell *cell = slice_end(state, tables, prev, rq, now_ns);
    if (cell) {
        cell->switches++;
        /* As for the kernel's nivcsw: it was preempted, or it yielded. */
        cell->involuntary_switches += preempt || !prev_state;
    }
    if (unlikely(prev_state & TASK_UNINTERRUPTIBLE) && !preempt)
        block_begin(state, prev, now_ns);
    if (unlikely(task_is_throttled(prev)))
        throttle_observe(state, prev, now_ns, now_ns);
    __u64 cgroup = booked_cgroup(next);
    if (cgroup != IDLE_CGROUP)
        wait_end(state, tables, next, cgroup, now_ns);
    slice_begin(state, next, rq, cgroup, now_ns);
    if (unlikely(now_ns >= state->long_waits_due_ns) && rq->nr_running > 1)
        long_waits_book(state, QUEUE_WALK_AT_SWITCH, now_ns);

    gate_leave(state, gate);
    return 0;
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migration, struct task_struct *task) {
    if (BPF_CORE_READ_BITFIELD_PROBED(task, on_rq) == TASK_ON_RQ_MIGRATING)
        wait_migrate(task);
    return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task) {
    const struct rq *rq = task_rq(task);
    if (rq->clock_update_flags & RQCF_REQ_SKIP)
        frozen_note(rq);

    /*
     * A sleeper whose dequeue was delayed is stamped when it migrates, and its wakeup leaves that stamp in place, so
     * the kernel books the rest of its sleep as run delay. Nothing else records when it woke.
     */
    __u64 stamp_ns = task->sched_info.last_queued;
    if (!bpf_core_field_exists(task->se.sched_delayed) || likely(stamp_ns >= rq->clock || !stamp_ns))
        return 0;
    struct task_state *known = task_state_of(task);
    if (known)
        known->late_wakeup_ns = rq->clock;
    struct cpu_state *state = cpu_state_of(rq->cpu);
    if (state)
        state->late_wakeup_ns[(__u32)task->pid % LATE_WAKEUPS] = rq->clock;
    return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *task) {
    task_state_create(task);
    return 0;
}

/* Run once by the loader, after on_new_task is attached. */
SEC("iter/task")
int adopt_task(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    if (task)
        task_state_create(task);
    return 0;
}

/*
 * Interrupts are off here. Of a process only the leader is named, so this looks at the CPU of each of its threads, or
 * at every CPU if those are fewer.
 */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_move, struct cgroup *cgroup, const char *path, struct task_struct *task, bool is_whole_process) {
    (void)path;
    if (!cgroup_is_measured(cgroup))
        return 0;
    __u64 now_ns = task_rq(bpf_get_current_task_btf())->clock;
    last_move_ns = now_ns;
    if (!is_whole_process) {
        slice_note_move(task_rq(task)->cpu, now_ns);
        return 0;
    }
    if ((__u32)task->signal->nr_threads > n_present_cpus) {
        for (__u32 cpu = 0; cpu < n_possible_cpus; cpu++)
            if (!slice_note_move(cpu, now_ns))
                break;
        return 0;
    }
    const struct signal_struct *process = BPF_CORE_READ(task, signal);
    const struct list_head *head = __builtin_preserve_access_index(&process->thread_head);
    const struct list_head *node = BPF_CORE_READ(head, prev);
#pragma nounroll
    for (__u32 i = 0; i < n_present_cpus && node != head; i++, node = BPF_CORE_READ(node, prev)) {
        const struct task_struct *thread =
            task_at((__u64)node - bpf_core_field_offset(struct task_struct, thread_node));
        slice_note_move(BPF_CORE_READ(thread, se.cfs_rq, rq, cpu), now_ns);
    }
    return 0;
}

SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(on_new_cgroup, struct cgroup *cgroup) {
    if (!cgroup_is_measured(cgroup))
        return 0;
    struct switch_mkdir made = {.id = cgroup->kn->id, .parent_id = cgroup->self.parent->cgroup->kn->id};
    __u64 size = bpf_probe_read_kernel_str(made.name, sizeof made.name, BPF_CORE_READ(cgroup, kn, name));
    barrier_var(size);
    /* A name that fills the buffer may have been cut. */
    if (size >= sizeof made.name)
        return 0;
    bool is_filling = bpf_ringbuf_query(&switch_news, BPF_RB_AVAIL_DATA) > NEWS_SIZE / 4;
    bpf_ringbuf_output(&switch_news, &made, offsetof(struct switch_mkdir, name) + size,
                       is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return 0;
}

/* Returns 0 if the slice's task is not the running one, or is no longer in the slice's cgroup. */
GLOBAL int report_slice(struct cpu_state *state, struct switch_report *report, __u64 mode, __u64 now_ns) {
    if (!state || !report)
        return 0;
    const struct task_struct *task = task_at(state->slice.task);
    const struct rq *rq = rq_at(state->rq);
    /* The kernel stops tracing a CPU before the last switches that take it offline. */
    report->cgroup = IDLE_CGROUP;
    report->progress = (struct switch_progress){0};
    report->interrupts = (struct switch_interrupts){0};
    interrupts_read(state, &report->all_interrupts,
                    BPF_CORE_READ(rq, curr) == task && state->slice.cgroup != IDLE_CGROUP ? &report->interrupts : NULL);
    if (BPF_CORE_READ(rq, curr) != task)
        return mode == SWITCH_CLOSE_OFFLINE;
    report->cgroup = state->slice.cgroup;
    if (report->cgroup == IDLE_CGROUP)
        return 1;
    probe_task_progress(task, &report->progress);
    progress_subtract(&report->progress, &state->slice.base);
    /*
     * The task's total lags by up to a tick, and by up to a second on a CPU without one. In this order, a tick between
     * two reads makes the estimate of the rest too low rather than too high.
     */
    __u64 task_clock_ns = BPF_CORE_READ(rq, clock_task);
    report->progress.cpu_time_ns += excess(task_clock_ns, BPF_CORE_READ(task, se.exec_start));
    report->progress.cpu_time_ns += excess(now_ns, BPF_CORE_READ(rq, clock));
    report->cpu_cgroup = probe_queue_cgroup(BPF_CORE_READ(task, se.cfs_rq));
    return probe_task_cgroup(task) == report->cgroup && state->move.slice_serial != state->slice.serial;
}

/* Reports the slice in progress and turns the CPU to a half, as one step. Returns 0 if that could not be done. */
static __always_inline int turn_half(struct cpu_state *state, struct switch_report *report, __u64 half, __u64 mode,
                                     __u64 now_ns) {
#pragma nounroll
    for (int attempt = 0; attempt < CLOSE_ATTEMPTS; attempt++) {
        /* An atomic, so that the reads which follow cannot pass it. */
        __u64 gate = __sync_val_compare_and_swap(&state->gate, 0, 0);
        if (gate % 2 || !report_slice(state, report, mode, now_ns))
            continue;
        state->carried_serial = state->slice.serial;
        __u64 turned = (gate & ~(1ULL << GATE_HALF_SHIFT)) | half << GATE_HALF_SHIFT;
        if (__sync_val_compare_and_swap(&state->gate, gate, turned) == gate)
            return 1;
    }
    return 0;
}

/*
 * On the CPU itself: books its counters and long waits, and makes the slice that of the running task and its present
 * cgroup.
 */
static __always_inline int restart_slice(struct cpu_state *state) {
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 gate;
    if (!state || !gate_try_enter(state, &gate))
        return 0;
    __u64 now_ns = greatest(task_rq(task)->clock, state->timeline.since_ns);
    if (state->slice.task != (__u64)task)
        slice_recover(state, task, now_ns);
    slice_end(state, tables_in_use(state), task, task_rq(task), now_ns);
    state->counters_due_ns = 0;
    slice_begin(state, task, task_rq(task), booked_cgroup(task), now_ns);
    long_waits_book(state, QUEUE_WALK_AT_VISIT, now_ns);
    gate_leave(state, gate);
    return 1;
}

GLOBAL int close_cpu(__u32 cpu, const struct switch_close_request *request, __u64 now_ns) {
    struct cpu_state *state = cpu_state_of(cpu);
    struct switch_report *report = bpf_map_lookup_elem(&switch_reports, &cpu);
    if (!state || !report || !request)
        return 0;
    __builtin_memset(report, 0, sizeof *report);
    if (state->slice.cgroup != IDLE_CGROUP) {
        bool needs_visit = starving_scan(state, report, now_ns) || counters_unbooked_ns(cpu) > request->counter_lag_ns;
        if (needs_visit && request->mode == SWITCH_CLOSE_AFAR)
            return 0;
    }
    if (request->serial % 2)
        state->opened_ns[1] = now_ns;
    else
        state->opened_ns[0] = now_ns;
    if (!turn_half(state, report, request->serial % 2, request->mode, now_ns))
        return 0;
    state->close_serial = request->serial;
    state->counters_due_ns = now_ns + request->counters_due_in_ns;
    state->counter_spacing_ns = request->counter_spacing_ns;
    const struct rq *rq = rq_at(state->rq);
    if (rq && bpf_core_field_exists(struct rq, prev_steal_time))
        report->steal_ns = BPF_CORE_READ(rq, prev_steal_time);
    report->untracked_waits = state->untracked_waits;
    report->missed_switches = state->missed_switches;
    report->closed_ns = now_ns;
    report->serial = request->serial;
    return 0;
}

/* The clock of the daemon's CPU, which has just woken it. It stands for the present on CPUs that have no tick. */
__u64 closing_ns;

/* Attached to nothing: the daemon runs it. */
SEC("raw_tp")
int close_epoch(const struct switch_close_request *context) {
    /* A global function cannot be given the context. */
    struct switch_close_request request = *context;
    if (request.mode == SWITCH_CLOSE_AFAR)
        closing_ns = task_rq(bpf_get_current_task_btf())->clock;
    if (request.mode == SWITCH_CLOSE_HERE &&
        (request.first_cpu != bpf_get_smp_processor_id() || !restart_slice(cpu_state_of(request.first_cpu))))
        return 0;
#pragma nounroll
    for (__u32 i = 0; i < SWITCH_CLOSE_BATCH && i < request.n_cpus; i++)
        close_cpu(request.first_cpu + i, &request, closing_ns);
    return 0;
}
