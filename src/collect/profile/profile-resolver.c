#include "collect/profile/profile-resolver.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/quantity.h"

#define HELD_BYTES_LIMIT ((size_t)4 << 20)
#define TASK_LIMIT 131072
#define MAPPING_LIMIT 262144
#define ROW_LIMIT 32768
#define DSO_SLACK 1024
#define TIDY_INTERVAL_NS (30 * NS_PER_SECOND)
#define CGROUP_ID_MARK '#'

struct HeldSample {
    HeldSample *next;
    size_t size;
    int64_t since_ns;
    PerfSample sample;
    bool is_stack;  /* from the stack probe, which sends the sample a second time */
    Task process;   /* a copy, with a share of the map at the time; zeroed for none */
    bool lacks_map; /* which may yet be read */
    char comm[COMM_SIZE];
    const char *cgroup;
    Frame frames[]; /* and after them the record and the cgroup's text */
};

static HeldSample *held_free(HeldSample *held) {
    if (held)
        code_map_release(held->process.map);
    free(held);
    return NULL;
}
DEFINE_CLEANUP(HeldSample *, held_free);

void resolver_clear(Resolver *resolver) {
    while (resolver->held) {
        HeldSample *held = resolver->held;
        resolver->held = held->next;
        held_free(held);
    }
    live_symbols_clear(&resolver->symbols);
    live_tasks_clear(&resolver->tasks);
    perf_order_clear(&resolver->order);
    free(resolver->places);
    epoch_free(resolver->rows);
    *resolver = (Resolver){0};
}

static int begin_rows(Resolver *resolver) {
    if (resolver->rows)
        return 0;
    PerfEvent named = *resolver->event;
    named.name = resolver->event_name;
    AUTO_EPOCH Epoch *rows = epoch_new();
    if (!rows || profile_name_event(rows, &named, resolver->origin) < 0)
        return -ENOMEM;
    resolver->rows = TAKE_PTR(rows);
    return 0;
}

typedef struct Walk {
    Resolver *resolver;
    HeldSample *held;
    bool may_wait;
} Walk;

static bool frame_is_ready(Resolver *resolver, const HeldSample *held, const Frame *frame) {
    return live_symbols_ready(&resolver->symbols, frame,
                              &(Asker){held->sample.tid, held->process.parent_pid, resolver->order.latest_ns});
}

/* The frame that it waits for is kept, so that the walk is not made again in vain. */
static int find_rule(const Frame *frame, UnwindRule *ret, void *context) {
    const Walk *walk = context;
    if (walk->may_wait && !frame_is_ready(walk->resolver, walk->held, frame)) {
        walk->held->frames[0] = *frame;
        return -EAGAIN;
    }
    *ret = live_symbols_rule(&walk->resolver->symbols, frame);
    return 0;
}

static bool make_chain(Resolver *resolver, HeldSample *held, bool may_wait) {
    return call_chain_make(&resolver->chain, &resolver->tasks.known, &held->process, &held->sample, find_rule,
                           &(Walk){resolver, held, may_wait}) == 0;
}

/* A stack must have been made last. */
static int count(Resolver *resolver, const HeldSample *held) {
    const CallChain *chain = &resolver->chain;
    const Frame *frames = held->is_stack ? chain->frames : held->frames;
    size_t n_frames = held->is_stack ? chain->n_frames : sample_n_frames(&held->sample);
    if (begin_rows(resolver) < 0 || ARRAY_RESERVE(resolver->places, resolver->place_capacity, n_frames) < 0)
        return -ENOMEM;
    Epoch *rows = resolver->rows;
    for (size_t i = 0; i < n_frames; i++)
        if (live_symbols_name(&resolver->symbols, &frames[i], &rows->names, &resolver->places[i]) < 0)
            return -ENOMEM;

    /* The clock takes no samples of the idle task, so there a pid of 0 is a task of another namespace. */
    bool is_idle =
        held->sample.pid == 0 && held->sample.level == CODE_KERNEL && resolver->event->type != PERF_TYPE_SOFTWARE;
    const char *comm = *held->comm ? held->comm : is_idle ? "swapper" : PROFILE_UNKNOWN;
    Name *origin = resolver->origin;
    if (names_add_raw(&rows->names, comm, &origin[PROFILE_KEY_COMM]) < 0 ||
        names_add(&rows->names, held->cgroup, &origin[PROFILE_KEY_CGROUP]) < 0 ||
        (held->is_stack ? profile_tally_stack(rows, origin, &held->sample, resolver->places, n_frames, chain->is_cut)
                        : profile_tally(rows, origin, resolver->event, &held->sample, resolver->places)) < 0)
        return -ENOMEM;
    if (held->is_stack) {
        resolver->n_stacks++;
        resolver->n_cut_stacks += chain->is_cut;
    } else {
        resolver->n_samples++;
        resolver->n_unnamed += !symbol_is_named(epoch_text(rows, resolver->places->symbol));
    }
    size_t n_rows = rows->tables[SECTION_PROFILE].n_rows + rows->tables[SECTION_BRANCHES].n_rows +
                    rows->tables[SECTION_STACKS].n_rows;
    return n_rows > ROW_LIMIT ? epoch_bound(rows) : 0;
}

