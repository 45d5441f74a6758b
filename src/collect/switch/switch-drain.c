#include "collect/switch/switch-drain.h"

#include <string.h>

#include "collect/switch/switch-threads.h"
#include "model/section-blame.h"
#include "model/section-cgroups.h"

_Static_assert(SWITCH_WAIT_BUCKETS == N_WAIT_BUCKETS, "the probe fills the histogram of SECTION_WAITS");

/* One CPU's closed tables, and where they go. */
typedef struct Drain {
    uint32_t cpu;
    struct table *cell_table;
    struct table *pair_table;
    struct switch_cell *cells;
    struct switch_pair *pairs;
    const struct switch_report *report;
    SwitchAdvance *advance;
    uint64_t opened_ns;
    Cgroups *cgroups;
    Epoch *epoch;
} Drain;

static Drain drain_of(const SwitchDrain *state, uint32_t cpu, unsigned half, Cgroups *cgroups, Epoch *epoch) {
    struct table *cells = switch_table(state->tables, cpu, half, TABLE_CELLS);
    struct table *pairs = switch_table(state->tables, cpu, half, TABLE_PAIRS);
    return (Drain){
        .cpu = cpu,
        .cell_table = cells,
        .pair_table = pairs,
        .cells = switch_table_rows(state->tables, cells, TABLE_CELLS),
        .pairs = switch_table_rows(state->tables, pairs, TABLE_PAIRS),
        .report = &state->reports[cpu],
        .advance = &state->advances[cpu],
        .opened_ns = state->opened_ns,
        .cgroups = cgroups,
        .epoch = epoch,
    };
}

/* A culprit that is not known has the id 0. */
static int name_of(const Drain *drain, uint64_t cgroup, Name *ret) {
    return cgroup ? cgroups_name(drain->cgroups, drain->epoch, cgroup, ret)
                  : names_add(&drain->epoch->names, CGROUP_OTHER, ret);
}

static int add_usage(const Drain *drain, uint64_t cgroup, const uint64_t usage[N_USAGE_VALUES]) {
    static const uint64_t nothing[N_USAGE_VALUES];
    if (memcmp(usage, nothing, sizeof nothing) == 0)
        return 0;
    uint64_t cpu_values[N_CPUS_VALUES] = {0};
    memcpy(cpu_values, usage, sizeof nothing);
    Table *tables = drain->epoch->tables;
    if (table_merge_row(&tables[SECTION_CPUS], KEYS(drain->cpu), cpu_values) < 0)
        return -ENOMEM;
    Name name;
    if (drain->cgroups &&
        (name_of(drain, cgroup, &name) < 0 || table_merge_row(&tables[SECTION_CGROUPS], KEYS(name), usage) < 0 ||
         table_merge_row(&tables[SECTION_CELLS], KEYS(name, drain->cpu), usage) < 0))
        return -ENOMEM;
    return 0;
}

static void settle(uint64_t *value, __u64 *advanced) {
    uint64_t common = MIN(*value, *advanced);
    *value -= common;
    *advanced -= common;
}

static void take_off_advance(uint64_t usage[N_USAGE_VALUES], SwitchAdvance *advance) {
    settle(&usage[USAGE_CPU_TIME_NS], &advance->progress.cpu_time_ns);
    settle(&usage[USAGE_MINOR_FAULTS], &advance->progress.minor_faults);
    settle(&usage[USAGE_MAJOR_FAULTS], &advance->progress.major_faults);
    settle(&usage[USAGE_IRQ_NS], &advance->interrupts.irq_ns);
    settle(&usage[USAGE_SOFTIRQ_NS], &advance->interrupts.softirq_ns);
    settle(&usage[USAGE_STOLEN_NS], &advance->interrupts.steal_ns);
}

static int add_cell_usage(const Drain *drain, const struct switch_cell *cell) {
    uint64_t usage[N_USAGE_VALUES] = {
        [USAGE_CPU_TIME_NS] = cell->cpu_time_ns,
        [USAGE_RUN_DELAY_NS] = cell->run_delay_ns,
        [USAGE_PCOUNT] = cell->pcount,
        [USAGE_SWITCHES] = cell->switches,
        [USAGE_MIGRATIONS] = cell->migrations,
        [USAGE_MINOR_FAULTS] = cell->minor_faults,
        [USAGE_MAJOR_FAULTS] = cell->major_faults,
        [USAGE_INVOLUNTARY_SWITCHES] = cell->involuntary_switches,
        [USAGE_IRQ_NS] = cell->interrupts.irq_ns,
        [USAGE_SOFTIRQ_NS] = cell->interrupts.softirq_ns,
        [USAGE_STOLEN_NS] = cell->interrupts.steal_ns,
        [USAGE_BLOCKED_IO_NS] = cell->blocked_io_ns,
        [USAGE_BLOCKED_MEMORY_NS] = cell->blocked_memory_ns,
        [USAGE_HIDDEN_WAIT_NS] = cell->hidden_ns,
        [USAGE_SOFTIRQ_WAIT_NS] = cell->softirq_wait_ns,
        [USAGE_BACKGROUND_WAIT_NS] = cell->background_ns,
    };
    uint64_t id = cell->row.id & ~SWITCH_POOL;
    if (drain->cgroups && cgroups_is_idle(drain->cgroups, id, cell->cpu_cgroup))
        usage[USAGE_BACKGROUND_WAIT_NS] = cell->run_delay_ns - cell->asleep_ns;
    if (drain->cgroups && cgroups_note_use(drain->cgroups, id, drain->cpu, &cell->use) < 0)
        return -ENOMEM;
    if (cell->row.id == drain->advance->cgroup)
        take_off_advance(usage, drain->advance);
    return add_usage(drain, cell->row.id, usage);
}

