#include "analysis/blame-text.h"

#include <string.h>

#include "base/quantity.h"
#include "model/section-threads.h"

const char *cgroup_name(const CgroupNode *node) {
    return strcmp(node->path, "/") == 0 ? "/ (root cgroup)" : *node->label ? node->label : node->path;
}

const char *tree_name_of(const CgroupTree *tree, const char *path) {
    return cgroup_name(cgroup_tree_find(tree, path) ?: &(CgroupNode){path, .label = ""});
}

void tree_add_name_json(const CgroupTree *tree, const char *path, JsonWriter *json) {
    const CgroupNode *node = cgroup_tree_find(tree, path);
    json_add_string(json, "path", path);
    json_add_string(json, "label", node && *node->label ? node->label : NULL);
}

const char *cause_culprit_name(const Cause *cause, const CgroupTree *tree) {
    const char *path = cause->mostly ?: cause->path;
    return cause->group || !path || cgroup_is_pool(path) ? cause->group : tree_name_of(tree, path);
}

TaskName task_name(const char *process, const char *thread) {
    TaskName name;
    bool is_same = strcmp(process, thread) == 0;
    bool fits = snprintf(name.text, sizeof name.text, "%s%s%s", thread, is_same ? "" : " of ", is_same ? "" : process) <
                (int)sizeof name.text;
    return fits ? name : (TaskName){"a thread of a very long name"};
}

/* One or two threads, if they make up most of the cause. */
static int describe_tasks(const Cause *cause, Buffer *text) {
    if (cause->tasks.n == 0)
        return 0;
    const TaskShare *realtime = cause_realtime_task(cause), *first = realtime ?: cause->tasks.items;
    uint64_t ns = first->ns;
    TaskName second;
    const char *joint = "", *more = "";
    if (policy_is_realtime(first->policy)) {
        joint = ", ";
        more = first->policy;
    } else if (cause->tasks.n > 1 && ns < cause->ns / 3 * 2) {
        second = task_name(first[1].process, first[1].thread);
        ns += first[1].ns;
        joint = " and ";
        more = second.text;
    }
    if (ns <= cause->ns / 2 && !realtime)
        return 0;
    return buffer_printf(text, " (%s%s%s%s)", ns < cause->ns / 10 * 9 ? "mostly " : "",
                         task_name(first->process, first->thread).text, joint, more);
}

bool cause_is_deadline(const Cause *cause) {
    return cause->kind == CAUSE_THROTTLED && cause->path && strcmp(cause->path, CULPRIT_DEADLINE) == 0;
}

static int describe_kind(const Cause *cause, const char *name, Buffer *text) {
    switch (cause->kind) {
    case CAUSE_NEIGHBOUR:
        return buffer_printf(text, "behind %s", name ? name : "other cgroups");
    case CAUSE_SELF:
        return buffer_printf(text, "behind its own tasks%s%s", cause->mostly ? ", mostly those of " : "",
                             cause->mostly ? name : "");
    case CAUSE_THROTTLED:
        if (cause_is_deadline(cause))
            return buffer_printf(text, "throttled by its own SCHED_DEADLINE budget");
        return buffer_printf(text, "throttled by %s%s", name ? "the CPU limit of " : "a CPU limit", name ? name : "");
    case CAUSE_IDLE:
        return buffer_printf(text, "while its CPU ran no task");
    default:
        return buffer_printf(text, "for causes that are not known");
    }
}

int cause_describe(const Cause *cause, const CgroupTree *tree, Buffer *text) {
    int r = describe_kind(cause, cause_culprit_name(cause, tree), text);
    return r < 0 ? r : describe_tasks(cause, text);
}

static void add_task_json(const TaskShare *task, bool with_policy, JsonWriter *json) {
    json_open_object(json, NULL);
    json_add_string(json, "process", task->process);
    json_add_string(json, "thread", task->thread);
    if (with_policy)
        json_add_string(json, "policy", task->policy);
    json_add_u64(json, "ns", task->ns);
    json_close(json);
}

