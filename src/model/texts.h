/*
 * The names and sentences of one result, each kept once and in the order in which they came. A lack of memory gives ""
 * and is remembered, so that one check at the end stands for all. A zeroed Texts is empty.
 */
#pragma once

#include "model/names.h"

typedef struct Texts {
    Names names;
    bool failed;
} Texts;

void texts_clear(Texts *texts);

/* The printable form of a text, cut at NAME_LENGTH_LIMIT. Equal texts share an address. NULL counts as a failure. */
const char *texts_keep(Texts *texts, const char *text);
const char *texts_format(Texts *texts, const char *format, ...) PRINTF_LIKE(2, 3);

/* The empty text is not among these. */
static inline size_t texts_count(const Texts *texts) {
    return texts->names.n_texts;
}

static inline const char *texts_at(const Texts *texts, size_t index) {
    return texts->names.texts[index];
}
