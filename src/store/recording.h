/* A recording is a window of history in a file of its own, with its marks and incidents, in the store's format. */
#pragma once

#include "store/history.h"

bool recording_recognises(const void *bytes, size_t size);

/* The bytes are untrusted, and outlive the history. Damage gives -EBADMSG, here or when the damaged part is read. */
MUST_CHECK int recording_open(const void *bytes, size_t size, History **ret, Error *error);

/* Only an incident's text tells how long it lasted, and the store does not read that. */
typedef struct IncidentChoice {
    bool (*includes)(uint64_t id, const EpochHeader *saved, const void *context);
    const void *context;
} IncidentChoice;

/*
 * Fills an empty file with the request's epochs at the finest resolution that the source has, and with the chosen
 * incidents, or all if there is no choice. It does not sync.
 */
MUST_CHECK int recording_write(const char *path, History *source, const ReadRequest *request,
                               const IncidentChoice *choice, EpochHeader *ret_saved, Error *error);
