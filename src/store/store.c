#include "store/store.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "store/compactor.h"
#include "store/cover.h"
#include "store/note.h"
#include "store/retention.h"

/* However wrong the wall clock is at a boot, history time stays far from its limit. */
#define DOWNTIME_LIMIT_NS (366 * NS_PER_DAY)
#define FIRST_TIME_LIMIT_NS (HISTORY_TIME_LIMIT / 4 * 3)

/* Epochs that marks may have closed early, beyond those that the time since the last stored one accounts for. */
#define UNSEEN_EPOCH_ALLOWANCE 100

/* Long enough for an alert to fire. Nothing is left to mend, so it does not stay. */
#define REMOVAL_SHOWN_NS NS_PER_HOUR

static int add_note(Store *store, Note note, Urgency urgency, Error *error) {
    LOCK_SCOPE(&store->archive.lock);
    if (note_append(&store->archive.catalog, note) < 0)
        return error_no_memory(error);
    retention_trim_notes(&store->archive.catalog, &store->limits);
    compactor_request(store, urgency);
    return 0;
}

static int save_state(Store *store, bool stopped_cleanly, Error *error) {
    Note state = {item_key(PARTITION_STATE, 0), .text = store->boot_id};
    state.numbers[NOTE_STATE_STOPPED_CLEANLY] = stopped_cleanly;
    state.numbers[NOTE_STATE_CLOCK_OFFSET] = (uint64_t)store->clock_offset_ns;
    state.numbers[NOTE_STATE_NEXT_INCIDENT_ID] = store->next_incident_id;
    return add_note(store, state, PASS_AT_ONCE, error);
}

static int add_mark(Store *store, MarkKind kind, const char *name, Error *error) {
    Note mark = {item_key(PARTITION_MARKS, 0), {store->end_ns, store->end_ns}, {[NOTE_MARK_KIND] = kind}, name};
    return add_note(store, mark, kind == MARK_USER ? PASS_AT_ONCE : PASS_IN_TIME, error);
}

/* Within a boot, history time keeps its distance from CLOCK_BOOTTIME. Across boots only the wall clock can tell. */
static int64_t time_of_start(const EpochHeader *all, const Note *state, bool same_boot, int64_t boottime_ns) {
    int64_t wall_ns = clock_now_ns(CLOCK_REALTIME);
    if (same_boot)
        return (int64_t)state->numbers[NOTE_STATE_CLOCK_OFFSET] + boottime_ns;
    if (all->n_epochs == 0)
        return MIN(MAX(wall_ns, boottime_ns), FIRST_TIME_LIMIT_NS);
    int64_t downtime_ns = MIN(wall_ns - all->wall_end_ns, DOWNTIME_LIMIT_NS);
    return all->span.end_ns + (downtime_ns > 0 ? downtime_ns : boottime_ns);
}

/* Picks up the clock and the numbering where the last run left them. Returns the kind of this start. */
static MarkKind resume(Store *store) {
    const Catalog *catalog = &store->archive.catalog;
    const Item *state_item = partition_last(&catalog->partitions[PARTITION_STATE]);
    Note state = state_item ? note_of(state_item) : (Note){0};
    bool same_boot = state_item && strcmp(state.text, store->boot_id) == 0;
    EpochHeader all = cover_header(catalog);

    int64_t boottime_ns = clock_now_ns(CLOCK_BOOTTIME);
    const Item *last_mark = partition_last(&catalog->partitions[PARTITION_MARKS]);
    int64_t known_until_ns = MAX(all.span.end_ns, last_mark ? last_mark->header.span.end_ns : 0);
    store->end_ns = MAX(time_of_start(&all, &state, same_boot, boottime_ns), known_until_ns + 1);
    store->clock_offset_ns = store->end_ns - boottime_ns;

    /* Clients may have seen epochs that never reached the disk, so their numbers are passed over. */
    store->next_epoch = all.last + 1;
    if ((state_item || all.n_epochs) && (!state.numbers[NOTE_STATE_STOPPED_CLEANLY] || *store->disk.report.damage)) {
        uint64_t usual_ns = all.n_epochs ? MAX(all.covered_ns / all.n_epochs, (uint64_t)NS_PER_MS) : 10 * NS_PER_MS;
        uint64_t unseen_ns = all.n_epochs ? (uint64_t)(store->end_ns - all.span.end_ns) : 10 * NS_PER_SECOND;
        store->next_epoch += unseen_ns / usual_ns + UNSEEN_EPOCH_ALLOWANCE;
    }

    store->next_incident_id = MAX(state.numbers[NOTE_STATE_NEXT_INCIDENT_ID], UINT64_C(1));
    PARTITION_FOREACH(item, &catalog->partitions[PARTITION_INCIDENTS])
        store->next_incident_id = MAX(store->next_incident_id, note_of(item).numbers[NOTE_INCIDENT_ID] + 1);
    return same_boot ? MARK_RESTART : state_item ? MARK_BOOT : MARK_START;
}

