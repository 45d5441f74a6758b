/*
 * Which thread waited behind which, and each thread's longest wait, from the log of holders.
 *
 * The figures are unbiased estimates, thinned twice more so that their cost has a bound. A wait on a long run queue
 * looks at only some of the slices. And a part below 250 us is booked as 250 us or not at all, by chance, so that
 * threads which hardly wait take no rows.
 */
#pragma once

#include "switch-holders.bpf.h"
#include "switch-throttle.bpf.h"

#define LEAST_THREAD_PART_NS 250000ULL
/* How many of its waiters look at a slice, at most. */
#define WAITERS_PER_HOLDER 4
/* In place of an age in the log. */
#define HOLDER_RUNNING HOLDER_LOG_LENGTH
#define LEAST_LONGEST_WAIT_NS 1000000ULL

static __always_inline void segment_identify(struct cpu_state *state) {
    struct segment *segment = &state->segment;
    const struct switch_cell *cell = segment->hash ? NULL : cell_at(segment->cell_index);
    if (cell)
        segment->hash = thread_identify(state, segment->task, cell->row.id, &segment->thread);
}

GLOBAL __u32 thread_row_claim(struct table *table, __u64 id, __u32 kind, __u32 limit) {
    return row_claim(TABLE_THREADS, table, id, kind, limit);
}

/* The culprit is in `state->culprit`. */
GLOBAL int thread_pair_add(struct cpu_state *state, enum thread_pair_kind kind, __u64 culprit_hash, __u64 ns) {
    struct table *table = state ? table_of(tables_in_use(state), TABLE_THREADS) : NULL;
    if (!table)
        return 0;
    __u64 hash = state->segment.hash;
    __u32 index = thread_row_claim(table, hash_mix(hash * 3, culprit_hash), kind, THREAD_PAIRS_FOR_ALL(table->n_slots));
    if (index == NO_ROW) {
        table->n_refused++;
        index = thread_row_claim(table, hash, THREAD_PAIR_UNKNOWN, table->n_slots);
    }
    struct thread_pair *pair = row_at(TABLE_THREADS, index);
    if (!pair)
        return 0;
    if (!pair->ns) {
        pair->victim = state->segment.thread;
        pair->culprit = state->culprit;
    }
    pair->ns += ns;
    return 0;
}

/* `whom` is a holder's age, or the cgroup of a limit. */
GLOBAL int thread_blame(struct cpu_state *state, enum thread_pair_kind kind, __u64 whom, __u64 ns) {
    if (!state || !ns || (ns < LEAST_THREAD_PART_NS && bpf_get_prandom_u32() % LEAST_THREAD_PART_NS >= ns))
        return 0;
    segment_identify(state);
    __u64 hash = whom;
    if (kind != THREAD_PAIR_HELD) {
        __builtin_memset(&state->culprit, 0, sizeof state->culprit);
        state->culprit.cgroup = whom;
    } else if (whom == HOLDER_RUNNING) {
        hash = thread_identify(state, state->slice.task, state->timeline.running, &state->culprit);
    } else {
        const struct holder *holder = holder_aged(&state->holders, whom);
        state->culprit = holder->thread;
        hash = holder->hash;
    }
    return thread_pair_add(state, kind, hash, greatest(ns, LEAST_THREAD_PART_NS));
}

/* How much of a stretch the segment's task was not throttled for. */
GLOBAL __u64 segment_unthrottled_ns(struct cpu_state *state, __u64 from_ns, __u64 to_ns) {
    __u64 ns = excess(to_ns, from_ns);
    if (!state || !state->segment.log_number)
        return ns;
    struct throttle_log *log = throttle_log_at(state, state->segment.log_number - 1);
#pragma nounroll
    for (__u64 age = 0; age < THROTTLE_WINDOWS; age++) {
        const struct window *window = window_aged(log, age);
        ns = excess(ns, excess(least(window->end_ns, to_ns), greatest(window->start_ns, from_ns)));
    }
    return ns;
}

/* For how long the segment's task waited behind a holder and those that it stands for. */
GLOBAL __u64 holder_part_ns(struct cpu_state *state, __u64 age, __u64 from_ns) {
    if (!state)
        return 0;
    const struct holder *holder = holder_aged(&state->holders, age);
    __u64 ns =
        segment_unthrottled_ns(state, greatest(holder->start_ns, from_ns), least(holder->end_ns, state->segment.to_ns));
    __u64 length_ns = holder->end_ns - holder->start_ns;
    return ns == 0 || length_ns == holder->weight_ns ? ns : ns * holder->weight_ns / length_ns;
}

/* Returns from when on both the holders and the throttles are remembered. */
GLOBAL __u64 threads_blame_no_holder(struct cpu_state *state) {
    if (!state)
        return 0;
    const struct segment *segment = &state->segment;
    thread_blame(state, THREAD_PAIR_DEADLINE, 0, segment->ready_ns - segment->awake_ns);
    __u64 from_ns = segment->ready_ns;
    if (segment->log_number) {
        struct throttle_log *log = throttle_log_at(state, segment->log_number - 1);
        from_ns = least(greatest(from_ns, window_aged(log, THROTTLE_WINDOWS - 1)->start_ns), segment->to_ns);
        thread_blame(state, THREAD_PAIR_THROTTLED, log->limit,
                     segment->to_ns - from_ns - segment_unthrottled_ns(state, from_ns, segment->to_ns));
    }
    __u64 logged_ns = least(holder_aged(&state->holders, HOLDER_LOG_LENGTH - 1)->start_ns, segment->to_ns);
    thread_blame(state, THREAD_PAIR_UNKNOWN, 0,
                 from_ns - segment->ready_ns + segment_unthrottled_ns(state, from_ns, logged_ns));
    return from_ns;
}

