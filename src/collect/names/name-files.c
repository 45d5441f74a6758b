#include "collect/names/name-files.h"

#include <string.h>

#include "base/clock.h"
#include "collect/names/name-reader.h"
#include "collect/reader/reader-job.h"
#include "decode/container-names.h"

#define ANSWER_SIZE_LIMIT ((size_t)8 << 20)
/* A runtime may write a name just after its container has started, and a pod's sandbox never gets one. */
#define RETRY_DOUBLINGS 8
#define ATTEMPTS_BEFORE_COMPLAINING 4
#define COMPLAINT_SHOWN_NS NS_PER_MINUTE
#define HANG_NS (5 * NS_PER_SECOND)

enum {
    MISS_ATTEMPTS,
    MISS_RETRY_EPOCH
};
static const KeyColumn miss_keys[] = {{"id", KEY_NAME}};
static const ValueColumn miss_values[] = {{"attempts", MERGE_LATEST}, {"retry_epoch", MERGE_LATEST}};
static const Schema misses_schema = {SCHEMA_COLUMNS(miss_keys, miss_values)};

typedef struct Known {
    NameMap map;
    Names missed_ids;
    Table misses;
    NameRequest request; /* the next one */
    Job job;
    int failure;           /* of the last job */
    int64_t complained_ns; /* CLOCK_MONOTONIC, when an id was last asked for in vain */
} Known;

struct NameFiles {
    NameSource source;
    Dispatcher dispatcher;
    sd_event_source *starter;
    uint64_t epoch;
    Known known[N_PLACES];
    bool has_missed;
    bool lacks_name;
    uint64_t n_answers;
    Error shortfall;
};

static const char *folder_of(const NameFiles *files, Place place) {
    return setting_text(settings_block(files->dispatcher.context->settings, &name_settings), place);
}

static bool hangs(const Known *known) {
    return job_is_busy(&known->job) && clock_now_ns(CLOCK_MONOTONIC) - known->job.started_ns > HANG_NS;
}

static void forget_misses(Known *known) {
    names_clear(&known->missed_ids);
    table_clear(&known->misses);
}

/* A reader that hangs keeps its job, or each place would take more and more of them. */
static void take_answer(NameFiles *files, Known *known) {
    int r = job_advance_to_answer(&known->job, ANSWER_SIZE_LIMIT);
    if (r == JOB_WAITING || r == -ETIMEDOUT)
        return;
    /* Names outlive their files, for the last epochs of a cgroup, until there are many. */
    if (r == JOB_DONE && known->map.ids.n_texts >= NAME_MAP_LIMIT / 2) {
        name_map_clear(&known->map);
        forget_misses(known);
    }
    if (known->failure < 0 && r >= 0)
        forget_misses(known);
    known->failure = r < 0 ? r : name_map_add_packed(&known->map, &known->job.answer);
    files->n_answers += r >= 0 && known->job.answer.size > 0;
    job_clear(&known->job);
}

static int advance(sd_event_source *source, void *userdata) {
    (void)source;
    NameFiles *files = userdata;
    files->dispatcher.on_hold = false;
    for (Known *known = files->known; known < files->known + N_PLACES; known++) {
        if (job_is_busy(&known->job))
            take_answer(files, known);
        if (!job_is_busy(&known->job) && known->request.n_ids > 0 &&
            job_start(&known->job, &files->dispatcher, &known->request))
            known->request.n_ids = 0;
    }
    return 0;
}

static int on_news(sd_event_source *source, int fd, uint32_t events, void *files) {
    (void)fd;
    (void)events;
    return advance(source, files);
}

/* Returns whether it has been asked for in vain several times. */
static bool ask(NameFiles *files, Place place, const char *id) {
    Known *known = &files->known[place];
    Name name;
    if (known->misses.n_rows >= NAME_MAP_LIMIT)
        forget_misses(known);
    uint64_t *miss = *folder_of(files, place) && names_add(&known->missed_ids, id, &name) >= 0
                         ? table_row(&known->misses, KEYS(name))
                         : NULL;
    if (!miss)
        return false;
    files->has_missed |= miss[MISS_ATTEMPTS] < ATTEMPTS_BEFORE_COMPLAINING && !hangs(known);
    NameRequest *request = &known->request;
    bool fits = request->n_ids < N_ELEMENTS(request->ids);
    /* While the folder cannot be read, the ids that fit a request ask for all the others. */
    if (files->epoch >= miss[MISS_RETRY_EPOCH] && (fits || known->failure < 0)) {
        miss[MISS_RETRY_EPOCH] = files->epoch + (1U << MIN(miss[MISS_ATTEMPTS], (uint64_t)RETRY_DOUBLINGS));
        miss[MISS_ATTEMPTS]++;
        if (fits)
            snprintf(request->ids[request->n_ids++], sizeof *request->ids, "%s", id);
    }
    if (request->n_ids > 0)
        sd_event_source_set_enabled(files->starter, SD_EVENT_ONESHOT);
    return miss[MISS_ATTEMPTS] >= ATTEMPTS_BEFORE_COMPLAINING;
}

