#include "analysis/blame.h"

#include <string.h>

#include "model/section-threads.h"

/* What one name of the epoch is to the victims, and the time that it is blamed for. */
typedef struct Party {
    const char *const *within; /* the outermost of the victims' paths that holds it, or NULL */
    uint64_t ns[N_CAUSE_KINDS];
    uint64_t held_inside_ns;
} Party;

void causes_clear(Causes *causes) {
    free(causes->items);
    free(causes->insiders.items);
    free(causes->members);
    free(causes->tasks);
    names_clear(&causes->texts);
    *causes = (Causes){0};
}

static int compare_causes(const void *left, const void *right) {
    const Cause *a = left, *b = right;
    if (a->ns != b->ns)
        return COMPARE(b->ns, a->ns);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : strcmp(a->path ? a->path : "", b->path ? b->path : "");
}

void causes_sort(Cause *items, size_t n_items) {
    ARRAY_SORT(items, n_items, compare_causes);
}

static void count_ns(Causes *causes, Cause *cause, uint64_t ns) {
    sum_add(&cause->ns, ns);
    sum_add(&causes->by_kind[cause->kind], ns);
    sum_add(&causes->run_delay_ns, ns);
}

static Cause *append(Causes *causes, CauseKind kind, const char *path) {
    if (ARRAY_RESERVE(causes->items, causes->capacity, causes->n_items + 1) < 0)
        return NULL;
    causes->items[causes->n_items] = (Cause){.kind = kind, .path = path};
    return &causes->items[causes->n_items++];
}

static Cause *find_or_append(Causes *causes, CauseKind kind, const char *path) {
    for (size_t i = 0; i < causes->n_items; i++) {
        Cause *cause = &causes->items[i];
        if (cause->kind == kind && (cause->path && path ? strcmp(cause->path, path) == 0 : cause->path == path))
            return cause;
    }
    return append(causes, kind, path);
}

int causes_add(Causes *causes, CauseKind kind, const char *path, uint64_t ns, Error *error) {
    if (ns > 0) {
        Cause *cause = find_or_append(causes, kind, path);
        if (!cause)
            return error_no_memory(error);
        count_ns(causes, cause, ns);
    }
    causes_sort(causes->items, causes->n_items);
    return 0;
}

static void charge_parties(const Epoch *epoch, const CgroupSet *victims, Party *parties) {
    const Table *blame = &epoch->tables[SECTION_BLAME];
    for (size_t row = 0; row < blame->n_rows; row++) {
        const uint32_t *keys = table_keys(blame, row);
        if (victims->n_paths > 0 && !parties[keys[BLAME_KEY_VICTIM]].within)
            continue;
        uint64_t ns = table_values(blame, row)[BLAME_NS];
        Party *culprit = &parties[keys[BLAME_KEY_CULPRIT]];
        bool inside = culprit->within && cgroup_is_real(*culprit->within);
        CauseKind kind =
            cause_kind(keys[BLAME_KEY_KIND], victims->n_paths > 0 ? inside : blame_is_within_cgroup(epoch, keys));
        if (kind == CAUSE_SELF && inside)
            sum_add(&culprit->held_inside_ns, ns);
        else
            sum_add(kind <= CAUSE_NEIGHBOUR ? &culprit->ns[kind] : &parties[NAME_EMPTY].ns[kind], ns);
    }
}

/* A `self` cause for each of the victims' paths beneath which the CPU was held. */
static int list_own_causes(const Epoch *epoch, const CgroupSet *victims, const Party *parties, Causes *causes) {
    AUTO_FREE struct {
        uint64_t ns;
        Name main_culprit;
    } *held = calloc(victims->n_paths + 1, sizeof *held);
    if (!held)
        return -ENOMEM;
    for (Name name = 0; name < names_count(&epoch->names); name++)
        if (parties[name].held_inside_ns > 0) {
            size_t i = (size_t)(parties[name].within - victims->paths);
            sum_add(&held[i].ns, parties[name].held_inside_ns);
            if (parties[name].held_inside_ns > parties[held[i].main_culprit].held_inside_ns)
                held[i].main_culprit = name;
            if (ARRAY_APPEND(causes->insiders,
                             (Cause){CAUSE_NEIGHBOUR, epoch_text(epoch, name), parties[name].held_inside_ns}) < 0)
                return -ENOMEM;
        }

    for (size_t i = 0; i < victims->n_paths; i++) {
        if (held[i].ns == 0)
            continue;
        Cause *cause = append(causes, CAUSE_SELF, victims->paths[i]);
        if (!cause)
            return -ENOMEM;
        count_ns(causes, cause, held[i].ns);
        const char *culprit = epoch_text(epoch, held[i].main_culprit);
        if (parties[held[i].main_culprit].held_inside_ns > held[i].ns / 2 && strcmp(culprit, cause->path) != 0 &&
            cgroup_is_real(culprit))
            cause->mostly = culprit;
    }
    return 0;
}

static int list_other_causes(const Epoch *epoch, const Party *parties, Causes *causes) {
    size_t n_names = names_count(&epoch->names);
    for (Name name = 0; name < n_names; name++)
        for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
            if (parties[name].ns[kind] > 0) {
                Cause *cause = append(causes, kind, name == NAME_EMPTY ? NULL : epoch_text(epoch, name));
                if (!cause)
                    return -ENOMEM;
                count_ns(causes, cause, parties[name].ns[kind]);
            }
    return 0;
}

int blame_causes(const Epoch *epoch, Scope scope, Causes *causes, Error *error) {
    const CgroupSet *victims = &scope.cgroups;
    size_t n_names = names_count(&epoch->names);
    AUTO_FREE Party *parties = calloc(n_names, sizeof *parties);
    if (!parties)
        return error_no_memory(error);
    for (Name name = 1; name < n_names; name++)
        parties[name].within = scope_holding(scope, epoch_text(epoch, name));
    charge_parties(epoch, victims, parties);

    uint64_t run_delay_ns = 0;
    const Table *usage = &epoch->tables[SECTION_CGROUPS];
    for (size_t row = 0; row < usage->n_rows; row++)
        if (victims->n_paths == 0 || parties[table_keys(usage, row)[0]].within)
            sum_add(&run_delay_ns, table_values(usage, row)[USAGE_RUN_DELAY_NS]);

    if (list_own_causes(epoch, victims, parties, causes) < 0 || list_other_causes(epoch, parties, causes) < 0)
        return error_no_memory(error);
    return causes_add(causes, CAUSE_UNATTRIBUTED, NULL, causes_unexplained_ns(run_delay_ns, causes->by_kind), error);
}

const Cause *causes_main(const Causes *causes) {
    for (size_t i = 0; i < causes->n_items; i++)
        if (causes->items[i].kind != CAUSE_ASLEEP)
            return &causes->items[i];
    return NULL;
}

const TaskShare *cause_realtime_task(const Cause *cause) {
    const TaskShare *largest = NULL;
    uint64_t ns = 0;
    for (size_t i = cause->tasks.n; i-- > 0;)
        if (policy_is_realtime(cause->tasks.items[i].policy)) {
            largest = &cause->tasks.items[i];
            ns += largest->ns;
        }
    return ns > cause->ns / 2 ? largest : NULL;
}

bool task_is_ksoftirqd(const TaskShare *task) {
    return strcmp(task->thread, "ksoftirqd/*") == 0;
}
