/* The limits that `perfcmpctl limits` would recommend for the cgroups that have series. */
#pragma once

#include "analysis/limit-curve.h"
#include "report/export/exposition.h"

#define RECOMMENDED_LIMITS_SECTIONS (CURVE_SECTIONS | SECTION_BIT(SECTION_BLAME))

/* Appends the samples of their family. The text is alike in both formats, so it can be kept for later scrapes. */
MUST_CHECK int exposition_add_limits(Exposition *exposition, const Totals *totals, const Epoch *sum, Error *error);