static void ask_or_complain(NameFiles *files, Place place, const char *id) {
    Known *known = &files->known[place];
    files->lacks_name = true;
    if (ask(files, place, id) && (place != PLACE_CONTAINER_LOGS || known->failure < 0))
        known->complained_ns = clock_now_ns(CLOCK_MONOTONIC);
}

static PodName find_pod(NameSource *source, const char *uid) {
    NameFiles *files = (NameFiles *)source;
    const NameMap *map = &files->known[PLACE_POD_LOGS].map;
    if (!name_map_get(map, uid, 0))
        ask_or_complain(files, PLACE_POD_LOGS, uid);
    return (PodName){name_map_get(map, uid, 0), name_map_get(map, uid, 1)};
}

static ContainerName find_container(NameSource *source, ContainerRuntime runtime, const char *id) {
    static const Place places[] = {[RUNTIME_KUBERNETES] = PLACE_CONTAINER_LOGS,
                                   [RUNTIME_DOCKER] = PLACE_DOCKER,
                                   [RUNTIME_PODMAN] = PLACE_PODMAN,
                                   [RUNTIME_NERDCTL] = PLACE_CONTAINERD};
    NameFiles *files = (NameFiles *)source;
    ContainerName found = name_map_get_container(&files->known[places[runtime]].map, id);
    /* Without systemd, nerdctl's cgroups are bare ids as Docker's are. */
    if (!found.name && runtime == RUNTIME_DOCKER) {
        found = name_map_get_container(&files->known[PLACE_CONTAINERD].map, id);
        if (!found.name)
            ask(files, PLACE_CONTAINERD, id);
    }
    if (!found.name)
        ask_or_complain(files, places[runtime], id);
    return found;
}

NameFiles *name_files_new(const CollectContext *context) {
    NameFiles *files = calloc(1, sizeof *files);
    if (!files)
        return NULL;
    files->source = (NameSource){find_pod, find_container};
    files->dispatcher = (Dispatcher){context, &name_reader_service, on_news, files};
    for (Place place = 0; place < N_PLACES; place++) {
        files->known[place].misses.schema = &misses_schema;
        files->known[place].request.place = place;
    }
    return sd_event_add_defer(context->event, &files->starter, advance, files) < 0 ? name_files_free(files) : files;
}

NameFiles *name_files_free(NameFiles *files) {
    if (!files)
        return NULL;
    sd_event_source_disable_unref(files->starter);
    for (Known *known = files->known; known < files->known + N_PLACES; known++) {
        name_map_clear(&known->map);
        forget_misses(known);
        job_clear(&known->job);
    }
    free(files);
    return NULL;
}

NameSource *name_files_source(NameFiles *files) {
    files->epoch++;
    return &files->source;
}

bool name_files_take_miss(NameFiles *files) {
    bool has_missed = files->has_missed;
    files->has_missed = files->lacks_name = false;
    return has_missed;
}

bool name_files_lacks_name(const NameFiles *files) {
    return files->lacks_name;
}

uint64_t name_files_count_answers(const NameFiles *files) {
    return files->n_answers;
}

void name_files_try_anew(NameFiles *files) {
    for (Known *known = files->known; known < files->known + N_PLACES; known++) {
        forget_misses(known);
        known->complained_ns = 0;
    }
}

const char *name_files_shortfall(NameFiles *files) {
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    for (Place place = 0; place < N_PLACES; place++) {
        const Known *known = &files->known[place];
        if (hangs(known))
            error_write(&files->shortfall, 0, "new containers are shown by their ids while the file system of %s hangs",
                        folder_of(files, place));
        else if (known->complained_ns && now_ns - known->complained_ns < COMPLAINT_SHOWN_NS)
            error_write(&files->shortfall, 0,
                        "some containers are shown by their ids (%s: %s); if their runtime keeps its files elsewhere, "
                        "set `%s` under [names]",
                        folder_of(files, place), known->failure < 0 ? strerror(-known->failure) : "they are not there",
                        name_settings.settings[place].key);
        else
            continue;
        return files->shortfall.message;
    }
    return NULL;
}
