#include "store/store.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/cover.h"
#include "store/keeper.h"
#include "store/note.h"
#include "store/retention.h"

/* However wrong the wall clock is at a boot, history time stays far from its limit. */
#define DOWNTIME_LIMIT_NS (366 * NS_PER_DAY)
#define FIRST_TIME_LIMIT_NS (HISTORY_TIME_LIMIT / 4 * 3)

/* Epochs that marks may have closed early, beyond those that the time since the last stored one accounts for. */
#define UNSEEN_EPOCH_ALLOWANCE 100

/* Long enough for an alert to fire. Nothing is left to mend, so it does not stay. */
#define REMOVAL_SHOWN_NS NS_PER_HOUR

/* The members from `packer` on belong to the thread that feeds the store. */
struct Store {
    Archive archive;
    Keeper keeper;
    char *shown_path;
    char *boot_id;

    Packer packer;
    int64_t clock_offset_ns;
    int64_t end_ns;
    uint64_t next_epoch;
    uint64_t next_incident_id;
    uint64_t n_failed_epochs;
};

static int add_note(Store *store, ShelfId shelf, uint64_t least_number, Note note, Urgency urgency, Error *error) {
    LOCK_SCOPE(&store->archive.lock);
    Catalog *catalog = &store->archive.catalog;
    note.key = note_next_key(catalog, shelf, least_number);
    if (note_add(catalog, &note) < 0)
        return error_no_memory(error);
    retention_trim_notes(catalog, &store->keeper.limits);
    keeper_request(&store->keeper, urgency);
    return 0;
}

static int save_state(Store *store, bool stopped_cleanly, Error *error) {
    Note state = {.text = store->boot_id};
    state.numbers[NOTE_STATE_STOPPED_CLEANLY] = stopped_cleanly;
    state.numbers[NOTE_STATE_CLOCK_OFFSET] = (uint64_t)store->clock_offset_ns;
    state.numbers[NOTE_STATE_NEXT_INCIDENT_ID] = store->next_incident_id;
    return add_note(store, SHELF_STATE, 0, state, PASS_AT_ONCE, error);
}

static int add_mark(Store *store, MarkKind kind, const char *name, Error *error) {
    Note mark = {.span = {store->end_ns, store->end_ns}, .numbers[NOTE_MARK_KIND] = kind, .text = name};
    return add_note(store, SHELF_MARKS, 0, mark, kind == MARK_USER ? PASS_AT_ONCE : PASS_IN_TIME, error);
}

static int add_header(const Item *root, int64_t step, void *context) {
    (void)step;
    epoch_header_add(context, &root->header);
    return 0;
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
    const Item *state_item = shelf_last(&catalog->shelves[SHELF_STATE]);
    Note state = state_item ? note_of(state_item) : (Note){0};
    bool same_boot = state_item && strcmp(state.text, store->boot_id) == 0;
    EpochHeader all = {0};
    cover_walk_roots(catalog, add_header, &all);

    int64_t boottime_ns = clock_now_ns(CLOCK_BOOTTIME);
    const Item *last_mark = shelf_last(&catalog->shelves[SHELF_MARKS]);
    int64_t known_until_ns = MAX(all.span.end_ns, last_mark ? last_mark->header.span.end_ns : 0);
    store->end_ns = MAX(time_of_start(&all, &state, same_boot, boottime_ns), known_until_ns + 1);
    store->clock_offset_ns = store->end_ns - boottime_ns;

    /* Clients may have seen epochs that never reached the disk, so their numbers are passed over. */
    store->next_epoch = all.last + 1;
    if ((state_item || all.n_epochs) && (!state.numbers[NOTE_STATE_STOPPED_CLEANLY] || *store->keeper.report.damage)) {
        uint64_t usual_ns = all.n_epochs ? MAX(all.covered_ns / all.n_epochs, (uint64_t)NS_PER_MS) : 10 * NS_PER_MS;
        uint64_t unseen_ns = all.n_epochs ? (uint64_t)(store->end_ns - all.span.end_ns) : 10 * NS_PER_SECOND;
        store->next_epoch += unseen_ns / usual_ns + UNSEEN_EPOCH_ALLOWANCE;
    }

    store->next_incident_id = MAX(state.numbers[NOTE_STATE_NEXT_INCIDENT_ID], UINT64_C(1));
    SHELF_FOREACH(item, &catalog->shelves[SHELF_INCIDENTS])
        store->next_incident_id = MAX(store->next_incident_id, note_of(item).numbers[NOTE_INCIDENT_ID] + 1);
    return same_boot ? MARK_RESTART : state_item ? MARK_BOOT : MARK_START;
}

