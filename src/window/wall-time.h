/* Times of day as people read them, in the time zone of this process. */
#pragma once

#include "base/quantity.h"

/* Call it first. Left to itself, the C library takes a zone that it has no memory to load for UTC. */
MUST_CHECK int wall_time_load_zone(Error *error);

/* `2026-12-31 14:05:30` */
Word wall_time_format(int64_t wall_ns);

/* With a strftime format. */
Word wall_time_format_as(int64_t wall_ns, const char *format);

/* `2026-12-31 14:05:30 to 14:06:30 CET`, naming the date and the zone twice only if they differ. */
typedef struct WallRange {
    char text[112];
} WallRange;

WallRange wall_range_format(int64_t start_ns, int64_t end_ns);
