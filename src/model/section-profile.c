#include "model/section-profile.h"

static const KeyColumn profile_keys[] = {
    {"event", KEY_NAME}, {"cgroup", KEY_NAME}, {"comm", KEY_NAME}, {"dso", KEY_NAME}, {"symbol", KEY_NAME}};
static const ValueColumn profile_values[] = {{"samples", MERGE_SUM}, {"period", MERGE_SUM}};
const Schema profile_schema = {.name = "profile", SCHEMA_COLUMNS(profile_keys, profile_values)};

static const KeyColumn branch_keys[] = {{"cgroup", KEY_NAME},
                                        {"dso_from", KEY_NAME},
                                        {"symbol_from", KEY_NAME},
                                        {"dso_to", KEY_NAME},
                                        {"symbol_to", KEY_NAME}};
static const ValueColumn branch_values[] = {{"entries", MERGE_SUM}, {"cycles", MERGE_SUM}};
const Schema branches_schema = {.name = "branches", SCHEMA_COLUMNS(branch_keys, branch_values)};
