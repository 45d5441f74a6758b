/* Sentences that are put together piece by piece, and printed wrapped. */
#pragma once

#include "base/buffer.h"
#include "output/output.h"

/* Start with `CLEANUP(prose_clear) Prose prose = {0}`. A failure waits for prose_write(). */
typedef struct Prose {
    Buffer text;
    bool failed;
} Prose;

void prose_clear(Prose *prose);

/* Appends printable text. A newline ends a paragraph. */
void prose_add(Prose *prose, const char *format, ...) PRINTF_LIKE(2, 3);

/* Breaks it into lines that fit the style's width, and returns how many there are. */
size_t prose_wrap(Prose *prose, const Style *style);

/* Prints it wrapped, or as paragraphs of a page, in one of the style's codes or "". */
void prose_write(Prose *prose, const char *colour, Output *out);
