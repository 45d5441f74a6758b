/* Read access to epochs, the same for the daemon's store, a daemon behind its socket, and a file. */
#pragma once

#include "base/buffer.h"
#include "model/cgroup-set.h"
#include "model/epoch.h"
#include "model/mark.h"

/* History without a gap or a step of the wall clock. */
typedef struct Stretch {
    Span span;
    int64_t wall_start_ns; /* 0 where a file does not tell */
} Stretch;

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

/* From the first recorded moment to the last. This and the next need at least one stretch. */
Span outline_span(const Outline *outline);

/* What the wall clock said at a moment, going by the stretch that it lies in or else the next. */
int64_t outline_wall_time(const Outline *outline, int64_t time_ns);

bool outline_has_mark(const Outline *outline, const char *name, int64_t time_ns);

/* How much of a span was recorded. */
int64_t outline_recorded_in(const Outline *outline, Span span);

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
    SectionMask sections; /* with none, only headers are read, which is quick */
    /* STEP_WHOLE, STEP_FINEST, or the length of each sum, counted from the span's start. */
    int64_t step_ns;
    CgroupSet stacks_of; /* if it has any, the call stacks of other cgroups may be left out */
} ReadRequest;

static inline int64_t span_overlap(Span a, Span b) {
    return MAX(MIN(a.end_ns, b.end_ns) - MAX(a.start_ns, b.start_ns), (int64_t)0);
}

/* For the epochs of this sum again. */
ReadRequest read_request_for(const EpochHeader *sum, SectionMask sections);

/* Whether a stored epoch that cannot be split belongs to the request. */
bool read_request_takes(const ReadRequest *request, const EpochHeader *header);

/*
 * Gets each sum in time order, never an empty one, and may keep it by setting *epoch to NULL. A positive result ends
 * the read early; a negative one fails it. A sum that is not kept is used again for the next; see epoch_recycle().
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
    bool goes_on; /* when it is saved: until its next record, what follows the span is kept so too */
} IncidentRecord;

/* Results as for EpochVisitor. */
typedef int (*IncidentVisitor)(const IncidentRecord *record, void *context, Error *error);

/* A page of the packed epochs that a read is made of; see store/scan.h. */
typedef struct PageRequest PageRequest;

typedef struct History History;

/* An implementation embeds this as its first member. Only the store's may be used by several threads at once. */
struct History {
    int (*outline)(History *history, Outline *ret, Error *error);
    int (*read)(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error);
    /* Every record after a sequence number, in order: an incident has one for each change of state. */
    int (*incidents)(History *history, uint64_t after_sequence, IncidentVisitor visit, void *context, Error *error);
    void (*free)(History *history); /* NULL if it belongs to another object */

    /* Only where epochs are kept packed. Its `read` is then history_read_packed(). */
    int (*page)(History *history, const PageRequest *request, Buffer *ret, Error *error);
    /* Optional: gives up a record that cannot be decoded, so that reading can go on without it. */
    void (*lose)(History *history, uint64_t key);
    struct Dictionaries *dictionaries; /* optional: kept from one read to the next */
};

History *history_free(History *history);
DEFINE_CLEANUP(History *, history_free);

/* The sum of everything that the request covers, whatever its step. With nothing there, an empty sum. */
MUST_CHECK int history_sum(History *history, const ReadRequest *request, Epoch **ret, Error *error);

/* A history of one epoch, such as a foreign file gives. Takes the epoch over, also on failure. */
MUST_CHECK int history_of_epoch(Epoch *epoch, History **ret, Error *error);
