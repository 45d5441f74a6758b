/*
 * An archive as a History. It plans one sum at a time under the lock and decodes outside it, and plans the sum again
 * if an item leaves meanwhile. Every record is checked as it is read.
 */
#include <string.h>

#include "base/array.h"
#include "base/packed-bytes.h"
#include "model/section-threads.h"
#include "store/archive.h"
#include "store/cover.h"
#include "store/epoch-codec.h"
#include "store/fold-cgroups.h"
#include "store/note.h"

/* A sum is folded when it has this many names, and again whenever they have doubled. */
#define NAMES_BEFORE_FOLDING ((size_t)4 * WINDOW_CGROUP_LIMIT)

typedef struct Piece {
    uint64_t key;
    uint64_t dictionary_id;
} Piece;

typedef struct Reading {
    Archive *archive;
    Cursor *cursor;
    Piece *pieces;
    size_t n_pieces;
    size_t capacity;
    EpochHeader header; /* of the pieces together */
    NameDictionary dictionaries[N_TIERS];
    Buffer data;
} Reading;

static void reading_clear(Reading *reading) {
    free(reading->pieces);
    for (unsigned tier = 0; tier < N_TIERS; tier++)
        buffer_clear(&reading->dictionaries[tier].text);
    buffer_clear(&reading->data);
}

static int plan_sum(Reading *reading, const ReadRequest *request, uint64_t after_epoch) {
    LOCK_SCOPE(&reading->archive->lock);
    reading->n_pieces = 0;
    reading->header = (EpochHeader){0};
    int64_t sum_step = 0;
    COVER_FOREACH(item, &reading->archive->catalog, request, after_epoch) {
        int64_t step = cover_step_at(request, span_middle(item->header.span));
        if (reading->n_pieces > 0 && step != sum_step)
            break;
        if (ARRAY_RESERVE(reading->pieces, reading->capacity, reading->n_pieces + 1) < 0)
            return -ENOMEM;
        reading->pieces[reading->n_pieces++] = (Piece){item->key, item->dictionary_id};
        epoch_header_add(&reading->header, &item->header);
        sum_step = step;
    }
    /* A read that its visitor ends leaves the cursor behind, as it may be one page of many. */
    if (reading->n_pieces > 0 && request->step_ns != STEP_WHOLE)
        reading->cursor = cursor_set(&reading->archive->cursors, reading->cursor, after_epoch, reading->header.last);
    else if (reading->cursor)
        *reading->cursor = (Cursor){0};
    return 0;
}

/* Gives up on an item. In a live history the read goes on without it, which -ESTALE asks for. */
static int lose(Archive *archive, uint64_t key, unsigned damage) {
    if (!archive->live)
        return -EBADMSG;
    LOCK_SCOPE(&archive->lock);
    Item *item = catalog_find(&archive->catalog, key);
    if (item) {
        archive->damage |= damage;
        archive->n_damaged_records++;
        catalog_drop(&archive->catalog, item);
        catalog_sweep(&archive->catalog);
    }
    return -ESTALE;
}

/* Returns 1 with the bytes, 0 if only the database has them, -ESTALE or -ENOMEM. */
static int fetch_from_memory(Archive *archive, uint64_t key, Buffer *data) {
    LOCK_SCOPE(&archive->lock);
    const Item *item = catalog_find(&archive->catalog, key);
    if (!item || !item->data)
        return item ? 0 : -ESTALE;
    data->size = 0;
    return buffer_append(data, item->data, item->size) < 0 ? -ENOMEM : 1;
}

static int fetch(Archive *archive, uint64_t key, Buffer *data, Error *error) {
    int r = fetch_from_memory(archive, key, data);
    if (r != 0)
        return r == -ENOMEM ? error_no_memory(error) : r;

    /* Rows are deleted under this lock, so the second look is still true when the row is read. */
    LOCK_SCOPE(&archive->database_lock);
    r = fetch_from_memory(archive, key, data);
    if (r != 0)
        return r == -ENOMEM ? error_no_memory(error) : r;
    if (!archive->database)
        return error_set(error, EIO, "the history file is not open; `perfcmpctl status` tells why");
    r = database_get(archive->database, key, PACKED_EPOCH_LIMIT, data, error);
    return r == -EBADMSG ? lose(archive, key, DAMAGE_TO_FILE) : r;
}

