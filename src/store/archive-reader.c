/* An archive as a History. */
#include <string.h>

#include "store/archive-pages.h"
#include "store/cover.h"
#include "store/note.h"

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
    *archive = (Archive){{reader_outline, history_read_packed, reader_incidents, .page = archive_page}, live};
    if (live) {
        archive->history.lose = archive_lose;
    } else {
        archive->history.free = reader_free;
        archive->history.dictionaries = &archive->dictionaries;
    }
}
