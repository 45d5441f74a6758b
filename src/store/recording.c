#include "store/recording.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "store/archive.h"
#include "store/copier.h"
#include "store/note.h"
#include "store/packer.h"
#include "store/redact.h"

/* Those of a minute. Finer ones would add a tenth to the file. */
#define FINEST_COPIED_SUMS 2U

bool recording_recognises(const void *bytes, size_t size) {
    return database_format(bytes, size) != 0;
}

static int load(Archive *archive, const void *bytes, size_t size, Error *error) {
    uint32_t format = database_format(bytes, size);
    if (format > HISTORY_FORMAT)
        return error_set(error, EPROTONOSUPPORT,
                         "the recording has format %" PRIu32 " and needs a newer perfcmp; this reads %u", format,
                         HISTORY_FORMAT);
    uint64_t n_invalid = 0;
    int r = database_open_bytes(bytes, size, &archive->database, error);
    if (r >= 0)
        r = catalog_load(&archive->catalog, archive->database, 0, &n_invalid, error);
    if (r < 0)
        return r;
    if (n_invalid > 0 || archive->catalog.partitions[PARTITION_SAMPLED].n_items == 0)
        return error_set(error, EBADMSG, "the recording is damaged");
    return 0;
}

int recording_open(const void *bytes, size_t size, History **ret, Error *error) {
    Archive *archive = malloc(sizeof *archive);
    if (!archive)
        return error_no_memory(error);
    archive_init(archive, false);
    int r = load(archive, bytes, size, error);
    *ret = r < 0 ? history_free(&archive->history) : &archive->history;
    return r;
}

typedef struct Writer {
    Database *database;
    Packer packer;
    Buffer note;
    EpochHeader saved;
    uint64_t n_marks;
    const RecordingOptions *options;
    Epoch *decoded;
    Copier copier;
} Writer;

static void writer_clear(Writer *writer) {
    database_close(writer->database);
    packer_clear(&writer->packer);
    buffer_clear(&writer->note);
    epoch_free(writer->decoded);
    copier_clear(&writer->copier);
}

static int write_epoch(Epoch **epoch, void *context, Error *error) {
    Writer *writer = context;
    Packer *packer = &writer->packer;
    uint64_t former_dictionary = packer->numbering.dictionary_id;
    if (redact_epoch(*epoch, writer->options->cgroups) < 0)
        return error_no_memory(error);
    int r = packer_pack(packer, *epoch, ALL_SECTIONS, error);
    if (r >= 0 && packer->numbering.dictionary_id != former_dictionary)
        r = database_put(writer->database, item_key(PARTITION_DICTIONARIES, packer->numbering.dictionary_id),
                         packer->packed_dictionary.data, packer->packed_dictionary.size, error);
    if (r >= 0)
        r = database_put(writer->database, packer->item.key, packer->packed.data, packer->packed.size, error);
    epoch_header_add(&writer->saved, &(*epoch)->header);
    return r;
}

static int write_stored(Writer *writer, const StoredEpoch *stored, Error *error) {
    if (stored->preamble.format == HISTORY_FORMAT) {
        epoch_header_add(&writer->saved, &stored->preamble.header);
        return copier_copy(&writer->copier, stored, PARTITION_SAMPLED, error);
    }
    writer->decoded = writer->decoded ?: epoch_new();
    if (!writer->decoded)
        return error_no_memory(error);
    epoch_recycle(writer->decoded);
    return epoch_add_packed(writer->decoded, stored->packed, stored->size, ALL_SECTIONS, stored->dictionary, error)
               ?: write_epoch(&writer->decoded, writer, error);
}

/* A sum that is the finest there is has been written as an epoch. */
static int write_sum(Writer *writer, const StoredEpoch *stored, unsigned tier, Error *error) {
    bool is_of_use =
        stored->preamble.format == HISTORY_FORMAT && !copier_has(&writer->copier, &stored->preamble.header);
    return is_of_use ? copier_copy(&writer->copier, stored, tier_partition(tier), error) : 0;
}

/* With tier 0, the finest epochs. */
static int copy_tier(Writer *writer, History *source, const ReadRequest *request, unsigned tier, Error *error) {
    CLEANUP(scan_clear) Scan scan = {source, {*request, tier}};
    StoredEpoch stored;
    int r;
    while ((r = scan_next(&scan, &stored, error)) > 0 &&
           (r = tier ? write_sum(writer, &stored, tier, error) : write_stored(writer, &stored, error)) >= 0)
        continue;
    return r;
}

