/* An epoch as bytes: the same form in memory, on disk, in recordings and on the wire. */
#pragma once

#include "base/packed-bytes.h"
#include "model/epoch.h"

/*
 * The format of packed epochs and of the files that hold them. Every earlier one is read. New sections and columns
 * need no new format; any other change to what is stored does, with new samples in tests/data.
 */
#define HISTORY_FORMAT 2U

/* The most bytes that one epoch may take packed, and that a section may take summed. */
#define PACKED_EPOCH_LIMIT BLOCK_SIZE_LIMIT

/* No time in a header is negative or later than this, so that sums and differences of two cannot overflow. */
#define HISTORY_TIME_LIMIT (INT64_MAX / 2)

/*
 * Neighbouring epochs have nearly the same names. A dictionary is the names of one of them, against which the others'
 * are compressed; reading those takes the same dictionary. A zeroed NameDictionary is none.
 */
typedef struct NameDictionary {
    uint64_t id;
    Buffer text;
} NameDictionary;

/* Makes it the epoch's names, and appends its stored form to `packed`. Its id is a 48-bit hash of text and salt. */
MUST_CHECK int dictionary_make(NameDictionary *dictionary, const Epoch *epoch, uint64_t salt, Buffer *packed,
                               Error *error);
MUST_CHECK int dictionary_unpack(NameDictionary *dictionary, const void *packed, size_t size, Error *error);

/* The id in the first bytes of a stored dictionary, unchecked. */
uint64_t dictionary_peek_id(const void *packed, size_t size);

/* Appends the header and the chosen sections to `packed`. The dictionary may be NULL, here and below. */
MUST_CHECK int epoch_pack(const Epoch *epoch, SectionMask sections, const NameDictionary *dictionary, Buffer *packed,
                          Error *error);

/*
 * Adds the header and the chosen sections of a later, packed epoch, decoding no others. The bytes are untrusted:
 * damage gives -EBADMSG. After a failure, `into` is fit only to be freed.
 */
MUST_CHECK int epoch_add_packed(Epoch *into, const void *packed, size_t size, SectionMask sections,
                                const NameDictionary *dictionary, Error *error);

/* What the first PACKED_PREAMBLE_LIMIT bytes of a packed epoch tell. They have a checksum of their own. */
typedef struct PackedPreamble {
    unsigned format;
    EpochHeader header;
    uint64_t section_ids; /* a mask of those that it holds, known or not */
    uint64_t dictionary_id;
} PackedPreamble;

#define PACKED_PREAMBLE_LIMIT 128

MUST_CHECK int epoch_peek_packed(const void *packed, size_t size, PackedPreamble *ret, Error *error);
