#include "analysis/blame-text.h"

#include <string.h>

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

int cause_describe(const Cause *cause, const CgroupTree *tree, Buffer *text) {
    const char *name = cause->path ? tree_name_of(tree, cause->path) : NULL;
    switch (cause->kind) {
    case CAUSE_NEIGHBOUR:
        return buffer_printf(text, "behind %s", name ? name : "other cgroups");
    case CAUSE_SELF:
        return buffer_printf(text, "behind its own tasks%s%s", cause->mostly ? ", mostly those of " : "",
                             cause->mostly ? tree_name_of(tree, cause->mostly) : "");
    case CAUSE_THROTTLED:
        return buffer_printf(text, "throttled by %s%s", name ? "the CPU limit of " : "a CPU limit", name ? name : "");
    case CAUSE_IDLE:
        return buffer_printf(text, "for an idle CPU to wake up");
    default:
        return buffer_printf(text, "for causes that are not known");
    }
}

static void add_cause_json(const Cause *cause, const CgroupTree *tree, JsonWriter *json) {
    json_open_object(json, NULL);
    json_add_string(json, "kind", cause_kind_names[cause->kind]);
    tree_add_name_json(tree, cause->path, json);
    json_add_u64(json, "ns", cause->ns);
    if (cause->mostly)
        json_add_string(json, "mostly", cause->mostly);
    json_close(json);
}

void causes_add_json(const Causes *causes, const CgroupTree *tree, size_t limit, JsonWriter *json) {
    uint64_t pooled_ns[N_CAUSE_KINDS] = {0};
    json_add_u64(json, "run_delay_ns", causes->run_delay_ns);
    json_open_array(json, "causes");
    for (size_t i = 0; i < causes->n_items; i++)
        if (i < limit || !causes->items[i].path)
            add_cause_json(&causes->items[i], tree, json);
        else
            pooled_ns[causes->items[i].kind] += causes->items[i].ns;
    for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
        if (pooled_ns[kind] > 0)
            add_cause_json(&(Cause){.kind = kind, .path = CGROUP_OTHER, .ns = pooled_ns[kind]}, tree, json);
    json_close(json);
}
