/* A timeline as a picture, and as series. */
#pragma once

#include "output/output.h"
#include "report/timeline/timeline.h"

/* How many steps fit a terminal of this width, which is 0 if there is none. */
size_t timeline_columns(unsigned width);

MUST_CHECK int timeline_draw(const Timeline *timeline, Output *out, Error *error);

/* For JSON or CSV. */
void timeline_write_data(const Timeline *timeline, Output *out);
