/*
 * Packs the epochs of one tier against a dictionary. It makes a new one once names that the old one lacks have been
 * spelt out again and again for as many bytes as that takes. A dictionary has only names that were packed.
 */
#pragma once

#include "store/catalog.h"
#include "store/epoch-codec.h"

/* Start with `Packer packer = {.tier = tier}`. */
typedef struct Packer {
    unsigned tier;
    Numbering numbering;
    Buffer packed_dictionary;
    /* The dictionary's names, then those that were spelt out since; and in how many epochs each was, up to 2. */
    Names seen;
    ARRAY_OF(uint8_t) n_epochs_with;
    size_t dictionary_bytes;
    size_t repeated_bytes;
    unsigned n_uses;
    /* What the numbering points to, for epochs' names of this generation. */
    ARRAY_OF(uint32_t) in_dictionary;
    uint64_t generation;
    /* The epoch that was packed last. */
    Buffer packed;
    Item item;
} Packer;

void packer_clear(Packer *packer);

MUST_CHECK int packer_pack(Packer *packer, const Epoch *epoch, SectionMask sections, Error *error);

/* Adds the epoch that was packed last, and its dictionary unless the catalog has that. */
MUST_CHECK int packer_insert(const Packer *packer, Catalog *catalog, Error *error);