Store *store_close(Store *store) {
    if (!store)
        return NULL;
    if (store->has_thread)
        store_stop(store, NULL);
    for (unsigned tier = 0; tier < N_TIERS; tier++)
        packer_clear(&store->packers[tier]);
    archive_clear(&store->archive);
    free(store->disk.shown_path);
    free(store->boot_id);
    free(store);
    return NULL;
}

DEFINE_CLEANUP(Store *, store_close);

int store_open(const char *shown_path, const char *boot_id, const Settings *settings, Store **ret, Error *error) {
    CLEANUP(store_closep) Store *store = malloc(sizeof *store);
    if (!store)
        return error_no_memory(error);
    *store = (Store){.boot_id = strdup(boot_id), .limits = store_limits(settings), .changed = PTHREAD_COND_INITIALIZER};
    archive_init(&store->archive, true);
    for (unsigned tier = 0; tier < N_TIERS; tier++)
        store->packers[tier].tier = tier;
    store->disk = (Disk){&store->archive, shown_path ? strdup(shown_path) : NULL, .budget = store->limits.disk_bytes};
    if ((shown_path && !store->disk.shown_path) || !store->boot_id)
        return error_no_memory(error);

    if (shown_path)
        disk_open(&store->disk);
    MarkKind start = resume(store);
    int r = add_mark(store, start, mark_kind_name(start), error);
    if (r >= 0)
        r = save_state(store, false, error);
    if (r < 0)
        return r;
    /* The disk must know that this run began before anyone sees one of its epochs. */
    compactor_pass(store);
    r = compactor_start(store, error);
    if (r >= 0)
        *ret = TAKE_PTR(store);
    return r;
}

void store_set_folder_maker(Store *store, FolderMaker maker) {
    LOCK_SCOPE(&store->archive.lock);
    store->folder_maker = maker;
}

int store_stop(Store *store, Error *error) {
    compactor_stop(store);
    if (!compactor_pass(store) && store->disk.shown_path)
        return error_set(error, EIO, "%s; %s of history that was only in memory is lost", store->report.write_failure,
                         size_format(store->archive.catalog.unsaved_bytes).text);
    if (save_state(store, true, NULL) >= 0 && compactor_pass(store))
        disk_remove_journal(&store->disk);
    return 0;
}

void store_reconfigure(Store *store, const Settings *settings) {
    LOCK_SCOPE(&store->archive.lock);
    store->limits = store_limits(settings);
    compactor_request(store, PASS_FOR_ALL);
}

int64_t store_time(const Store *store, int64_t boottime_ns) {
    return boottime_ns + store->clock_offset_ns;
}

uint64_t store_next_epoch_number(const Store *store) {
    return store->next_epoch;
}

int64_t store_time_writing_ns(Store *store) {
    LOCK_SCOPE(&store->archive.lock);
    return compactor_time_writing_ns(store);
}

uint64_t store_newest_epoch_number(Store *store) {
    LOCK_SCOPE(&store->archive.lock);
    return catalog_last_epoch(&store->archive.catalog);
}

static int insert_sampled(Store *store, Error *error) {
    LOCK_SCOPE(&store->archive.lock);
    Catalog *catalog = &store->archive.catalog;
    const Item *newest = catalog_newest(catalog);
    const EpochHeader *header = &store->packers[0].item.header;
    if (newest && (header->first <= newest->header.last || header->span.start_ns < newest->header.span.end_ns))
        return error_set(error, EINVAL, "epoch %" PRIu64 " does not follow the one before", header->first);

    uint64_t limit = store->limits.memory_bytes;
    uint64_t before = catalog->unsaved_bytes;
    int r = packer_insert(&store->packers[0], catalog, error);
    /* The compactor leaves a quarter free, so this has work only when the compactor is held up. */
    if (catalog->memory_bytes > limit)
        store->n_shed_epochs += retention_fit_memory(catalog, limit / 8 * 7);
    bool piled_up = catalog->unsaved_bytes / (limit / 8) > before / (limit / 8);
    compactor_request(store, piled_up ? PASS_AT_ONCE : compactor_urgency_of(header));
    return r;
}

int store_append(Store *store, const Epoch *epoch, Error *error) {
    store->next_epoch = MAX(store->next_epoch, epoch->header.last + 1);
    store->end_ns = MAX(store->end_ns, epoch->header.span.end_ns);
    int r = packer_pack(&store->packers[0], epoch, ALL_SECTIONS, error);
    if (r >= 0)
        r = insert_sampled(store, error);
    store->n_failed_epochs += r < 0;
    return r;
}

int store_mark(Store *store, MarkKind kind, const char *name, Error *error) {
    if (kind == MARK_USER && strlen(name) > MARK_NAME_LIMIT)
        return error_set(error, ENAMETOOLONG, "a mark's name can have at most %d bytes", MARK_NAME_LIMIT);
    AUTO_FREE char *escaped = text_escape(name, strnlen(name, MARK_NAME_LIMIT));
    return escaped ? add_mark(store, kind, escaped, error) : error_no_memory(error);
}

