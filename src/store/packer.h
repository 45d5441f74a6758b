/* Packs the epochs of one tier against a dictionary, the names of a recent one, which it renews every so often. */
#pragma once

#include "store/catalog.h"
#include "store/epoch-codec.h"

/* Start with `Packer packer = {.tier = tier}`. */
typedef struct Packer {
    unsigned tier;
    NameDictionary dictionary;
    Buffer packed_dictionary;
    unsigned n_uses;
    /* The epoch that was packed last. */
    Buffer packed;
    Item item;
} Packer;

void packer_clear(Packer *packer);

MUST_CHECK int packer_pack(Packer *packer, const Epoch *epoch, SectionMask sections, Error *error);

/* Adds the epoch that was packed last, and its dictionary unless the catalog has that. */
MUST_CHECK int packer_insert(const Packer *packer, Catalog *catalog, Error *error);
