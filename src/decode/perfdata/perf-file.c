#include "decode/perfdata/perf-file.h"

#include <linux/perf_event.h>

#include "base/array.h"

#define MAGIC UINT64_C(0x32454c4946524550)
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE 16
#define ATTR_SIZE_MINIMUM 64
#define ATTR_FLAG_SAMPLE_ID_ALL (UINT64_C(1) << 18)

bool perf_file_recognises(const void *data, size_t size) {
    uint64_t magic = perf_take_u64(&(PerfCursor){data, size});
    return magic == MAGIC || magic == __builtin_bswap64(MAGIC);
}

void perf_file_close(PerfFile *file) {
    free(file->events);
    free(file->ids);
    *file = (PerfFile){0};
}

/* Reads an offset and a size, and returns the part of the file that they name. */
static PerfCursor take_section(const PerfFile *file, PerfCursor *cursor) {
    PerfCursor whole = {file->data, file->size};
    perf_take(&whole, perf_take_u64(cursor), 1);
    uint64_t size = perf_take_u64(cursor);
    const char *start = perf_take(&whole, size, 1);
    return start && !cursor->overrun ? (PerfCursor){start, (size_t)size} : (PerfCursor){.overrun = true};
}

static PerfEvent decode_attr(PerfCursor attr) {
    PerfEvent event = {.type = perf_take_u32(&attr)};
    perf_take_u32(&attr);
    event.config = perf_take_u64(&attr);
    event.period = perf_take_u64(&attr);
    event.sample_type = perf_take_u64(&attr);
    event.read_format = perf_take_u64(&attr);
    event.sample_id_all = perf_take_u64(&attr) & ATTR_FLAG_SAMPLE_ID_ALL;
    /* Older attributes end somewhere below, which leaves the rest zero. */
    perf_take(&attr, 3, sizeof(uint64_t));
    event.branch_sample_type = perf_take_u64(&attr);
    event.user_registers = perf_take_u64(&attr);
    perf_take_u64(&attr);
    event.interrupt_registers = perf_take_u64(&attr);
    perf_take_u32(&attr);
    event.chain_limit = perf_take_u16(&attr);
    return event;
}

static int add_event(PerfFile *file, PerfCursor attr, PerfCursor ids, Error *error) {
    if (file->n_events == PERF_FILE_EVENT_LIMIT)
        return error_set(error, E2BIG, "it has more than %d events", PERF_FILE_EVENT_LIMIT);
    size_t n_ids = ids.left / sizeof(uint64_t);
    if (!attr.at || attr.left < ATTR_SIZE_MINIMUM || file->n_ids + n_ids > file->size / sizeof(uint64_t))
        return error_set(error, EBADMSG, "the description of event %zu is damaged", file->n_events + 1);
    if (ARRAY_RESERVE(file->events, file->event_capacity, file->n_events + 1) < 0 ||
        ARRAY_RESERVE(file->ids, file->id_capacity, file->n_ids + n_ids) < 0)
        return error_no_memory(error);

    for (size_t i = 0; i < n_ids; i++)
        file->ids[file->n_ids++] = (PerfEventId){perf_take_u64(&ids), file->n_events};
    file->events[file->n_events++] = decode_attr(attr);
    return 0;
}

static int read_event_table(PerfFile *file, PerfCursor table, uint64_t entry_size, Error *error) {
    if (table.overrun)
        return error_set(error, EBADMSG, "it is cut short at byte %zu, before its list of events ends", file->size);
    while (table.left > 0) {
        if (entry_size < SECTION_SIZE || entry_size > table.left)
            return error_set(error, EBADMSG, "its list of events is damaged");
        size_t attr_size = (size_t)entry_size - SECTION_SIZE;
        PerfCursor attr = {perf_take(&table, attr_size, 1), attr_size};
        int r = add_event(file, attr, take_section(file, &table), error);
        if (r < 0)
            return r;
    }
    return 0;
}

static void read_feature_index(PerfFile *file, PerfCursor index, uint64_t bitmap) {
    for (unsigned feature = 0; feature < N_PERF_FEATURES; feature++) {
        if (!(bitmap >> feature & 1))
            continue;
        file->features[feature] = take_section(file, &index);
        if (file->features[feature].overrun)
            error_write(&file->damage, 0, "it is cut short at byte %zu, after its last record", file->size);
    }
}