static int lose_undecodable(Reading *reading, uint64_t key) {
    bool as_written = checksum_holds(reading->data.data, reading->data.size);
    return lose(reading->archive, key, as_written ? 0 : DAMAGE_TO_RECORDS);
}

static int load_dictionary(Reading *reading, const Piece *piece, NameDictionary *dictionary, Error *error) {
    uint64_t key = item_key(PARTITION_DICTIONARIES, piece->dictionary_id);
    int r = fetch(reading->archive, key, &reading->data, error);
    if (r == -ESTALE) {
        error_write(error, 0, "it is damaged: the names of an epoch are missing");
        return lose(reading->archive, piece->key, 0);
    }
    if (r >= 0)
        r = dictionary_unpack(dictionary, reading->data.data, reading->data.size, error);
    return r == -EBADMSG ? lose_undecodable(reading, key) : r;
}

static int add_piece(Reading *reading, const Piece *piece, SectionMask sections, Epoch *sum, Error *error) {
    NameDictionary *dictionary = &reading->dictionaries[key_partition(piece->key) - PARTITION_TOP_TIER];
    int r = piece->dictionary_id && piece->dictionary_id != dictionary->id
                ? load_dictionary(reading, piece, dictionary, error)
                : 0;
    if (r >= 0)
        r = fetch(reading->archive, piece->key, &reading->data, error);
    if (r >= 0)
        r = epoch_add_packed(sum, reading->data.data, reading->data.size, sections, dictionary, error);
    return r == -EBADMSG ? lose_undecodable(reading, piece->key) : r;
}

/* Leaves behind the names that folding has put out of use. */
static int fold_sum(Epoch **sum) {
    AUTO_EPOCH Epoch *folded = epoch_new();
    if (!folded || fold_cgroups(*sum, WINDOW_CGROUP_LIMIT) < 0 || epoch_bound(*sum) < 0 ||
        epoch_add(folded, *sum, ALL_SECTIONS) < 0)
        return -ENOMEM;
    epoch_free(*sum);
    *sum = TAKE_PTR(folded);
    return 0;
}

/* Goes on past stale pieces, so that one more plan is enough however many are damaged. */
static int add_pieces(Reading *reading, SectionMask sections, Epoch **sum, Error *error) {
    int outcome = 0;
    size_t name_limit = NAMES_BEFORE_FOLDING;
    *sum = epoch_new();
    for (size_t i = 0; *sum && sections && i < reading->n_pieces; i++) {
        int r = add_piece(reading, &reading->pieces[i], sections, *sum, error);
        if (r == -ESTALE) {
            epoch_free(*sum);
            *sum = epoch_new();
            outcome = r;
        } else if (r < 0) {
            return r;
        } else if (names_count(&(*sum)->names) > name_limit) {
            if (fold_sum(sum) < 0)
                return error_no_memory(error);
            name_limit = MAX(name_limit, 2 * names_count(&(*sum)->names));
        } else if ((*sum)->tables[SECTION_LONGEST_WAITS].n_rows > LONGEST_ROWS_IN_SUM &&
                   longest_waits_schema.bound(*sum) < 0) {
            return error_no_memory(error);
        }
    }
    if (!*sum)
        return error_no_memory(error);
    if (!sections)
        (*sum)->header = reading->header;
    return outcome;
}

