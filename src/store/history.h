/* Read access to epochs, the same for the daemon's store, a daemon behind its socket, and a file. */
#pragma once

#include "model/epoch.h"

/* History without a gap or a step of the wall clock. */
typedef struct Stretch {
    Span span;
    int64_t wall_start_ns; /* 0 where a file does not tell */
} Stretch;

typedef enum MarkKind {
    MARK_USER,
    MARK_BOOT,
    MARK_RESTART,
    MARK_HOTPLUG,
    MARK_LIMIT,
    N_MARK_KINDS,
} MarkKind;

/* `user`, `boot`, `restart`, `hotplug` or `limit`. */
const char *mark_kind_name(MarkKind kind);

typedef struct Mark {
    int64_t time_ns; /* history time */
    MarkKind kind;
    char *name; /* inert */
} Mark;

/* What there is to read, oldest first. Both epoch numbers are 0 while there is nothing. */
typedef struct Outline {
    uint64_t first_epoch;
    uint64_t last_epoch;
    bool live; /* still growing, so "now" is the present and not its end */
    Stretch *stretches;
    size_t n_stretches;
    Mark *marks;
    size_t n_marks;
} Outline;

void outline_clear(Outline *outline);

static inline int64_t span_length(Span span) {
    return span.end_ns - span.start_ns;
}

static inline int64_t span_middle(Span span) {
    return span.start_ns + span_length(span) / 2;
}

#define STEP_WHOLE INT64_C(0)  /* one sum */
#define STEP_FINEST INT64_C(1) /* each epoch, from the finest tier that still has that time */

typedef struct ReadRequest {
    /*
     * By epoch number if first_epoch is not 0 (last_epoch may lie in the future), else by span. Both snap: a stored
     * epoch that cannot be split counts if it has any of the numbers, or if its middle lies in the span.
     */
    uint64_t first_epoch;
    uint64_t last_epoch;
    Span span;
    SectionMask sections;
    /* STEP_WHOLE, STEP_FINEST, or the length of each sum, counted from the span's start. */
    int64_t step_ns;
} ReadRequest;

/* Whether a stored epoch that cannot be split belongs to the request. */
bool read_request_takes(const ReadRequest *request, const EpochHeader *header);

/*
 * Gets each sum in time order, never an empty one, and may keep it by setting *epoch to NULL. A positive result ends
 * the read early; a negative one fails it.
 */
typedef int (*EpochVisitor)(Epoch **epoch, void *context, Error *error);

/* An incident as the store keeps it. */
typedef struct IncidentRecord {
    uint64_t id;
    /* Grows with every record saved, so that a reader can resume after the last that it saw. */
    uint64_t sequence;
    /* The lead-up and the incident so far, kept at full resolution. */
    Span span;
    const char *json;
} IncidentRecord;

/* Results as for EpochVisitor. */
typedef int (*IncidentVisitor)(const IncidentRecord *record, void *context, Error *error);

typedef struct History History;

/* An implementation embeds this as its first member. One thread uses a History at a time. */
struct History {
    int (*outline)(History *history, Outline *ret, Error *error);
    int (*read)(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error);
    /* Every record after a sequence number, in order: an incident has one for each change of state. */
    int (*incidents)(History *history, uint64_t after_sequence, IncidentVisitor visit, void *context, Error *error);
    void (*free)(History *history);
};

History *history_free(History *history);
DEFINE_CLEANUP(History *, history_free);

/* The sum of everything that the request covers, whatever its step. With nothing there, an empty sum. */
MUST_CHECK int history_sum(History *history, const ReadRequest *request, Epoch **ret, Error *error);

/* A history of one epoch, such as a foreign file gives. Takes the epoch over, also on failure. */
MUST_CHECK int history_of_epoch(Epoch *epoch, History **ret, Error *error);
