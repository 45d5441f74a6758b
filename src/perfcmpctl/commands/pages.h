/* The pages of `why` and `diff`: which parts of which reports they have, the answer first. */
#pragma once

#include "perfcmpctl/commands/counter-tables.h"
#include "perfcmpctl/commands/diff.h"
#include "report/sched/sched-view.h"
#include "report/why/why.h"

/* What their windows must have. */
#define PAGE_SECTIONS (WHY_SECTIONS | SCHED_VIEW_SECTIONS | TOPDOWN_SECTIONS)

MUST_CHECK int why_page_write(const Why *why, const char *label, Output *out, Error *error);
MUST_CHECK int diff_page_write(const DiffInput *input, const SchedView *view, Field extra, Output *out, Error *error);