static int reader_read(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error) {
    CLEANUP(reading_clear) Reading reading = {.archive = (Archive *)history};
    for (uint64_t after_epoch = 0;;) {
        if (plan_sum(&reading, request, after_epoch) < 0)
            return error_no_memory(error);
        if (reading.n_pieces == 0)
            return 0;

        AUTO_EPOCH Epoch *sum = NULL;
        int r = add_pieces(&reading, request->sections, &sum, error);
        if (r == -ESTALE)
            continue;
        if (r < 0)
            return r;
        after_epoch = reading.header.last;
        r = visit(&sum, context, error);
        if (r != 0 || request->step_ns == STEP_WHOLE)
            return MIN(r, 0);
    }
}

static int outline_epochs(const Catalog *catalog, Outline *outline) {
    size_t capacity = 0;
    const EpochHeader *previous = NULL;
    COVER_FOREACH(root, catalog, &all_history, 0) {
        const EpochHeader *header = &root->header;
        if (!previous)
            outline->first_epoch = header->first;
        if (!previous || !epochs_adjoin(previous, header)) {
            if (ARRAY_RESERVE(outline->stretches, capacity, outline->n_stretches + 1) < 0)
                return -ENOMEM;
            /* If the clock stepped within the epoch, its end tells the time that holds from then on. */
            int64_t wall_start_ns = header->wall_end_ns ? MAX(header->wall_end_ns - span_length(header->span), 1) : 0;
            outline->stretches[outline->n_stretches++] = (Stretch){header->span, wall_start_ns};
        }
        outline->stretches[outline->n_stretches - 1].span.end_ns = header->span.end_ns;
        outline->last_epoch = header->last;
        previous = header;
    }
    return 0;
}

static int outline_marks(const Partition *marks, Outline *outline) {
    outline->marks = calloc(marks->n_items + 1, sizeof *outline->marks);
    if (!outline->marks)
        return -ENOMEM;
    PARTITION_FOREACH(item, marks) {
        Note note = note_of(item);
        char *name = strdup(note.text);
        if (!name)
            return -ENOMEM;
        outline->marks[outline->n_marks++] = (Mark){note.span.start_ns, (MarkKind)note.numbers[NOTE_MARK_KIND], name};
    }
    return 0;
}

static int reader_outline(History *history, Outline *ret, Error *error) {
    Archive *archive = (Archive *)history;
    LOCK_SCOPE(&archive->lock);
    *ret = (Outline){.live = archive->live};
    if (outline_epochs(&archive->catalog, ret) < 0 ||
        outline_marks(&archive->catalog.partitions[PARTITION_MARKS], ret) < 0) {
        outline_clear(ret);
        return error_no_memory(error);
    }
    return 0;
}

/* Returns 1 with a copy of the next record, 0 if there is none, or -ENOMEM. */
static int copy_next_incident(Archive *archive, uint64_t after_sequence, Buffer *data) {
    LOCK_SCOPE(&archive->lock);
    const Partition *partition = &archive->catalog.partitions[PARTITION_INCIDENTS];
    size_t position = partition_position(partition, MIN(after_sequence, KEY_NUMBER_LIMIT) + 1);
    if (position == partition->n_items)
        return 0;
    data->size = 0;
    return buffer_append(data, partition->items[position].data, partition->items[position].size) < 0 ? -ENOMEM : 1;
}

static int reader_incidents(History *history, uint64_t after_sequence, IncidentVisitor visit, void *context,
                            Error *error) {
    CLEANUP(buffer_clear) Buffer data = {0};
    for (;;) {
        int r = copy_next_incident((Archive *)history, after_sequence, &data);
        if (r <= 0)
            return r < 0 ? error_no_memory(error) : 0;
        Note note = note_of(&(Item){.data = data.data, .size = (uint32_t)data.size});
        after_sequence = key_number(note.key);
        IncidentRecord record = {note.numbers[NOTE_INCIDENT_ID], after_sequence, note.span, note.text};
        r = visit(&record, context, error);
        if (r != 0)
            return MIN(r, 0);
    }
}

static void reader_free(History *history) {
    archive_clear((Archive *)history);
    free(history);
}

void archive_init(Archive *archive, bool live) {
    *archive = (Archive){{reader_outline, reader_read, reader_incidents, live ? NULL : reader_free}, live};
}
