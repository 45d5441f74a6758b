/* A Listing in the layout of perf list. */
#pragma once

#include "base/json.h"
#include "query/listing.h"
#include "render/style.h"

enum {
    LIST_EVENTS = 1 << 0,
    LIST_METRICS = 1 << 1,
    LIST_GROUPS = 1 << 2, /* each with its metrics */
};

void listing_print(const Listing *listing, unsigned parts, bool with_details, const Style *style, FILE *out);
void listing_add_json(const Listing *listing, unsigned parts, JsonWriter *json);