static bool lacks_user_mapping(const HeldSample *held) {
    for (size_t i = 0; i < sample_n_frames(&held->sample); i++)
        if (held->frames[i].level == CODE_USER && !held->frames[i].mapping.dso)
            return true;
    return held->sample.registers.left > 0;
}

static void locate(Resolver *resolver, HeldSample *held, const Task *process) {
    CodeMap *former = held->process.map;
    held->process = process ? *process : (Task){0};
    code_map_share(held->process.map);
    code_map_release(former);
    tasks_locate(&resolver->tasks.known, process, &held->sample, held->frames);
}

/* Sends readers for what the sample lacks. False if it should wait for them. */
static bool is_ready(Resolver *resolver, HeldSample *held) {
    const Task *process = held->lacks_map ? tasks_find(&resolver->tasks.known, held->sample.pid) : NULL;
    if (process && process->image == held->process.image) {
        if (!live_tasks_map_ready(&resolver->tasks, process, held->sample.tid))
            return false;
        locate(resolver, held, process);
    }
    held->lacks_map = false;

    bool ready = true;
    for (size_t i = 0; i < sample_n_frames(&held->sample); i++)
        ready &= frame_is_ready(resolver, held, &held->frames[i]);
    /* The kernel's symbols take long, and a program must be opened while it is there. */
    bool should_walk = held->is_stack && (ready || held->frames[0].level == CODE_KERNEL);
    return (!should_walk || make_chain(resolver, held, true)) && ready;
}

static int count_as_it_is(Resolver *resolver, HeldSample *held) {
    if (held->is_stack)
        make_chain(resolver, held, false);
    return count(resolver, held);
}

static HeldSample *copy_sample(const PerfRecord *record, const PerfEvent *event, const PerfSample *sample,
                               const char *cgroup) {
    size_t frames_size = sample_n_frames(sample) * sizeof(Frame);
    size_t cgroup_size = strlen(cgroup) + 1;
    size_t size = sizeof(HeldSample) + frames_size + record->body.left + cgroup_size;
    HeldSample *held = malloc(size);
    if (!held)
        return NULL;
    char *rest = (char *)held->frames + frames_size;
    *held = (HeldSample){.size = size,
                         .is_stack = perf_event_has_stacks(event),
                         .cgroup = memcpy(rest + record->body.left, cgroup, cgroup_size)};
    PerfRecord copy = {
        record->type, record->misc, {memcpy(rest, record->body.at, record->body.left), record->body.left}};
    perf_sample_decode(event, &copy, &held->sample);
    return held;
}

static int take_sample(Resolver *resolver, const PerfRecord *record, const PerfEvent *event) {
    PerfSample sample;
    if (!perf_sample_decode(event, record, &sample))
        return 0;
    char comm[COMM_SIZE] = "";
    const Task *process = live_tasks_meet(&resolver->tasks, &sample, comm);
    /* An id gets its path at the end of the epoch, by when a new cgroup has been seen. */
    Word id = word_format("%c%" PRIu64, CGROUP_ID_MARK, sample.cgroup_id);
    CLEANUP(held_freep)
    HeldSample *held =
        copy_sample(record, event, &sample,
                    sample.cgroup_id && cgroups_are_v2(resolver->cgroups)
                        ? id.text
                        : live_tasks_cgroup(&resolver->tasks, sample.tid, cgroups_are_v2(resolver->cgroups)));
    if (!held)
        return -ENOMEM;
    memcpy(held->comm, comm, sizeof comm);
    locate(resolver, held, process);
    held->lacks_map = process && !process->map_is_whole && lacks_user_mapping(held);
    if (is_ready(resolver, held))
        return count(resolver, held);
    /* Stacks leave half of the room to the flat profile. */
    if (resolver->held_bytes + held->size > HELD_BYTES_LIMIT >> held->is_stack)
        return count_as_it_is(resolver, held);

    held->since_ns = resolver->symbols.now_ns;
    held->next = resolver->held;
    resolver->held_bytes += held->size;
    resolver->held = TAKE_PTR(held);
    return 0;
}

static void start_afresh(Resolver *resolver) {
    tasks_forget(&resolver->tasks.known);
    resolver->n_restarts++;
}