static void store_free(Store *store) {
    keeper_clear(&store->keeper);
    packer_clear(&store->packer);
    archive_clear(&store->archive);
    free(store->shown_path);
    free(store->boot_id);
    free(store);
}

DEFINE_CLEANUP(Store *, store_free);

int store_open(const char *shown_path, const char *boot_id, const Settings *settings, Store **ret, Error *error) {
    CLEANUP(store_freep) Store *store = calloc(1, sizeof *store);
    if (!store)
        return error_no_memory(error);
    store->archive.live = true;
    store->shown_path = shown_path ? strdup(shown_path) : NULL;
    store->boot_id = strdup(boot_id);
    if ((shown_path && !store->shown_path) || !store->boot_id)
        return error_no_memory(error);

    StoreLimits limits = store_limits(settings);
    keeper_open(&store->keeper, &store->archive, store->shown_path, &limits);
    MarkKind start = resume(store);
    int r = add_mark(store, start, mark_kind_name(start), error);
    if (r >= 0)
        r = save_state(store, false, error);
    if (r < 0)
        return r;
    /* The disk must know that this run began before anyone sees one of its epochs. */
    keeper_pass(&store->keeper);
    r = keeper_start(&store->keeper, error);
    if (r >= 0)
        *ret = TAKE_PTR(store);
    return r;
}

void store_set_folder_maker(Store *store, FolderMaker maker) {
    LOCK_SCOPE(&store->archive.lock);
    store->keeper.folder_maker = maker;
}

int store_stop(Store *store, Error *error) {
    keeper_stop(&store->keeper);
    if (!keeper_pass(&store->keeper) && store->shown_path)
        return error_set(error, EIO, "%s; %s of history that was only in memory is lost",
                         store->keeper.report.write_failure, size_format(store->archive.catalog.unsaved_bytes).text);
    if (save_state(store, true, NULL) >= 0)
        keeper_pass(&store->keeper);
    return 0;
}

Store *store_close(Store *store) {
    if (!store)
        return NULL;
    if (store->keeper.has_thread)
        store_stop(store, NULL);
    store_free(store);
    return NULL;
}

void store_reconfigure(Store *store, const Settings *settings) {
    LOCK_SCOPE(&store->archive.lock);
    store->keeper.limits = store_limits(settings);
    keeper_request(&store->keeper, PASS_AT_ONCE);
}

void store_flush(Store *store) {
    LOCK_SCOPE(&store->archive.lock);
    keeper_wait_for_pass(&store->keeper, true);
}

int store_sync(Store *store, Error *error) {
    LOCK_SCOPE(&store->archive.lock);
    keeper_wait_for_pass(&store->keeper, false);
    return keeper_check_writing(&store->keeper, error);
}

int64_t store_time(const Store *store, int64_t boottime_ns) {
    return boottime_ns + store->clock_offset_ns;
}

uint64_t store_next_epoch_number(const Store *store) {
    return store->next_epoch;
}

uint64_t store_newest_epoch_number(Store *store) {
    LOCK_SCOPE(&store->archive.lock);
    return catalog_last_epoch(&store->archive.catalog);
}

static int shelve_sampled(Store *store, Error *error) {
    LOCK_SCOPE(&store->archive.lock);
    Catalog *catalog = &store->archive.catalog;
    Keeper *keeper = &store->keeper;
    const Item *newest = catalog_newest(catalog);
    const EpochHeader *header = &store->packer.item.header;
    if (newest && (header->first <= newest->header.last || header->span.start_ns < newest->header.span.end_ns))
        return error_set(error, EINVAL, "epoch %" PRIu64 " does not follow the one before", header->first);

    uint64_t limit = keeper->limits.memory_bytes;
    uint64_t before = catalog->unsaved_bytes;
    int r = packer_shelve(&store->packer, catalog, error);
    /* The keeper leaves a quarter free, so this has work only when the keeper is held up. */
    if (catalog->memory_bytes > limit)
        keeper->n_shed_epochs += retention_fit_memory(catalog, limit / 8 * 7);
    bool piled_up = catalog->unsaved_bytes / (limit / 8) > before / (limit / 8);
    keeper_request(keeper, piled_up ? PASS_AT_ONCE : PASS_IN_TIME);
    return r;
}

