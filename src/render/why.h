/* The answer of `why`, for people and for scripts. */
#pragma once

#include "base/buffer.h"
#include "query/why.h"
#include "render/style.h"

/* Fits the style's screen. The label goes before the window's bounds. */
MUST_CHECK int why_print(const Why *why, const char *label, const Style *style, FILE *out, Error *error);
MUST_CHECK int why_add_json(const Why *why, JsonWriter *json, Error *error);

/* A row for each cause. */
void why_print_csv(const Why *why, FILE *out);

/* Appends sentences on what to try, if anything. Returns 0 or -ENOMEM. */
MUST_CHECK int why_advise(const Why *why, Buffer *advice);

/* A command that follows the advice and is safe to paste, or NULL. Returns 0 or -ENOMEM. */
MUST_CHECK int why_suggest_command(const Why *why, char **ret);
