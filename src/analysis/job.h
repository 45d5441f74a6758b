/*
 * A job is one whole run of a command that works. If it takes twice as long at the same rate it costs twice as much, so
 * two jobs compare totals. Any other window has the length that someone chose, and compares rates.
 */
#pragma once

#include "analysis/change.h"
#include "window/window.h"

typedef enum Basis {
    BASIS_RATES,
    BASIS_TOTALS,
} Basis;

static inline const char *basis_name(Basis basis) {
    return basis == BASIS_TOTALS ? "totals" : "rates";
}

/* Returns 1 or 0. The window needs its facts. */
MUST_CHECK int window_is_job(const Window *window, Error *error);

/* `asked` may be NULL. Fails with -ENODATA if rates are asked of a file that does not tell its length. */
MUST_CHECK int basis_choose(const Window *baseline, const Window *current, const Basis *asked, Basis *ret,
                            Error *error);

/* With its gaps; NAN if it is not known in seconds. */
double window_elapsed_ns(const Window *window);

static inline double elapsed_percent_change(const Window *baseline, const Window *current) {
    return change_percent(window_elapsed_ns(baseline), window_elapsed_ns(current));
}
