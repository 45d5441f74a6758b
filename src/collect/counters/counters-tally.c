#include "collect/counters/counters-tally.h"

#include "base/array.h"
#include "base/clock.h"
#include "collect/counters/counters-problems.h"
#include "model/section-cgroups.h"
#include "model/section-counters.h"
#include "model/section-facts.h"

/* A stopwatch this close to the measured time never stopped: the rest is jitter between two clocks. */
#define UNBROKEN_SHARE 0.998
/* An event that should be common, and counts nothing in this much work, has died, as after a live migration. */
#define DEADLY_SILENCE_NS (100 * NS_PER_MS)

/* One group on one CPU. */
typedef struct CpuTotals {
    uint64_t measured_ns;
    uint64_t stopwatch_ns;
    uint64_t busy_ns;
    uint64_t busy_unseen_ns;
    bool has_overflowed;
    uint64_t values[PLAN_GROUP_EVENT_LIMIT][N_COUNT_VALUES];
} CpuTotals;

typedef struct GroupTally {
    const CounterTally *tally;
    Epoch *epoch;
    size_t g;
    CpuTotals *cpus;
    Name events[PLAN_GROUP_EVENT_LIMIT];
    bool is_usable[PLAN_GROUP_EVENT_LIMIT];
} GroupTally;

struct counter_cell *counter_cells_add(CounterCells *cells, struct counter_cell_key key) {
    if (ARRAY_RESERVE(cells->items, cells->capacity, cells->n + 1) < 0)
        return NULL;
    cells->items[cells->n] = (CountedCell){.key = key};
    return &cells->items[cells->n++].booked;
}

void counter_cells_clear(CounterCells *cells) {
    free(cells->items);
    *cells = (CounterCells){0};
}

static uint64_t in_stopwatch_time(const CounterTally *tally, uint64_t ns) {
    return (uint64_t)((double)ns * tally->clock_ratio);
}

/* NULL for a cell that is none of the group's business. */
static const Placement *placement_of(const GroupTally *work, const CountedCell *cell) {
    const CounterSet *set = work->tally->set;
    uint32_t cpu = cell->key.cpu;
    if (cpu >= set->n_cpus || !set->cpus[cpu].was_counting || cell->booked.ran_ns == 0)
        return NULL;
    return set->cpus[cpu].placements[work->g].is_wanted ? &set->cpus[cpu].placements[work->g] : NULL;
}

static uint64_t measured_ns(const GroupTally *work, const CountedCell *cell, const Placement *placement) {
    const CounterTally *tally = work->tally;
    bool holds = placement->n_slots > 0 && cell->booked.setup == tally->set->cpus[cell->key.cpu].setup;
    return holds ? in_stopwatch_time(tally, cell->booked.measured_ns) : 0;
}

/* Software events run whenever they are measured. */
static uint64_t stopwatch_ns(const GroupTally *work, const CountedCell *cell, const Placement *placement) {
    uint64_t measured = measured_ns(work, cell, placement);
    if (measured == 0 || !work->tally->set->groups[work->g].planned->pmu)
        return measured;
    return cell->booked.counts[placement->first_slot + placement->n_slots - 1];
}

static uint64_t running_ns(const GroupTally *work, const CountedCell *cell, const Placement *placement) {
    const CpuTotals *cpu = &work->cpus[cell->key.cpu];
    /* A hypervisor's pause in the reading between two epochs moves stopwatch time from the later to the earlier. */
    if ((double)(cpu->stopwatch_ns + placement->stopwatch_lead_ns) >= UNBROKEN_SHARE * (double)cpu->measured_ns)
        return measured_ns(work, cell, placement);
    return stopwatch_ns(work, cell, placement);
}

/* Adds up each CPU's times, and settles which events are dead. */
static void survey(GroupTally *work) {
    const CounterCells *cells = work->tally->cells;
    CountedGroup *group = &work->tally->set->groups[work->g];
    bool has_counted[PLAN_GROUP_EVENT_LIMIT] = {0};
    uint64_t work_ns[PLAN_GROUP_EVENT_LIMIT] = {0};

    for (size_t i = 0; i < cells->n; i++) {
        const CountedCell *cell = &cells->items[i];
        const Placement *placement = placement_of(work, cell);
        if (!placement)
            continue;
        uint64_t ran_ns = stopwatch_ns(work, cell, placement);
        work->cpus[cell->key.cpu].measured_ns += measured_ns(work, cell, placement);
        work->cpus[cell->key.cpu].stopwatch_ns += ran_ns;
        for (size_t member = 0; ran_ns > 0 && member < group->planned->n_events; member++) {
            if (placement->slots[member] < 0)
                continue;
            has_counted[member] |= cell->booked.counts[placement->slots[member]] > 0;
            work_ns[member] += cell->cgroup != NAME_EMPTY ? ran_ns : 0;
        }
    }
    for (size_t member = 0; group->planned->pmu && member < group->planned->n_events; member++) {
        if (has_counted[member])
            group->is_dead[member] = false;
        else if (work_ns[member] >= DEADLY_SILENCE_NS && !group->planned->events[member].may_be_zero)
            group->is_dead[member] = true;
    }
}

