/* The answer of `why`, for people and for scripts. */
#pragma once

#include "analysis/remedy.h"
#include "output/output.h"
#include "report/why/why.h"

/* Text fits the style's screen, and has the label before the window's bounds. */
void why_write(const Why *why, const char *label, Output *out);

/* The sentences and the remedy, in a page. With a label they begin the page. */
void why_write_story(const Why *why, const char *label, Output *out);

/* Further parts of a page: who waited behind whom, and the culprit's flame graph. */
void why_write_evidence(const Why *why, Output *out);
void why_write_flame_graph(const Why *why, Output *out);

void why_write_json(const Why *why, Output *out);

void why_advise(const Why *why, const Output *out, Remedy *remedy);
