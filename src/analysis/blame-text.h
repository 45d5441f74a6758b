/* Cgroups and causes in words and in JSON, alike in `why` and in incidents. */
#pragma once

#include "analysis/blame.h"
#include "base/buffer.h"
#include "base/json.h"

/* What a cgroup is shown as: its label, or else its path. */
const char *cgroup_name(const CgroupNode *node);
const char *tree_name_of(const CgroupTree *tree, const char *path);

/* Adds `path` and `label`. The path may be NULL. */
void tree_add_name_json(const CgroupTree *tree, const char *path, JsonWriter *json);

/* What its culprit is shown as; NULL where there is nobody to name. */
const char *cause_culprit_name(const Cause *cause, const CgroupTree *tree);

bool cause_is_deadline(const Cause *cause);

/* Adds `group` and `workload`, where it has them. */
void cause_add_group_json(const Cause *cause, JsonWriter *json);

/* `GC Thread#* of java`, or one name where both are the same. Longer ones than the kernel's are cut. */
typedef struct TaskName {
    char text[144];
} TaskName;

TaskName task_name(const char *process, const char *thread);

/* Appends what follows "waited", such as "behind batch.service (gzip)". Returns 0 or -ENOMEM. */
MUST_CHECK int cause_describe(const Cause *cause, const CgroupTree *tree, Buffer *text);

/*
 * Adds `run_delay_ns`, the `tasks` that waited, and at most `limit` `causes`; the rest are pooled by kind, so that the
 * sum holds. With SIZE_MAX, groups list their members too.
 */
void causes_add_json(const Causes *causes, const CgroupTree *tree, size_t limit, JsonWriter *json);

typedef struct PooledNote {
    char text[96];
} PooledNote;

/* A sentence that fits one line; empty if nothing was pooled. */
PooledNote pooled_note(Pooled pooled);

/* Adds `pooled`, which is null if nothing was. */
void pooled_add_json(Pooled pooled, JsonWriter *json);