GLOBAL int threads_book(struct cpu_state *state) {
    if (!state)
        return 0;
    __u64 from_ns = threads_blame_no_holder(state);
    /* A task that migrates leaves in the middle of another's slice. */
    if (state->segment.to_ns > state->slice.began_ns)
        thread_blame(state, THREAD_PAIR_HELD, HOLDER_RUNNING,
                     segment_unthrottled_ns(state, greatest(from_ns, state->slice.began_ns), state->segment.to_ns));
    if (from_ns >= state->holders.until_ns)
        return 0;

    const struct rq *rq = rq_at(state->rq);
    __u64 stride = excess(BPF_CORE_READ(rq, nr_running), 1) / WAITERS_PER_HOLDER + 1;
    __u64 age = stride > 1 ? bpf_get_prandom_u32() % stride : 0;
#pragma nounroll
    for (int i = 0; i < HOLDER_LOG_LENGTH; i++, age += stride) {
        if (excess(age, HOLDER_LOG_LENGTH - 1) || holder_aged(&state->holders, age)->end_ns <= from_ns)
            break;
        thread_blame(state, THREAD_PAIR_HELD, age, holder_part_ns(state, age, from_ns) * stride);
    }
    return 0;
}

GLOBAL int longest_add_turn(struct cpu_state *state, struct longest_wait *wait, __u64 age, __u64 from_ns) {
    if (!state || !wait || holder_aged(&state->holders, age)->end_ns <= from_ns)
        return 0;
    const struct holder *holder = holder_aged(&state->holders, age);
    __u64 ns = holder_part_ns(state, age, from_ns);
#pragma nounroll
    for (int i = LONGEST_WAIT_TURNS - 1; ns && i >= 0; i--) {
        struct wait_turn *turn = &wait->turns[i];
        if (turn->hash == holder->hash && (wait->n_turns == i + 1ULL || wait->n_turns == LONGEST_WAIT_TURNS)) {
            turn->ns += ns;
            return 0;
        }
    }
    __u64 n_turns = wait->n_turns;
    barrier_var(n_turns);
    if (!ns || n_turns >= LONGEST_WAIT_TURNS)
        return 0;
    struct wait_turn *turn = &wait->turns[n_turns];
    turn->thread = holder->thread;
    turn->hash = holder->hash;
    turn->ns = ns;
    wait->n_turns++;
    return 0;
}

/* The row of the thread's name, else a free one, else that of the shortest wait; NO_ROW unless this one is longer. */
GLOBAL __u32 longest_row_claim(struct table *table, __u64 hash, __u64 ns) {
    __u32 index = NO_ROW;
    __u64 shortest_ns = ns;
#pragma nounroll
    for (__u32 slot = 0; table && slot < LONGEST_WAIT_ROWS && slot < table->n_slots; slot++) {
        const struct longest_wait *wait = row_at(TABLE_LONGEST, table->first + slot);
        if (!wait)
            break;
        if (slot == table->n_used)
            return table->first + table->n_used++;
        if (wait->row.id == hash)
            return wait->ns < ns ? table->first + slot : NO_ROW;
        if (wait->ns < shortest_ns) {
            shortest_ns = wait->ns;
            index = table->first + slot;
        }
    }
    return index;
}

/* For how long the segment's task was throttled, of the time that it has waited on this CPU. */
GLOBAL __u64 segment_throttled_ns(struct cpu_state *state, __u64 since_ns) {
    if (!state)
        return 0;
    const struct segment *segment = &state->segment;
    return excess(segment->to_ns, since_ns + segment_unthrottled_ns(state, since_ns, segment->to_ns)) +
           segment->ready_ns - segment->awake_ns;
}

/* The segment was the last of a wait of `ns`, which began so long ago. It had been on this CPU since `from_ns`. */
GLOBAL int longest_note(struct cpu_state *state, __u64 ns, __u64 ago_ns, __u64 from_ns, __u64 earlier_throttled_ns) {
    if (!state)
        return 0;
    segment_identify(state);
    const struct segment *segment = &state->segment;
    struct longest_wait *wait =
        row_at(TABLE_LONGEST, longest_row_claim(table_of(tables_in_use(state), TABLE_LONGEST), segment->hash, ns));
    if (!wait)
        return 0;
    wait->row.id = segment->hash;
    wait->start_ns = bpf_ktime_get_ns() - ago_ns;
    wait->ns = ns;
    wait->thread = segment->thread;
    wait->n_turns = 0;
    wait->throttled_ns = earlier_throttled_ns + segment_throttled_ns(state, from_ns);
    from_ns += segment->ready_ns - segment->awake_ns;
#pragma nounroll
    for (int age = HOLDER_LOG_LENGTH - 1; age >= 0; age--)
        longest_add_turn(state, wait, age, from_ns);
    return 0;
}
