#include "model/section-counters.h"

static const KeyColumn event_keys[] = {{"event", KEY_NAME}, {"problem", KEY_NAME}};
static const ValueColumn event_values[] = {{"held_ns", MERGE_SUM}};
const Schema events_schema = {.name = "events", SCHEMA_COLUMNS(event_keys, event_values)};

static const ValueColumn count_values[N_COUNT_VALUES] = {
    {"raw", MERGE_SUM}, {"scaled", MERGE_SUM}, {"enabled_ns", MERGE_SUM}, {"running_ns", MERGE_SUM}};

static const KeyColumn by_cgroup[] = {{"event", KEY_NAME}, {"cgroup", KEY_NAME}};
const Schema counts_by_cgroup_schema = {.name = "counts_by_cgroup", SCHEMA_COLUMNS(by_cgroup, count_values)};

static const KeyColumn by_cpu[] = {{"event", KEY_NAME}, {"cpu", KEY_CPU}};
const Schema counts_by_cpu_schema = {.name = "counts_by_cpu", SCHEMA_COLUMNS(by_cpu, count_values)};

static const KeyColumn by_cell[] = {{"event", KEY_NAME}, {"cgroup", KEY_NAME}, {"cpu", KEY_CPU}};
const Schema count_cells_schema = {.name = "count_cells", SCHEMA_COLUMNS(by_cell, count_values), .is_detail = true};
