/* Which stored epochs make up a window: the coarsest that fit inside it, and finer ones at its edges. */
#pragma once

#include "store/catalog.h"

/* `step` counts the request's steps up to the item's middle. A result other than 0 ends the walk, and is its result. */
typedef int (*CoverVisitor)(const Item *item, int64_t step, void *context);

/* Visits, in order, items that do not overlap and that cover the part of the request after this epoch number. */
int cover_walk(const Catalog *catalog, const ReadRequest *request, uint64_t after_epoch, CoverVisitor visit,
               void *context);

/* Visits all of history, in the items that are part of no coarser one. */
int cover_walk_roots(const Catalog *catalog, CoverVisitor visit, void *context);

/* True unless there is a gap, or a step of the wall clock, between the two. */
bool epochs_adjoin(const EpochHeader *earlier, const EpochHeader *later);

/* The sections that older history may lack. */
SectionMask detail_sections(void);
