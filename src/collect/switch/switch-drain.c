#include "collect/switch/switch-drain.h"

#include <string.h>

#include "model/section-blame.h"
#include "model/section-cgroups.h"

_Static_assert(SWITCH_WAIT_BUCKETS == N_WAIT_BUCKETS, "the probe fills the histogram of SECTION_WAITS");

/* One CPU's closed tables, and where they go. */
typedef struct Drain {
    uint32_t cpu;
    struct switch_cell *cells;
    struct switch_pair *pairs;
    const struct switch_report *report;
    SwitchAdvance *advance;
    Cgroups *cgroups;
    Epoch *epoch;
} Drain;

static Drain drain_of(const SwitchTables *tables, uint32_t cpu, unsigned half, Cgroups *cgroups, Epoch *epoch) {
    size_t index = (size_t)cpu * 2 + half;
    return (Drain){
        .cpu = cpu,
        .cells = tables->cells + index * tables->layout.n_cell_slots,
        .pairs = tables->pairs + index * tables->layout.n_pair_slots,
        .report = &tables->reports[cpu],
        .advance = &tables->advances[cpu],
        .cgroups = cgroups,
        .epoch = epoch,
    };
}

/* The cell of what found no room has the id 0. */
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

static void take_off_advance(uint64_t usage[N_USAGE_VALUES], struct switch_progress *advanced) {
    settle(&usage[USAGE_CPU_TIME_NS], &advanced->cpu_time_ns);
    settle(&usage[USAGE_MINOR_FAULTS], &advanced->minor_faults);
    settle(&usage[USAGE_MAJOR_FAULTS], &advanced->major_faults);
}

static int add_cell_usage(const Drain *drain, const struct switch_cell *cell, bool has_advanced_slice) {
    uint64_t usage[N_USAGE_VALUES] = {
        [USAGE_CPU_TIME_NS] = cell->cpu_time_ns,
        [USAGE_RUN_DELAY_NS] = cell->run_delay_ns,
        [USAGE_PCOUNT] = cell->pcount,
        [USAGE_SWITCHES] = cell->switches,
        [USAGE_MIGRATIONS] = cell->migrations,
        [USAGE_MINOR_FAULTS] = cell->minor_faults,
        [USAGE_MAJOR_FAULTS] = cell->major_faults,
        [USAGE_INVOLUNTARY_SWITCHES] = cell->involuntary_switches,
    };
    if (has_advanced_slice)
        take_off_advance(usage, &drain->advance->progress);
    return add_usage(drain, cell->cgroup, usage);
}

/* The slices that ended, less the advance on the first of them, and a new advance on the one in progress. */
static int add_cpu_usage(const Drain *drain) {
    SwitchAdvance *advance = drain->advance;
    const struct switch_report *report = drain->report;
    bool has_cell = false;
    for (uint32_t slot = drain->cells[0].next; slot; slot = drain->cells[slot].next) {
        const struct switch_cell *cell = &drain->cells[slot];
        has_cell |= cell->cgroup == advance->cgroup;
        if (drain->cgroups)
            cgroups_note_activity(drain->cgroups, cell->cgroup, cell->cpu_cgroup);
        if (add_cell_usage(drain, cell, cell->cgroup == advance->cgroup) < 0)
            return -ENOMEM;
    }

    uint64_t usage[N_USAGE_VALUES] = {
        [USAGE_CPU_TIME_NS] = report->progress.cpu_time_ns,
        [USAGE_MINOR_FAULTS] = report->progress.minor_faults,
        [USAGE_MAJOR_FAULTS] = report->progress.major_faults,
    };
    if (report->cgroup == advance->cgroup)
        take_off_advance(usage, &advance->progress);
    if (report->cgroup && drain->cgroups)
        cgroups_note_activity(drain->cgroups, report->cgroup, report->cpu_cgroup);
    if (add_usage(drain, report->cgroup, usage) < 0)
        return -ENOMEM;
    return add_cell_usage(drain, &drain->cells[0], !has_cell);
}

static int add_blame(const Drain *drain, Name victim, BlameKind kind, Name culprit, uint64_t ns) {
    return ns ? table_merge_row(&drain->epoch->tables[SECTION_BLAME], KEYS(victim, kind, culprit), &ns) : 0;
}

/* Takes the pair's part off its cell's run delay. */
static int add_pair(const Drain *drain, const struct switch_pair *pair) {
    struct switch_cell *cell = &drain->cells[pair->owner / SWITCH_PAIR_KINDS];
    bool is_held = pair->owner % SWITCH_PAIR_KINDS == SWITCH_PAIR_HELD;
    uint64_t culprit_id = is_held ? pair->culprit : cgroups_limit_owner(drain->cgroups, pair->culprit);
    Name victim;
    Name culprit = NAME_EMPTY;
    if (name_of(drain, cell->cgroup, &victim) < 0 || (culprit_id && name_of(drain, culprit_id, &culprit) < 0))
        return -ENOMEM;
    uint64_t ns = MIN(pair->ns, cell->run_delay_ns);
    cell->run_delay_ns -= ns;
    if (!is_held && !cgroups_limit_is_readable(drain->cgroups, pair->culprit) &&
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
    if (name_of(drain, cell->cgroup, &victim) < 0 ||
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
    for (uint32_t slot = drain->pairs[0].next; slot; slot = drain->pairs[slot].next)
        if (add_pair(drain, &drain->pairs[slot]) < 0)
            return -ENOMEM;
    uint32_t slot = 0;
    do {
        if (add_cell_waits(drain, &drain->cells[slot]) < 0)
            return -ENOMEM;
        slot = drain->cells[slot].next;
    } while (slot);
    return add_starving(drain);
}

static void finish_cpu(const Drain *drain) {
    uint32_t slot = 0;
    do {
        struct switch_cell *cell = &drain->cells[slot];
        slot = cell->next;
        *cell = (struct switch_cell){0};
    } while (slot);
    do {
        struct switch_pair *pair = &drain->pairs[slot];
        slot = pair->next;
        *pair = (struct switch_pair){0};
    } while (slot);
    *drain->advance = (SwitchAdvance){drain->report->cgroup, drain->report->progress};
}

void switch_discard(SwitchTables *tables, unsigned half) {
    for (uint32_t cpu = 0; cpu < tables->layout.n_cpus; cpu++) {
        Drain drain = drain_of(tables, cpu, half, NULL, NULL);
        finish_cpu(&drain);
    }
}

int switch_drain(SwitchTables *tables, unsigned half, Cgroups *cgroups, Epoch *epoch) {
    int r = 0;
    for (uint32_t cpu = 0; cpu < tables->layout.n_cpus && r >= 0; cpu++) {
        Drain drain = drain_of(tables, cpu, half, cgroups, epoch);
        tables->n_cell_overflows += drain.cells[0].switches || drain.cells[0].pcount;
        tables->n_pair_overflows += drain.pairs[0].ns > 0;
        r = add_cpu_usage(&drain);
    }
    /* Whose limit a throttle was can be told only once all the activity is known. */
    for (uint32_t cpu = 0; cpu < tables->layout.n_cpus && r >= 0 && cgroups; cpu++) {
        Drain drain = drain_of(tables, cpu, half, cgroups, epoch);
        r = add_cpu_waits(&drain);
    }
    switch_discard(tables, half);
    return r;
}