static int add_event(Epoch *epoch, const char *event, const char *problem, Name *ret) {
    Name problem_name = NAME_EMPTY;
    int r = names_add(&epoch->names, event, ret);
    if (r >= 0 && problem)
        r = names_add(&epoch->names, problem, &problem_name);
    if (r < 0)
        return r;

    Table *events = &epoch->tables[SECTION_EVENTS];
    uint64_t *values = table_row(events, KEYS(*ret, problem_name));
    if (!values)
        return -ENOMEM;
    values[EVENT_HELD_NS] = events->covered_ns = MAX(epoch->header.covered_ns, (uint64_t)1);
    return 0;
}

static int add_to_cgroup(GroupTally *work, size_t member, Name cgroup, uint32_t cpu, const uint64_t *values) {
    Table *tables = work->epoch->tables;
    int r = table_merge_row(&tables[SECTION_COUNT_CELLS], KEYS(work->events[member], cgroup, cpu), values);
    return r < 0 ? r : table_merge_row(&tables[SECTION_COUNTS_BY_CGROUP], KEYS(work->events[member], cgroup), values);
}

/* An event with a problem gets rows too, which say for how long it was not counted. */
static int add_cell(GroupTally *work, const CountedCell *cell, const Placement *placement) {
    uint32_t cpu = cell->key.cpu;
    uint64_t enabled_ns = in_stopwatch_time(work->tally, cell->booked.ran_ns),
             ran_ns = running_ns(work, cell, placement);
    Name cgroup = cell->cgroup;

    work->cpus[cpu].has_overflowed |= cell->key.cgroup_id == COUNTER_CGROUP_OTHER;
    if (cgroup != NAME_EMPTY) {
        work->cpus[cpu].busy_ns += enabled_ns;
        work->cpus[cpu].busy_unseen_ns += ran_ns ? 0 : enabled_ns;
    }
    for (size_t member = 0; member < work->tally->set->groups[work->g].planned->n_events; member++) {
        int slot = work->is_usable[member] ? placement->slots[member] : -1;
        uint64_t values[N_COUNT_VALUES];
        count_scale(slot < 0 ? 0 : cell->booked.counts[slot], enabled_ns, slot < 0 ? 0 : ran_ns, values);
        values_merge(&counts_by_cpu_schema, work->cpus[cpu].values[member], values);
        if (cgroup != NAME_EMPTY && add_to_cgroup(work, member, cgroup, cpu, values) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool went_uncounted(const GroupTally *work, uint32_t cpu) {
    const CounterSet *set = work->tally->set;
    return cpu < set->n_cpus && !set->cpus[cpu].was_counting && set->cpus[cpu].placements[work->g].is_wanted;
}

/* The part of a cgroup's time on a CPU that has no count: the CPU was not counting, or its table was full. */
static uint64_t uncounted_ns(const GroupTally *work, Name cgroup, uint32_t cpu, uint64_t cpu_time_ns) {
    if (went_uncounted(work, cpu))
        return cpu_time_ns;
    if (cpu >= work->tally->set->n_cpus || !work->cpus[cpu].has_overflowed)
        return 0;
    const uint64_t *counted = table_find(&work->epoch->tables[SECTION_COUNT_CELLS], KEYS(work->events[0], cgroup, cpu));
    uint64_t rest_ns = cpu_time_ns - MIN(cpu_time_ns, counted ? counted[COUNT_ENABLED_NS] : 0);
    /* The two times are from different clocks. */
    return rest_ns > cpu_time_ns / 10 ? rest_ns : 0;
}

static int add_uncounted_time(GroupTally *work) {
    size_t n_members = work->tally->set->plan.groups[work->g].n_events;
    const Table *usage = &work->epoch->tables[SECTION_CELLS];
    for (size_t row = 0; row < usage->n_rows; row++) {
        const uint32_t *keys = table_keys(usage, row);
        uint64_t values[N_COUNT_VALUES];
        uint64_t ns =
            uncounted_ns(work, keys[CELL_KEY_CGROUP], keys[CELL_KEY_CPU], table_values(usage, row)[USAGE_CPU_TIME_NS]);
        count_scale(0, ns, 0, values);
        for (size_t member = 0; ns > 0 && member < n_members; member++)
            if (add_to_cgroup(work, member, keys[CELL_KEY_CGROUP], keys[CELL_KEY_CPU], values) < 0)
                return -ENOMEM;
    }

    const Table *topology = &work->epoch->tables[SECTION_TOPOLOGY];
    for (size_t row = 0; row < topology->n_rows; row++) {
        uint32_t cpu = table_keys(topology, row)[TOPOLOGY_KEY_CPU];
        for (size_t member = 0; went_uncounted(work, cpu) && member < n_members; member++)
            count_scale(0, table_values(topology, row)[TOPOLOGY_ONLINE_NS], 0, work->cpus[cpu].values[member]);
    }
    return 0;
}

static int add_cpu(GroupTally *work, uint32_t cpu) {
    CpuTotals *totals = &work->cpus[cpu];
    work->tally->set->cpus[cpu].placements[work->g].stopwatch_lead_ns =
        totals->stopwatch_ns - MIN(totals->stopwatch_ns, totals->measured_ns);
    for (size_t member = 0; member < work->tally->set->groups[work->g].planned->n_events; member++) {
        uint64_t *values = totals->values[member];
        if (values[COUNT_ENABLED_NS] == 0)
            continue;
        /* Idle time says nothing about work that went unseen, nor the reverse: only the share of the work counts. */
        if (totals->busy_ns > 0 && values[COUNT_RUNNING_NS] > 0)
            values[COUNT_UNSEEN_NS] =
                (uint64_t)((double)totals->busy_unseen_ns / (double)totals->busy_ns * (double)values[COUNT_ENABLED_NS]);
        if (table_merge_row(&work->epoch->tables[SECTION_COUNTS_BY_CPU], KEYS(work->events[member], cpu), values) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_group(const CounterTally *tally, size_t g, Epoch *epoch) {
    const CounterSet *set = tally->set;
    AUTO_FREE CpuTotals *cpus = calloc(set->n_cpus, sizeof *cpus);
    if (!cpus)
        return -ENOMEM;
    GroupTally work = {.tally = tally, .epoch = epoch, .g = g, .cpus = cpus};
    survey(&work);

    int r = 0;
    for (size_t member = 0; r >= 0 && member < set->plan.groups[g].n_events; member++) {
        const char *problem = counter_problem(set, g, member);
        work.is_usable[member] = !problem;
        r = add_event(epoch, set->plan.groups[g].events[member].name, problem, &work.events[member]);
    }
    for (size_t i = 0; r >= 0 && i < tally->cells->n; i++) {
        const CountedCell *cell = &tally->cells->items[i];
        const Placement *placement = placement_of(&work, cell);
        if (placement)
            r = add_cell(&work, cell, placement);
    }
    if (r >= 0)
        r = add_uncounted_time(&work);
    for (uint32_t cpu = 0; r >= 0 && cpu < set->n_cpus; cpu++)
        r = add_cpu(&work, cpu);
    return r;
}

static int name_cell(const CounterTally *tally, CountedCell *cell, Epoch *epoch) {
    uint64_t id = cell->key.cgroup_id;
    if (!tally->name_cgroup || id == COUNTER_CGROUP_IDLE || cell->booked.ran_ns == 0)
        return 0;
    if (id == COUNTER_CGROUP_OTHER)
        return names_add(&epoch->names, CGROUP_OTHER, &cell->cgroup);
    return tally->name_cgroup(tally->context, id, epoch, &cell->cgroup);
}

int counters_tally(const CounterTally *tally, Epoch *epoch) {
    const Plan *plan = &tally->set->plan;
    int r = 0;
    for (size_t i = 0; r >= 0 && i < tally->cells->n; i++)
        r = name_cell(tally, &tally->cells->items[i], epoch);
    for (size_t g = 0; r >= 0 && g < plan->n_groups; g++)
        r = add_group(tally, g, epoch);
    for (size_t i = 0; r >= 0 && i < plan->skipped.n; i++)
        r = add_event(epoch, plan->skipped.items[i].name, plan->skipped.items[i].text, &(Name){0});
    if (r < 0 || plan->n_groups == 0)
        return r;

    epoch->tables[SECTION_COUNTS_BY_CPU].covered_ns = epoch->header.covered_ns;
    if (tally->name_cgroup) {
        epoch->tables[SECTION_COUNTS_BY_CGROUP].covered_ns = epoch->header.covered_ns;
        epoch->tables[SECTION_COUNT_CELLS].covered_ns = epoch->header.covered_ns;
    }
    return 0;
}
