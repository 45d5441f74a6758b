/* --totals and --rates, which every comparison of counts takes. */
#pragma once

#include "analysis/job.h"
#include "perfcmpctl/command.h"

#define TOTALS_OPTION \
    { "totals", 0, NULL, "compare totals, as for two runs of a job" }
#define RATES_OPTION \
    { "rates", 0, NULL, "compare amounts per second, as for two windows" }

/* What the options say, or else what suits the windows. */
MUST_CHECK int basis_read(Invocation *invocation, const Window *baseline, const Window *current, Basis *ret,
                          Error *error);
