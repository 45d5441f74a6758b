/*
 * Copies packed epochs into a recording without decoding them. A dictionary also has the names of epochs outside the
 * recording, so its copy has blanks in their place.
 */
#pragma once

#include "store/disk/database.h"
#include "store/scan.h"

typedef struct CopiedDictionary {
    uint64_t id;
    Buffer packed;
    bool *is_used; /* by number */
} CopiedDictionary;

typedef struct CopiedEpochs {
    uint64_t first;
    uint64_t last;
} CopiedEpochs;

/* Start with the database. */
typedef struct Copier {
    Database *database;
    ARRAY_OF(CopiedDictionary) dictionaries;
    ARRAY_OF(CopiedEpochs) sampled; /* in order */
} Copier;

void copier_clear(Copier *copier);

/* For an epoch of the present format. */
MUST_CHECK int copier_copy(Copier *copier, const StoredEpoch *stored, PartitionId partition, Error *error);

/* Whether a record of PARTITION_SAMPLED has all of these epochs. */
bool copier_has(const Copier *copier, const EpochHeader *header);

/* Writes the dictionaries. */
MUST_CHECK int copier_finish(Copier *copier, Error *error);
