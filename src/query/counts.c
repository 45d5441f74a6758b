#include "query/counts.h"

#include "format/perf-stat.h"
#include "metric/machine.h"
#include "model/section-cgroups.h"

#define NO_KEY SIZE_MAX

/* Where a section has its keys. */
typedef struct Layout {
    Section section;
    size_t event_key;
    size_t cgroup_key;
    size_t cpu_key;
} Layout;

typedef struct Sources {
    Layout hook;
    Layout counters;
} Sources;

static const Sources by_cpu = {{SECTION_CPUS, NO_KEY, NO_KEY, 0},
                               {SECTION_COUNTS_BY_CPU, COUNT_KEY_EVENT, NO_KEY, COUNT_KEY_CPU}};
static const Sources by_cgroup = {{SECTION_CGROUPS, NO_KEY, 0, NO_KEY},
                                  {SECTION_COUNTS_BY_CGROUP, COUNT_KEY_EVENT, COUNT_KEY_CGROUP, NO_KEY}};
static const Sources by_both = {{SECTION_CELLS, NO_KEY, CELL_KEY_CGROUP, CELL_KEY_CPU},
                                {SECTION_COUNT_CELLS, COUNT_KEY_EVENT, COUNT_KEY_CGROUP, COUNT_KEY_CELL_CPU}};

typedef struct Adder {
    Counts *counts;
    Names cgroups;           /* numbered in the order of counts->cgroups, from 1 */
    size_t system;           /* the index of WHOLE_SYSTEM, or NO_ROW */
    size_t *column_plus_one; /* by Name */
    char path[NAME_LENGTH_LIMIT + 1];
} Adder;

static SectionMask sources_mask(const Sources *sources) {
    return SECTION_BIT(sources->hook.section) | SECTION_BIT(sources->counters.section);
}

SectionMask counts_sections(CpuGrouping grouping, bool with_cgroups) {
    SectionMask sections = SECTION_BIT(SECTION_FACTS) | SECTION_BIT(SECTION_TOPOLOGY) | SECTION_BIT(SECTION_EVENTS);
    sections |= sources_mask(&by_cpu);
    if (with_cgroups)
        sections |= sources_mask(&by_cgroup) | SECTION_BIT(SECTION_CGROUP_INFO);
    return with_cgroups && grouping != GROUP_ALL_CPUS ? sections | sources_mask(&by_both) : sections;
}

CpuGrouping counts_own_grouping(const Epoch *epoch) {
    const char *name = facts_get(epoch, FACT_PERF_STAT_ROWS);
    CpuGrouping grouping = 0;
    while (grouping < GROUP_ALL_CPUS && (!name || strcmp(name, cpu_grouping_name(grouping)) != 0))
        grouping++;
    return grouping;
}

void counts_clear(Counts *counts) {
    count_columns_clear(&counts->columns);
    catalogue_clear(&counts->catalogue);
    cpu_groups_clear(&counts->cpu_groups);
    free(counts->cells);
    *counts = (Counts){0};
}

size_t counts_row(const Counts *counts, size_t cgroup, const CpuGroup *cpus) {
    size_t group = cpu_groups_find(&counts->cpu_groups, cpus);
    return group == NO_GROUP ? NO_ROW : cgroup * counts->cpu_groups.n_groups + group;
}

static int load_catalogue(Counts *counts, const MachineHints *hints, Error *error) {
    CpuId cpuid = hints->cpuid;
    const char *recorded = counts->is_saved ? getenv("PERF_CPUID") : facts_get(counts->epoch, FACT_CPUID);
    int r = !cpuid.text[0] && recorded && *recorded ? cpuid_parse(recorded, &cpuid, error) : 0;
    if (r >= 0)
        r = catalogue_load(&counts->catalogue, &cpuid, error);
    if (r < 0 || !hints->pmu_events)
        return r;
    r = catalogue_load_path(&counts->catalogue, hints->pmu_events, error);
    if (r == -ENODEV && !cpuid.text[0])
        error_write(error, 0, "%s; name it with --cpuid", error->message);
    return r;
}

