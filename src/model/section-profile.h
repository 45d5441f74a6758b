/*
 * Where the time went: samples and branches, by name. In a stored epoch the lightest rows are folded into one for each
 * cgroup, and the lightest of those into CGROUP_OTHER's, so that totals hold.
 */
#pragma once

#include "base/quantity.h"
#include "model/section-cgroups.h"

#define PROFILE_SECTIONS (SECTION_BIT(SECTION_PROFILE) | SECTION_BIT(SECTION_BRANCHES) | SECTION_BIT(SECTION_STACKS))

/* The most rows that keep their names in a stored section, and the most cgroups that have a folded one. */
#define PROFILE_ROW_LIMIT 1024

/* For facts_unavailable(): why there are no branch stacks although a setting asks for them. */
#define BRANCHES_SOURCE "branches"

#define PROFILE_UNKNOWN "[unknown]"
#define PROFILE_OTHER CGROUP_OTHER /* every name of a folded row */

#define PROFILE_JIT "[JIT]" /* what the shared object of code made at run time begins with */

/* A function without a symbol goes by the address that the linker gave it. */
Word address_symbol(uint64_t address);
bool symbol_is_address(const char *symbol, uint64_t *ret_address);
bool symbol_is_named(const char *symbol);

/* Whose code ran. */
typedef enum CodeLevel {
    CODE_UNKNOWN,
    CODE_KERNEL,
    CODE_USER,
    CODE_HYPERVISOR,
    CODE_GUEST_KERNEL,
    CODE_GUEST_USER,
    N_CODE_LEVELS,
} CodeLevel;

/* The keys that both sections begin with. The event's code is `type:config`, by which differently named ones pair. */
enum {
    PROFILE_KEY_EVENT,
    PROFILE_KEY_EVENT_CODE,
    PROFILE_KEY_CGROUP,
    PROFILE_KEY_COMM,
    N_PROFILE_ORIGIN_KEYS,
};

/* SECTION_PROFILE. Each event also has a row with no other name, which counts its lost samples. */
enum {
    PROFILE_KEY_DSO = N_PROFILE_ORIGIN_KEYS,
    PROFILE_KEY_SYMBOL,
    PROFILE_KEY_LEVEL,
    PROFILE_KEY_BUILD_ID, /* in hexadecimal, only where the symbol is an address */
    N_PROFILE_KEYS,
};
enum {
    PROFILE_SAMPLES,
    PROFILE_PERIOD,
    PROFILE_LOST,
    N_PROFILE_VALUES,
};
extern const Schema profile_schema;

/*
 * SECTION_BRANCHES. An entry's block is the straight run of code that ended in its branch, known by two offsets in
 * the source symbol and, where there is debug information, by two source lines.
 */
enum {
    BRANCH_KEY_DSO_FROM = N_PROFILE_ORIGIN_KEYS,
    BRANCH_KEY_SYMBOL_FROM,
    BRANCH_KEY_LEVEL_FROM,
    BRANCH_KEY_DSO_TO,
    BRANCH_KEY_SYMBOL_TO,
    BRANCH_KEY_LEVEL_TO,
    BRANCH_KEY_FLAGS,
    BRANCH_KEY_CYCLES, /* 0 where unknown */
    BRANCH_KEY_BLOCK_START,
    BRANCH_KEY_BLOCK_END,
    BRANCH_KEY_BLOCK_START_LINE,
    BRANCH_KEY_BLOCK_END_LINE,
    N_BRANCH_KEYS,
};
enum {
    BRANCH_ENTRIES,
    BRANCH_CYCLES,
    BRANCH_UNTIMED, /* entries whose cycles are unknown */
    N_BRANCH_VALUES,
};
enum {
    BRANCH_MISPREDICTED = 1 << 0,
    BRANCH_PREDICTED = 1 << 1,
    BRANCH_IN_TRANSACTION = 1 << 2,
    BRANCH_ABORT = 1 << 3,
    BRANCH_HAS_BLOCK = 1 << 4,
};
extern const Schema branches_schema;

/* Adds the event's own row, with so many lost samples. Returns 0 or -ENOMEM. */
MUST_CHECK int profile_add_event(Epoch *epoch, Name event, Name code, uint64_t n_lost);
