/* Chooses who has series, so that there are few and they do not come and go with every scrape. */
#pragma once

#include "report/export/totals.h"

/*
 * Gives `next` up to `limit` seats of one kind. `claims` has a seat for each that was active since `old`, with that
 * activity as its weight. Returns how many active ones got none, or -ENOMEM.
 */
MUST_CHECK int seats_assign(const Totals *old, const Totals *claims, SeatKind kind, size_t limit, Totals *next);
