/* The input stands for a cgroup's path, and for all that the runtimes leave on disk. Names must come out printable. */
#include <string.h>

#include "base/text.h"
#include "decode/container-names.h"
#include "model/workload.h"
#include "tests/fuzz/fuzz.h"

#define LEVEL_LIMIT 64

static NameMap map;

static PodName find_pod(NameSource *source, const char *uid) {
    (void)source;
    return (PodName){name_map_get(&map, uid, 0), name_map_get(&map, uid, 1)};
}

static ContainerName find_container(NameSource *source, ContainerRuntime runtime, const char *id) {
    (void)source, (void)runtime;
    return name_map_get_container(&map, id);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *path = text_escape((const char *)data, size);
    CLEANUP(workload_clear) Workload workload = {0};
    int r = name_map_add_container_json(&map, "0123456789ab", (const char *)data, size);
    CLEANUP(buffer_clear) Buffer packed = {0};
    r = r ?: buffer_append(&packed, data, size) ?: name_map_add_packed(&map, &packed);
    char *rest = path;
    for (size_t level = 0; r >= 0 && rest && level < LEVEL_LIMIT; level++) {
        const char *component = strsep(&rest, "/");
        if (name_map_add_pod_folder(&map, component) < 0 || name_map_add_container_log(&map, component) < 0)
            break;
        r = workload_descend(&workload, component, &(NameSource){find_pod, find_container});
        if (!text_is_printable(workload.label.data, workload.label.size) ||
            !text_is_printable(workload.key.data, workload.key.size))
            abort();
    }
    name_map_clear(&map);
    return 0;
}
