/*
 * The cell that a cgroup's figures go to, and the pair for each cgroup that it waited behind.
 *
 * The daemon is woken when a CPU's cells run low, and makes room. Until it has, or once its memory is used up, a cgroup
 * without a cell is booked to the pool of an ancestor, so that ancestor's totals and all above stay exact. The last
 * cells are held back in four shares. Each may also take what those before it leave:
 *
 *   - pools of small parents, such as a pod;
 *   - cgroups that wait much;
 *   - cgroups that run much;
 *   - pools of slices, and last the slice that an earlier epoch has had a part of, and the root's pool.
 *
 * Pairs do likewise: when half are taken, a light culprit counts as the pool of its slice, and the last are for hogs.
 */
#pragma once

#include "switch-state.bpf.h"

#define ROOT_CGROUP 1
#define ANCESTOR_LIMIT 12
/* A cgroup with so many descendants is a slice, as is any parent just below the root. */
#define SLICE_DESCENDANTS 8

/* What makes a cgroup heavy. Each one that is let in raises the bar for the next by a quarter of this. */
#define HEAVY_RUN_NS 1000000ULL
#define HEAVY_WAIT_NS 16000000ULL
/* By its CPU time in the epoch so far. */
#define HEAVY_CULPRIT_NS 8000000ULL
#define HOG_NS 64000000ULL

enum claim {
    CLAIM_WAITED,
    CLAIM_RAN,
    CLAIM_CARRIED,
};

static __always_inline struct switch_cell *cell_at(__u32 index) {
    return row_at(TABLE_CELLS, index);
}

GLOBAL __u32 cell_row_claim(struct table *table, __u64 id, __u32 tables, __u32 limit) {
    return row_claim(TABLE_CELLS, table, id, tables, limit);
}

GLOBAL __u32 pair_row_claim(struct table *table, __u64 id, __u32 cell_index, __u32 limit) {
    return row_claim(TABLE_PAIRS, table, id, cell_index, limit);
}

/* 0 for a leaf, 1 for a small parent, 2 for a slice. */
static __always_inline int cgroup_rank(const struct cgroup *cgroup) {
    int n_descendants = BPF_CORE_READ(cgroup, nr_descendants) + BPF_CORE_READ(cgroup, nr_dying_descendants);
    if (n_descendants == 0)
        return 0;
    return n_descendants >= SLICE_DESCENDANTS || BPF_CORE_READ(cgroup, level) <= 1 ? 2 : 1;
}

/* The pool of the nearest slice that holds a cgroup. */
GLOBAL __u32 cell_note_slice(struct switch_cell *cell, __u64 cgroup_address) {
    const struct cgroup *cgroup = cgroup_at(cgroup_address);
#pragma nounroll
    for (int depth = 0; depth < ANCESTOR_LIMIT && cgroup && cgroup_rank(cgroup) < 2; depth++)
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    if (cell)
        cell->slice_pool = SWITCH_POOL | (cgroup ? BPF_CORE_READ(cgroup, kn, id) : ROOT_CGROUP);
    return 0;
}

