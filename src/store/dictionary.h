/*
 * Neighbouring epochs have nearly the same names. A dictionary lists them once, and those epochs give only their
 * numbers in it. Stored, it is its id, a block of NUL-terminated texts, and a checksum.
 */
#pragma once

#include "base/array.h"
#include "base/packed-bytes.h"
#include "model/epoch.h"

typedef struct ListedName {
    uint32_t offset;
    Name in_sum; /* NAME_EMPTY until a row needs it */
} ListedName;

/* The texts of a dictionary or of an epoch, numbered from 1. A zeroed NameList is empty. */
typedef struct NameList {
    Buffer text;
    ARRAY_OF(ListedName) names;
    uint64_t generation; /* of the Names that `in_sum` is for */
} NameList;

void name_list_clear(NameList *list);

/* `prefix` is as for block_read(), and so are the results. */
MUST_CHECK int name_list_read(NameList *list, const Block *block, const Buffer *prefix);

/* Comes before name_list_adopt() is used for these names. */
void name_list_prepare(NameList *list, const Names *names);

/* Adds one of its texts to the names. Returns 0, -EBADMSG or -ENOMEM. */
MUST_CHECK int name_list_adopt(NameList *list, uint32_t number, Names *names, Name *ret);

typedef struct Dictionary {
    uint64_t id;
    NameList list;
} Dictionary;

/* A 48-bit hash, never 0. */
uint64_t dictionary_id_of(const Buffer *text, uint64_t salt);

/* Replaces the buffer's content with the stored form. Returns 0, -EFBIG or -ENOMEM. */
MUST_CHECK int dictionary_pack(uint64_t id, const Buffer *text, Buffer *packed);

/* Returns 0, -EBADMSG, -EFBIG or -ENOMEM. Clear the list after a failure too. */
MUST_CHECK int dictionary_unpack(Dictionary *dictionary, const void *packed, size_t size);

/* The id in the first bytes of a stored dictionary, unchecked. */
uint64_t dictionary_peek_id(const void *packed, size_t size);
