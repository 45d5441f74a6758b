/* Which file's code lies at which address. */
#pragma once

#include "base/hash-index.h"

#define KERNEL_DSO_NAME "[kernel.kallsyms]"
#define VDSO_PATH "[vdso]"
#define BUILD_ID_SIZE_LIMIT 20
/* More executable mappings than this in one process are left unknown. */
#define CODE_MAP_LIMIT 16384

typedef struct BuildId {
    uint8_t size; /* 0 where unknown */
    uint8_t bytes[BUILD_ID_SIZE_LIMIT];
} BuildId;

/* What the kernel told of a mapped file. 0 where unknown. */
typedef struct FileIdentity {
    uint64_t device;
    uint64_t inode;
    uint64_t generation;
    uint64_t anchor; /* of the kernel: the address of the symbol that its path ends with */
} FileIdentity;

typedef enum DsoKind {
    DSO_FILE,
    DSO_KERNEL,
    DSO_MODULE,
    DSO_KERNEL_PROGRAM, /* such as BPF; its path is its one symbol */
    DSO_ANONYMOUS,      /* code made at run time */
    DSO_SPECIAL,        /* such as [vdso] */
} DsoKind;

/* A shared object, in perf's sense: anything that holds code. */
typedef struct Dso {
    DsoKind kind;
    FileIdentity identity;
    BuildId build_id;
    bool in_use; /* see dsos_sweep() */
    void *state; /* for whoever finds its symbols; freed with free() */
    char path[]; /* raw */
} Dso;

/* A zeroed Dsos is empty. A Dso never moves. */
typedef struct Dsos {
    Dso **items;
    size_t n_items;
    size_t capacity;
    HashIndex index;
} Dsos;

void dsos_clear(Dsos *dsos);

/* Finds or adds the Dso that has this path and the kind, identity and build id of `like`. NULL without memory. */
Dso *dsos_get(Dsos *dsos, const Dso *like, const char *path);

/* Frees those that were not marked as in use since the last sweep. */
void dsos_sweep(Dsos *dsos);

/* The kind of a process's mapping with this path. */
DsoKind dso_kind_of_path(const char *path);

/* How much of a mapping's path is left without the " (deleted)" that the kernel may have added. */
size_t dso_path_length(const char *path);

typedef struct Mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;  /* of `start` in the file; in the kernel's own mappings, the same as `start` */
    uint64_t time_ns; /* it was made no later than this */
    Dso *dso;
} Mapping;

/* Sorted mappings that do not overlap, shared after a fork until one side changes them. NULL is an empty one. */
typedef struct CodeMap {
    size_t n_owners;
    size_t *n_mappings_everywhere;
    Mapping *mappings;
    size_t n_mappings;
    size_t capacity;
} CodeMap;

CodeMap *code_map_share(CodeMap *map);
CodeMap *code_map_release(CodeMap *map);

/*
 * Replaces whatever lay in the mapping's range; one without a Dso just clears it. `*n_everywhere` counts the mappings
 * of all the maps that were given it. Returns 0 or -ENOMEM.
 */
MUST_CHECK int code_map_put(CodeMap **map, const Mapping *mapping, size_t *n_everywhere);

const Mapping *code_map_find(const CodeMap *map, uint64_t address);
void code_map_mark_in_use(const CodeMap *map);
