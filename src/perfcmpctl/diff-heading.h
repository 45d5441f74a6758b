/* The head of a diff: its two windows, what is compared, and how their hosts differ. */
#pragma once

#include "perfcmpctl/diff-part.h"

extern const DiffPart heading_diff_part;
