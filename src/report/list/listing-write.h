/* A Listing in the layout of perf list. */
#pragma once

#include "output/output.h"
#include "report/list/listing.h"

enum {
    LIST_EVENTS = 1 << 0,
    LIST_METRICS = 1 << 1,
    LIST_GROUPS = 1 << 2, /* each with its metrics */
};

void listing_show(Output *out, const Listing *listing, unsigned parts, bool with_details);
