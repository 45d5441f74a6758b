/*
 * The threads behind each cause, and those that waited. Their times are estimates, and the causes' are not. So threads
 * that come to more than their cause are scaled down, and what they fall short of it has no name.
 */
#pragma once

#include "analysis/blame.h"

/* Call it last, for the scope that the causes are of. It does nothing unless the epoch has SECTION_THREADS. */
MUST_CHECK int causes_find_tasks(const Frame *frame, Scope scope, Causes *causes, Error *error);

/* Whether a task's name, as the kernel has it, is among those that this folded one stands for. */
bool thread_name_covers(const char *folded, const char *name);