int store_append(Store *store, const Epoch *epoch, Error *error) {
    store->next_epoch = MAX(store->next_epoch, epoch->header.last + 1);
    store->end_ns = MAX(store->end_ns, epoch->header.span.end_ns);
    int r = packer_pack(&store->packer, epoch, ALL_SECTIONS, error);
    if (r >= 0)
        r = shelve_sampled(store, error);
    store->n_failed_epochs += r < 0;
    return r;
}

int store_mark(Store *store, MarkKind kind, const char *name, Error *error) {
    if (kind == MARK_USER && strlen(name) > MARK_NAME_LIMIT)
        return error_set(error, ENAMETOOLONG, "a mark's name can have at most %d bytes", MARK_NAME_LIMIT);
    AUTO_FREE char *inert = text_escape(name, strnlen(name, MARK_NAME_LIMIT));
    return inert ? add_mark(store, kind, inert, error) : error_no_memory(error);
}

uint64_t store_next_incident_id(Store *store) {
    return store->next_incident_id;
}

int store_save_incident(Store *store, const IncidentRecord *record, Error *error) {
    if (strlen(record->json) > NOTE_TEXT_LIMIT)
        return error_set(error, EFBIG, "an incident's record can have at most %zu bytes", NOTE_TEXT_LIMIT);
    Note note = {.numbers[NOTE_INCIDENT_ID] = record->id, .text = record->json};
    note.span.start_ns = MAX(record->span.start_ns, (int64_t)0);
    note.span.end_ns = MAX(record->span.end_ns, note.span.start_ns);
    /* Counting from the time keeps a reader's cursor good even if records, or the whole history, were lost. */
    int r = add_note(store, SHELF_INCIDENTS, (uint64_t)(store->end_ns / NS_PER_MS), note, PASS_AT_ONCE, error);
    if (r < 0 || record->id < store->next_incident_id)
        return r;
    store->next_incident_id = record->id + 1;
    return save_state(store, false, error);
}

static void add_tier_status(const Shelf *shelf, unsigned tier, JsonWriter *status) {
    uint64_t bytes = 0;
    uint64_t covered_ns = 0;
    SHELF_FOREACH(item, shelf) {
        bytes += item->size;
        covered_ns += item->header.covered_ns;
    }
    json_open_object(status, NULL);
    json_add_measured(status, "step_ns", tier > 0, (uint64_t)tier_step_ns(tier));
    json_add_u64(status, "stored", shelf->n_items);
    json_add_u64(status, "covered_ns", covered_ns);
    json_add_u64(status, "bytes", bytes);
    json_close(status);
}

static void add_problems(const Keeper *keeper, JsonWriter *status) {
    const DiskReport *report = &keeper->report;
    Error writing = {""};
    if (keeper_check_writing(keeper, &writing) < 0)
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

void store_status(Store *store, JsonWriter *status) {
    LOCK_SCOPE(&store->archive.lock);
    const Catalog *catalog = &store->archive.catalog;
    const Keeper *keeper = &store->keeper;
    const DiskReport *report = &keeper->report;
    EpochHeader all = {0};
    cover_walk_roots(catalog, add_header, &all);

    if (store->shown_path)
        json_add_message(status, "path", store->shown_path);
    else
        json_add_null(status, "path");
    json_add_u64(status, "covered_ns", all.covered_ns);
    json_add_u64(status, "disk_bytes", report->bytes);
    json_add_u64(status, "disk_limit_bytes", keeper->limits.disk_bytes);
    json_add_u64(status, "memory_bytes", catalog->memory_bytes);
    json_add_u64(status, "memory_limit_bytes", keeper->limits.memory_bytes);
    json_add_u64(status, "unwritten_bytes", catalog->unsaved_bytes);
    json_add_u64(status, "dropped_epochs", keeper->n_shed_epochs + store->n_failed_epochs);
    json_add_u64(status, "shed_bytes", store->archive.shed.bytes);
    json_add_u64(status, "shed_epochs", store->archive.shed.n_epochs);
    json_add_u64(status, "damaged_records", store->archive.n_damaged_records);

    json_open_array(status, "tiers");
    for (unsigned tier = 0; tier < N_TIERS; tier++)
        add_tier_status(&catalog->shelves[tier_shelf(tier)], tier, status);
    json_close(status);

    add_problems(keeper, status);
}

int store_reader_new(Store *store, History **ret, Error *error) {
    return archive_reader_new(&store->archive, ret, error);
}
