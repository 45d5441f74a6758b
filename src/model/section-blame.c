#include "model/section-blame.h"

static const KeyColumn blame_keys[] = {{"victim", KEY_NAME}, {"kind", KEY_NUMBER}, {"culprit", KEY_NAME}};
static const ValueColumn blame_values[] = {{"ns", MERGE_SUM}};
const Schema blame_schema = {.name = "blame", SCHEMA_COLUMNS(blame_keys, blame_values)};

static const KeyColumn starving_keys[] = {{"cgroup", KEY_NAME}, {"holder", KEY_NAME}};
static const ValueColumn starving_values[] = {{"longest_ns", MERGE_MAX}};
const Schema starving_schema = {.name = "starving", SCHEMA_COLUMNS(starving_keys, starving_values)};