static void add_tasks_json(const Causes *causes, TaskShares tasks, uint64_t total_ns, bool with_policy,
                           JsonWriter *json) {
    if (!causes->knows_tasks) {
        json_add_null(json, "tasks");
        return;
    }
    json_open_array(json, "tasks");
    for (size_t i = 0; i < tasks.n; i++) {
        add_task_json(&tasks.items[i], with_policy, json);
        total_ns -= MIN(total_ns, tasks.items[i].ns);
    }
    if (total_ns > 0)
        add_task_json(&(TaskShare){THREAD_OTHER, THREAD_OTHER, total_ns}, with_policy, json);
    json_close(json);
}

void cause_add_group_json(const Cause *cause, JsonWriter *json) {
    if (cause->group)
        json_add_string(json, "group", cause->group);
    if (cause->workload)
        json_add_string(json, "workload", cause->workload);
}

static void add_members_json(const Cause *cause, const CgroupTree *tree, JsonWriter *json) {
    json_open_array(json, "members");
    for (size_t i = 0; i < cause->n_members; i++) {
        json_open_object(json, NULL);
        tree_add_name_json(tree, cause->members[i].path, json);
        json_add_u64(json, "ns", cause->members[i].ns);
        json_close(json);
    }
    json_close(json);
}

static void add_cause_json(const Causes *causes, const Cause *cause, const CgroupTree *tree, bool with_members,
                           JsonWriter *json) {
    json_open_object(json, NULL);
    json_add_string(json, "kind", cause_kind_names[cause->kind]);
    tree_add_name_json(tree, cause->path, json);
    json_add_u64(json, "ns", cause->ns);
    if (cause->mostly)
        json_add_string(json, "mostly", cause->mostly);
    cause_add_group_json(cause, json);
    if (with_members && cause->members)
        add_members_json(cause, tree, json);
    if (cause->kind == CAUSE_SELF || cause->kind == CAUSE_NEIGHBOUR)
        add_tasks_json(causes, cause->tasks, cause->ns, true, json);
    json_close(json);
}

void causes_add_json(const Causes *causes, const CgroupTree *tree, size_t limit, JsonWriter *json) {
    uint64_t pooled_ns[N_CAUSE_KINDS] = {0};
    json_add_u64(json, "run_delay_ns", causes->run_delay_ns);
    add_tasks_json(causes, causes->waiters, causes_waited_ns(causes), false, json);
    json_open_array(json, "causes");
    for (size_t i = 0; i < causes->n_items; i++)
        if (i < limit || !causes->items[i].path)
            add_cause_json(causes, &causes->items[i], tree, limit == SIZE_MAX, json);
        else
            pooled_ns[causes->items[i].kind] += causes->items[i].ns;
    for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
        if (pooled_ns[kind] > 0)
            add_cause_json(causes, &(Cause){.kind = kind, .path = CGROUP_OTHER, .ns = pooled_ns[kind]}, tree, false,
                           json);
    json_close(json);
}

PooledNote pooled_note(Pooled pooled) {
    PooledNote note = {""};
    if (pooled_any(pooled))
        snprintf(note.text, sizeof note.text, "Rows may lack time pooled as (other): %.16s of CPU, %.16s of delay.",
                 amount_format(pooled.cpu_time_ns).text, amount_format(pooled.run_delay_ns).text);
    return note;
}

void pooled_add_json(Pooled pooled, JsonWriter *json) {
    if (!pooled_any(pooled)) {
        json_add_null(json, "pooled");
        return;
    }
    json_open_object(json, "pooled");
    json_add_u64(json, "cpu_time_ns", pooled.cpu_time_ns);
    json_add_u64(json, "run_delay_ns", pooled.run_delay_ns);
    json_close(json);
}
