/* What the host was like: named facts, and where each CPU sits. A sum holds every value seen, with how long it held. */
#pragma once

#include "model/epoch.h"

/* SECTION_FACTS */
enum {
    FACT_KEY_NAME,
    FACT_KEY_VALUE
};
enum {
    FACT_HELD_NS
};
extern const Schema facts_schema;

#define FACT_HOSTNAME "hostname"
#define FACT_KERNEL "kernel"
#define FACT_COMMAND_LINE "cmdline"
#define FACT_BOOT_ID "boot_id"
#define FACT_HZ "hz"
#define FACT_SCHEDSTAT_VERSION "schedstat_version"
#define FACT_CPUID "cpuid"
#define FACT_SCHED_FEATURES "sched.features"
#define FACT_SCHED_EXT "sched_ext" /* the name of the BPF scheduler, while one runs */
/* Where the cpu controller is mounted; at most one of the two is there. */
#define FACT_CPU_CGROUPS "cpu_cgroups."
#define FACT_CPU_CGROUPS_V1 FACT_CPU_CGROUPS "v1"
#define FACT_CPU_CGROUPS_V2 FACT_CPU_CGROUPS "v2"
/*
 * Present if the epoch's length in seconds is unknown, as scheduler statistics in files give jiffies but not HZ. The
 * value is one of those below. Its span and coverage are then only in proportion to the real ones.
 */
#define FACT_UNTIMED "untimed"
#define UNTIMED_JIFFIES "jiffies"
#define UNTIMED_SINCE_BOOT "since boot"
#define UNTIMED_UNKNOWN "unknown"
/* Followed by a source's name; the value says why it measured nothing, so that a recording can tell too. */
#define FACT_UNAVAILABLE "unavailable."

/* Notes a fact for the whole of the epoch, whose header must be filled. The value is raw bytes. */
MUST_CHECK int facts_add(Epoch *epoch, const char *name, const char *value);

/* The value that held longest, or NULL. */
const char *facts_get(const Epoch *epoch, const char *name);

/* Why a source measured nothing, or NULL. */
const char *facts_unavailable(const Epoch *epoch, const char *source);

/* False if the epoch's span and coverage must not be printed or compared as seconds. */
bool facts_know_seconds(const Epoch *epoch);

/* SECTION_TOPOLOGY: a row for each online CPU. The cache is the last level's, known by its lowest CPU. */
enum {
    TOPOLOGY_KEY_CPU,
    TOPOLOGY_KEY_NODE,
    TOPOLOGY_KEY_SOCKET,
    TOPOLOGY_KEY_DIE,
    TOPOLOGY_KEY_CORE,
    TOPOLOGY_KEY_CACHE_LEVEL,
    TOPOLOGY_KEY_CACHE,
    N_TOPOLOGY_KEYS,
};
enum {
    TOPOLOGY_ONLINE_NS
};
extern const Schema topology_schema;

/* In any key but the CPU, where the source does not tell. */
#define TOPOLOGY_UNKNOWN UINT32_MAX

/* Finds a CPU's row of SECTION_TOPOLOGY, for as long as that section is not changed. A zeroed one is empty. */
typedef struct TopologyIndex {
    const Table *table;
    size_t *row_plus_one; /* by CPU */
    size_t n_cpu_slots;
} TopologyIndex;

/* Returns 0 or -ENOMEM. */
MUST_CHECK int topology_index_build(const Epoch *epoch, TopologyIndex *ret);
void topology_index_clear(TopologyIndex *index);

/* The keys of the row that held longest, or NULL. */
const uint32_t *topology_index_find(const TopologyIndex *index, uint32_t cpu);