static int group_cpus(Counts *counts, Error *error) {
    static const Section sections[] = {SECTION_TOPOLOGY, SECTION_CPUS, SECTION_COUNTS_BY_CPU};
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    for (size_t i = 0; i < N_ELEMENTS(sections); i++)
        if (section_add_cpus(counts->epoch, sections[i], &cpus) < 0)
            return error_no_memory(error);

    if (counts->grouping == GROUP_ALL_CPUS) {
        counts->cpu_groups = (CpuGroups){calloc(1, sizeof(CpuGroup)), 1};
        if (!counts->cpu_groups.groups)
            return error_no_memory(error);
        /* perf does not say how many CPUs its totals are for. */
        if (!counts->is_saved || counts_own_grouping(counts->epoch) != GROUP_ALL_CPUS)
            counts->cpu_groups.groups->n_cpus = (uint32_t)cpuset_count(&cpus);
        return 0;
    }
    CpuGrouping own = counts_own_grouping(counts->epoch);
    bool made_up_cpus = counts->is_saved && counts->grouping == GROUP_BY_CPU && own != GROUP_BY_CPU;
    int r =
        made_up_cpus ? -ENODATA : cpu_groups_build(counts->epoch, &cpus, counts->grouping, &counts->cpu_groups, error);
    if (r == -ENODATA && counts->is_saved)
        return error_set(error, r, "perf saved its counts %s%s, so they cannot be shown per %s",
                         own == GROUP_ALL_CPUS ? "for all CPUs together" : "per ",
                         own == GROUP_ALL_CPUS ? "" : cpu_grouping_name(own), cpu_grouping_name(counts->grouping));
    return r;
}

/* perf's output shows SMT only through a core with two CPUs; -C can hide the second. */
static SmtState recorded_smt(const Counts *counts) {
    const char *fact = facts_get(counts->epoch, FACT_SMT);
    if (fact)
        return strcmp(fact, "on") == 0 ? SMT_ON : SMT_OFF;
    const Table *topology = &counts->epoch->tables[SECTION_TOPOLOGY];
    for (size_t row = 1; counts->is_saved && row < topology->n_rows; row++) {
        const uint32_t *keys = table_keys(topology, row);
        if (keys[TOPOLOGY_KEY_CORE] != TOPOLOGY_UNKNOWN &&
            memcmp(keys + 1, table_keys(topology, row - 1) + 1, (N_TOPOLOGY_KEYS - 1) * sizeof *keys) == 0)
            return SMT_ON;
    }
    return SMT_UNKNOWN;
}

static uint64_t hook_count(const uint64_t *usage, HookEvent event) {
    static const size_t values[N_HOOK_EVENTS] = {
        [HOOK_TASK_CLOCK] = USAGE_CPU_TIME_NS,    [HOOK_SWITCHES] = USAGE_SWITCHES,
        [HOOK_MIGRATIONS] = USAGE_MIGRATIONS,     [HOOK_FAULTS] = USAGE_MINOR_FAULTS,
        [HOOK_MINOR_FAULTS] = USAGE_MINOR_FAULTS, [HOOK_MAJOR_FAULTS] = USAGE_MAJOR_FAULTS,
        [HOOK_RUN_DELAY] = USAGE_RUN_DELAY_NS,    [HOOK_TIMESLICES] = USAGE_PCOUNT,
    };
    return value_merge(MERGE_SUM, usage[values[event]], event == HOOK_FAULTS ? usage[USAGE_MAJOR_FAULTS] : 0);
}

static void add_to_row(const Adder *adder, size_t row, size_t column, const uint64_t *values) {
    Counts *counts = adder->counts;
    uint64_t(*cells)[N_COUNT_VALUES] = counts->cells + row * counts->columns.n;
    if (column != NO_COLUMN) {
        values_merge(&count_cells_schema, cells[column], values);
        return;
    }
    /* The hook's columns are the last. */
    for (HookEvent event = 0; event < N_HOOK_EVENTS; event++) {
        uint64_t *count = &cells[counts->columns.n - N_HOOK_EVENTS + event][COUNT_SCALED];
        *count = value_merge(MERGE_SUM, *count, hook_count(values, event));
    }
}

static void add_to_cgroups(Adder *adder, const char *path, size_t group, size_t column, const uint64_t *values) {
    size_t n_groups = adder->counts->cpu_groups.n_groups;
    snprintf(adder->path, sizeof adder->path, "%s", path);
    for (;;) {
        Name name;
        if (names_find(&adder->cgroups, adder->path, &name) && name != NAME_EMPTY)
            add_to_row(adder, (name - 1) * n_groups + group, column, values);
        char *slash = strrchr(adder->path, '/');
        if (!slash || strcmp(adder->path, "/") == 0 || adder->counts->is_saved)
            return;
        slash[slash == adder->path] = '\0';
    }
}

