/*
 * Records are put in order of time, so that each sample meets the tasks and mappings of its moment. Its addresses are
 * then named, and it is counted. The daemon's rings go through the same queue, decoder, tasks and tally.
 */
#include "decode/perfdata/perf-profile.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/quantity.h"
#include "decode/perfdata/perf-order.h"
#include "decode/perfdata/perf-symbols.h"
#include "decode/unwind/call-chain.h"

typedef struct EventState {
    Name origin[N_PROFILE_ORIGIN_KEYS];
    /* The kernel reports a loss when it has room again, and newer perfs report the total once more at the end. */
    uint64_t n_lost_records;
    uint64_t n_lost_samples;
} EventState;

typedef struct Reader {
    PerfFile *file;
    const PerfProfileOptions *options;
    Epoch *epoch;
    EventState *events;
    PerfOrder order;
    uint64_t round_end_ns;
    Tasks tasks;
    PerfSymbols *symbols;
    Table cgroups; /* a Name by id */
    Table counts;  /* the last counter value by id */
    Frame *frames;
    size_t frame_capacity;
    Place *places;
    size_t place_capacity;
    CallChain chain; /* of the sample being counted; empty if it has none */
    Place chain_places[STACK_DEPTH_LIMIT];
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t n_unreadable;
    bool has_samples;
} Reader;

static const KeyColumn id_keys[] = {{"low", KEY_NUMBER}, {"high", KEY_NUMBER}};
static const ValueColumn id_values[] = {{"value", MERGE_LATEST}};
static const Schema by_id_schema = {SCHEMA_COLUMNS(id_keys, id_values)};
#define ID_KEYS(id) KEYS((uint32_t)(id), (uint32_t)((id) >> 32))

static void reader_clear(Reader *reader) {
    perf_symbols_free(reader->symbols);
    tasks_clear(&reader->tasks);
    perf_order_clear(&reader->order);
    table_clear(&reader->cgroups);
    table_clear(&reader->counts);
    free(reader->events);
    free(reader->frames);
    free(reader->places);
    epoch_free(reader->epoch);
}

static EventState *state_of(const Reader *reader, const PerfEvent *event) {
    return &reader->events[event - reader->file->events];
}

static int name_comm(Reader *reader, const PerfSample *sample, Name *ret) {
    const Task *task = tasks_find(&reader->tasks, sample->tid);
    if (task && *task->comm)
        return names_add_raw(&reader->epoch->names, task->comm, ret);
    return names_add(&reader->epoch->names, sample->tid ? word_format(":%d", (int)sample->tid).text : "swapper", ret);
}

static int name_frames(Reader *reader, const PerfSample *sample) {
    size_t n_frames = sample_n_frames(sample);
    if (ARRAY_RESERVE(reader->frames, reader->frame_capacity, n_frames) < 0 ||
        ARRAY_RESERVE(reader->places, reader->place_capacity, n_frames) < 0)
        return -ENOMEM;
    tasks_locate(&reader->tasks, tasks_find(&reader->tasks, sample->pid), sample, reader->frames);
    bool timed = sample->n_branches > 0 && perf_sample_branch(sample, 0).cycles > 0;
    int r = 0;
    for (size_t i = 0; r == 0 && i < n_frames; i++)
        r = perf_symbols_name(reader->symbols, &reader->frames[i], timed && i > 0, &reader->places[i]);
    return r;
}

static int name_chain(Reader *reader, const PerfEvent *event, const PerfSample *sample) {
    CallChain *chain = &reader->chain;
    chain->n_frames = 0;
    if (!reader->options->with_stacks || !perf_event_has_stacks(event))
        return 0;
    int r = call_chain_make(chain, &reader->tasks, tasks_find(&reader->tasks, sample->pid), sample,
                            perf_symbols_find_rule, reader->symbols);
    for (size_t i = 0; r == 0 && i < chain->n_frames; i++)
        r = perf_symbols_name(reader->symbols, &chain->frames[i], false, &reader->chain_places[i]);
    return r;
}

static int tally(Reader *reader, const PerfEvent *event, const PerfSample *sample) {
    Name *origin = state_of(reader, event)->origin;
    const uint64_t *cgroup = sample->cgroup_id ? table_find(&reader->cgroups, ID_KEYS(sample->cgroup_id)) : NULL;
    origin[PROFILE_KEY_CGROUP] = cgroup ? (Name)*cgroup : NAME_EMPTY;
    int r = name_comm(reader, sample, &origin[PROFILE_KEY_COMM]);
    if (r == 0 && reader->chain.n_frames > 0)
        r = profile_tally_stack(reader->epoch, origin, sample, reader->chain_places, reader->chain.n_frames,
                                reader->chain.is_cut);
    return r < 0 ? r : profile_tally(reader->epoch, origin, event, sample, reader->places);
}

