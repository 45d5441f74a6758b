#include "base/hash-index.h"

#include <string.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_seed;

__attribute__((constructor)) static void seed_from_kernel(void) {
    /* Hashed, because the same bytes make the stack canary. */
    hash_seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16); // NOLINT(performance-no-int-to-ptr)
}

uint32_t hash_bytes(const void *bytes, size_t size) {
    return (uint32_t)XXH3_64bits_withSeed(bytes, size, hash_seed);
}

void hash_index_clear(HashIndex *index) {
    free(index->slots);
    *index = (HashIndex){0};
}

void hash_index_reset(HashIndex *index) {
    if (index->n_entries > 0)
        memset(index->slots, 0, index->n_slots * sizeof *index->slots);
    index->n_entries = 0;
}

static void place(HashSlot *slots, size_t n_slots, HashSlot slot) {
    size_t at = slot.hash & (n_slots - 1);
    while (slots[at].entry_plus_one)
        at = (at + 1) & (n_slots - 1);
    slots[at] = slot;
}

int hash_index_insert(HashIndex *index, uint32_t hash, uint32_t entry) {
    if (2 * (index->n_entries + 1) > index->n_slots) {
        size_t n_slots = MAX(2 * index->n_slots, (size_t)32);
        HashSlot *slots = calloc(n_slots, sizeof *slots);
        if (!slots)
            return -ENOMEM;
        for (size_t i = 0; i < index->n_slots; i++)
            if (index->slots[i].entry_plus_one)
                place(slots, n_slots, index->slots[i]);
        free(index->slots);
        index->slots = slots;
        index->n_slots = n_slots;
    }
    place(index->slots, index->n_slots, (HashSlot){hash, entry + 1});
    index->n_entries++;
    return 0;
}
