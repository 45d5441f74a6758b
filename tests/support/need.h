/* For tools and benchmarks, which end at the first failure: need(some_call(..., &error)). */
#pragma once

#include <err.h>

#include "base/error.h"

static Error error = {"out of memory"};

static inline void need(int result) {
    if (result < 0)
        errx(EXIT_FAILURE, "%s", error.message);
}
