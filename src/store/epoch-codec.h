/* An epoch as bytes: the same form in memory, on disk, in recordings and on the wire. */
#pragma once

#include "model/cgroup-set.h"
#include "store/dictionary.h"

/*
 * The format of packed epochs and of the files that hold them. Every earlier one is read. New sections and columns
 * need no new format; any other change to what is stored does, with new samples in tests/data.
 */
#define HISTORY_FORMAT 3U

/* The most bytes that one epoch may take packed, and that a section may take summed. */
#define PACKED_EPOCH_LIMIT BLOCK_SIZE_LIMIT

/* No time in a header is negative or later than this, so that sums and differences of two cannot overflow. */
#define HISTORY_TIME_LIMIT (INT64_MAX / 2)

/* How an epoch's names are packed. A zeroed one has no dictionary. */
typedef struct Numbering {
    uint64_t dictionary_id;
    uint32_t n_in_dictionary;
    const uint32_t *in_dictionary; /* for each of the epoch's names; 0 if the dictionary lacks it */
    ARRAY_OF(Name) used;           /* is set to the names that were packed, in order of first use */
} Numbering;

/* Appends the header and the chosen sections to `packed`. The numbering may be NULL. */
MUST_CHECK int epoch_pack(const Epoch *epoch, SectionMask sections, Numbering *numbering, Buffer *packed, Error *error);

/* The same for a header alone. Returns 0 or -ENOMEM. */
MUST_CHECK int epoch_pack_header(const EpochHeader *header, Buffer *packed);

/*
 * Adds the header and the chosen sections of a later, packed epoch, decoding no others. The bytes are untrusted:
 * damage gives -EBADMSG. After a failure, `into` is fit only to be freed. The dictionary may be NULL.
 */
MUST_CHECK int epoch_add_packed(Epoch *into, const void *packed, size_t size, SectionMask sections,
                                Dictionary *dictionary, Error *error);

/* The same, and if the set has any cgroups, with only their call stacks. */
MUST_CHECK int epoch_add_packed_stacks_of(Epoch *into, const void *packed, size_t size, SectionMask sections,
                                          CgroupSet stacks_of, Dictionary *dictionary, Error *error);

/* Marks, by number, the names of its dictionary that an epoch of the present format uses. */
MUST_CHECK int epoch_mark_names(const void *packed, size_t size, Dictionary *dictionary, bool *is_used, Error *error);

/* A record that can be read in pieces. */
typedef struct PackedSource {
    size_t size;
    int (*read)(void *context, size_t offset, size_t size, void *ret, Error *error);
    void *context;
} PackedSource;

/* Appends bytes that end in their own checksum. This and the next give -EILSEQ, without a message, for damage. */
MUST_CHECK int packed_copy(const PackedSource *source, size_t offset, size_t size, Buffer *packed, Error *error);

/* Appends a packed epoch that has at least the chosen sections, reading little else and decoding nothing. */
MUST_CHECK int epoch_excerpt(const PackedSource *source, SectionMask sections, Buffer *packed, Error *error);

/* What the first PACKED_PREAMBLE_LIMIT bytes of a packed epoch tell. They have a checksum of their own. */
typedef struct PackedPreamble {
    unsigned format;
    EpochHeader header;
    uint64_t section_ids; /* a mask of those that it holds, known or not */
    uint64_t dictionary_id;
} PackedPreamble;

#define PACKED_PREAMBLE_LIMIT 128

MUST_CHECK int epoch_peek_packed(const void *packed, size_t size, PackedPreamble *ret, Error *error);
