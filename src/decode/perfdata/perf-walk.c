/* The records of a perf.data file, one after another. All compressed records of a file hold one zstd stream. */
#include <sys/mman.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "decode/perfdata/perf-file.h"

/* Room for the largest record, and as much again. */
#define INFLATED_SIZE ((size_t)2 * 65536)
#define EXPANSION_ALLOWANCE (UINT64_C(16) << 20)
#define RELEASE_STEP ((size_t)4 << 20)

typedef struct Walk {
    PerfFile *file;
    PerfCursor whole; /* the file, or the part */
    PerfRecordVisitor visit;
    void *context;
    ZSTD_DStream *stream;
    ZSTD_outBuffer inflated; /* begins with what is left of a record that straddles two payloads */
    uint64_t n_inflated;
    size_t released;
} Walk;

static void walk_clear(Walk *walk) {
    ZSTD_freeDStream(walk->stream);
    free(walk->inflated.dst);
}

int perf_record_take(PerfCursor *cursor, PerfRecord *ret) {
    PerfCursor rest = *cursor;
    *ret = (PerfRecord){.type = perf_take_u32(&rest)};
    ret->misc = perf_take_u16(&rest);
    size_t size = perf_take_u16(&rest);
    if (rest.overrun)
        return 0;
    if (size < PERF_RECORD_HEADER_SIZE)
        return -EBADMSG;
    size -= PERF_RECORD_HEADER_SIZE;
    ret->body = (PerfCursor){perf_take(&rest, size, 1), size};

    /* These two are followed by bytes that their size leaves out. */
    PerfCursor body = ret->body;
    if (ret->type == PERF_USER_TRACING_DATA)
        perf_take(&rest, perf_take_u32(&body), 1);
    else if (ret->type == PERF_USER_AUXTRACE)
        perf_take(&rest, perf_take_u64(&body), 1);
    if (rest.overrun)
        return 0;
    *cursor = rest;
    return 1;
}

static int stop_at_damage(Walk *walk, size_t offset) {
    error_write(&walk->file->damage, 0, "the record at byte %zu is damaged", offset);
    return 1;
}

static int visit_inflated(Walk *walk, size_t offset, Error *error) {
    PerfCursor cursor = {walk->inflated.dst, walk->inflated.pos};
    PerfRecord record;
    int r;
    while ((r = perf_record_take(&cursor, &record)) > 0) {
        record.offset = offset;
        r = walk->visit(&record, walk->context, error);
        if (r != 0)
            return r;
    }
    if (r < 0 || cursor.left == INFLATED_SIZE)
        return stop_at_damage(walk, offset);
    memmove(walk->inflated.dst, cursor.at, cursor.left);
    walk->inflated.pos = cursor.left;
    return 0;
}

static int inflate_record(Walk *walk, const PerfRecord *record, Error *error) {
    if (!walk->stream) {
        walk->stream = ZSTD_createDStream();
        walk->inflated = (ZSTD_outBuffer){.dst = malloc(INFLATED_SIZE), .size = INFLATED_SIZE};
    }
    if (!walk->stream || !walk->inflated.dst)
        return error_no_memory(error);

    PerfCursor body = record->body;
    uint64_t size = record->type == PERF_USER_COMPRESSED2 ? perf_take_u64(&body) : body.left;
    ZSTD_inBuffer payload = {.src = perf_take(&body, size, 1), .size = (size_t)size};
    if (body.overrun)
        return stop_at_damage(walk, record->offset);

    for (bool filled = false; payload.pos < payload.size || filled;) {
        size_t before = walk->inflated.pos;
        size_t outcome = ZSTD_decompressStream(walk->stream, &walk->inflated, &payload);
        if (ZSTD_getErrorCode(outcome) == ZSTD_error_memory_allocation)
            return error_no_memory(error);
        if (ZSTD_isError(outcome))
            return stop_at_damage(walk, record->offset);
        filled = walk->inflated.pos == walk->inflated.size;
        walk->n_inflated += walk->inflated.pos - before;
        if (walk->n_inflated > EXPANSION_ALLOWANCE + (uint64_t)walk->whole.left * PERF_FILE_EXPANSION_LIMIT)
            return error_set(error, EFBIG, "it decompresses to more than %d times its size", PERF_FILE_EXPANSION_LIMIT);
        int r = visit_inflated(walk, record->offset, error);
        if (r != 0)
            return r;
    }
    return 0;
}

/* Keeps the resident size small. A page that is needed again comes back from the page cache. */
static void release_pages(Walk *walk, size_t offset) {
    if (!walk->file->mapped || walk->whole.at != walk->file->data || offset - walk->released < RELEASE_STEP)
        return;
    walk->released = offset - offset % RELEASE_STEP;
    madvise((void *)walk->whole.at, walk->released, MADV_DONTNEED);
}

static int walk_records(PerfFile *file, PerfCursor whole, PerfCursor cursor, PerfRecordVisitor visit, void *context,
                        Error *error) {
    CLEANUP(walk_clear) Walk walk = {.file = file, .whole = whole, .visit = visit, .context = context};
    while (cursor.left > 0) {
        size_t offset = (size_t)(cursor.at - whole.at);
        PerfRecord record;
        int r = perf_record_take(&cursor, &record);
        record.offset = offset;
        if (r == 0 && offset + cursor.left == whole.left) {
            error_write(&file->damage, 0, "it is cut short at byte %zu, within the record at byte %zu", whole.left,
                        offset);
            return 0;
        }
        file->has_trace |= r > 0 && record.type == PERF_USER_AUXTRACE;
        if (r <= 0)
            r = stop_at_damage(&walk, offset);
        else if (record.type == PERF_USER_COMPRESSED || record.type == PERF_USER_COMPRESSED2)
            r = inflate_record(&walk, &record, error);
        else
            r = visit(&record, context, error);
        if (r != 0)
            return MIN(r, 0);
        release_pages(&walk, offset);
    }
    if (walk.inflated.pos > 0 && !*file->damage.message)
        error_write(&file->damage, 0, "it is cut short at byte %zu, within a compressed record", whole.left);
    return 0;
}

int perf_file_walk(PerfFile *file, PerfRecordVisitor visit, void *context, Error *error) {
    int r = walk_records(file, (PerfCursor){file->data, file->size}, file->records, visit, context, error);
    for (size_t i = 0; r == 0 && i < file->n_parts; i++)
        r = walk_records(file, file->parts[i], file->parts[i], visit, context, error);
    return r;
}
