/*
 * When a group was throttled on a CPU, by its own limit or an ancestor's.
 *
 * No tracepoint tells. But the kernel keeps a running total for each group and CPU, and a task of the group runs or
 * migrates soon after a throttle ends. The total's growth is then placed in time as a window, which serves every task
 * that waited through it, wherever it ran before. A group that was never throttled costs two loads.
 *
 * The part of a wait inside a window is blamed on the limit, up to 12 levels above. A CPU keeps 8 windows for each of
 * 128 groups, and a longer wait is scaled from them. Where the kernel has no throttle clock, as in 6.1, a window's end
 * is estimated from the period.
 */
#pragma once

#include "switch-timeline.bpf.h"

#define WINDOW_OPEN (~0ULL)
#define THROTTLE_WAYS 4
#define CGROUP_DEPTH_LIMIT 12
#define THROTTLE_START_SLACK_NS 1000000ULL

static __always_inline bool kernel_has_bandwidth_control(void) {
    return bpf_core_field_exists(struct cfs_rq, throttle_count);
}

/* Without it, the total also grows while the group has no task, and runs slow while the CPU does. */
static __always_inline bool kernel_has_throttle_clock(void) {
    return bpf_core_field_exists(struct cfs_rq, throttled_clock_self_time);
}

static __always_inline __u64 queue_throttled_ns(const struct cfs_rq *queue) {
    return kernel_has_throttle_clock() ? queue->throttled_clock_self_time : queue->throttled_clock_pelt_time;
}

static __always_inline __u64 probe_queue_throttled_ns(const struct cfs_rq *queue) {
    return kernel_has_throttle_clock() ? BPF_CORE_READ(queue, throttled_clock_self_time)
                                       : BPF_CORE_READ(queue, throttled_clock_pelt_time);
}

static __always_inline struct window *window_aged(struct throttle_log *log, __u64 age) {
    return &log->windows[(log->newest - age) % THROTTLE_WINDOWS];
}

static __always_inline struct throttle_log *throttle_log_at(struct cpu_state *state, __u64 index) {
    barrier_var(index);
    return &state->throttles[index % THROTTLE_LOGS];
}

/* The index of the group's log, or else of the one to give up for it. */
GLOBAL __u32 throttle_log_index(struct cpu_state *state, __u64 cpu_cgroup) {
    __u32 first = table_bucket(cpu_cgroup, 0, THROTTLE_LOGS);
    __u32 stalest = first;
    __u64 stalest_ns = WINDOW_OPEN;
    for (__u32 way = 0; state && way < THROTTLE_WAYS; way++) {
        struct throttle_log *log = throttle_log_at(state, first + way);
        if (log->cpu_cgroup == cpu_cgroup)
            return first + way;
        if (window_aged(log, 0)->start_ns < stalest_ns) {
            stalest_ns = window_aged(log, 0)->start_ns;
            stalest = first + way;
        }
    }
    return stalest;
}

/* For a group with no log: how much of its total can belong to a wait of this length that is still going on. */
static __always_inline __u64 probe_recent_throttle_ns(const struct cfs_rq *queue, __u64 waited_ns) {
    const struct rq *rq = BPF_CORE_READ(queue, rq);
    __u64 pelt_ns = BPF_CORE_READ(rq, clock_pelt) - BPF_CORE_READ(rq, lost_idle_time);
    __u64 ago_ns = excess(pelt_ns, BPF_CORE_READ(queue, throttled_clock_pelt));
    return ago_ns <= waited_ns + THROTTLE_START_SLACK_NS ? least(probe_queue_throttled_ns(queue), ago_ns) : 0;
}

/* The limit that throttles a task now, or did last. */
struct limit {
    __u64 cpu_cgroup;    /* 0 if there are several and nothing tells them apart */
    __u64 throttled_ns;  /* when it began to, if the kernel remembers */
    __u64 refill_ago_ns; /* how long ago its present period began */
};