uint64_t store_next_incident_id(Store *store) {
    return store->next_incident_id;
}

int store_save_incident(Store *store, const IncidentRecord *record, Error *error) {
    if (strlen(record->json) > NOTE_TEXT_LIMIT)
        return error_set(error, EFBIG, "an incident's record can have at most %zu bytes", NOTE_TEXT_LIMIT);
    Note note = {.numbers = {[NOTE_INCIDENT_ID] = record->id, [NOTE_INCIDENT_GOES_ON] = record->goes_on},
                 .text = record->json};
    note.span.start_ns = MAX(record->span.start_ns, (int64_t)0);
    note.span.end_ns = MAX(record->span.end_ns, note.span.start_ns);
    /* Counting from the time keeps a reader's cursor good even if records, or the whole history, were lost. */
    note.key = item_key(PARTITION_INCIDENTS, (uint64_t)(store->end_ns / NS_PER_MS));
    int r = add_note(store, note, PASS_AT_ONCE, error);
    if (r < 0 || record->id < store->next_incident_id)
        return r;
    store->next_incident_id = record->id + 1;
    return save_state(store, false, error);
}

static void add_tier_status(const Partition *partition, unsigned tier, JsonWriter *status) {
    uint64_t bytes = 0;
    uint64_t covered_ns = 0;
    PARTITION_FOREACH(item, partition) {
        bytes += item->size;
        covered_ns += item->header.covered_ns;
    }
    json_open_object(status, NULL);
    json_add_measured(status, "step_ns", tier > 0, (uint64_t)tier_step_ns(tier));
    json_add_u64(status, "stored", partition->n_items);
    json_add_u64(status, "covered_ns", covered_ns);
    json_add_u64(status, "bytes", bytes);
    json_close(status);
}

static void add_problems(const Store *store, JsonWriter *status) {
    const DiskReport *report = &store->report;
    Error writing = {""};
    if (compactor_check_writing(store, &writing) < 0)
        error_write(&writing, 0, "%s; %s", writing.message, disk_report_outlook(report));
    const char *removal = clock_now_ns(CLOCK_BOOTTIME) - report->removal_ns < REMOVAL_SHOWN_NS ? report->removal : "";
    const char *const problems[] = {writing.message, report->shortage, removal, report->newer_file, report->damage};
    json_open_array(status, "problems");
    for (size_t i = 0; i < N_ELEMENTS(problems); i++)
        if (*problems[i]) {
            json_open_object(status, NULL);
            json_add_message(status, "problem", problems[i]);
            json_close(status);
        }
    json_close(status);
}

static uint64_t bytes_at_risk(const Catalog *catalog) {
    uint64_t bytes = 0;
    for (PartitionId id = 0; id < N_PARTITIONS; id++)
        PARTITION_FOREACH(item, &catalog->partitions[id])
            bytes += item_is_at_risk(item) ? item->size : 0;
    return bytes;
}

void store_status(Store *store, JsonWriter *status) {
    LOCK_SCOPE(&store->archive.lock);
    const Catalog *catalog = &store->archive.catalog;
    const DiskReport *report = &store->report;
    EpochHeader all = cover_header(catalog);

    if (store->disk.shown_path)
        json_add_message(status, "path", store->disk.shown_path);
    else
        json_add_null(status, "path");
    json_add_u64(status, "covered_ns", all.covered_ns);
    json_add_u64(status, "disk_bytes", report->bytes);
    json_add_u64(status, "disk_limit_bytes", store->limits.disk_bytes);
    json_add_u64(status, "memory_bytes", catalog->memory_bytes);
    json_add_u64(status, "memory_limit_bytes", store->limits.memory_bytes);
    json_add_u64(status, "unwritten_bytes", bytes_at_risk(catalog));
    json_add_u64(status, "dropped_epochs", store->n_shed_epochs + store->n_failed_epochs);
    json_add_u64(status, "shed_bytes", report->shed.bytes);
    json_add_u64(status, "shed_epochs", report->shed.n_epochs);
    json_add_u64(status, "damaged_records", store->archive.n_damaged_records);

    json_open_array(status, "tiers");
    for (unsigned tier = 0; tier < N_KEPT_TIERS; tier++)
        add_tier_status(&catalog->partitions[tier_partition(tier)], tier, status);
    json_close(status);

    add_problems(store, status);
}

History *store_history(Store *store) {
    return &store->archive.history;
}

void store_flush(Store *store) {
    LOCK_SCOPE(&store->archive.lock);
    compactor_wait(store, true);
}

int store_sync(Store *store, Error *error) {
    LOCK_SCOPE(&store->archive.lock);
    compactor_wait(store, false);
    return compactor_check_writing(store, error);
}
