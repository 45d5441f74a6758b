/* The changes that stand out. Windows that could not be judged print nothing. */
#pragma once

#include "query/standouts.h"
#include "render/style.h"

/* `whole` is what to call the host or the chosen cgroups. */
MUST_CHECK int standouts_print(const Standouts *standouts, const char *whole, const Style *style, FILE *out,
                               Error *error);
