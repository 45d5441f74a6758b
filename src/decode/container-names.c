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

const char *name_map_get_container(const NameMap *map, const char *id) {
    return name_map_get(map, shorten(id).text, 0);
}

static int put(NameMap *map, const char *id, const char *first, const char *second) {
    if (!*id || !*first || strlen(first) > NAME_MAX || map->ids.n_texts >= NAME_MAP_LIMIT)
        return 0;
    Name key, names[2];
    if (ARRAY_RESERVE(map->names, map->capacity, names_count(&map->ids) + 1) < 0 ||
        names_add_raw(&map->texts, first, &names[0]) < 0 || names_add_raw(&map->texts, second, &names[1]) < 0 ||
        names_add_raw(&map->ids, id, &key) < 0)
        return -ENOMEM;
    memcpy(map->names[key], names, sizeof names);
    return 0;
}

static int put_container(NameMap *map, const char *id, const char *name) {
    return id && name && strspn(id, "0123456789abcdef") >= SHORT_ID_LENGTH ? put(map, shorten(id).text, name, "") : 0;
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
    return put_container(map, id, cut_last(rest, '_'));
}

int name_map_add_container_json(NameMap *map, const char *text, size_t size) {
    AUTO_JSON json_object *tree = NULL;
    int r = json_parse(text, size, &tree, NULL);
    if (r < 0)
        return r == -ENOMEM ? r : 0;

    if (!json_object_is_type(tree, json_type_array)) {
        const char *name = json_member_string(tree, "Name");
        return put_container(map, json_member_string(tree, "ID"), name ? name + (*name == '/') : NULL);
    }
    for (size_t i = 0; r >= 0 && i < json_length(tree); i++) {
        json_object *container = json_object_array_get_idx(tree, i);
        json_object *names = json_member(container, "names", json_type_array);
        json_object *name = json_length(names) > 0 ? json_object_array_get_idx(names, 0) : NULL;
        if (json_object_is_type(name, json_type_string))
            r = put_container(map, json_member_string(container, "id"), json_object_get_string(name));
    }
    return r;
}
