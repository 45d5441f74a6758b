/* For commands whose default is not the usual window. */
#pragma once

#include "query/window.h"

static inline bool window_options_given(const WindowOptions *options) {
    return options->last || options->since || options->until || options->epochs || options->around || options->window;
}
