/* The head of a diff: its two windows, what is compared, and how their hosts differ. */
#pragma once

#include "query/job.h"
#include "render/output.h"

void diff_heading_write(const Window *baseline, const Window *current, Basis basis, Output *out);
