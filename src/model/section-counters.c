#include "model/section-counters.h"

static const KeyColumn event_keys[] = {{"event", KEY_NAME, 1}, {"problem", KEY_NAME, 2}};
static const ValueColumn event_values[] = {{"held_ns", MERGE_SUM, 1}};
const Schema events_schema = {.name = "events", SCHEMA_COLUMNS(event_keys, event_values)};

static const ValueColumn count_values[N_COUNT_VALUES] = {
    {"raw", MERGE_SUM, 1},        {"scaled", MERGE_SUM, 2},    {"enabled_ns", MERGE_SUM, 3},
    {"running_ns", MERGE_SUM, 4}, {"unseen_ns", MERGE_SUM, 5},
};

static const KeyColumn by_cgroup[] = {{"event", KEY_NAME, 1}, {"cgroup", KEY_CGROUP, 2}};
const Schema counts_by_cgroup_schema = {.name = "counts_by_cgroup", SCHEMA_COLUMNS(by_cgroup, count_values)};

static const KeyColumn by_cpu[] = {{"event", KEY_NAME, 1}, {"cpu", KEY_CPU, 2}};
const Schema counts_by_cpu_schema = {.name = "counts_by_cpu", SCHEMA_COLUMNS(by_cpu, count_values)};

static const KeyColumn by_cell[] = {{"event", KEY_NAME, 1}, {"cgroup", KEY_CGROUP, 2}, {"cpu", KEY_CPU, 3}};
const Schema count_cells_schema = {.name = "count_cells", SCHEMA_COLUMNS(by_cell, count_values), .is_detail = true};

const char *event_problem(const Epoch *epoch, Name event) {
    bool was_sound = table_find(&epoch->tables[SECTION_EVENTS], KEYS(event, NAME_EMPTY));
    return was_sound ? NULL : epoch_longest_held(epoch, SECTION_EVENTS, event);
}

/* Exact when nothing was missed; otherwise a double's precision is far finer than the estimate's. */
static uint64_t scale_up(uint64_t count, uint64_t whole_ns, uint64_t part_ns) {
    if (part_ns == whole_ns)
        return count;
    double scaled = (double)count * ((double)whole_ns / (double)part_ns) + 0.5;
    return scaled < 0x1p64 ? (uint64_t)scaled : UINT64_MAX;
}

void count_scale(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns, uint64_t ret_values[N_COUNT_VALUES]) {
    running_ns = MIN(running_ns, enabled_ns);
    ret_values[COUNT_RAW] = running_ns ? raw : 0;
    ret_values[COUNT_SCALED] = running_ns ? scale_up(raw, enabled_ns, running_ns) : 0;
    ret_values[COUNT_ENABLED_NS] = enabled_ns;
    ret_values[COUNT_RUNNING_NS] = running_ns;
    ret_values[COUNT_UNSEEN_NS] = running_ns ? 0 : enabled_ns;
}

bool count_estimate(const uint64_t values[N_COUNT_VALUES], uint64_t *ret) {
    uint64_t enabled_ns = values[COUNT_ENABLED_NS];
    if (values[COUNT_RUNNING_NS] == 0 || values[COUNT_UNSEEN_NS] >= enabled_ns)
        return false;
    *ret = scale_up(values[COUNT_SCALED], enabled_ns, enabled_ns - values[COUNT_UNSEEN_NS]);
    return true;
}
