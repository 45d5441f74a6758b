/* The names that Kubernetes, Docker, Podman and nerdctl leave on disk for their ids. */
#pragma once

#include "base/error.h"
#include "model/names.h"
#include "model/workload.h"

/* Several times the pods or containers that a node can run. */
#define NAME_MAP_LIMIT 8192

/* From an id to one or two printable names. A zeroed NameMap is empty. */
typedef struct NameMap {
    Names ids;
    Names texts;
    Name (*names)[2]; /* by the id's Name */
    size_t capacity;
} NameMap;

void name_map_clear(NameMap *map);

/* The first or second name, or NULL. A container is known by the beginning of its id. */
const char *name_map_get(const NameMap *map, const char *id, size_t which);
ContainerName name_map_get_container(const NameMap *map, const char *id);

/* These pass over what is not in the expected form, and what is past the limit. They return 0 or -ENOMEM. */

/* `<namespace>_<pod>_<uid>`, an entry of /var/log/pods. The uid gets the namespace and the pod. */
MUST_CHECK int name_map_add_pod_folder(NameMap *map, const char *entry);

/* `<pod>_<namespace>_<container>-<id>.log`, an entry of /var/log/containers, which is cut at 255 bytes. */
MUST_CHECK int name_map_add_container_log(NameMap *map, const char *entry);

/* Podman's containers.json, of all containers; or of the one with this id, Docker's config.v2.json or an OCI
 * config.json. */
MUST_CHECK int name_map_add_container_json(NameMap *map, const char *id, const char *text, size_t size);

/* For a map to pass between processes: each id and its two names, all ended by NULs. The bytes end with one more. */
MUST_CHECK int name_map_pack(const NameMap *map, Buffer *ret);
MUST_CHECK int name_map_add_packed(NameMap *map, const Buffer *packed);
