#include "decode/container-names.h"

#include <limits.h>
#include <string.h>

#include "base/array.h"
#include "base/json.h"

/* As many digits as the runtimes themselves take to tell containers apart. */
#define SHORT_ID_LENGTH 12

typedef struct ShortId {
    char text[SHORT_ID_LENGTH + 1];
} ShortId;

static ShortId shorten(const char *id) {
    ShortId short_id = {0};
    memcpy(short_id.text, id, strnlen(id, SHORT_ID_LENGTH));
    return short_id;
}

void name_map_clear(NameMap *map) {
    names_clear(&map->ids);
    names_clear(&map->texts);
    free(map->names);
    *map = (NameMap){0};
}

const char *name_map_get(const NameMap *map, const char *id, size_t which) {
    Name name;
    return *id && names_find(&map->ids, id, &name) ? names_text(&map->texts, map->names[name][which]) : NULL;
}

ContainerName name_map_get_container(const NameMap *map, const char *id) {
    return (ContainerName){name_map_get(map, shorten(id).text, 0), name_map_get(map, shorten(id).text, 1)};
}

static int put_as(int (*add)(Names *, const char *, Name *), NameMap *map, const char *id, const char *first,
                  const char *second) {
    if (!*id || !*first || map->ids.n_texts >= NAME_MAP_LIMIT)
        return 0;
    Name key, names[2];
    int r = ARRAY_RESERVE(map->names, map->capacity, names_count(&map->ids) + 1) ?: add(&map->texts, first, &names[0])
            ?: add(&map->texts, second, &names[1]) ?: add(&map->ids, id, &key);
    if (r == 0)
        memcpy(map->names[key], names, sizeof names);
    return r == -ENOMEM ? r : 0;
}

static int put(NameMap *map, const char *id, const char *first, const char *second) {
    return strlen(first) > NAME_MAX ? 0 : put_as(names_add_raw, map, id, first, second);
}

static int put_container(NameMap *map, const char *id, const char *name, const char *service) {
    return id && name && strspn(id, "0123456789abcdef") >= SHORT_ID_LENGTH ? put(map, shorten(id).text, name, service)
                                                                           : 0;
}

/* Cuts the text at the last separator, and returns what followed it; or NULL. */
static char *cut_last(char *text, char separator) {
    char *at = strrchr(text, separator);
    if (!at)
        return NULL;
    *at = '\0';
    return at + 1;
}

int name_map_add_pod_folder(NameMap *map, const char *entry) {
    char namespace[NAME_MAX + 1];
    snprintf(namespace, sizeof namespace, "%s", entry);
    const char *uid = cut_last(namespace, '_');
    const char *pod = cut_last(namespace, '_');
    return uid && pod && *pod ? put(map, uid, namespace, pod) : 0;
}

int name_map_add_container_log(NameMap *map, const char *entry) {
    char rest[NAME_MAX + 1];
    snprintf(rest, sizeof rest, "%s", entry);
    const char *id = cut_last(rest, '-');
    return put_container(map, id, cut_last(rest, '_'), "");
}

/* These put a revision, a task's id or a replica's number into the name. */
static void find_service(json_object *labels, char ret[NAME_MAX + 1]) {
    static const struct {
        const char *kind;
        const char *first;
        const char *second;
    } orchestrators[] = {
        {"ecs", "com.amazonaws.ecs.task-definition-family", "com.amazonaws.ecs.container-name"},
        {"swarm", "com.docker.swarm.service.name"},
        {"compose", "com.docker.compose.project", "com.docker.compose.service"},
    };
    *ret = '\0';
    for (size_t i = 0; i < N_ELEMENTS(orchestrators) && !*ret; i++) {
        const char *first = json_member_string(labels, orchestrators[i].first);
        const char *second = orchestrators[i].second ? json_member_string(labels, orchestrators[i].second) : "";
        if (first && *first && second)
            snprintf(ret, NAME_MAX + 1, "%s:%s%s%s", orchestrators[i].kind, first, *second ? "/" : "", second);
    }
}

int name_map_add_container_json(NameMap *map, const char *id, const char *text, size_t size) {
    AUTO_JSON json_object *tree = NULL;
    int r = json_parse(text, size, &tree, NULL);
    if (r < 0)
        return r == -ENOMEM ? r : 0;

    if (!json_object_is_type(tree, json_type_array)) {
        const char *name =
            json_member_string(tree, "Name")
                ?: json_member_string(json_member(tree, "annotations", json_type_object), "nerdctl/name");
        char service[NAME_MAX + 1];
        find_service(json_member(json_member(tree, "Config", json_type_object), "Labels", json_type_object), service);
        return put_container(map, id, name ? name + (*name == '/') : NULL, service);
    }
    for (size_t i = 0; r >= 0 && i < json_length(tree); i++) {
        json_object *container = json_object_array_get_idx(tree, i);
        json_object *names = json_member(container, "names", json_type_array);
        json_object *name = json_length(names) > 0 ? json_object_array_get_idx(names, 0) : NULL;
        if (json_object_is_type(name, json_type_string))
            r = put_container(map, json_member_string(container, "id"), json_object_get_string(name), "");
    }
    return r;
}

int name_map_pack(const NameMap *map, Buffer *ret) {
    for (Name id = 1; id < names_count(&map->ids); id++) {
        const char *texts[] = {names_text(&map->ids, id), names_text(&map->texts, map->names[id][0]),
                               names_text(&map->texts, map->names[id][1])};
        for (size_t i = 0; i < N_ELEMENTS(texts); i++)
            if (buffer_append(ret, texts[i], strlen(texts[i]) + 1) < 0)
                return -ENOMEM;
    }
    return 0;
}

int name_map_add_packed(NameMap *map, const Buffer *packed) {
    const char *texts[3];
    size_t n = 0;
    for (size_t at = 0; at < packed->size; at += strlen(packed->data + at) + 1) {
        texts[n++ % 3] = packed->data + at;
        if (n % 3 == 0 && put_as(names_add, map, texts[0], texts[1], texts[2]) < 0)
            return -ENOMEM;
    }
    return 0;
}