/* A group's leader samples for all its members: what each has counted since the last sample is its period. */
static int tally_counts(Reader *reader, const PerfEvent *leader, PerfSample *sample) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < perf_sample_n_counts(leader, sample); i++) {
        uint64_t id;
        uint64_t count = perf_sample_count(leader, sample, i, &id);
        const PerfEvent *member = perf_file_event(reader->file, id);
        if (!member)
            continue;
        uint64_t *last = table_row(&reader->counts, ID_KEYS(id));
        if (!last)
            return -ENOMEM;
        sample->period = count > *last ? count - *last : 0;
        *last = count;
        if (sample->period > 0)
            r = tally(reader, member, sample);
        sample->n_branches = 0;
    }
    return r;
}

static int take_sample(Reader *reader, const PerfRecord *record, const PerfEvent *event) {
    PerfSample sample;
    if (!perf_sample_decode(event, record, &sample))
        return -EBADMSG;
    reader->has_samples = true;
    if (reader->options->watch)
        reader->options->watch(&sample, reader->options->context);
    if (sample.time_ns > 0 && sample.time_ns < INT64_MAX / 2) {
        reader->first_ns = reader->first_ns ? MIN(reader->first_ns, sample.time_ns) : sample.time_ns;
        reader->last_ns = MAX(reader->last_ns, sample.time_ns);
    }
    int r = name_frames(reader, &sample) ?: name_chain(reader, event, &sample);
    if (r < 0)
        return r;
    return perf_sample_n_counts(event, &sample) ? tally_counts(reader, event, &sample) : tally(reader, event, &sample);
}

static int take_cgroup(Reader *reader, PerfCursor body) {
    uint64_t id = perf_take_u64(&body);
    Name path;
    int r = names_add_raw(&reader->epoch->names, perf_take_text(&body, body.left), &path);
    return r < 0 ? r : table_merge_row(&reader->cgroups, ID_KEYS(id), (const uint64_t[]){path});
}

static int take_record(Reader *reader, const PerfRecord *record, const PerfEvent *event, uint64_t time_ns) {
    PerfCursor body = record->body;
    EventState *state = state_of(reader, event);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return take_sample(reader, record, event);
    case PERF_RECORD_CGROUP:
        return take_cgroup(reader, body);
    case PERF_RECORD_LOST:
        perf_take_u64(&body);
        sum_add(&state->n_lost_records, perf_take_u64(&body));
        return 0;
    case PERF_RECORD_LOST_SAMPLES:
        sum_add(&state->n_lost_samples, perf_take_u64(&body));
        return 0;
    default:
        return tasks_apply(&reader->tasks, record, time_ns);
    }
}

static int visit_in_order(const PerfRecord *record, const PerfEvent *event, uint64_t time_ns, void *context,
                          Error *error) {
    Reader *reader = context;
    int r = take_record(reader, record, event, time_ns);
    if (r == -ENOMEM)
        return error_no_memory(error);
    reader->n_unreadable += r < 0;
    if (reader->tasks.n_mappings > PERF_PROFILE_MAPPING_LIMIT)
        return error_set(error, E2BIG, "its processes have more than %zu mappings at once", PERF_PROFILE_MAPPING_LIMIT);
    return 0;
}

static const PerfEvent *event_of(const PerfFile *file, const PerfRecord *record) {
    /* All events keep their id in the same place. The records that perf makes up have none. */
    uint64_t id = file->n_events > 1 ? perf_record_id(file->events, record) : 0;
    const PerfEvent *event = id ? perf_file_event(file, id) : NULL;
    return event || (id && record->type == PERF_RECORD_SAMPLE) ? event : file->events;
}

/* perf has emptied every buffer once, so nothing older than the round before can follow. */
static int finish_round(Reader *reader, Error *error) {
    uint64_t until_ns = reader->round_end_ns;
    reader->round_end_ns = reader->order.latest_ns;
    return perf_order_flush(&reader->order, until_ns, visit_in_order, reader, error);
}

static int visit_in_file(const PerfRecord *record, void *context, Error *error) {
    Reader *reader = context;
    if (record->type == PERF_USER_FINISHED_ROUND)
        return reader->file->n_parts ? 0 : finish_round(reader, error);
    if (record->type == PERF_USER_BUILD_ID)
        return perf_symbols_note_build_id(reader->symbols, record) < 0 ? error_no_memory(error) : 0;
    if (record->type >= PERF_USER_FIRST)
        return 0;

    const PerfEvent *event = event_of(reader->file, record);
    if (!event) {
        reader->n_unreadable++;
        return 0;
    }
    uint64_t time_ns = event->sample_id_all ? perf_record_time(event, record) : 0;
    if (time_ns == 0 || time_ns == UINT64_MAX)
        return visit_in_order(record, event, 0, reader, error);
    if (perf_order_add(&reader->order, record, event, time_ns) < 0)
        return error_no_memory(error);
    if (perf_order_size(&reader->order) < PERF_PROFILE_QUEUE_LIMIT)
        return 0;
    /* Each part spans the whole time, so a sample would come before the mapping that another part holds. */
    if (reader->file->n_parts)
        return error_set(error, E2BIG, "its records take over %s; join them with `perf inject -i FOLDER -o FILE`",
                         size_format(PERF_PROFILE_QUEUE_LIMIT).text);
    return perf_order_flush(&reader->order, UINT64_MAX, visit_in_order, reader, error);
}

