#include "decode/symbols/code-map.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

static void dso_free(Dso *dso) {
    free(dso->state);
    free(dso);
}

void dsos_clear(Dsos *dsos) {
    for (size_t i = 0; i < dsos->n_items; i++)
        dso_free(dsos->items[i]);
    free(dsos->items);
    hash_index_clear(&dsos->index);
    *dsos = (Dsos){0};
}

static uint32_t dso_hash(const Dso *like, const char *path) {
    return hash_bytes(path, strlen(path)) + hash_bytes(&like->identity, sizeof like->identity) +
           hash_bytes(&like->build_id, sizeof like->build_id);
}

Dso *dsos_get(Dsos *dsos, const Dso *like, const char *path) {
    uint32_t hash = dso_hash(like, path);
    uint32_t entry;
    for (size_t probe = 0; hash_index_next(&dsos->index, hash, &probe, &entry);) {
        Dso *dso = dsos->items[entry];
        if (dso->kind == like->kind && memcmp(&dso->identity, &like->identity, sizeof like->identity) == 0 &&
            memcmp(&dso->build_id, &like->build_id, sizeof like->build_id) == 0 && strcmp(dso->path, path) == 0)
            return dso;
    }

    size_t path_size = strlen(path) + 1;
    AUTO_FREE Dso *dso = malloc(sizeof *dso + path_size);
    if (!dso || ARRAY_RESERVE(dsos->items, dsos->capacity, dsos->n_items + 1) < 0 ||
        hash_index_insert(&dsos->index, hash, (uint32_t)dsos->n_items) < 0)
        return NULL;
    *dso = (Dso){.kind = like->kind, .identity = like->identity, .build_id = like->build_id};
    memcpy(dso->path, path, path_size);
    dsos->items[dsos->n_items++] = dso;
    return TAKE_PTR(dso);
}

void dsos_sweep(Dsos *dsos) {
    size_t n_kept = 0;
    hash_index_reset(&dsos->index);
    for (size_t i = 0; i < dsos->n_items; i++) {
        Dso *dso = dsos->items[i];
        if (!dso->in_use) {
            dso_free(dso);
            continue;
        }
        dso->in_use = false;
        /* The index has held more than these, so it needs no memory. */
        if (hash_index_insert(&dsos->index, dso_hash(dso, dso->path), (uint32_t)n_kept) == 0)
            dsos->items[n_kept++] = dso;
    }
    dsos->n_items = n_kept;
}

DsoKind dso_kind_of_path(const char *path) {
    static const char *const anonymous[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                            "[heap]", "[stack",    "[anon",          "/memfd:doublemapper"};
    for (size_t i = 0; i < N_ELEMENTS(anonymous); i++)
        if (!*path || text_after(path, anonymous[i]))
            return DSO_ANONYMOUS;
    return *path == '/' ? DSO_FILE : DSO_SPECIAL;
}

size_t dso_path_length(const char *path) {
    static const char suffix[] = " (deleted)";
    size_t length = strlen(path);
    size_t stem = length - MIN(length, sizeof suffix - 1);
    return strcmp(path + stem, suffix) == 0 ? stem : length;
}

CodeMap *code_map_share(CodeMap *map) {
    if (map)
        map->n_owners++;
    return map;
}

CodeMap *code_map_release(CodeMap *map) {
    if (map && --map->n_owners == 0) {
        *map->n_mappings_everywhere -= map->n_mappings;
        free(map->mappings);
        free(map);
    }
    return NULL;
}

static int make_private(CodeMap **map, size_t *n_everywhere) {
    if (*map && (*map)->n_owners == 1)
        return 0;
    size_t n = *map ? (*map)->n_mappings : 0;
    AUTO_FREE CodeMap *copy = calloc(1, sizeof *copy);
    if (!copy || !(copy->mappings = calloc(n + 2, sizeof *copy->mappings)))
        return -ENOMEM;
    if (n > 0)
        memcpy(copy->mappings, (*map)->mappings, n * sizeof *copy->mappings);
    copy->capacity = n + 2;
    copy->n_owners = 1;
    copy->n_mappings = n;
    copy->n_mappings_everywhere = n_everywhere;
    *n_everywhere += n;
    code_map_release(*map);
    *map = TAKE_PTR(copy);
    return 0;
}

static size_t first_ending_after(const CodeMap *map, uint64_t address) {
    size_t low = 0;
    for (size_t high = map->n_mappings; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (map->mappings[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int code_map_put(CodeMap **map_address, const Mapping *mapping, size_t *n_everywhere) {
    if (mapping->end <= mapping->start)
        return 0;
    if (make_private(map_address, n_everywhere) < 0)
        return -ENOMEM;
    CodeMap *map = *map_address;
    if (ARRAY_RESERVE(map->mappings, map->capacity, map->n_mappings + 2) < 0)
        return -ENOMEM;

    size_t first = first_ending_after(map, mapping->start);
    size_t past = first;
    while (past < map->n_mappings && map->mappings[past].start < mapping->end)
        past++;

    Mapping pieces[3];
    size_t n_pieces = 0;
    bool below_limit = map->n_mappings < CODE_MAP_LIMIT;
    if (first < past && map->mappings[first].start < mapping->start) {
        pieces[n_pieces] = map->mappings[first];
        pieces[n_pieces++].end = mapping->start;
    }
    if (mapping->dso && below_limit)
        pieces[n_pieces++] = *mapping;
    if (first < past && map->mappings[past - 1].end > mapping->end && below_limit) {
        pieces[n_pieces] = map->mappings[past - 1];
        pieces[n_pieces].offset += mapping->end - pieces[n_pieces].start;
        pieces[n_pieces++].start = mapping->end;
    }

    memmove(map->mappings + first + n_pieces, map->mappings + past, (map->n_mappings - past) * sizeof *pieces);
    memcpy(map->mappings + first, pieces, n_pieces * sizeof *pieces);
    map->n_mappings = map->n_mappings + n_pieces - (past - first);
    *n_everywhere = *n_everywhere + n_pieces - (past - first);
    return 0;
}

const Mapping *code_map_find(const CodeMap *map, uint64_t address) {
    if (!map)
        return NULL;
    size_t index = first_ending_after(map, address);
    return index < map->n_mappings && map->mappings[index].start <= address ? &map->mappings[index] : NULL;
}

void code_map_mark_in_use(const CodeMap *map) {
    for (size_t i = 0; map && i < map->n_mappings; i++)
        map->mappings[i].dso->in_use = true;
}
