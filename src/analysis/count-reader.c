#include "analysis/count-reader.h"

#include <math.h>

#include "base/clock.h"
#include "pmu/machine.h"

/* More than multiplexing makes one group differ from another. */
#define FAR_BETTER_COVERAGE 4

const char missing_event[] = "was not measured";
const char missing_did_not_run[] = "did not run here";
const char missing_not_counted[] = "was not counted here";
const char missing_unusable[] = "";
const char missing_divisor[] = "there was nothing to divide by";

Reason reason_of(Operand operand) {
    Reason reason;
    snprintf(reason.text, sizeof reason.text, "%s%s%s", operand.subject,
             *operand.subject && *operand.missing ? " " : "", operand.missing);
    return reason;
}

static const CpuGroup *cpus_of_row(CountReader *reader) {
    const CpuGroups *groups = &reader->counts.cpu_groups;
    return &groups->groups[reader->row % groups->n_groups];
}

static EventCount read_column(CountReader *reader, size_t index) {
    const Counts *counts = &reader->counts;
    const CountColumn *column = &counts->columns.items[index];
    EventCount event = {operand_of(1), .coverage = 1, .column = column};
    if (reader->row == NO_ROW)
        return event;

    const uint64_t *cell = counts_cell(counts, reader->row, index);
    if (column->problem) {
        event.operand = operand_missing(column->problem, missing_unusable);
    } else if (column->probe) {
        event.count = cell[COUNT_SCALED];
        event.running_ns = counts->probe_covered_ns * cpus_of_row(reader)->n_cpus;
    } else if (counts_covered_ns(counts, column) == 0) {
        event.operand = operand_missing(column->name, counts->lost_detail ? "is no longer kept by cgroup and CPU"
                                                                          : "was not counted in this window");
    } else if (cell[COUNT_ENABLED_NS] == 0) {
        event.operand = counts->is_saved ? operand_missing(column->name, missing_not_counted)
                                         : operand_missing("", missing_did_not_run);
    } else if (count_estimate(cell, &event.count)) {
        event.running_ns = cell[COUNT_RUNNING_NS];
        event.coverage = fmin(1, (double)cell[COUNT_RUNNING_NS] / (double)cell[COUNT_ENABLED_NS]);
    } else {
        event.operand = operand_missing(column->name, "was not counted: it never got a counter here");
    }
    if (event.operand.missing)
        event.coverage = 0;
    else
        event.operand.value = (double)event.count;
    return event;
}

static size_t find_column(CountReader *reader, const char *name) {
    return count_columns_find(&reader->counts.columns, name, reader->evaluator.unit);
}

/* perf prints an event once for each PMU of a hybrid CPU, and the first may be one on which the task hardly ran. */
static size_t find_best_column(CountReader *reader, const char *name) {
    const CountColumn *columns = reader->counts.columns.items;
    size_t found = find_column(reader, name);
    if (!reader->counts.is_saved || found == NO_COLUMN)
        return found;
    for (size_t i = columns[found].next_alike; i != NO_COLUMN; i = columns[i].next_alike)
        if (read_column(reader, i).coverage > FAR_BETTER_COVERAGE * read_column(reader, found).coverage)
            found = i;
    return found;
}

EventCount count_reader_event(CountReader *reader, const char *name) {
    EventCount first = {operand_missing(name, missing_event)};
    for (size_t i = find_best_column(reader, name); i != NO_COLUMN; i = reader->counts.columns.items[i].next_alike) {
        EventCount event = read_column(reader, i);
        if (!event.operand.missing)
            return event;
        first = first.column ? first : event;
    }
    return first;
}

EventCount count_reader_occurrence(CountReader *reader, const char *name, size_t occurrence) {
    size_t i = find_column(reader, name);
    for (; i != NO_COLUMN && occurrence > 0; occurrence--)
        i = reader->counts.columns.items[i].next_alike;
    return i == NO_COLUMN ? (EventCount){operand_missing(name, missing_event)} : read_column(reader, i);
}

/* The count at the same rate for the whole window, which a source may not have covered. */
static double for_whole_window(const Counts *counts, const EventCount *event) {
    return event->operand.value * (double)counts->epoch->header.covered_ns /
           (double)counts_covered_ns(counts, event->column);
}

