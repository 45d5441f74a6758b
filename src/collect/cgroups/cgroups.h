/*
 * The host's cgroups: the path behind each id, CPU limits and throttling. Ids and paths are those of the v2 hierarchy,
 * or on a host that has none, of the cpu controller's. In a cgroup namespace, all other cgroups count as (outside).
 *
 * Limits are read when they are written, and cpu.stat only for a cgroup that has a limit and ran, so an idle cgroup
 * costs no system call. What that file gained in an epoch is lost if the cgroup is removed before the epoch closes; the
 * switch probe's own figure is then stored as unread. On a hybrid host, a v1 cgroup's limit and throttling belong to
 * the v2 cgroup of the same path, if a task ran within both.
 */
#pragma once

#include "bpf/periods-shared.h"
#include "collect/cgroups/cgroups-files.h"
#include "collect/collector.h"

/* Starts the collector on the hierarchies given, rather than on those of the host. */
MUST_CHECK int cgroups_open(Cgroups *cgroups, CollectContext *context, const CgroupMounts *mounts, Error *error);

/*
 * The path of a cgroup, or with SWITCH_POOL of its pool, as a name of the epoch being sampled, from memory. A removed
 * cgroup keeps its name for some seconds and epochs. An id that has none yields CGROUP_OUTSIDE or the root's pool.
 * Returns 0 or -ENOMEM.
 */
MUST_CHECK int cgroups_name(Cgroups *cgroups, Epoch *epoch, uint64_t id, Name *ret);

/* False for NULL too. */
bool cgroups_are_v2(const Cgroups *cgroups);

/* How many there are or lately were; SIZE_MAX in a cgroup namespace. */
size_t cgroups_count(const Cgroups *cgroups);

/*
 * The cgroup's own settings, from memory. The path is printable text, as in an epoch. All are 0 for an unknown cgroup,
 * and on a hybrid host unless the cgroup's tasks were seen under the same path in the cpu controller's hierarchy.
 * `*id` is 0, or what the last call for that path left there, which spares the search.
 */
CgroupLimits cgroups_limits(const Cgroups *cgroups, const char *path, uint64_t *id);

/* For the switch probe, which sees every cgroup being made, even one that is gone before the hierarchy is looked at. */
MUST_CHECK int cgroups_note_mkdir(Cgroups *cgroups, uint64_t id, uint64_t parent_id, const char *raw_name);

/* For the switch probe: a task of cgroup `id` ran in this epoch, in the cpu controller's cgroup `cpu_id`. */
void cgroups_note_activity(Cgroups *cgroups, uint64_t id, uint64_t cpu_id);

/* The id of the cgroup that a limit of the cpu controller's cgroup `cpu_id` belongs to, or 0 if that is not certain. */
uint64_t cgroups_limit_owner(const Cgroups *cgroups, uint64_t cpu_id);

/* Whether cgroups_add_throttling() can tell of that limit. */
bool cgroups_limit_is_readable(const Cgroups *cgroups, uint64_t cpu_id);

/* Fills SECTION_THROTTLING for the cgroups whose activity was noted, and their ancestors. Returns 0 or -ENOMEM. */
MUST_CHECK int cgroups_add_throttling(Cgroups *cgroups, Epoch *epoch);

/* Whether the cgroup, or one above it, has cpu.idle. `cpu_id` is as for cgroups_note_activity(), or 0. */
bool cgroups_is_idle(const Cgroups *cgroups, uint64_t id, uint64_t cpu_id);

/* For the switch probe: see collect/cgroups/demand.h. */
MUST_CHECK int cgroups_note_use(Cgroups *cgroups, uint64_t id, uint32_t cpu, const struct period_use *use);
MUST_CHECK int cgroups_add_demand(Cgroups *cgroups, uint64_t opened_ns, uint64_t closed_ns, Epoch *epoch);