static int note_slice_in_progress(const Drain *drain) {
    const struct switch_report *report = drain->report;
    struct period_use use = {0};
    uint64_t began_ns = report->closed_ns - MIN(report->progress.cpu_time_ns, report->closed_ns);
    period_use_add(&use, MAX(began_ns, drain->opened_ns), report->closed_ns, false);
    cgroups_note_activity(drain->cgroups, report->cgroup, report->cpu_cgroup);
    return cgroups_note_use(drain->cgroups, report->cgroup, drain->cpu, &use);
}

/* The slices that ended, less the advance on the first of them, and a new advance on the one in progress. */
static int add_cpu_usage(const Drain *drain) {
    SwitchAdvance *advance = drain->advance;
    const struct switch_report *report = drain->report;
    for (size_t slot = 0; slot < drain->cell_table->n_used; slot++) {
        const struct switch_cell *cell = &drain->cells[slot];
        if (drain->cgroups)
            cgroups_note_activity(drain->cgroups, cell->row.id & ~SWITCH_POOL, cell->cpu_cgroup);
        if (add_cell_usage(drain, cell) < 0)
            return -ENOMEM;
    }

    uint64_t usage[N_USAGE_VALUES] = {
        [USAGE_CPU_TIME_NS] = report->progress.cpu_time_ns,   [USAGE_MINOR_FAULTS] = report->progress.minor_faults,
        [USAGE_MAJOR_FAULTS] = report->progress.major_faults, [USAGE_IRQ_NS] = report->interrupts.irq_ns,
        [USAGE_SOFTIRQ_NS] = report->interrupts.softirq_ns,   [USAGE_STOLEN_NS] = report->interrupts.steal_ns,
    };
    if (report->cgroup == advance->cgroup)
        take_off_advance(usage, advance);
    if (report->cgroup && drain->cgroups && note_slice_in_progress(drain) < 0)
        return -ENOMEM;
    return add_usage(drain, report->cgroup, usage);
}

static int add_blame(const Drain *drain, Name victim, BlameKind kind, Name culprit, uint64_t ns) {
    return ns ? table_merge_row(&drain->epoch->tables[SECTION_BLAME], KEYS(victim, kind, culprit), &ns) : 0;
}

/* Takes the pair's part off its cell's run delay. */
static int add_pair(const Drain *drain, const struct switch_pair *pair) {
    struct switch_cell *cell = &drain->cells[pair->row.tag - drain->cell_table->first];
    bool is_held = !(pair->row.id & SWITCH_LIMIT);
    uint64_t id = pair->row.id & ~SWITCH_LIMIT;
    uint64_t culprit_id = is_held ? id : cgroups_limit_owner(drain->cgroups, id);
    Name victim;
    Name culprit = NAME_EMPTY;
    if (name_of(drain, cell->row.id, &victim) < 0 || (culprit_id && name_of(drain, culprit_id, &culprit) < 0))
        return -ENOMEM;
    uint64_t ns = MIN(pair->ns, cell->run_delay_ns);
    cell->run_delay_ns -= ns;
    if (!is_held && !cgroups_limit_is_readable(drain->cgroups, id) &&
        table_merge_row(&drain->epoch->tables[SECTION_THROTTLING], KEYS(culprit ?: victim),
                        (uint64_t[N_THROTTLING_VALUES]){[THROTTLING_UNREAD_NS] = ns}) < 0)
        return -ENOMEM;
    return add_blame(drain, victim, is_held ? BLAME_HELD : BLAME_THROTTLED, culprit, ns);
}

