/* Which events and metrics a request shows. */
#pragma once

#include "analysis/count-reader.h"
#include "report/stat/stat-types.h"

/* Adds the columns for all sides to the result. The readers have no row chosen. */
MUST_CHECK int stat_choose_columns(const StatRequest *request, CountReader *readers, size_t n_readers,
                                   StatResult *result, Error *error);