GLOBAL int throttle_find_limit(__u64 task, struct limit *ret) {
    const struct sched_entity *entity = __builtin_preserve_access_index(&task_at(task)->se);
    const struct cfs_rq *found = NULL;
    __u64 found_rank = 0;
    __u32 n_limits = 0;
#pragma nounroll
    for (int depth = 0; depth < CGROUP_DEPTH_LIMIT && entity; depth++, entity = BPF_CORE_READ(entity, parent)) {
        const struct cfs_rq *queue = BPF_CORE_READ(entity, cfs_rq);
        if (!BPF_CORE_READ(queue, runtime_enabled))
            continue;
        __u64 rank = BPF_CORE_READ_BITFIELD_PROBED(queue, throttled) ? ~0ULL : BPF_CORE_READ(queue, throttled_clock);
        n_limits++;
        if (rank >= found_rank) {
            found = queue;
            found_rank = rank;
        }
    }
    if (!ret || !found || (n_limits > 1 && !found_rank))
        return 0;
    const struct task_group *group = BPF_CORE_READ(found, tg);
    __u64 refill_ns =
        BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) - BPF_CORE_READ(group, cfs_bandwidth.period);
    ret->cpu_cgroup = probe_queue_cgroup(found);
    ret->throttled_ns = BPF_CORE_READ(found, throttled_clock);
    ret->refill_ago_ns = excess(bpf_ktime_get_ns(), refill_ns);
    return 0;
}

/*
 * Without the throttle clock, the growth only hints at the length. The start of the last throttle is known, though,
 * and nearly all throttles end with a period.
 */
static __always_inline struct window window_from_period(const struct limit *limit, __u64 growth_ns, __u64 now_ns) {
    __u64 start_ns = limit->throttled_ns;
    __u64 refill_ns = excess(now_ns, limit->refill_ago_ns);
    if (start_ns + growth_ns <= now_ns)
        return (struct window){start_ns, greatest(start_ns + growth_ns, least(refill_ns, start_ns + 2 * growth_ns))};
    /* There were several. */
    __u64 end_ns = refill_ns > start_ns ? refill_ns : now_ns;
    return (struct window){excess(end_ns, growth_ns), end_ns};
}

static __always_inline void throttle_log_close(struct throttle_log *log, const struct limit *limit, __u64 growth_ns,
                                               __u64 waiting_since_ns, __u64 now_ns) {
    struct window window = *window_aged(log, 0);
    if (window.end_ns != WINDOW_OPEN) {
        if (!growth_ns)
            return;
        /* No task was seen to leave, so the throttle began when one was woken: this one, or one before it. */
        window.start_ns = least(waiting_since_ns, excess(now_ns, growth_ns));
        log->newest++;
        log->limit = limit->cpu_cgroup;
    }
    window.end_ns = window.start_ns + growth_ns;
    if (!kernel_has_throttle_clock() && limit->throttled_ns && growth_ns)
        window = window_from_period(limit, growth_ns, now_ns);
    *window_aged(log, 0) = (struct window){window.start_ns, least(window.end_ns, now_ns)};
}

/* Brings the log of the task's group up to date with the kernel. */
GLOBAL int throttle_log_update(struct throttle_log *log, __u64 task, __u64 waiting_since_ns, __u64 now_ns) {
    if (!log || !kernel_has_bandwidth_control())
        return 0;
    const struct cfs_rq *queue = BPF_CORE_READ(task_at(task), se.cfs_rq);
    __u64 cpu_cgroup = probe_queue_cgroup(queue);
    __u64 total_ns = probe_queue_throttled_ns(queue);
    bool is_throttled = BPF_CORE_READ(queue, throttle_count);
    if (log->cpu_cgroup != cpu_cgroup || total_ns < log->total_ns) {
        __builtin_memset(log, 0, sizeof *log);
        log->cpu_cgroup = cpu_cgroup;
        log->total_ns = total_ns - (is_throttled ? 0 : probe_recent_throttle_ns(queue, now_ns - waiting_since_ns));
    }

    struct limit limit = {0};
    throttle_find_limit(task, &limit);
    if (total_ns > log->total_ns || !is_throttled)
        throttle_log_close(log, &limit, total_ns - log->total_ns, waiting_since_ns, now_ns);
    log->total_ns = total_ns;

    __u64 start_ns = kernel_has_throttle_clock() ? BPF_CORE_READ(queue, throttled_clock_self) : limit.throttled_ns;
    if (is_throttled && start_ns && window_aged(log, 0)->end_ns != WINDOW_OPEN) {
        log->newest++;
        log->limit = limit.cpu_cgroup;
        *window_aged(log, 0) = (struct window){start_ns, WINDOW_OPEN};
    }
    return 0;
}