static int add_cell_waits(const Drain *drain, const struct switch_cell *cell) {
    if (!cell->run_delay_ns && !cell->pcount)
        return 0;
    Name victim;
    Name other = NAME_EMPTY;
    Name deadline = NAME_EMPTY;
    if (name_of(drain, cell->row.id, &victim) < 0 ||
        (cell->deadline_ns && names_add(&drain->epoch->names, CULPRIT_DEADLINE, &deadline) < 0) ||
        (cell->unpaired_ns[SWITCH_PAIR_HELD] && name_of(drain, 0, &other) < 0))
        return -ENOMEM;
    const struct {
        BlameKind kind;
        Name culprit;
        uint64_t ns;
    } parts[] = {
        {BLAME_HELD, victim, cell->self_ns},
        {BLAME_HELD, other, cell->unpaired_ns[SWITCH_PAIR_HELD]},
        {BLAME_THROTTLED, NAME_EMPTY, cell->unpaired_ns[SWITCH_PAIR_THROTTLED]},
        {BLAME_THROTTLED, deadline, cell->deadline_ns},
        {BLAME_IDLE, NAME_EMPTY, cell->idle_ns},
        {BLAME_ASLEEP, NAME_EMPTY, cell->asleep_ns},
        {BLAME_UNATTRIBUTED, NAME_EMPTY, UINT64_MAX},
    };
    uint64_t left_ns = cell->run_delay_ns;
    for (size_t i = 0; i < N_ELEMENTS(parts); i++) {
        uint64_t ns = MIN(parts[i].ns, left_ns);
        left_ns -= ns;
        if (add_blame(drain, victim, parts[i].kind, parts[i].culprit, ns) < 0 ||
            (parts[i].kind == BLAME_ASLEEP && ns > 0 &&
             table_merge_row(&drain->epoch->tables[SECTION_CPUS], KEYS(drain->cpu),
                             (uint64_t[N_CPUS_VALUES]){[CPUS_ASLEEP_NS] = ns}) < 0))
            return -ENOMEM;
    }

    if (!cell->pcount)
        return 0;
    uint64_t *waits = table_row(&drain->epoch->tables[SECTION_WAITS], KEYS(victim));
    if (!waits)
        return -ENOMEM;
    waits[WAITS_LONGEST_NS] = MAX(waits[WAITS_LONGEST_NS], cell->longest_wait_ns);
    for (size_t i = 0; i < N_WAIT_BUCKETS; i++)
        waits[WAITS_FIRST_BUCKET + i] += cell->waits[i];
    return 0;
}

static int add_starving(const Drain *drain) {
    const struct switch_report *report = drain->report;
    for (size_t i = 0; i < SWITCH_STARVING_LIMIT && report->starving[i].cgroup; i++) {
        Name victim;
        Name running;
        uint64_t waited_ns = report->starving[i].waited_ns;
        if (name_of(drain, report->starving[i].cgroup, &victim) < 0 || name_of(drain, report->cgroup, &running) < 0 ||
            table_merge_row(&drain->epoch->tables[SECTION_STARVING], KEYS(victim, running), &waited_ns) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_cpu_waits(const Drain *drain) {
    for (size_t slot = 0; slot < drain->pair_table->n_used; slot++)
        if (add_pair(drain, &drain->pairs[slot]) < 0)
            return -ENOMEM;
    for (size_t slot = 0; slot < drain->cell_table->n_used; slot++)
        if (add_cell_waits(drain, &drain->cells[slot]) < 0)
            return -ENOMEM;
    return add_starving(drain);
}

void switch_discard(SwitchDrain *state, unsigned half) {
    const SwitchTables *tables = state->tables;
    for (uint32_t cpu = 0; cpu < tables->n_cpus; cpu++) {
        switch_table_empty(tables, switch_table(tables, cpu, half, TABLE_CELLS), TABLE_CELLS);
        switch_table_empty(tables, switch_table(tables, cpu, half, TABLE_PAIRS), TABLE_PAIRS);
        switch_table_empty(tables, switch_table(tables, cpu, half, TABLE_THREADS), TABLE_THREADS);
        switch_table_empty(tables, switch_table(tables, cpu, half, TABLE_LONGEST), TABLE_LONGEST);
        const struct switch_report *report = &state->reports[cpu];
        state->advances[cpu] = (SwitchAdvance){report->cgroup, report->progress, report->interrupts};
    }
    state->opened_ns = state->reports[0].closed_ns;
}

int switch_drain(SwitchDrain *state, unsigned half, Cgroups *cgroups, Epoch *epoch) {
    int r = 0;
    for (uint32_t cpu = 0; cpu < state->tables->n_cpus && r >= 0; cpu++) {
        Drain drain = drain_of(state, cpu, half, cgroups, epoch);
        state->n_cell_overflows += drain.cell_table->n_refused > 0;
        state->n_pair_overflows += drain.pair_table->n_refused > 0;
        r = add_cpu_usage(&drain);
    }
    /* Whose limit a throttle was can be told only once all the activity is known. */
    for (uint32_t cpu = 0; cpu < state->tables->n_cpus && r >= 0 && cgroups; cpu++) {
        Drain drain = drain_of(state, cpu, half, cgroups, epoch);
        r = add_cpu_waits(&drain);
        if (r >= 0)
            r = switch_threads_add(state->tables, cpu, half, state->wall_offset_ns, cgroups, epoch);
    }
    if (r >= 0 && cgroups)
        r = cgroups_add_demand(cgroups, state->opened_ns, state->reports[0].closed_ns, epoch);
    switch_discard(state, half);
    return r;
}
