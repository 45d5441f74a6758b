/* One HTML file that needs no other. In any other format these functions do nothing. */
#pragma once

#include "output/output.h"

/* Its codes are names of classes. */
extern const Style page_style;

/* The title ends with its first line. */
void page_begin(Output *out, const char *title);
void page_end(Output *out);

/* For markup that is written in the source, never for names. */
void page_markup(Output *out, const char *markup);

/* An element with this text, which stays text. `opening` is the tag and its attributes: `p class=dim`. */
void page_element(Output *out, const char *opening, const char *format, ...) PRINTF_LIKE(3, 4);

/* In place of a section: "Topdown was", and why not. */
void page_unmeasured(Output *out, const char *section, const char *reason);
