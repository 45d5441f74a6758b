#include "collect/host-topology.h"

#include <ctype.h>

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

/* The number that a file begins with, which for a list of CPUs is the lowest. The kernel prints -1 for none. */
static uint32_t read_id(int cpu_fd, const char *path) {
    char line[32];
    if (file_read_line(cpu_fd, path, line, sizeof line) < 0 || !isdigit((unsigned char)line[0]))
        return TOPOLOGY_UNKNOWN;
    return (uint32_t)MIN(strtoull(line, NULL, 10), TOPOLOGY_UNKNOWN);
}

/* A kernel without NUMA has no link to a node, and one node. */
static uint32_t read_node(DIR *directory) {
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const char *digits = text_after(entry->d_name, "node");
        uint64_t node;
        if (digits && text_parse_u64(digits, &node) >= 0)
            return (uint32_t)node;
    }
    return 0;
}

static void read_last_cache(int cpu_fd, uint32_t *keys) {
    /* Caches are numbered from the nearest. */
    unsigned n_caches = 0;
    for (uint32_t level;
         (level = read_id(cpu_fd, word_format("cache/index%u/level", n_caches).text)) != TOPOLOGY_UNKNOWN; n_caches++)
        keys[TOPOLOGY_KEY_CACHE_LEVEL] = level;
    if (n_caches > 0)
        keys[TOPOLOGY_KEY_CACHE] = read_id(cpu_fd, word_format("cache/index%u/shared_cpu_list", n_caches - 1).text);
}

CpuPlace cpu_place_read(uint32_t cpu) {
    CpuPlace place;
    for (size_t i = 0; i < N_TOPOLOGY_KEYS; i++)
        place.keys[i] = i == TOPOLOGY_KEY_CPU ? cpu : TOPOLOGY_UNKNOWN;

    AUTO_CLOSEDIR DIR *directory = opendir(word_format("/sys/devices/system/cpu/cpu%u", cpu).text);
    if (!directory)
        return place;
    int cpu_fd = dirfd(directory);
    place.keys[TOPOLOGY_KEY_NODE] = read_node(directory);
    place.keys[TOPOLOGY_KEY_SOCKET] = read_id(cpu_fd, "topology/physical_package_id");
    place.keys[TOPOLOGY_KEY_DIE] = read_id(cpu_fd, "topology/die_id");
    place.keys[TOPOLOGY_KEY_CORE] = read_id(cpu_fd, "topology/core_id");
    read_last_cache(cpu_fd, place.keys);
    return place;
}