/* Finds the factor of each group that has the anchor. */
static void relate_groups(CountReader *reader, const char *anchor) {
    double reference = 0;
    for (size_t i = find_best_column(reader, anchor); i != NO_COLUMN; i = reader->counts.columns.items[i].next_alike) {
        EventCount event = read_column(reader, i);
        double unrelated = 1;
        double *factor = event.column->group == NO_COLUMN ? &unrelated : &reader->group_factors[event.column->group];
        if (event.count == 0)
            continue;
        double count = for_whole_window(&reader->counts, &event);
        if (*factor == 0)
            *factor = reference > 0 ? reference / count : 1;
        if (reference == 0)
            reference = count * *factor;
    }
}

void count_reader_choose(CountReader *reader, size_t row, const char *pmu) {
    if (row == reader->row && strcmp(pmu, reader->evaluator.unit) == 0)
        return;
    reader->row = row;
    reader->evaluator.unit = pmu;
    memset(reader->group_factors, 0, reader->counts.columns.n * sizeof *reader->group_factors);
    relate_groups(reader, "slots");
    relate_groups(reader, "cycles");
}

void count_reader_begin(CountReader *reader) {
    reader->coverage = 1;
    reader->n_traced = 0;
}

bool count_reader_pmu_ran(CountReader *reader, bool counted) {
    const CountColumns *columns = &reader->counts.columns;
    for (size_t i = 0; i < columns->n; i++)
        if (columns->items[i].on_core && strcmp(columns->items[i].pmu, reader->evaluator.unit) == 0 &&
            counts_cell(&reader->counts, reader->row, i)[counted ? COUNT_RUNNING_NS : COUNT_ENABLED_NS] > 0)
            return true;
    return false;
}

static Operand event_value(CountReader *reader, const char *name) {
    const Counts *counts = &reader->counts;
    if (strcmp(name, "duration_time") == 0)
        return counts->elapsed_ns ? operand_of((double)counts->elapsed_ns / NS_PER_SECOND)
                                  : operand_missing(name, missing_event);
    if (reader->n_traced < READER_TRACE_LIMIT)
        reader->trace[reader->n_traced++] = name;
    EventCount event = count_reader_event(reader, name);
    const CountColumn *column = event.column;
    if (event.operand.missing || reader->row == NO_ROW)
        return event.operand;
    if (event.count == 0 && !column->may_be_zero)
        return operand_missing(column->name, "counted nothing, so it may be dead");

    reader->coverage = fmin(reader->coverage, event.coverage);
    double factor = column->group == NO_COLUMN ? 0 : reader->group_factors[column->group];
    /* As in perf, clocks are in nanoseconds but the times that the tool takes are in seconds. */
    double unit = strcasecmp(column->unit, "msec") == 0 ? 1 : column->scale;
    if (strcmp(name, "user_time") == 0 || strcmp(name, "system_time") == 0)
        unit = 1.0 / NS_PER_SECOND;
    return operand_of(for_whole_window(counts, &event) * (factor > 0 ? factor : 1) * unit);
}

static Operand count_places(Counts *counts, const char *name, CpuGrouping grouping) {
    CLEANUP(cpuset_clear) CpuSet cpus = {0};
    CLEANUP(cpu_groups_clear) CpuGroups groups = {0};
    int r = counts->is_saved ? -ENODATA : section_add_cpus(counts->epoch, SECTION_TOPOLOGY, &cpus);
    if (r >= 0)
        r = cpu_groups_build(counts->epoch, &cpus, grouping, &groups, NULL);
    counts->columns.texts.failed |= r == -ENOMEM;
    if (r < 0 || groups.n_groups == 0)
        return operand_missing(name, "is not recorded");
    bool is_highest = strcmp(name, "#num_cpus") == 0;
    return operand_of(is_highest ? groups.groups[groups.n_groups - 1].place[0] + 1.0 : (double)groups.n_groups);
}

static Operand slots_per_cycle(CountReader *reader, const char *name) {
    const char *recorded = facts_get(reader->counts.epoch, FACT_PMU_SLOTS);
    const Metric *width =
        catalogue_metric(&reader->counts.catalogue, "tma_info_pipeline_width", reader->evaluator.unit, ORIGIN_BUILT_IN);
    double slots = strtod(recorded ? recorded : width ? width->formula_text : "0", NULL);
    return slots > 0 ? operand_of(slots) : operand_missing(name, "is not recorded");
}

