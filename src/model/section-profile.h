/* Where the time went: samples and branches, by name. No address is kept. */
#pragma once

#include "model/epoch.h"

/* SECTION_PROFILE */
enum {
    PROFILE_KEY_EVENT,
    PROFILE_KEY_CGROUP,
    PROFILE_KEY_COMM,
    PROFILE_KEY_DSO,
    PROFILE_KEY_SYMBOL
};
enum {
    PROFILE_SAMPLES,
    PROFILE_PERIOD
};
extern const Schema profile_schema;

/* SECTION_BRANCHES */
enum {
    BRANCH_KEY_CGROUP,
    BRANCH_KEY_DSO_FROM,
    BRANCH_KEY_SYMBOL_FROM,
    BRANCH_KEY_DSO_TO,
    BRANCH_KEY_SYMBOL_TO
};
enum {
    BRANCH_ENTRIES,
    BRANCH_CYCLES
};
extern const Schema branches_schema;
