/* Text that does not end with a NUL, such as a mapped file, and its lines and words. Nothing is copied. */
#pragma once

#include "base/macro.h"

typedef struct Slice {
    const char *text;
    size_t length;
} Slice;

/* What is left without the first `n` bytes. */
static inline Slice slice_from(Slice slice, size_t n) {
    return (Slice){slice.text + n, slice.length - n};
}

/* Where the part first occurs, or NULL. */
const char *slice_find(Slice slice, const char *part);

/* Moves past the prefix, in any letter case, if the slice begins with it. */
bool slice_skip(Slice *slice, const char *prefix);

/* Moves past spaces, tabs and what text_blank_length() knows. */
void slice_skip_blanks(Slice *slice);

/* Moves past the next word between such blanks. False if there is none. */
bool slice_take_word(Slice *slice, Slice *ret);

/* Lines end with LF, CR or both. Set `rest` to begin; a copy looks ahead without moving the original. */
typedef struct Lines {
    Slice rest;
    Slice line;    /* without its end */
    size_t number; /* from 1 */
} Lines;

/* False, with an empty line, at the end of the text. */
bool lines_next(Lines *lines);
