/* The head of a diff: its two windows and what is compared; and how their hosts differ. */
#pragma once

#include "analysis/job.h"
#include "output/output.h"

void diff_heading_write(const Window *baseline, const Window *current, Basis basis, Output *out);

void diff_differences_write(const Window *baseline, const Window *current, Output *out);