static int open_file_mode(PerfFile *file, PerfCursor header, Error *error) {
    uint64_t entry_size = perf_take_u64(&header);
    PerfCursor event_table = take_section(file, &header);
    PerfCursor rest = {file->data, file->size};
    perf_take(&rest, perf_take_u64(&header), 1);
    uint64_t data_size = perf_take_u64(&header);
    perf_take(&header, 1, SECTION_SIZE);
    uint64_t bitmap = perf_take_u64(&header);
    if (file->size < FILE_HEADER_SIZE || rest.overrun)
        return error_set(error, EBADMSG, "it is cut short at byte %zu, before its first record", file->size);

    file->records = rest;
    if (data_size == 0) {
        error_write(&file->damage, 0, "it was never finished, as when perf is killed or still running");
    } else if (data_size > rest.left) {
        error_write(&file->damage, 0, "it is cut short at byte %zu", file->size);
    } else {
        file->records.left = (size_t)data_size;
        perf_take(&rest, data_size, 1);
        read_feature_index(file, rest, bitmap);
    }
    return read_event_table(file, event_table, entry_size, error);
}

static int read_attr_record(PerfFile *file, PerfCursor body, Error *error) {
    PerfCursor peek = body;
    perf_take_u32(&peek);
    uint32_t size = perf_take_u32(&peek);
    PerfCursor attr = {perf_take(&body, size, 1), size};
    return add_event(file, attr, body, error);
}

/* Events and features travel as records, ahead of the samples. */
static int open_pipe_mode(PerfFile *file, PerfCursor stream, Error *error) {
    file->records = stream;
    PerfRecord record;
    while (perf_record_take(&stream, &record) > 0 && record.type != PERF_RECORD_SAMPLE &&
           record.type != PERF_USER_COMPRESSED && record.type != PERF_USER_COMPRESSED2) {
        if (record.type == PERF_USER_ATTR) {
            int r = read_attr_record(file, record.body, error);
            if (r < 0)
                return r;
        } else if (record.type == PERF_USER_FEATURE) {
            uint64_t feature = perf_take_u64(&record.body);
            /* Older writers end the list with an empty 32, a number that has since been given a meaning. */
            if (feature < N_PERF_FEATURES && (record.body.left > 0 || feature < PERF_FEATURE_CPU_DOMAIN_INFO))
                file->features[feature] = record.body;
        }
    }
    return 0;
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE(((const PerfEventId *)a)->id, ((const PerfEventId *)b)->id);
}

const PerfEvent *perf_file_event(const PerfFile *file, uint64_t id) {
    const PerfEventId *found =
        file->n_ids ? bsearch(&(PerfEventId){.id = id}, file->ids, file->n_ids, sizeof *found, compare_ids) : NULL;
    return found ? &file->events[found->event] : NULL;
}

static void name_events(PerfFile *file) {
    PerfCursor list = file->features[PERF_FEATURE_EVENT_DESC];
    uint32_t n = perf_take_u32(&list);
    uint32_t attr_size = perf_take_u32(&list);
    for (size_t i = 0; i < n && !list.overrun; i++) {
        perf_take(&list, attr_size, 1);
        uint32_t n_ids = perf_take_u32(&list);
        const char *name = perf_take_string(&list);
        PerfCursor ids = list;
        perf_take(&list, n_ids, sizeof(uint64_t));
        const PerfEvent *owner = n_ids ? perf_file_event(file, perf_take_u64(&ids)) : NULL;
        size_t event = owner ? (size_t)(owner - file->events) : i;
        if (*name && event < file->n_events)
            file->events[event].name = name;
    }
}

int perf_file_open(PerfFile *file, const void *data, size_t size, Error *error) {
    *file = (PerfFile){.data = data, .size = size};
    if (!perf_file_recognises(data, size))
        return error_set(error, EBADMSG, "it is not a perf.data file");
    PerfCursor header = {data, size};
    if (perf_take_u64(&header) != MAGIC)
        return error_set(error, ENOTSUP, "it was recorded on a machine of the other byte order; read it on such a one");

    bool is_pipe = perf_take_u64(&header) == PIPE_HEADER_SIZE;
    int r = is_pipe ? open_pipe_mode(file, header, error) : open_file_mode(file, header, error);
    if (r < 0)
        return r;
    ARRAY_SORT(file->ids, file->n_ids, compare_ids);
    name_events(file);
    return 0;
}
