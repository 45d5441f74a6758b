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
    int64_t deadline_ns;
    PerfSample sample;
    uint64_t image; /* of its process at the time; 0 once the frames are final */
    uint32_t parent_pid;
    char comm[COMM_SIZE];
    const char *cgroup;
    Frame frames[]; /* and after them the branches and the cgroup's text */
};

void resolver_clear(Resolver *resolver) {
    while (resolver->held) {
        HeldSample *held = resolver->held;
        resolver->held = held->next;
        free(held);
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

static int count(Resolver *resolver, const HeldSample *held) {
    size_t n_frames = sample_n_frames(&held->sample);
    if (begin_rows(resolver) < 0 || ARRAY_RESERVE(resolver->places, resolver->place_capacity, n_frames) < 0)
        return -ENOMEM;
    Epoch *rows = resolver->rows;
    for (size_t i = 0; i < n_frames; i++)
        if (live_symbols_name(&resolver->symbols, &held->frames[i], &rows->names, &resolver->places[i]) < 0)
            return -ENOMEM;

    /* The clock takes no samples of the idle task, so there a pid of 0 is a task of another namespace. */
    bool is_idle =
        held->sample.pid == 0 && held->sample.level == CODE_KERNEL && resolver->event->type != PERF_TYPE_SOFTWARE;
    const char *comm = *held->comm ? held->comm : is_idle ? "swapper" : PROFILE_UNKNOWN;
    if (names_add_raw(&rows->names, comm, &resolver->origin[PROFILE_KEY_COMM]) < 0 ||
        names_add(&rows->names, held->cgroup, &resolver->origin[PROFILE_KEY_CGROUP]) < 0 ||
        profile_tally(rows, resolver->origin, resolver->event, &held->sample, resolver->places) < 0)
        return -ENOMEM;
    resolver->n_samples++;
    resolver->n_unnamed += strcmp(epoch_text(rows, resolver->places->symbol), PROFILE_UNKNOWN) == 0;
    return rows->tables[SECTION_PROFILE].n_rows + rows->tables[SECTION_BRANCHES].n_rows > ROW_LIMIT ? epoch_bound(rows)
                                                                                                    : 0;
}

static bool lacks_user_mapping(const HeldSample *held) {
    for (size_t i = 0; i < sample_n_frames(&held->sample); i++)
        if (held->frames[i].level == CODE_USER && !held->frames[i].mapping.dso)
            return true;
    return false;
}

/* Sends readers for what the sample lacks. False if it should wait for them. */
static bool is_ready(Resolver *resolver, HeldSample *held) {
    const Task *process = held->image ? tasks_find(&resolver->tasks.known, held->sample.pid) : NULL;
    if (process && process->image == held->image) {
        if (!live_tasks_map_ready(&resolver->tasks, process, held->sample.tid))
            return false;
        tasks_locate(&resolver->tasks.known, process, &held->sample, held->frames);
    }
    held->image = 0;

    Asker asker = {held->sample.tid, held->parent_pid, resolver->order.latest_ns};
    bool ready = true;
    for (size_t i = 0; i < sample_n_frames(&held->sample); i++)
        ready &= live_symbols_ready(&resolver->symbols, &held->frames[i], &asker);
    return ready;
}

static HeldSample *copy_sample(const PerfSample *sample, const char *cgroup) {
    size_t frames_size = sample_n_frames(sample) * sizeof(Frame);
    size_t branches_size = sample->n_branches * PERF_BRANCH_SIZE;
    size_t cgroup_size = strlen(cgroup) + 1;
    size_t size = sizeof(HeldSample) + frames_size + branches_size + cgroup_size;
    HeldSample *held = malloc(size);
    if (!held)
        return NULL;
    char *rest = (char *)held->frames + frames_size;
    *held = (HeldSample){.size = size, .sample = *sample, .cgroup = memcpy(rest + branches_size, cgroup, cgroup_size)};
    if (sample->branches)
        held->sample.branches = memcpy(rest, sample->branches, branches_size);
    return held;
}

static int take_sample(Resolver *resolver, const PerfSample *sample) {
    char comm[COMM_SIZE] = "";
    const Task *process = live_tasks_meet(&resolver->tasks, sample, comm);
    /* An id gets its path at the end of the epoch, by when a new cgroup has been seen. */
    Word id = word_format("%c%" PRIu64, CGROUP_ID_MARK, sample->cgroup_id);
    AUTO_FREE HeldSample *held = copy_sample(
        sample,
        sample->cgroup_id ? id.text : live_tasks_cgroup(&resolver->tasks, sample->tid, resolver->cgroups != NULL));
    if (!held)
        return -ENOMEM;
    memcpy(held->comm, comm, sizeof comm);
    tasks_locate(&resolver->tasks.known, process, sample, held->frames);
    if (process) {
        held->parent_pid = process->parent_pid;
        held->image = !process->map_is_whole && lacks_user_mapping(held) ? process->image : 0;
    }
    if (is_ready(resolver, held) || resolver->held_bytes + held->size > HELD_BYTES_LIMIT)
        return count(resolver, held);

    held->deadline_ns = resolver->symbols.now_ns + RESOLVER_PATIENCE_NS;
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
    PerfSample sample;
    int r = 0;
    if (record->type == PERF_RECORD_SAMPLE)
        r = perf_sample_decode(event, record, &sample) ? take_sample(resolver, &sample) : 0;
    else if (time_ns > resolver->gap_end_ns || record->type == PERF_RECORD_KSYMBOL)
        r = tasks_apply(known, record, time_ns);
    if (known->n_items > TASK_LIMIT || known->n_mappings > MAPPING_LIMIT)
        start_afresh(resolver);
    return r == -ENOMEM ? error_no_memory(error) : 0;
}

static int release_held(Resolver *resolver) {
    for (HeldSample **link = &resolver->held; *link;) {
        if (!is_ready(resolver, *link) && resolver->symbols.now_ns < (*link)->deadline_ns) {
            link = &(*link)->next;
            continue;
        }
        AUTO_FREE HeldSample *held = *link;
        *link = held->next;
        resolver->held_bytes -= held->size;
        if (count(resolver, held) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void tidy(Resolver *resolver) {
    Tasks *known = &resolver->tasks.known;
    if (resolver->symbols.now_ns < resolver->next_tidy_ns &&
        known->dsos.n_items < 2 * resolver->n_dsos_after_tidy + DSO_SLACK)
        return;
    for (const HeldSample *held = resolver->held; held; held = held->next)
        for (size_t i = 0; i < sample_n_frames(&held->sample); i++)
            if (held->frames[i].mapping.dso)
                held->frames[i].mapping.dso->in_use = true;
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
        name_cgroups(resolver, rows, SECTION_BRANCHES, epoch) < 0)
        return -ENOMEM;
    return epoch_add(epoch, rows, PROFILE_SECTIONS);
}
