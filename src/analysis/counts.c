#include "analysis/counts.h"

#include "decode/perfstat/perf-stat.h"
#include "model/section-cgroups.h"
#include "pmu/machine.h"

typedef struct Sources {
    Section probe;
    Section counters;
    size_t probe_cpu_key;
    size_t counters_cpu_key;
} Sources;

static const Sources by_cpu = {SECTION_CPUS, SECTION_COUNTS_BY_CPU, 0, COUNT_KEY_CPU};
static const Sources by_cgroup = {SECTION_CGROUPS, SECTION_COUNTS_BY_CGROUP};
static const Sources by_both = {SECTION_CELLS, SECTION_COUNT_CELLS, CELL_KEY_CPU, COUNT_KEY_CELL_CPU};

static SectionMask sources_mask(const Sources *sources) {
    return SECTION_BIT(sources->probe) | SECTION_BIT(sources->counters);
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

/* One section, while its rows are being added. */
typedef struct Adder {
    Counts *counts;
    Section section;
    size_t cpu_key;
    const size_t *column_plus_one; /* by the Name of an event; NULL in a section of the probe's */
} Adder;

static void add_row(const Adder *adder, size_t cgroup, const uint32_t *keys, const uint64_t *values) {
    Counts *counts = adder->counts;
    const CountColumns *columns = &counts->columns;
    size_t group =
        counts->grouping == GROUP_ALL_CPUS ? 0 : cpu_groups_find_cpu(&counts->cpu_groups, keys[adder->cpu_key]);
    if (group == NO_GROUP)
        return;
    uint64_t(*cells)[N_COUNT_VALUES] = counts->cells + (cgroup * counts->cpu_groups.n_groups + group) * columns->n;
    if (adder->column_plus_one) {
        size_t column_plus_one = adder->column_plus_one[keys[COUNT_KEY_EVENT]];
        if (column_plus_one)
            values_merge(&count_cells_schema, cells[column_plus_one - 1], values);
        return;
    }
    /* The probe's columns are the last. */
    for (size_t i = columns->n; i-- > 0 && columns->items[i].probe;)
        for (size_t value = 0; value < N_USAGE_VALUES; value++)
            if (columns->items[i].probe->config & 1U << value)
                sum_add(&cells[i][COUNT_SCALED], values[value]);
}

static void add_to_system(const Adder *adder) {
    const Table *table = &adder->counts->epoch->tables[adder->section];
    size_t system_plus_one = adder->counts->cgroups->system_plus_one;
    for (size_t row = 0; system_plus_one && row < table->n_rows; row++)
        add_row(adder, system_plus_one - 1, table_keys(table, row), table_values(table, row));
}

static void add_to_cgroups(const Adder *adder) {
    const StatCgroups *cgroups = adder->counts->cgroups;
    for (RollUp up = {&cgroups->all.tree, adder->counts->epoch, adder->section}; roll_up_next(&up);) {
        size_t row_plus_one = cgroups->row_plus_one[cgroup_number(up.tree, cgroup_latest(&cgroups->all, up.node))];
        /* perf's counts of a cgroup include its descendants already. */
        if (row_plus_one && (up.is_own || !adder->counts->is_saved))
            add_row(adder, row_plus_one - 1, up.keys, up.values);
    }
}

static int add_up(Counts *counts, const Sources *sources, Error *error) {
    size_t n_rows = counts->cgroups->paths.n * counts->cpu_groups.n_groups;
    if (n_rows > COUNT_CELL_LIMIT / MAX(counts->columns.n, (size_t)1))
        return error_set(error, E2BIG, "that makes more than %d counts; choose fewer cgroups, or larger groups of CPUs",
                         COUNT_CELL_LIMIT);
    counts->cells = calloc(n_rows * counts->columns.n + 1, sizeof *counts->cells);
    AUTO_FREE size_t *column_plus_one = calloc(names_count(&counts->epoch->names), sizeof *column_plus_one);
    if (!counts->cells || !column_plus_one)
        return error_no_memory(error);
    for (size_t i = 0; i < counts->columns.n; i++)
        if (!counts->columns.items[i].probe)
            column_plus_one[counts->columns.items[i].source] = i + 1;

    add_to_system(&(Adder){counts, by_cpu.probe, by_cpu.probe_cpu_key});
    add_to_system(&(Adder){counts, by_cpu.counters, by_cpu.counters_cpu_key, column_plus_one});
    if (sources != &by_cpu) {
        add_to_cgroups(&(Adder){counts, sources->probe, sources->probe_cpu_key});
        add_to_cgroups(&(Adder){counts, sources->counters, sources->counters_cpu_key, column_plus_one});
    }
    return 0;
}

static int check_coverage(Counts *counts, const Sources *sources, Error *error) {
    const Table *tables = counts->epoch->tables;
    counts->probe_covered_ns = tables[sources->probe].covered_ns;
    counts->counters_covered_ns = tables[sources->counters].covered_ns;
    if (sources != &by_both)
        return 0;
    counts->lost_detail = counts->probe_covered_ns < tables[by_cgroup.probe].covered_ns ||
                          counts->counters_covered_ns < tables[by_cgroup.counters].covered_ns;
    if (counts->lost_detail && counts->probe_covered_ns == 0 && counts->counters_covered_ns == 0)
        return error_set(error, ENODATA,
                         "history this old no longer keeps counts by cgroup and CPU together; ask for cgroups or for "
                         "groups of CPUs, or choose a later window");
    return 0;
}

/* Without the probe, a cgroup's files still give its CPU time. */
static void mark_unmeasured(Counts *counts, Section section) {
    const char *reason = facts_unavailable(counts->epoch, "hook") ?: "the switch hook measured nothing in this window";
    for (size_t i = 0; i < counts->columns.n; i++) {
        CountColumn *column = &counts->columns.items[i];
        for (size_t value = 0; column->probe && value < N_USAGE_VALUES; value++)
            if ((column->probe->config & 1U << value) &&
                table_column_covered_ns(&counts->epoch->tables[section], value) == 0)
                column->problem = reason;
    }
}

int counts_build(const Epoch *epoch, const MachineHints *hints, CpuGrouping grouping, const StatCgroups *cgroups,
                 Counts *counts, Error *error) {
    *counts = (Counts){.epoch = epoch, .grouping = grouping, .cgroups = cgroups};
    counts->is_saved = perf_stat_saved(epoch);
    counts->smt = hints->smt != SMT_UNKNOWN ? hints->smt : recorded_smt(counts);
    counts->elapsed_ns = facts_know_seconds(epoch) ? epoch->header.covered_ns : 0;

    const Sources *sources = &by_cpu;
    if (cgroups->paths.n > (cgroups->system_plus_one ? 1 : 0))
        sources = grouping == GROUP_ALL_CPUS ? &by_cgroup : &by_both;
    int r = check_coverage(counts, sources, error);
    if (r >= 0)
        r = load_catalogue(counts, hints, error);
    if (r >= 0)
        r = count_columns_build(epoch, &counts->catalogue, &counts->columns, error);
    mark_unmeasured(counts, sources->probe);
    if (r >= 0)
        r = group_cpus(counts, error);
    return r < 0 ? r : add_up(counts, sources, error);
}