/* The cell of the nearest pool that has one, or finds room. */
GLOBAL __u32 pool_claim(struct table *table, __u32 tables, __u64 cgroup_address) {
    const struct cgroup *cgroup = cgroup_at(cgroup_address);
    if (!table)
        return NO_ROW;
#pragma nounroll
    for (int depth = 0; depth < ANCESTOR_LIMIT && cgroup; depth++) {
        int rank = cgroup_rank(cgroup);
        __u32 limit = rank == 2 ? table->n_slots - 2 : cells_before_shares(table->n_slots, 3);
        __u32 index = rank ? cell_row_claim(table, SWITCH_POOL | BPF_CORE_READ(cgroup, kn, id), tables, limit) : NO_ROW;
        if (index != NO_ROW)
            return index;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return cell_row_claim(table, SWITCH_POOL | ROOT_CGROUP, tables, table->n_slots);
}

/* Boyer and Moore's majority vote, by time. Returns the cgroup's lead over all others of its bucket together. */
static __always_inline __u64 vote(struct vote *bucket, __u64 cgroup, __u64 ns) {
    if (bucket->cgroup == cgroup)
        return bucket->lead_ns += ns;
    if (bucket->lead_ns > ns) {
        bucket->lead_ns -= ns;
        return 0;
    }
    *bucket = (struct vote){cgroup, ns - bucket->lead_ns};
    return bucket->lead_ns;
}

/* How many cells may be in use for a cgroup to get one of those that are held back. */
GLOBAL __u32 cell_limit_for(struct cpu_state *state, const struct table *table, __u64 cgroup, enum claim claim,
                            __u64 ns) {
    if (!state || !table)
        return 0;
    if (claim == CLAIM_CARRIED)
        return table->n_slots - 1;
    bool ran = claim == CLAIM_RAN;
    __u64 number = table_bucket(cgroup, 0, VOTE_BUCKETS);
    barrier_var(number);
    struct vote *bucket = &(ran ? state->run_votes : state->wait_votes)[number % VOTE_BUCKETS];
    __u64 n_let_in = excess(table->n_used, cells_before_shares(table->n_slots, ran ? 2 : 3));
    if (vote(bucket, cgroup, ns) < (ran ? HEAVY_RUN_NS : HEAVY_WAIT_NS) / 4 * (4 + n_let_in))
        return 0;
    bucket->lead_ns = 0;
    return cells_before_shares(table->n_slots, ran ? 1 : 2);
}

static __always_inline __u32 *cell_guess(struct cpu_state *state, __u64 cgroup) {
    __u64 number = table_bucket(cgroup, 0, RECENT_CELLS);
    barrier_var(number);
    return &state->recent_cells[number % RECENT_CELLS];
}

/*
 * The index of the cgroup's cell, or of a pool's. `task` leads to the ancestors if it is still in the cgroup, and `ns`
 * is how long it ran or waited. NO_ROW only on a CPU that has no tables yet.
 */
GLOBAL __u32 cell_claim(struct cpu_state *state, __u64 cgroup, __u64 task, enum claim claim, __u64 ns) {
    __u32 tables = state ? tables_in_use(state) : 0;
    struct table *table = table_of(tables, TABLE_CELLS);
    if (!state || !table || !table->n_slots)
        return NO_ROW;
    __u32 n_used = table->n_used;
    __u32 index = cell_row_claim(table, cgroup, tables, CELLS_FOR_ALL(table->n_slots));
    if (index == NO_ROW)
        index = cell_row_claim(table, cgroup, tables, cell_limit_for(state, table, cgroup, claim, ns));
    *cell_guess(state, cgroup) = index;
    if (index != NO_ROW && table->n_used == n_used)
        return index;

    __u64 address = (__u64)probe_cgroup_of(task_at(task));
    if (BPF_CORE_READ(cgroup_at(address), kn, id) != cgroup)
        address = 0;
    if (index == NO_ROW) {
        table->n_refused++;
        index = pool_claim(table, tables, address);
    }
    if (table->n_used == n_used)
        return index;
    cell_note_slice(cell_at(index), address);
    if (table->n_used == CELLS_UNTIL_ALARM(table->n_slots))
        bpf_ringbuf_output(&switch_news, &(__u64){SWITCH_NEWS_CROWDED}, sizeof(__u64), BPF_RB_FORCE_WAKEUP);
    return index;
}

#define SCALE_SHIFT 16
#define SCALE_ONE (1ULL << SCALE_SHIFT)

/* Whose wait is being explained. */
struct victim {
    __u32 cell_index;
    __u64 scale; /* above SCALE_ONE where a part of the wait stands for all of it */
};

static __always_inline __u32 *pair_guess(struct switch_cell *cell, __u64 culprit) {
    __u64 number = table_bucket(culprit, 0, SWITCH_RECENT_PAIRS);
    barrier_var(number);
    return &cell->recent_pairs[number % SWITCH_RECENT_PAIRS];
}

/* For a culprit that found none of the pairs that any may have. */
static __always_inline __u32 pair_claim_held_back(struct table *table, __u32 tables, __u64 culprit, __u32 cell_index) {
    const struct switch_cell *cell = cell_at(cell_row_claim(table_of(tables, TABLE_CELLS), culprit, tables, 0));
    __u64 pool = cell ? cell->slice_pool : 0;
    __u64 ran_ns = cell ? cell->cpu_time_ns : HEAVY_CULPRIT_NS;
    __u32 n_eighths = ran_ns >= HOG_NS ? 8 : ran_ns >= HEAVY_CULPRIT_NS ? 6 : 0;
    __u32 index = pair_row_claim(table, culprit, cell_index, table->n_slots / 8 * n_eighths);
    if (index != NO_ROW)
        return index;
    table->n_refused++;
    return pool ? pair_row_claim(table, pool, cell_index, table->n_slots / 8 * 7) : NO_ROW;
}

/* Returns 0 if there is no room. */
GLOBAL int pair_add(struct switch_cell *cell, __u32 cell_index, __u64 culprit, __u64 ns) {
    struct table *table = cell ? table_of(cell->row.tag, TABLE_PAIRS) : NULL;
    if (!table)
        return 0;
    __u32 index = pair_row_claim(table, culprit, cell_index, PAIRS_FOR_ALL(table->n_slots));
    if (index == NO_ROW)
        index = pair_claim_held_back(table, cell->row.tag, culprit, cell_index);
    *pair_guess(cell, culprit) = index;
    struct switch_pair *pair = row_at(TABLE_PAIRS, index);
    if (!pair)
        return 0;
    pair->ns += ns;
    return 1;
}

static __always_inline void blame_pair(const struct victim *victim, struct switch_cell *cell,
                                       enum switch_pair_kind kind, __u64 culprit, __u64 ns) {
    __u64 id = culprit | (kind == SWITCH_PAIR_THROTTLED ? SWITCH_LIMIT : 0);
    struct switch_pair *pair = row_at(TABLE_PAIRS, *pair_guess(cell, id));
    if (likely(row_has_key((void *)pair, id, victim->cell_index)))
        pair->ns += ns;
    else if (!culprit || !pair_add(cell, victim->cell_index, id, ns))
        cell->unpaired_ns[kind] += ns;
}

static __always_inline void blame_running(const struct victim *victim, struct switch_cell *cell, __u64 running,
                                          __u64 ns) {
    if (running == IDLE_CGROUP)
        cell->idle_ns += ns;
    else if (running == cell->row.id)
        cell->self_ns += ns;
    else
        blame_pair(victim, cell, SWITCH_PAIR_HELD, running, ns);
}

static __always_inline __u64 victim_scaled(const struct victim *victim, __u64 ns) {
    return (ns * victim->scale) >> SCALE_SHIFT;
}
