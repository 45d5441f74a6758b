/* A timeline as a picture, and as series. */
#pragma once

#include "base/json.h"
#include "query/timeline.h"
#include "render/style.h"

/* How many steps fit a terminal of this width, which is 0 if there is none. */
size_t timeline_columns(unsigned width);

MUST_CHECK int timeline_print(const Timeline *timeline, const Style *style, FILE *out, Error *error);
void timeline_add_json(const Timeline *timeline, JsonWriter *json);
void timeline_print_csv(const Timeline *timeline, FILE *out);
