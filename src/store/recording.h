/* A recording is a window of history in a file of its own, with its marks and incidents, in the store's format. */
#pragma once

#include "model/cgroup-set.h"
#include "store/history.h"

bool recording_recognises(const void *bytes, size_t size);

/* The bytes are untrusted, and outlive the history. Damage gives -EBADMSG, here or when the damaged part is read. */
MUST_CHECK int recording_open(const void *bytes, size_t size, History **ret, Error *error);

/* A zeroed one keeps everything. */
typedef struct RecordingOptions {
    CgroupSet cgroups; /* if there are any, the names of all others are left out; see store/redact.h */
    bool is_no_job;    /* even if it begins with JOB_MARK */
    /*
     * The store does not read an incident's text, which alone tells how long it lasted and whom it names. Returns 1 to
     * keep the record, whose text it may replace, or 0.
     */
    int (*choose_incident)(IncidentRecord *record, const EpochHeader *saved, void *context, Error *error);
    void *context;
} RecordingOptions;

/* Fills an empty file with the request's epochs at the finest resolution that the source has. It does not sync. */
MUST_CHECK int recording_write(const char *path, History *source, const ReadRequest *request,
                               const RecordingOptions *options, EpochHeader *ret_saved, Error *error);
