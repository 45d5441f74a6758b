/* Standard output: a pager and colour on a terminal only. */
#pragma once

#include "output/style.h"
#include "perfcmpctl/command.h"

/* Starts the pager. Call it once there is something to print, so that errors never land in one. */
Output *output_begin(Invocation *invocation);

/* The terminal's colours and size; no colours and a size of 0 when output goes elsewhere. */
const Style *output_style(void);

/* Flushes, waits for the pager, and reports a failed write. The frame calls it. */
MUST_CHECK int output_finish(Error *error);
