#include "store/note.h"

#include <string.h>

#include "base/packed-bytes.h"
#include "base/text.h"
#include "store/epoch-codec.h"

int note_pack(const Note *note, Buffer *packed) {
    const uint64_t place[] = {note->key, (uint64_t)note->span.start_ns, (uint64_t)note->span.end_ns};
    packed->size = 0;
    if (varints_append(packed, place, N_ELEMENTS(place)) < 0 ||
        varints_append(packed, note->numbers, N_NOTE_NUMBERS) < 0 ||
        buffer_append(packed, note->text, strlen(note->text) + 1) < 0)
        return -ENOMEM;
    return checksum_append(packed, 0);
}

static Note take_note(ByteReader *reader) {
    Note note = {.key = varint_take(reader)};
    note.span.start_ns = (int64_t)varint_take(reader);
    note.span.end_ns = (int64_t)varint_take(reader);
    for (size_t i = 0; i < N_NOTE_NUMBERS; i++)
        note.numbers[i] = varint_take(reader);
    note.text = (const char *)reader->at;
    return note;
}

bool note_unpack(const void *packed, size_t size, Note *ret) {
    if (!checksum_holds(packed, size))
        return false;
    ByteReader reader = byte_reader(packed, size - CHECKSUM_SIZE);
    *ret = take_note(&reader);
    size_t size_left = (size_t)(reader.end - reader.at);
    size_t length = strnlen(ret->text, size_left);
    if (reader.failed || length + 1 != size_left || length > NOTE_TEXT_LIMIT || ret->span.start_ns < 0 ||
        ret->span.end_ns < ret->span.start_ns || ret->span.end_ns > HISTORY_TIME_LIMIT)
        return false;
    return key_partition(ret->key) != PARTITION_MARKS ||
           (ret->numbers[NOTE_MARK_KIND] < N_MARK_KINDS && text_is_printable(ret->text, length));
}

Note note_of(const Item *item) {
    ByteReader reader = byte_reader(item->data, item->size);
    return take_note(&reader);
}

int note_append(Catalog *catalog, Note note) {
    const Item *last = partition_last(&catalog->partitions[key_partition(note.key)]);
    note.key = MAX(note.key, last ? last->key + 1 : item_key(key_partition(note.key), 1));
    CLEANUP(buffer_clear) Buffer packed = {0};
    if (note_pack(&note, &packed) < 0)
        return -ENOMEM;
    return catalog_add(catalog, &(Item){.key = note.key, .header.span = note.span, .size = (uint32_t)packed.size},
                       packed.data);
}
