/* An open-addressed index over entries that their owner keeps in an array. A zeroed HashIndex is empty. */
#pragma once

#include "base/macro.h"

typedef struct HashSlot {
    uint32_t hash;
    uint32_t entry_plus_one; /* 0 in a free slot */
} HashSlot;

typedef struct HashIndex {
    HashSlot *slots;
    size_t n_slots; /* a power of two, at least twice n_entries */
    size_t n_entries;
} HashIndex;

/* Seeded afresh in each process, so that no file or cgroup name can be chosen to collide. */
uint32_t hash_bytes(const void *bytes, size_t size);

extern uint64_t hash_seed;

/* The same for keys so short that a call would cost more than the hash. */
static inline uint32_t hash_words(const uint32_t *words, size_t n) {
    uint64_t hash = hash_seed;
    for (size_t i = 0; i < n; i++) {
        hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (uint32_t)(hash * UINT64_C(0xd6e8feb86659fd93) >> 32);
}

void hash_index_clear(HashIndex *index);

/* Forgets the entries but keeps the memory. */
void hash_index_reset(HashIndex *index);

/* The caller knows that the entry is new. Returns 0 or -ENOMEM. */
MUST_CHECK int hash_index_insert(HashIndex *index, uint32_t hash, uint32_t entry);

/* Yields the entries that have this hash, one per call, until it returns false. Start with *probe = 0. */
static inline bool hash_index_next(const HashIndex *index, uint32_t hash, size_t *probe, uint32_t *ret_entry) {
    while (*probe < index->n_slots) {
        HashSlot slot = index->slots[(hash + (*probe)++) & (index->n_slots - 1)];
        if (!slot.entry_plus_one)
            break;
        if (slot.hash == hash) {
            *ret_entry = slot.entry_plus_one - 1;
            return true;
        }
    }
    return false;
}