static __always_inline bool task_is_throttled(const struct task_struct *task) {
    return kernel_has_bandwidth_control() && task->se.cfs_rq->throttle_count;
}

static __always_inline bool task_was_ever_throttled(const struct task_struct *task) {
    const struct cfs_rq *queue = task->se.cfs_rq;
    return kernel_has_bandwidth_control() && (queue_throttled_ns(queue) | queue->throttle_count);
}

static __always_inline bool throttle_log_is_current(struct throttle_log *log, const struct task_struct *task,
                                                    __u64 cpu_cgroup) {
    const struct cfs_rq *queue = task->se.cfs_rq;
    return log->cpu_cgroup == cpu_cgroup && log->total_ns == queue_throttled_ns(queue) && !queue->throttle_count &&
           window_aged(log, 0)->end_ns != WINDOW_OPEN;
}

/* A quick test, which may err towards yes. */
static __always_inline bool task_may_have_been_throttled(struct cpu_state *state, const struct task_struct *task,
                                                         __u64 since_ns) {
    if (likely(!task_was_ever_throttled(task)))
        return false;
    __u64 cpu_cgroup = task_cpu_cgroup(task);
    struct throttle_log *log = throttle_log_at(state, table_bucket(cpu_cgroup, 0, THROTTLE_LOGS));
    return !throttle_log_is_current(log, task, cpu_cgroup) || window_aged(log, 0)->end_ns > since_ns;
}

/*
 * Brings the log of a task's group up to date, and returns its index plus 1, or 0 if no limit has ever held the group.
 * The run queue must be locked.
 */
static __always_inline __u32 throttle_observe(struct cpu_state *state, const struct task_struct *task,
                                              __u64 waiting_since_ns, __u64 now_ns) {
    if (likely(!task_was_ever_throttled(task)) || task->prio < MAX_RT_PRIO)
        return 0;
    __u64 cpu_cgroup = task_cpu_cgroup(task);
    __u32 index = throttle_log_index(state, cpu_cgroup);
    struct throttle_log *log = throttle_log_at(state, index);
    if (!throttle_log_is_current(log, task, cpu_cgroup))
        throttle_log_update(log, address_of(task), waiting_since_ns, now_ns);
    return index + 1;
}

struct stretch {
    __u64 from_ns;
    __u64 to_ns;
};

/* Divides a wait between the log's windows and those who held the CPU outside them. */
GLOBAL int throttle_blame(const struct timeline *timeline, struct throttle_log *log, struct victim *victim,
                          struct switch_cell *cell, const struct stretch *wait) {
    if (!log || !victim || !cell || !wait)
        return 0;
    __u64 from_ns = wait->from_ns;
    __u64 to_ns = wait->to_ns;
    __u64 remembered_ns = window_aged(log, THROTTLE_WINDOWS - 1)->start_ns;
    if (from_ns < remembered_ns && remembered_ns < to_ns) {
        victim->scale = ((to_ns - from_ns) << SCALE_SHIFT) / (to_ns - remembered_ns);
        from_ns = remembered_ns;
    }

    __u64 throttled_ns = 0;
#pragma nounroll
    for (__u64 age = 0; age < THROTTLE_WINDOWS; age++) {
        const struct window *window = window_aged(log, age);
        if (window->end_ns <= from_ns)
            break;
        timeline_blame(timeline, victim, cell, window->end_ns, to_ns);
        __u64 end_ns = least(window->end_ns, to_ns);
        to_ns = least(end_ns, greatest(window->start_ns, from_ns));
        throttled_ns += end_ns - to_ns;
    }
    timeline_blame(timeline, victim, cell, from_ns, to_ns);
    if (throttled_ns)
        blame_pair(victim, cell, SWITCH_PAIR_THROTTLED, log->limit, victim_scaled(victim, throttled_ns));
    return 0;
}