static int add_events(Reader *reader, Error *error) {
    for (size_t i = 0; i < reader->file->n_events; i++) {
        const PerfEvent *event = &reader->file->events[i];
        Name *origin = reader->events[i].origin;
        int r = profile_name_event(reader->epoch, event, origin);
        bool only_tracks_tasks = event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY;
        if (r == 0 && !only_tracks_tasks)
            r = profile_add_event(reader->epoch, origin[PROFILE_KEY_EVENT], origin[PROFILE_KEY_EVENT_CODE], 0);
        if (r < 0)
            return error_system(error, r, "cannot keep the name of event %zu", i + 1);
        /* The real length is known only at the end. */
        if (event->sample_type & PERF_SAMPLE_BRANCH_STACK)
            reader->epoch->tables[SECTION_BRANCHES].covered_ns = 1;
        if (reader->options->with_stacks && perf_event_has_stacks(event))
            reader->epoch->tables[SECTION_STACKS].covered_ns = 1;
    }
    return 0;
}

static void set_times(const Reader *reader) {
    Epoch *epoch = reader->epoch;
    int64_t length_ns = (int64_t)MAX(reader->last_ns - reader->first_ns, UINT64_C(1));
    epoch->header = (EpochHeader){1, 1, 1, .span = {0, length_ns}, .covered_ns = (uint64_t)length_ns};
    epoch->tables[SECTION_PROFILE].covered_ns = epoch->header.covered_ns;
    for (Section section = 0; section < N_SECTIONS; section++)
        if (epoch_measured(epoch, section))
            epoch->tables[section].covered_ns = epoch->header.covered_ns;

    PerfCursor clock = reader->file->features[PERF_FEATURE_CLOCK_DATA];
    perf_take_u64(&clock);
    uint64_t wall_ns = perf_take_u64(&clock);
    wall_ns += reader->first_ns - perf_take_u64(&clock);
    if (!clock.overrun && reader->first_ns && wall_ns < INT64_MAX / 2) {
        epoch->header.wall_start_ns = (int64_t)wall_ns;
        epoch->header.wall_end_ns = (int64_t)wall_ns + length_ns;
    }
}

static int finish(Reader *reader) {
    for (const EventState *state = reader->events; state < reader->events + reader->file->n_events; state++) {
        uint64_t n_lost = MAX(state->n_lost_records, state->n_lost_samples);
        if (n_lost && profile_add_event(reader->epoch, state->origin[PROFILE_KEY_EVENT],
                                        state->origin[PROFILE_KEY_EVENT_CODE], n_lost) < 0)
            return -ENOMEM;
    }
    if (reader->n_unreadable && !*reader->file->damage.message)
        error_write(&reader->file->damage, 0, "%" PRIu64 " of its records are damaged", reader->n_unreadable);
    set_times(reader);
    return perf_file_add_host(reader->file, reader->epoch);
}

int perf_profile_read(PerfFile *file, const PerfProfileOptions *options, Epoch **ret, Error *error) {
    if (file->features[PERF_FEATURE_STAT].at)
        return error_set(error, ENOTSUP,
                         "it comes from `perf stat record`; give the text that `perf stat report` prints");
    if (file->n_events == 0)
        return error_set(error, EBADMSG, "it describes no event");
    CLEANUP(reader_clear) Reader reader = {.file = file, .options = options, .epoch = epoch_new()};
    reader.cgroups.schema = reader.counts.schema = &by_id_schema;
    reader.events = calloc(file->n_events, sizeof *reader.events);
    reader.symbols = perf_symbols_new(file, reader.epoch, options->opens_files);
    if (!reader.epoch || !reader.events || !reader.symbols)
        return error_no_memory(error);

    int r = add_events(&reader, error);
    if (r == 0)
        r = perf_file_walk(file, visit_in_file, &reader, error);
    if (r == 0)
        r = perf_order_flush(&reader.order, UINT64_MAX, visit_in_order, &reader, error);
    if (r < 0)
        return r;
    /* Only in a file without samples, since perf inject keeps the mark of the folder that it has joined. */
    if (!reader.has_samples && file->features[PERF_FEATURE_DIR_FORMAT].at && file->n_parts == 0)
        return error_set(error, ENOTSUP, "its samples are in the files data.N beside it; give their folder");
    if (!reader.has_samples && file->has_trace)
        return error_set(error, ENOTSUP, "it has no samples, only " PERF_TRACE_ADVICE);
    if (finish(&reader) < 0)
        return error_no_memory(error);
    *ret = TAKE_PTR(reader.epoch);
    return 0;
}
