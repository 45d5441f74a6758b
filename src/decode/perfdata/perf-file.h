/*
 * The perf.data container, in file and pipe mode, over bytes that the caller keeps. Nothing in them is trusted. What
 * is intact of a damaged file stays readable, and `damage` says where the rest was lost.
 */
#pragma once

#include "base/error.h"
#include "decode/perfdata/perf-cursor.h"
#include "model/epoch.h"

#define PERF_FILE_EVENT_LIMIT 4096
/* Compressed records may grow to this many times the file's size, and 16 MiB more. */
#define PERF_FILE_EXPANSION_LIMIT 1000

typedef enum PerfFeature {
    PERF_FEATURE_BUILD_ID = 2,
    PERF_FEATURE_HOSTNAME = 3,
    PERF_FEATURE_OSRELEASE = 4,
    PERF_FEATURE_NRCPUS = 7,
    PERF_FEATURE_EVENT_DESC = 12,
    PERF_FEATURE_CPU_TOPOLOGY = 13,
    PERF_FEATURE_NUMA_TOPOLOGY = 14,
    PERF_FEATURE_STAT = 19,
    PERF_FEATURE_DIR_FORMAT = 24,
    PERF_FEATURE_CLOCK_DATA = 29,
    PERF_FEATURE_CPU_DOMAIN_INFO = 32,
    N_PERF_FEATURES = 64,
} PerfFeature;

/* The record types that perf itself writes. The kernel's are in <linux/perf_event.h>. */
enum {
    PERF_USER_FIRST = 64,
    PERF_USER_ATTR = 64,
    PERF_USER_TRACING_DATA = 66,
    PERF_USER_BUILD_ID = 67,
    PERF_USER_FINISHED_ROUND = 68,
    PERF_USER_AUXTRACE = 71,
    PERF_USER_FEATURE = 80,
    PERF_USER_COMPRESSED = 81,
    PERF_USER_COMPRESSED2 = 83,
    PERF_USER_SCHEDSTAT_CPU = 85,
    PERF_USER_SCHEDSTAT_DOMAIN = 86,
};

#define PERF_RECORD_HEADER_SIZE 8

typedef struct PerfRecord {
    uint32_t type;
    uint16_t misc;
    PerfCursor body; /* after the header */
    size_t offset;   /* in the file; for a compressed record, that of the record which completed it */
} PerfRecord;

/* Takes the next record off the cursor. Returns 1, 0 if only a part of one is left, or -EBADMSG. */
int perf_record_take(PerfCursor *cursor, PerfRecord *ret);

/* What matters of a perf_event_attr of any age. */
typedef struct PerfEvent {
    uint32_t type;
    bool sample_id_all;
    uint64_t config;
    uint64_t period; /* or the frequency */
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers;
    uint64_t interrupt_registers;
    uint16_t chain_limit; /* of frames; 0 where unknown */
    bool stack_is_sparse; /* as in bpf/stacks-shared.h, where the weight too is explained */
    const char *name;     /* raw; NULL if the file does not tell */
} PerfEvent;

typedef struct PerfEventId {
    uint64_t id;
    size_t event;
} PerfEventId;

/* A zeroed PerfFile is closed. */
typedef struct PerfFile {
    const char *data;
    size_t size;
    /* Set it if the bytes are a mapped file, and pages are given back to the kernel once they have been read. */
    bool mapped;
    PerfCursor records;
    /* Set them for a folder from `perf record --threads`: the files data.N, which hold nothing but records. */
    const PerfCursor *parts;
    size_t n_parts;
    PerfCursor features[N_PERF_FEATURES]; /* `at` is NULL for those that the file lacks */
    PerfEvent *events;
    size_t n_events;
    size_t event_capacity;
    PerfEventId *ids; /* sorted */
    size_t n_ids;
    size_t id_capacity;
    /* Empty, or what is wrong and at which byte. Opening and reading records can both set it. */
    Error damage;
    /* Reading records sets it: there is a hardware trace, such as Intel PT's, which is not decoded. */
    bool has_trace;
} PerfFile;

/* True for perf.data of either byte order. */
bool perf_file_recognises(const void *data, size_t size);

/* Reads the header, events and features. Fails only if no record can be read; close the file either way. */
MUST_CHECK int perf_file_open(PerfFile *file, const void *data, size_t size, Error *error);
void perf_file_close(PerfFile *file);

/* The event that samples with this id belong to, or NULL. */
const PerfEvent *perf_file_event(const PerfFile *file, uint64_t id);

/* The record's bytes last until it returns. A negative result fails the walk. */
typedef int (*PerfRecordVisitor)(const PerfRecord *record, void *context, Error *error);

/* Visits the records of the file and then of each part, decompressed. Damage ends one of those and sets `damage`. */
MUST_CHECK int perf_file_walk(PerfFile *file, PerfRecordVisitor visit, void *context, Error *error);

/* Adds the host name, the kernel and the CPU topology to an epoch whose header is filled. Returns 0 or -ENOMEM. */
MUST_CHECK int perf_file_add_host(const PerfFile *file, Epoch *epoch);