/* The longer sums come too, so that a recording is as quick to read as the daemon's history. */
static int copy_epochs(Writer *writer, History *source, const ReadRequest *finest, Error *error) {
    writer->copier.database = writer->database;
    int r = copy_tier(writer, source, finest, 0, error);
    ReadRequest within = {writer->saved.first, writer->saved.last, .sections = ALL_SECTIONS};
    for (unsigned tier = FINEST_COPIED_SUMS; r >= 0 && within.first_epoch && tier < N_TIERS; tier++)
        r = copy_tier(writer, source, &within, tier, error);
    return r ?: copier_finish(&writer->copier, error);
}

static int write_note(Writer *writer, const Note *note, Error *error) {
    if (note_pack(note, &writer->note) < 0)
        return error_no_memory(error);
    return database_put(writer->database, note->key, writer->note.data, writer->note.size, error);
}

static int write_incident(const IncidentRecord *stored, void *context, Error *error) {
    Writer *writer = context;
    const RecordingOptions *options = writer->options;
    IncidentRecord record = *stored;
    int r = options->choose_incident ? options->choose_incident(&record, &writer->saved, options->context, error) : 1;
    Note note = {
        item_key(PARTITION_INCIDENTS, record.sequence), record.span, {[NOTE_INCIDENT_ID] = record.id}, record.json};
    return r > 0 ? write_note(writer, &note, error) : r;
}

static int write_mark(Writer *writer, int64_t time_ns, MarkKind kind, const char *name, Error *error) {
    Note note = {item_key(PARTITION_MARKS, ++writer->n_marks), {time_ns, time_ns}, {[NOTE_MARK_KIND] = kind}, name};
    return write_note(writer, &note, error);
}

static int write_marks(Writer *writer, History *source, Error *error) {
    CLEANUP(outline_clear) Outline outline = {0};
    int r = source->outline(source, &outline, error);
    Span span = writer->saved.span;
    for (size_t i = 0; r >= 0 && i < outline.n_marks; i++) {
        const Mark *mark = &outline.marks[i];
        /* A start is marked just before its first epoch begins, so a mark in the gap before the window goes with it. */
        bool leads_in = mark->time_ns < span.start_ns && span.start_ns - mark->time_ns < NS_PER_MINUTE &&
                        outline_recorded_in(&outline, (Span){mark->time_ns, span.start_ns}) == 0;
        int64_t time_ns = leads_in ? span.start_ns : mark->time_ns;
        if (time_ns < span.start_ns || time_ns > span.end_ns ||
            redact_text_is_needed(mark->name, writer->options->cgroups))
            continue;
        r = write_mark(writer, time_ns, mark->kind, mark->name, error);
        if (r >= 0 && writer->options->is_no_job && time_ns == span.start_ns && strcmp(mark->name, JOB_MARK) == 0 &&
            !outline_has_mark(&outline, NO_JOB_MARK, mark->time_ns))
            r = write_mark(writer, time_ns, MARK_USER, NO_JOB_MARK, error);
    }
    return r;
}

int recording_write(const char *path, History *source, const ReadRequest *request, const RecordingOptions *options,
                    EpochHeader *ret_saved, Error *error) {
    ReadRequest finest = *request;
    finest.sections = ALL_SECTIONS;
    finest.step_ns = STEP_FINEST;

    CLEANUP(writer_clear) Writer writer = {.options = options};
    int r = database_open(path, DATABASE_RECORDING, &writer.database, error);
    if (r < 0)
        return r;
    r = source->page && options->cgroups.n_paths == 0 ? copy_epochs(&writer, source, &finest, error)
                                                      : source->read(source, &finest, write_epoch, &writer, error);
    if (r >= 0 && writer.saved.n_epochs == 0)
        r = error_set(error, ENODATA, "nothing was recorded in that window");
    if (r >= 0)
        r = write_marks(&writer, source, error);
    if (r >= 0)
        r = source->incidents(source, 0, write_incident, &writer, error);
    *ret_saved = writer.saved;
    return database_commit(writer.database, r, error);
}
