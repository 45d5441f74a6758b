/* A recording is a window of history in a file of its own, with its marks and incidents, in the store's format. */
#pragma once

#include "store/history.h"

bool recording_recognises(const void *bytes, size_t size);

/* The bytes are untrusted, and outlive the history. Damage gives -EBADMSG, here or when the damaged part is read. */
MUST_CHECK int recording_open(const void *bytes, size_t size, History **ret, Error *error);

/* Fills an empty file with the request's epochs at the finest resolution that the source has. It does not sync. */
MUST_CHECK int recording_write(const char *path, History *source, const ReadRequest *request, EpochHeader *ret_saved,
                               Error *error);
