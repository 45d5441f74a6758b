/* The flags without which a runtime's code has no names or no callers. */
#pragma once

#include "report/profile/profile.h"

#define RUNTIME_LIMIT 5

typedef struct RuntimeHints {
    const char *items[RUNTIME_LIMIT];
    size_t n;
} RuntimeHints;

/* For the last side's cgroups. It needs SECTION_PROFILE. */
RuntimeHints runtime_hints_find(const Profile *profile);