static Operand literal_value(CountReader *reader, const char *name) {
    static const struct {
        const char *name;
        CpuGrouping grouping;
    } places[] = {{"#num_cpus", GROUP_BY_CPU},
                  {"#num_cpus_online", GROUP_BY_CPU},
                  {"#num_cores", GROUP_BY_CORE},
                  {"#num_dies", GROUP_BY_DIE},
                  {"#num_packages", GROUP_BY_SOCKET}};
    _Static_assert(N_ELEMENTS(places) == N_ELEMENTS(reader->places), "one for each");

    const Counts *counts = &reader->counts;
    if (strcmp(name, "#smt_known") == 0)
        return operand_of(counts->smt != SMT_UNKNOWN);
    if (strcmp(name, "#smt_on") == 0)
        return counts->smt == SMT_UNKNOWN ? operand_missing("whether SMT was on", "is not recorded; give --smt")
                                          : operand_of(counts->smt == SMT_ON);
    if (strcmp(name, "#core_wide") == 0) {
        const char *cgroup =
            counts->cgroups->paths.items[reader->row == NO_ROW ? 0 : reader->row / counts->cpu_groups.n_groups];
        bool has_all_tasks = !*cgroup || strcmp(cgroup, "/") == 0;
        /* The daemon counts the events that suit a single thread. */
        return operand_of(counts->smt == SMT_OFF ||
                          (counts->is_saved && has_all_tasks && counts->grouping != GROUP_BY_CPU));
    }
    if (strcmp(name, "#target_cpu") == 0)
        return operand_of(!counts->is_saved || find_column(reader, "task-clock") == NO_COLUMN);
    if (strcmp(name, "#slots") == 0)
        return slots_per_cycle(reader, name);
    for (size_t i = 0; i < N_ELEMENTS(places); i++)
        if (strcmp(name, places[i].name) == 0) {
            if (!reader->places[i].missing && reader->places[i].value == 0)
                reader->places[i] = count_places(&reader->counts, places[i].name, places[i].grouping);
            return reader->places[i];
        }
    return operand_missing(name, "is not recorded");
}

static Operand answer(Question question, const char *name, void *context) {
    CountReader *reader = context;
    if (question == ASK_VALUE)
        return event_value(reader, name);
    if (question == ASK_LITERAL)
        return literal_value(reader, name);

    size_t column = find_column(reader, name);
    if (question == ASK_HAS_EVENT)
        return operand_of(column != NO_COLUMN && !reader->counts.columns.items[column].problem);
    if (column == NO_COLUMN)
        return operand_missing(name, missing_event);
    if (question == ASK_AGGREGATED)
        return operand_of(reader->row == NO_ROW ? 1 : cpus_of_row(reader)->n_cpus);
    bool has_one_source = !reader->counts.is_saved || strncmp(name, "unc_", 4) != 0;
    return has_one_source ? operand_of(1) : operand_missing(name, "comes from an unknown number of PMUs");
}

int count_reader_open(CountReader *reader, const Epoch *epoch, const MachineHints *hints, CpuGrouping grouping,
                      const StatCgroups *cgroups, Error *error) {
    *reader = (CountReader){.evaluator = {&reader->counts.catalogue, "", answer, reader}, .row = NO_ROW};
    int r = counts_build(epoch, hints, grouping, cgroups, &reader->counts, error);
    if (r < 0)
        return r;
    reader->group_factors = calloc(reader->counts.columns.n + 1, sizeof *reader->group_factors);
    return reader->group_factors ? evaluator_prepare(&reader->evaluator, error) : error_no_memory(error);
}

void count_reader_close(CountReader *reader) {
    counts_clear(&reader->counts);
    evaluator_clear(&reader->evaluator);
    free(TAKE_PTR(reader->group_factors));
}

Operand count_reader_metric(CountReader *reader, const Metric *metric) {
    Operand result = evaluator_metric(&reader->evaluator, metric);
    if (result.missing || reader->row == NO_ROW)
        return result;
    double coverage = reader->coverage;
    const char *objection = evaluator_rule(&reader->evaluator, metric, true);
    reader->coverage = coverage;
    if (objection)
        return operand_missing("", objection);
    return isfinite(result.value) ? result : operand_missing("", missing_divisor);
}

bool count_reader_is_beyond_threshold(CountReader *reader, const Metric *metric) {
    double coverage = reader->coverage;
    bool is_beyond =
        metric->threshold && operand_is_true(evaluator_run(&reader->evaluator, metric->threshold, metric->key.origin));
    reader->coverage = coverage;
    return is_beyond;
}
