/*
 * Takes other tenants' names out of what goes into a recording. The chosen cgroups keep everything, and their ancestors
 * their paths, labels and limits. Every other cgroup is folded into a pool, so all totals hold.
 *
 * In any section but SECTION_CGROUP_INFO, the names that follow a cgroup, and the numbers that follow the last one, say
 * what ran in it. They are blanked unless it is chosen. A new section that puts its keys in this order needs nothing
 * here.
 */
#pragma once

#include "model/cgroup-set.h"
#include "model/epoch.h"

/* Returns 0 or -ENOMEM. The names stay in the epoch's memory, but no row has them, so they are not packed. */
MUST_CHECK int redact_epoch(Epoch *epoch, CgroupSet chosen);

/* Whether a mark or a message may name another cgroup: it has a slash, and from there on is no path that is kept. */
bool redact_text_is_needed(const char *text, CgroupSet chosen);
