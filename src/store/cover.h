/*
 * Which stored epochs make up a window: the coarsest that fit inside it, and finer ones at its edges. A sum is split
 * only if the finer tiers still hold all of it, which is also how a query finds the detail that a sum has dropped.
 */
#pragma once

#include "store/catalog.h"

/* The next item of the request's cover after this epoch number, or NULL. The items of a cover do not overlap. */
const Item *cover_next(const Catalog *catalog, const ReadRequest *request, uint64_t after_epoch);

#define COVER_FOREACH(item, catalog, request, after_epoch)                             \
    for (const Item *(item) = cover_next((catalog), (request), (after_epoch)); (item); \
         (item) = cover_next((catalog), (request), (item)->header.last))

/* Its cover is the items that are part of no coarser one. */
extern const ReadRequest all_history;

/* Whether a cover from the one epoch to the other now ends within a sum that lacks some of its parts. */
bool cover_is_cut(const Catalog *catalog, uint64_t first_epoch, uint64_t after_epoch);

/* Drops the summaries of which a part is missing, as after damage. */
void cover_drop_orphans(Catalog *catalog);

/* The header of a sum of all history. */
EpochHeader cover_header(const Catalog *catalog);

/* Which of the request's steps a moment lies in. */
int64_t cover_step_at(const ReadRequest *request, int64_t time_ns);

/* True unless there is a gap, or a step of the wall clock, between the two. */
bool epochs_adjoin(const EpochHeader *earlier, const EpochHeader *later);

/* The sections that older history may lack. */
SectionMask detail_sections(void);