static void add_section(Adder *adder, const Layout *layout) {
    const Counts *counts = adder->counts;
    const Table *table = &counts->epoch->tables[layout->section];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        size_t column = layout->event_key == NO_KEY ? NO_COLUMN : adder->column_plus_one[keys[layout->event_key]] - 1;
        size_t group =
            counts->grouping == GROUP_ALL_CPUS ? 0 : cpu_groups_find_cpu(&counts->cpu_groups, keys[layout->cpu_key]);
        if ((layout->event_key == NO_KEY ? counts->is_saved : column == NO_COLUMN) || group == NO_GROUP)
            continue;
        if (layout->cgroup_key == NO_KEY)
            add_to_row(adder, adder->system * counts->cpu_groups.n_groups + group, column, table_values(table, row));
        else
            add_to_cgroups(adder, epoch_text(counts->epoch, keys[layout->cgroup_key]), group, column,
                           table_values(table, row));
    }
}

static void adder_clear(Adder *adder) {
    names_clear(&adder->cgroups);
    free(adder->column_plus_one);
}

static int add_up(Counts *counts, const Sources *sources, Error *error) {
    size_t n_rows = counts->n_cgroups * counts->cpu_groups.n_groups;
    if (n_rows > COUNT_CELL_LIMIT / MAX(counts->columns.n, (size_t)1))
        return error_set(error, E2BIG, "that makes more than %d counts; choose fewer cgroups, or larger groups of CPUs",
                         COUNT_CELL_LIMIT);
    CLEANUP(adder_clear) Adder adder = {counts, .system = NO_ROW};
    counts->cells = calloc(n_rows * counts->columns.n + 1, sizeof *counts->cells);
    adder.column_plus_one = calloc(names_count(&counts->epoch->names), sizeof *adder.column_plus_one);
    if (!counts->cells || !adder.column_plus_one)
        return error_no_memory(error);

    for (size_t i = 0; i < counts->columns.n; i++)
        if (!counts->columns.items[i].hook)
            adder.column_plus_one[counts->columns.items[i].source] = i + 1;
    for (size_t i = 0; i < counts->n_cgroups; i++) {
        Name name;
        adder.system = *counts->cgroups[i] ? adder.system : i;
        /* The system's stand-in keeps the numbers in step, and is no path. */
        if (names_add(&adder.cgroups, *counts->cgroups[i] ? counts->cgroups[i] : "system wide", &name) < 0)
            return error_no_memory(error);
    }
    if (adder.system != NO_ROW) {
        add_section(&adder, &by_cpu.hook);
        add_section(&adder, &by_cpu.counters);
    }
    if (sources != &by_cpu) {
        add_section(&adder, &sources->hook);
        add_section(&adder, &sources->counters);
    }
    return 0;
}

static int check_coverage(Counts *counts, const Sources *sources, Error *error) {
    const Table *tables = counts->epoch->tables;
    counts->hook_covered_ns = tables[sources->hook.section].covered_ns;
    counts->counters_covered_ns = tables[sources->counters.section].covered_ns;
    if (sources != &by_both)
        return 0;
    counts->lost_detail = counts->hook_covered_ns < tables[by_cgroup.hook.section].covered_ns ||
                          counts->counters_covered_ns < tables[by_cgroup.counters.section].covered_ns;
    if (counts->lost_detail && counts->hook_covered_ns == 0 && counts->counters_covered_ns == 0)
        return error_set(error, ENODATA,
                         "history this old no longer keeps counts by cgroup and CPU together; ask for cgroups or for "
                         "groups of CPUs, or choose a later window");
    return 0;
}

static const char *hook_problem(const Counts *counts) {
    if (counts->hook_covered_ns > 0)
        return NULL;
    const char *reason = facts_unavailable(counts->epoch, "hook");
    return reason ? reason : "the switch hook measured nothing in this window";
}

int counts_build(const Epoch *epoch, const MachineHints *hints, CpuGrouping grouping, const char *const *cgroups,
                 size_t n_cgroups, Counts *counts, Error *error) {
    *counts = (Counts){.epoch = epoch, .grouping = grouping, .cgroups = cgroups, .n_cgroups = n_cgroups};
    counts->is_saved = perf_stat_saved(epoch);
    counts->smt = hints->smt != SMT_UNKNOWN ? hints->smt : recorded_smt(counts);
    counts->elapsed_ns = facts_know_seconds(epoch) ? epoch->header.covered_ns : 0;

    const Sources *sources = &by_cpu;
    if (n_cgroups > 1 || (n_cgroups == 1 && *cgroups[0]))
        sources = grouping == GROUP_ALL_CPUS ? &by_cgroup : &by_both;
    int r = check_coverage(counts, sources, error);
    if (r >= 0)
        r = load_catalogue(counts, hints, error);
    if (r >= 0)
        r = count_columns_build(epoch, &counts->catalogue, hook_problem(counts), &counts->columns, error);
    if (r >= 0)
        r = group_cpus(counts, error);
    return r < 0 ? r : add_up(counts, sources, error);
}
