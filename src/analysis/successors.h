/* A program or library that a deploy renamed, as from svc-1.0 to svc-1.1, goes by its later name on both sides. */
#pragma once

#include "model/epoch.h"

/* A zeroed Successors is empty. */
typedef struct Successors {
    Names former;
    ARRAY_OF(const char *) later; /* by the former's Name, less one; borrowed from the later epoch */
} Successors;

void successors_clear(Successors *successors);

/*
 * Pairs the commands and shared objects of a section with SECTION_PROFILE's keys. Two names pair if only one side has
 * each, and no other such name is the same but for versions. Returns 0 or -ENOMEM.
 */
MUST_CHECK int successors_find(Successors *successors, const Epoch *earlier, const Epoch *later, Section section);

/* `successors` may be NULL. */
const char *successor_of(const Successors *successors, const char *name);