static int visit(const PerfRecord *record, const PerfEvent *event, uint64_t time_ns, void *context, Error *error) {
    Resolver *resolver = context;
    Tasks *known = &resolver->tasks.known;
    int r = 0;
    if (record->type == PERF_RECORD_SAMPLE)
        r = take_sample(resolver, record, event);
    else if (time_ns > resolver->gap_end_ns || record->type == PERF_RECORD_KSYMBOL)
        r = tasks_apply(known, record, time_ns);
    if (known->n_items > TASK_LIMIT || known->n_mappings > MAPPING_LIMIT)
        start_afresh(resolver);
    return r == -ENOMEM ? error_no_memory(error) : 0;
}

static int release_held(Resolver *resolver) {
    int64_t patience_ns =
        live_symbols_are_coming(&resolver->symbols) ? RESOLVER_LONGEST_PATIENCE_NS : RESOLVER_PATIENCE_NS;
    for (HeldSample **link = &resolver->held; *link;) {
        bool ready = is_ready(resolver, *link);
        if (!ready && resolver->symbols.now_ns - (*link)->since_ns < patience_ns) {
            link = &(*link)->next;
            continue;
        }
        CLEANUP(held_freep) HeldSample *held = *link;
        *link = held->next;
        resolver->held_bytes -= held->size;
        if ((ready ? count(resolver, held) : count_as_it_is(resolver, held)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void tidy(Resolver *resolver) {
    Tasks *known = &resolver->tasks.known;
    if (resolver->symbols.now_ns < resolver->next_tidy_ns &&
        known->dsos.n_items < 2 * resolver->n_dsos_after_tidy + DSO_SLACK)
        return;
    for (const HeldSample *held = resolver->held; held; held = held->next) {
        code_map_mark_in_use(held->process.map);
        for (size_t i = 0; i < sample_n_frames(&held->sample); i++)
            if (held->frames[i].mapping.dso)
                held->frames[i].mapping.dso->in_use = true;
    }
    live_symbols_tidy(&resolver->symbols, &known->dsos);
    tasks_sweep(known, resolver->order.latest_ns);
    tasks_sweep_dsos(known);
    resolver->n_dsos_after_tidy = known->dsos.n_items;
    resolver->next_tidy_ns = resolver->symbols.now_ns + TIDY_INTERVAL_NS;
}

void resolver_receive(Resolver *resolver) {
    live_tasks_receive(&resolver->tasks);
    live_symbols_advance(&resolver->symbols);
}

int resolver_run(Resolver *resolver, uint64_t until_ns, bool missed_tasks, Error *error) {
    /* With a fork or an exec missing, the others would give samples the names of the wrong program. */
    if (missed_tasks) {
        start_afresh(resolver);
        resolver->gap_end_ns = resolver->order.latest_ns;
    }
    int r = perf_order_flush(&resolver->order, until_ns, visit, resolver, error);
    if (r < 0)
        start_afresh(resolver);
    if (live_tasks_apply(&resolver->tasks, resolver->order.latest_ns) < 0 || release_held(resolver) < 0)
        r = error_no_memory(error);
    tidy(resolver);
    return r;
}

/* Leaves the table's index stale, so the rows are fit only to be added to another epoch. */
static int name_cgroups(Resolver *resolver, Epoch *rows, Section section, Epoch *epoch) {
    Table *table = &rows->tables[section];
    for (size_t row = 0; row < table->n_rows; row++) {
        Name *cgroup = &table->keys[row * table->schema->n_keys + PROFILE_KEY_CGROUP];
        const char *text = epoch_text(rows, *cgroup);
        Name path;
        if (*text == CGROUP_ID_MARK &&
            (cgroups_name(resolver->cgroups, epoch, strtoull(text + 1, NULL, 10), &path) < 0 ||
             names_add(&rows->names, epoch_text(epoch, path), cgroup) < 0))
            return -ENOMEM;
    }
    return 0;
}

int resolver_deliver(Resolver *resolver, Epoch *epoch, uint64_t n_lost) {
    live_tasks_forget_cgroups(&resolver->tasks);
    if (begin_rows(resolver) < 0)
        return -ENOMEM;
    AUTO_EPOCH Epoch *rows = TAKE_PTR(resolver->rows);
    if (profile_add_event(rows, resolver->origin[PROFILE_KEY_EVENT], resolver->origin[PROFILE_KEY_EVENT_CODE], n_lost) <
            0 ||
        name_cgroups(resolver, rows, SECTION_PROFILE, epoch) < 0 ||
        name_cgroups(resolver, rows, SECTION_BRANCHES, epoch) < 0 ||
        name_cgroups(resolver, rows, SECTION_STACKS, epoch) < 0)
        return -ENOMEM;
    return epoch_add(epoch, rows, PROFILE_SECTIONS);
}
