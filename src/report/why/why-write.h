/* The answer of `why`, for people and for scripts. */
#pragma once

#include "base/buffer.h"
#include "output/output.h"
#include "report/why/why.h"

/* Text fits the style's screen, and has the label before the window's bounds. */
void why_write(const Why *why, const char *label, Output *out);

void why_write_json(const Why *why, Output *out);

/* Appends sentences on what to try, if anything. Returns 0 or -ENOMEM. */
MUST_CHECK int why_advise(const Why *why, Buffer *advice);

/* A command that follows the advice and is safe to paste, or NULL. Returns 0 or -ENOMEM. */
MUST_CHECK int why_suggest_command(const Why *why, char **ret);
