/*
 * How large each of the switch probe's tables should be, and where it lies. It makes no system call.
 *
 * Every CPU that is present at the start has a home in the first arrays, which is the larger the fewer CPUs are online.
 * A table that needs more moves to an extension at once, and shrinks when it has been too large for 128 to 256 epochs.
 * When the extensions of one half would pass switch_tables_budget(), the largest tables are cut.
 */
#pragma once

#include "base/cpuset.h"
#include "collect/switch/switch-tables.h"

#define SIZING_WINDOW_EPOCHS 128

typedef struct TableSize {
    uint32_t home; /* index of the first half's; the second half's follows */
    uint32_t n_home_slots;
    uint32_t n_wanted_slots;
    uint32_t peak_need; /* in this window */
} TableSize;

/* A zeroed SwitchSizing can be cleared. */
typedef struct SwitchSizing {
    TableSize (*cpus)[TABLE_KINDS];
    uint32_t n_first_rows[TABLE_KINDS];
    uint32_t cell_ceiling;
    uint64_t n_epochs;
} SwitchSizing;

/* Returns 0 or -ENOMEM. */
MUST_CHECK int switch_sizing_init(SwitchSizing *sizing, uint32_t n_possible_cpus, uint32_t n_present_cpus,
                                  const CpuSet *online);
void switch_sizing_clear(SwitchSizing *sizing);

/*
 * Takes the need from a half that has not been emptied. One that is still in use is expected to fill to twice as much.
 * No CPU needs more cells than the host has cgroups.
 */
void switch_sizing_note(SwitchSizing *sizing, const SwitchTables *tables, unsigned half, bool is_in_use,
                        size_t n_cgroups, const CpuSet *online);

/* Where a CPU's table belongs. Ask for each CPU in turn, with `n_extension_rows` at 0 for the first. */
struct table switch_sizing_place(const SwitchSizing *sizing, uint32_t cpu, unsigned half, enum table_kind kind,
                                 uint32_t *n_extension_rows);

/* The same if there can be no extension. It has no slots if the CPU was added later. */
struct table switch_sizing_home(const SwitchSizing *sizing, uint32_t cpu, unsigned half, enum table_kind kind);
