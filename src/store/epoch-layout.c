/* The outside of a packed epoch: what can be told or copied without decoding a section. */
#include "store/epoch-layout.h"

#define DIRECTORY_SIZE_LIMIT (PACKED_PREAMBLE_LIMIT + PART_LIMIT * VARINT_SIZE_LIMIT)

uint64_t stored_ids(SectionMask sections) {
    bool with_queueing = (sections & SECTION_BIT(SECTION_BLAME)) && !(sections & BRIEF_BLAME);
    return (sections & ALL_SECTIONS) | (uint64_t)with_queueing << ID_OF_QUEUEING;
}

int directory_append(const Directory *directory, Buffer *packed) {
    const EpochHeader *header = &directory->preamble.header;
    const uint64_t numbers[] = {
        HISTORY_FORMAT,
        header->first,
        header->last - header->first,
        header->n_epochs,
        (uint64_t)header->span.start_ns,
        (uint64_t)header->span.end_ns - (uint64_t)header->span.start_ns,
        (uint64_t)header->wall_start_ns,
        (uint64_t)header->wall_end_ns,
        header->covered_ns,
        directory->preamble.section_ids,
        directory->preamble.dictionary_id,
    };
    size_t start = packed->size;
    return varints_append(packed, numbers, N_ELEMENTS(numbers))
               ?: checksum_append(packed, start) ?: varints_append(packed, directory->sizes, directory->n_parts);
}

int epoch_pack_header(const EpochHeader *header, Buffer *packed) {
    size_t start = packed->size;
    return directory_append(&(Directory){{.header = *header}}, packed) ?: checksum_append(packed, start);
}

static int64_t take_time(ByteReader *reader, int64_t base_ns) {
    return base_ns + (int64_t)size_take(reader, (size_t)(HISTORY_TIME_LIMIT - base_ns));
}

static int take_preamble(ByteReader *reader, PackedPreamble *preamble) {
    preamble->format = (unsigned)size_take(reader, HISTORY_FORMAT);
    EpochHeader *header = &preamble->header;
    header->first = varint_take(reader);
    header->last = header->first + varint_take(reader);
    header->n_epochs = varint_take(reader);
    header->span.start_ns = take_time(reader, 0);
    header->span.end_ns = take_time(reader, header->span.start_ns);
    header->wall_start_ns = take_time(reader, 0);
    header->wall_end_ns = take_time(reader, 0);
    header->covered_ns = (uint64_t)take_time(reader, 0);
    preamble->section_ids = varint_take(reader);
    preamble->dictionary_id = varint_take(reader);
    bytes_take(reader, CHECKSUM_SIZE);
    return reader->failed || preamble->format == 0 || header->last < header->first ? -EBADMSG : 0;
}

int directory_take(ByteReader *reader, Directory *ret) {
    if (take_preamble(reader, &ret->preamble) < 0)
        return -EBADMSG;
    uint64_t ids = ret->preamble.section_ids;
    ret->n_parts = ids && ret->preamble.format >= FIRST_FORMAT_IN_PARTS ? (size_t)__builtin_popcountll(ids) + 1 : 0;
    for (size_t i = 0; i < ret->n_parts; i++) {
        ret->sizes[i] = size_take(reader, PACKED_EPOCH_LIMIT);
        reader->failed |= ret->sizes[i] < CHECKSUM_SIZE;
    }
    return reader->failed ? -EBADMSG : 0;
}

int epoch_peek_packed(const void *packed, size_t size, PackedPreamble *ret, Error *error) {
    ByteReader reader = byte_reader(packed, size);
    if (take_preamble(&reader, ret) < 0 || !checksum_holds(packed, (size_t)(reader.at - (const uint8_t *)packed)))
        return error_set(error, EBADMSG, "an epoch is damaged");
    return 0;
}

int packed_copy(const PackedSource *source, size_t offset, size_t size, Buffer *packed, Error *error) {
    if (size > source->size - MIN(offset, source->size))
        return -EILSEQ;
    if (buffer_reserve(packed, size) < 0)
        return error_no_memory(error);
    char *copy = packed->data + packed->size;
    int r = source->read(source->context, offset, size, copy, error);
    packed->size += size;
    return r < 0 ? r : checksum_holds(copy, size) ? 0 : -EILSEQ;
}

int epoch_excerpt(const PackedSource *source, SectionMask sections, Buffer *packed, Error *error) {
    uint8_t head[DIRECTORY_SIZE_LIMIT];
    size_t head_size = MIN(source->size, sizeof head), start = packed->size;
    int r = source->read(source->context, 0, head_size, head, error);
    if (r < 0)
        return r;
    ByteReader reader = byte_reader(head, head_size);
    Directory whole;
    if (epoch_peek_packed(head, head_size, &whole.preamble, NULL) < 0 || directory_take(&reader, &whole) < 0)
        return -EILSEQ;
    uint64_t ids = whole.preamble.section_ids & stored_ids(sections);
    if (whole.n_parts == 0 || sections == ALL_SECTIONS)
        return packed_copy(source, 0, source->size, packed, error);

    Directory chosen = {whole.preamble};
    chosen.preamble.section_ids = ids;
    size_t offsets[PART_LIMIT], offset = (size_t)(reader.at - head);
    uint64_t left = whole.preamble.section_ids;
    for (size_t i = 0; ids && i < whole.n_parts; offset += whole.sizes[i++]) {
        if (i == 0 || (ids >> __builtin_ctzll(left) & 1)) {
            offsets[chosen.n_parts] = offset;
            chosen.sizes[chosen.n_parts++] = whole.sizes[i];
        }
        left &= i == 0 ? left : left - 1;
    }
    r = directory_append(&chosen, packed) < 0 ? error_no_memory(error) : 0;
    for (size_t i = 0; r >= 0 && i < chosen.n_parts; i++)
        r = packed_copy(source, offsets[i], chosen.sizes[i], packed, error);
    return r < 0 ? r : checksum_append(packed, start) < 0 ? error_no_memory(error) : 0;
}
