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
/* Followed by a source's name; the value says why it measured nothing, so that a recording can tell too. */
#define FACT_UNAVAILABLE "unavailable."

/* Notes a fact for the whole of the epoch, whose header must be filled. The value is raw bytes. */
MUST_CHECK int facts_add(Epoch *epoch, const char *name, const char *value);

/* The value that held longest, or NULL. */
const char *facts_get(const Epoch *epoch, const char *name);

/* Why a source measured nothing, or NULL. */
const char *facts_unavailable(const Epoch *epoch, const char *source);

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
