#include "collect/cgroups/limit-replay.h"

#include <math.h>
#include <string.h>

/* Without a bound, one busy hour would be throttled under the low rungs for days. */
#define BACKLOG_PERIODS 600
/* A cgroup that is throttled for longer is taken to want all that its tasks could use. */
#define SPELL_PERIODS 50
/* Tasks that ran or were throttled for less of a period slept in it. The rest allows for waiting for a CPU. */
#define RESTED_BELOW 0.75
/* So that one busy thread is not throttled by a limit of one CPU. */
#define ROUNDING 0.001
/* A CPU keeps a millisecond of unused quota for the next period, which works as a small burst. */
#define KEPT_QUOTA 0.01
/* Where the high bound is exact, as for a periodic job, its next run may take a little longer. */
#define SPELL_MARGIN 1.04

typedef struct Tally {
    Table *table;
    Name cgroup;
    uint64_t of_all_rungs[N_DEMAND_VALUES]; /* all that most cgroups have */
    bool failed;
} Tally;

void limit_replay_clear(LimitReplay *replay) {
    free(replay->low.backlogs.items);
    free(replay->high.backlogs.items);
    free(replay->spell.items);
    *replay = (LimitReplay){0};
}

bool limit_replay_is_at_rest(const LimitReplay *replay) {
    return replay->low.n_active == 0 && replay->high.n_active == 0 && replay->spell.n == 0;
}

static void count(Tally *tally, size_t column, size_t reach) {
    if (reach == 0)
        return;
    uint64_t *values =
        reach == N_RUNGS ? tally->of_all_rungs : table_row(tally->table, KEYS(tally->cgroup, (uint32_t)reach));
    if (values)
        values[column]++;
    tally->failed |= !values;
}

static void serve(Ladder *ladder, double work, bool is_high, Tally *tally) {
    unsigned n_before = (unsigned)ladder->backlogs.n, n_active = work > 0 ? N_RUNGS : n_before;
    unsigned n_throttled = 0, n_beyond_burst = 0;
    ladder->backlogs.n = 0;
    for (unsigned rung = 0; n_active > 0 && rung < N_RUNGS; rung++) {
        double quota = rung_cpus(rung), backlog = (rung < n_before ? ladder->backlogs.items[rung] : 0) + work - quota;
        if (backlog <= ROUNDING * quota)
            break;
        n_throttled += backlog > KEPT_QUOTA;
        /* A burst is a loan of up to one quota, so it is used up exactly where the backlog would be more. */
        n_beyond_burst += backlog > quota;
        if (ARRAY_APPEND(ladder->backlogs, fmin(backlog, BACKLOG_PERIODS * quota)) < 0) {
            tally->failed = true;
            break;
        }
    }
    /* The kernel's timer runs for one more period after the last in which the group ran, and counts that too. */
    count(tally, is_high ? DEMAND_HIGH_PERIODS : DEMAND_LOW_PERIODS, MAX(n_active, ladder->n_active));
    count(tally, is_high ? DEMAND_HIGH_THROTTLED : DEMAND_LOW_THROTTLED, n_throttled);
    count(tally, DEMAND_THROTTLED_WITH_BURST, is_high ? n_beyond_burst : 0);
    ladder->n_active = n_active;
}

static int compare_uses(const void *left, const void *right) {
    return COMPARE(*(const float *)left, *(const float *)right);
}

/* What most periods outside spells have at least. A mean would have in it the bursts that just escaped throttling. */
static double steady_use(const LimitReplay *replay) {
    float uses[CALM_PERIODS];
    memcpy(uses, replay->calm, sizeof uses);
    qsort(uses, CALM_PERIODS, sizeof *uses, compare_uses);
    return uses[CALM_PERIODS / 2 - 1];
}

/* The steady use is taken to go on arriving throughout. All the rest comes first. */
static void serve_spell(LimitReplay *replay, double work, Tally *tally) {
    double steady = steady_use(replay);
    work *= SPELL_MARGIN;
    for (size_t i = 0; i < replay->spell.n; i++) {
        double to_come = steady * (double)(replay->spell.n - 1 - i);
        double part = fmin(replay->spell.items[i], fmax(work - to_come, fmin(steady, work)));
        serve(&replay->high, part, true, tally);
        work -= i == 0 && replay->shared_use > 0 ? fmin(part, replay->shared_use) : part;
    }
    replay->spell.n = 0;
    replay->spell_work = replay->shared_use = 0;
}

/* Nothing was left to do at some time in the last period. Its work may belong to either side, so both get it.
 * The new spell may have begun in that period or in the next, so it is served as if in both. */
static void split_spell(LimitReplay *replay, Tally *tally) {
    replay->spell.n--;
    serve_spell(replay, replay->spell_work, tally);
    replay->spell.items[replay->spell.n++] = replay->last.wanted;
    replay->spell_work = replay->shared_use = replay->last.used;
}

/* A spell ends with the first period that has no throttle, in which the last of its work may be done. */
static void serve_early(LimitReplay *replay, Period period, Tally *tally) {
    bool is_throttled = period.wanted > period.used;
    bool is_new_work = is_throttled || period.used > replay->last.used;
    if (is_new_work && replay->spell.n > 1 && replay->last.wanted < RESTED_BELOW)
        split_spell(replay, tally);
    /* The period before a spell may hold the start of its work, so one is calm only once the next is too. */
    if (!is_throttled && replay->last.wanted == replay->last.used)
        replay->calm[replay->n_calm++ % CALM_PERIODS] = (float)replay->last.used;
    replay->last = period;
    replay->spell_is_endless &= is_throttled;
    if (replay->spell_is_endless || (!is_throttled && replay->spell.n == 0)) {
        serve(&replay->high, period.wanted, true, tally);
        return;
    }
    tally->failed |= ARRAY_APPEND(replay->spell, period.wanted) < 0;
    replay->spell_work += period.used;
    replay->spell_is_endless = is_throttled && replay->spell.n == SPELL_PERIODS;
    if (!is_throttled || replay->spell_is_endless)
        serve_spell(replay, is_throttled ? INFINITY : replay->spell_work, tally);
}

int limit_replay(LimitReplay *replay, const Period *periods, size_t n_periods, Name cgroup, Table *demand) {
    Tally tally = {demand, cgroup};
    for (const Period *period = periods; period < periods + n_periods; period++) {
        /* Our periods are not the kernel's, so one can hold both a quota and the work that the last left over. */
        double mean = (replay->spell_work + period->used) / (double)(replay->spell.n + 1);
        serve(&replay->low, fmin(period->used, mean), false, &tally);
        serve_early(replay, *period, &tally);
    }
    if (tally.of_all_rungs[DEMAND_LOW_PERIODS] || tally.of_all_rungs[DEMAND_HIGH_PERIODS])
        tally.failed |= table_merge_row(demand, KEYS(cgroup, N_RUNGS), tally.of_all_rungs) < 0;
    return tally.failed ? -ENOMEM : 0;
}
