#include "store/store.h"

#include <pthread.h>

#include "format/epoch-codec.h"

#define RING_LENGTH 900

typedef struct Slot {
    EpochHeader header;
    Buffer packed;
} Slot;

struct Store {
    pthread_mutex_t lock;
    Slot ring[RING_LENGTH];
    size_t n_appended;
    uint64_t last;
};

typedef struct Reader {
    History history;
    Store *store;
} Reader;

const SettingsSection store_settings = {.name = "history"};

int store_open(const char *shown_path, const char *boot_id, const Settings *settings, Store **ret, Error *error) {
    (void)shown_path, (void)boot_id, (void)settings;
    *ret = calloc(1, sizeof **ret);
    return *ret ? 0 : error_no_memory(error);
}

Store *store_close(Store *store) {
    for (size_t i = 0; store && i < RING_LENGTH; i++)
        buffer_clear(&store->ring[i].packed);
    free(store);
    return NULL;
}

void store_reconfigure(Store *store, const Settings *settings) {
    (void)store, (void)settings;
}

int64_t store_time(const Store *store, int64_t boottime_ns) {
    (void)store;
    return boottime_ns;
}

uint64_t store_next_epoch_number(const Store *store) {
    return store->last + 1;
}

int store_append(Store *store, const Epoch *epoch, Error *error) {
    pthread_mutex_lock(&store->lock);
    Slot *slot = &store->ring[store->n_appended++ % RING_LENGTH];
    slot->header = epoch->header;
    slot->packed.size = 0;
    store->last = epoch->header.last;
    int r = epoch_pack(epoch, ALL_SECTIONS, &slot->packed, error);
    pthread_mutex_unlock(&store->lock);
    return r;
}

int store_mark(Store *store, MarkKind kind, const char *name, Error *error) {
    (void)store, (void)kind, (void)name, (void)error;
    return 0;
}

uint64_t store_next_incident_id(Store *store) {
    (void)store;
    return 1;
}

int store_save_incident(Store *store, const IncidentRecord *record, Error *error) {
    (void)store, (void)record;
    return error_set(error, ENOSYS, "the ring keeps no incidents");
}

void store_status(Store *store, JsonWriter *status) {
    (void)store, (void)status;
}

static size_t oldest(const Store *store) {
    return store->n_appended - MIN(store->n_appended, (size_t)RING_LENGTH);
}

static int ring_outline(History *history, Outline *ret, Error *error) {
    Store *store = ((Reader *)history)->store;
    *ret = (Outline){.live = true, .stretches = malloc(sizeof(Stretch))};
    if (!ret->stretches)
        return error_no_memory(error);
    pthread_mutex_lock(&store->lock);
    if (store->n_appended) {
        const EpochHeader *first = &store->ring[oldest(store) % RING_LENGTH].header;
        const EpochHeader *last = &store->ring[(store->n_appended - 1) % RING_LENGTH].header;
        ret->first_epoch = first->first;
        ret->last_epoch = last->last;
        ret->stretches[ret->n_stretches++] = (Stretch){{first->span.start_ns, last->span.end_ns}, first->wall_start_ns};
    }
    pthread_mutex_unlock(&store->lock);
    return 0;
}

static int ring_read(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error) {
    Store *store = ((Reader *)history)->store;
    AUTO_EPOCH Epoch *sum = NULL;
    int64_t bucket = 0;
    int r = 0;
    pthread_mutex_lock(&store->lock);
    for (size_t i = oldest(store); r == 0 && i < store->n_appended; i++) {
        const Slot *slot = &store->ring[i % RING_LENGTH];
        if (!read_request_takes(request, &slot->header))
            continue;
        int64_t next =
            request->step_ns ? (span_middle(slot->header.span) - request->span.start_ns) / request->step_ns : 0;
        if (sum && next != bucket) {
            r = visit(&sum, context, error);
            sum = epoch_free(sum);
        }
        bucket = next;
        if (r != 0)
            break;
        if (!sum)
            sum = epoch_new();
        r = sum ? epoch_add_packed(sum, slot->packed.data, slot->packed.size, request->sections, error) : -ENOMEM;
    }
    pthread_mutex_unlock(&store->lock);
    if (r == 0 && sum)
        r = visit(&sum, context, error);
    return MIN(r, 0);
}

static int ring_incidents(History *history, uint64_t after, IncidentVisitor visit, void *context, Error *error) {
    (void)history, (void)after, (void)visit, (void)context, (void)error;
    return 0;
}

static void reader_free(History *history) {
    free(history);
}

int store_reader_new(Store *store, History **ret, Error *error) {
    Reader *reader = malloc(sizeof *reader);
    if (!reader)
        return error_no_memory(error);
    *reader = (Reader){{ring_outline, ring_read, ring_incidents, reader_free}, store};
    *ret = &reader->history;
    return 0;
}
