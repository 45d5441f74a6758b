#include "analysis/blame-groups.h"

#include <string.h>

#include "analysis/blame-text.h"
#include "base/text.h"

/* Fractions of the victim's wait. Single culprits give up their names only to a group that is worth telling of. */
#define NOTABLE_DIVISOR 20
#define GROUP_DIVISOR 10
#define FEWEST_IN_SLICE 11
#define FEWEST_REPLICAS 4
/* A notable replica stays apart from this many times the mean of the others on. */
#define OUTLIER_FACTOR 3

#define NO_GROUP SIZE_MAX

typedef struct Suspect {
    Cause cause;
    CgroupPlace place; /* without a node if it can join no group */
    bool is_pool;
    size_t group;
    const CgroupNode *replica; /* the pod or unit that it is part of; NULL for a pool of several */
} Suspect;

typedef struct Group {
    const CgroupNode *node; /* holds all its members; NULL once they have gone to another group */
    const char *workload;
    uint64_t ns;
    size_t n_named;
    bool has_pool;
} Group;

/* For each node of the tree. */
typedef struct Branch {
    bool holds_victim;
    uint64_t replica_ns; /* of the suspects whose replica it is */
    uint64_t rival_ns;   /* of the causes whose rival_of() it is */

    /* Of the suspects that could join a slice's group. */
    uint64_t ns;            /* in its subtree */
    uint64_t main_child_ns; /* in that of a child that has half of the wait */
    const CgroupNode *home; /* the node whose group its suspects would join */
    Group at_home;
    size_t group;
} Branch;

typedef struct Grouping {
    const CgroupTree *tree;
    uint64_t waited_ns;
    Suspect *suspects;
    size_t n_suspects;
    Branch *branches;
    Group *groups;
    size_t n_groups;
} Grouping;

static void grouping_clear(Grouping *work) {
    free(work->suspects);
    free(work->branches);
    free(work->groups);
}

static Branch *branch_of(const Grouping *work, const CgroupNode *node) {
    return &work->branches[cgroup_number(work->tree, node)];
}

static bool is_notable(const Grouping *work, uint64_t ns) {
    return ns >= work->waited_ns / NOTABLE_DIVISOR;
}

static void group_add(Group *group, const Suspect *suspect) {
    sum_add(&group->ns, suspect->cause.ns);
    group->node = group->node ? cgroup_common_ancestor(group->node, suspect->place.node) : suspect->place.node;
    group->n_named += !suspect->is_pool;
    group->has_pool |= suspect->is_pool;
}

static const CgroupNode *replica_of(CgroupPlace place) {
    const CgroupNode *replica = NULL;
    for (const CgroupNode *node = place.node; node && strcmp(cgroup_whole_workload(node), place.workload) == 0;
         node = node->parent)
        replica = node;
    return replica;
}

static int compare_by_replica(const void *left, const void *right) {
    return COMPARE((uintptr_t)((const Suspect *)left)->replica, (uintptr_t)((const Suspect *)right)->replica);
}

/* The suspects are sorted by replica. */
static bool begins_replica(const Suspect *suspects, size_t i) {
    return suspects[i].replica && (i == 0 || suspects[i].replica != suspects[i - 1].replica);
}

/* `named` has the replicas that are known singly. */
static bool stands_out(const Grouping *work, const Suspect *suspect, const Group *named) {
    if (!suspect->replica)
        return false;
    uint64_t ns = branch_of(work, suspect->replica)->replica_ns;
    return is_notable(work, ns) &&
           (double)ns * (double)(named->n_named - 1) >= OUTLIER_FACTOR * (double)(named->ns - ns);
}

static void group_replicas(Grouping *work, Suspect *suspects, size_t n_suspects) {
    for (size_t i = 0; i < n_suspects; i++)
        suspects[i].replica = replica_of(suspects[i].place);
    ARRAY_SORT(suspects, n_suspects, compare_by_replica);

    Group named = {0}, group = {.workload = suspects->place.workload};
    uint64_t pooled_ns = 0;
    for (size_t i = 0; i < n_suspects; i++) {
        named.n_named += begins_replica(suspects, i);
        sum_add(suspects[i].replica ? &named.ns : &pooled_ns, suspects[i].cause.ns);
        if (suspects[i].replica)
            sum_add(&branch_of(work, suspects[i].replica)->replica_ns, suspects[i].cause.ns);
    }
    size_t n_replicas = 0;
    for (size_t i = 0; i < n_suspects; i++)
        if (!stands_out(work, &suspects[i], &named)) {
            group_add(&group, &suspects[i]);
            n_replicas += begins_replica(suspects, i);
        }
    /* A pool does not tell how many it holds, and a slight one may be just the sidecars of those that are named. */
    if (!group.node || group.ns < work->waited_ns / GROUP_DIVISOR ||
        (n_replicas < FEWEST_REPLICAS && pooled_ns <= group.ns / FEWEST_REPLICAS))
        return;
    for (size_t i = 0; i < n_suspects; i++)
        if (!stands_out(work, &suspects[i], &named))
            suspects[i].group = work->n_groups;
    work->groups[work->n_groups++] = group;
}

static int compare_by_workload(const void *left, const void *right) {
    return strcmp(((const Suspect *)left)->place.workload, ((const Suspect *)right)->place.workload);
}

static void group_by_workload(Grouping *work) {
    Suspect *suspects = work->suspects;
    ARRAY_SORT(suspects, work->n_suspects, compare_by_workload);
    for (size_t first = 0, end = 0; first < work->n_suspects; first = end) {
        while (end < work->n_suspects && compare_by_workload(&suspects[first], &suspects[end]) == 0)
            end++;
        if (*suspects[first].place.workload)
            group_replicas(work, suspects + first, end - first);
    }
}

static bool is_small(const Grouping *work, const Suspect *suspect) {
    return suspect->place.node && suspect->group == NO_GROUP &&
           (suspect->is_pool || !is_notable(work, suspect->cause.ns));
}

/*
 * Each branch that leaves the victim's line is a rival of its own. Within one, the time stays together unless a child
 * has half of the wait, or three quarters of what is left without such a child.
 */
static bool has_own_group(const Grouping *work, const CgroupNode *node) {
    const Branch *branch = branch_of(work, node);
    if (!node->parent || branch->holds_victim)
        return true;
    const Branch *parent = branch_of(work, node->parent);
    return parent->home == node->parent && is_notable(work, branch->ns) &&
           (parent->holds_victim || branch->ns == parent->main_child_ns ||
            branch->ns >= (parent->ns - parent->main_child_ns) / 4 * 3);
}

static void find_homes(Grouping *work) {
    const CgroupTree *tree = work->tree;
    for (const Suspect *suspect = work->suspects; suspect < work->suspects + work->n_suspects; suspect++)
        for (const CgroupNode *node = is_small(work, suspect) ? suspect->place.node : NULL; node; node = node->parent)
            sum_add(&branch_of(work, node)->ns, suspect->cause.ns);
    for (size_t i = 0; i < tree->n_nodes; i++)
        if (tree->nodes[i].parent && work->branches[i].ns > work->waited_ns / 2)
            branch_of(work, tree->nodes[i].parent)->main_child_ns = work->branches[i].ns;
    for (const CgroupNode *node = tree->nodes; node < tree->nodes + tree->n_nodes; node++) {
        branch_of(work, node)->home = has_own_group(work, node) ? node : branch_of(work, node->parent)->home;
        branch_of(work, node)->group = NO_GROUP;
    }
}

/* NULL if it joins no slice's group. */
static Branch *home_of(const Grouping *work, const Suspect *suspect) {
    return is_small(work, suspect) ? branch_of(work, branch_of(work, suspect->place.node)->home) : NULL;
}

static bool are_many(const Grouping *work, const Group *small) {
    return small->ns >= work->waited_ns / GROUP_DIVISOR && (small->has_pool || small->n_named >= FEWEST_IN_SLICE);
}

static void group_by_slice(Grouping *work) {
    find_homes(work);
    Suspect *end = work->suspects + work->n_suspects;
    for (const Suspect *suspect = work->suspects; suspect < end; suspect++)
        if (home_of(work, suspect))
            group_add(&home_of(work, suspect)->at_home, suspect);
    for (Suspect *suspect = work->suspects; suspect < end; suspect++) {
        Branch *home = home_of(work, suspect);
        if (!home || !(suspect->is_pool || are_many(work, &home->at_home)))
            continue;
        if (home->group == NO_GROUP) {
            home->group = work->n_groups++;
            work->groups[home->group].node = home->home;
        }
        suspect->group = home->group;
        group_add(&work->groups[home->group], suspect);
    }
}

/* The branch off the victim's line that holds the suspect, with all of its group if it has one; or NULL. */
static Branch *rival_of(const Grouping *work, const Suspect *suspect) {
    const CgroupNode *node = suspect->group == NO_GROUP ? suspect->place.node : work->groups[suspect->group].node;
    for (; node && node->parent && !branch_of(work, node)->holds_victim; node = node->parent)
        if (branch_of(work, node->parent)->holds_victim)
            return branch_of(work, node);
    return NULL;
}

static uint64_t ns_with_group(const Grouping *work, const Suspect *suspect) {
    return suspect->group == NO_GROUP ? suspect->cause.ns : work->groups[suspect->group].ns;
}

/* The branch that caused more than that of the leading neighbour, if that is a group; or NULL. */
static const Branch *find_outranked_rival(const Grouping *work) {
    const Suspect *lead = NULL;
    const Branch *heaviest = NULL;
    for (const Suspect *suspect = work->suspects; suspect < work->suspects + work->n_suspects; suspect++) {
        if (suspect->place.node && (!lead || ns_with_group(work, suspect) > ns_with_group(work, lead)))
            lead = suspect;
        Branch *rival = rival_of(work, suspect);
        if (!rival)
            continue;
        sum_add(&rival->rival_ns, suspect->cause.ns);
        if (!heaviest || rival->rival_ns > heaviest->rival_ns)
            heaviest = rival;
    }
    if (!lead || !heaviest || lead->group == NO_GROUP || heaviest->rival_ns < work->waited_ns / GROUP_DIVISOR)
        return NULL;
    const Branch *leading = rival_of(work, lead);
    return heaviest->rival_ns > (leading ? leading->rival_ns : ns_with_group(work, lead)) ? heaviest : NULL;
}

/* A group must not lead only because it was added up and a heavier branch was not. */
static void group_outranked_rival(Grouping *work) {
    const Branch *rival = find_outranked_rival(work);
    if (!rival)
        return;
    Group whole = {0};
    for (Suspect *suspect = work->suspects; suspect < work->suspects + work->n_suspects; suspect++) {
        bool was_left = suspect->group != NO_GROUP && !work->groups[suspect->group].node;
        if (!was_left && rival_of(work, suspect) != rival)
            continue;
        if (suspect->group != NO_GROUP)
            work->groups[suspect->group] = (Group){0};
        suspect->group = work->n_groups;
        group_add(&whole, suspect);
    }
    work->groups[work->n_groups++] = whole;
}

static int compare_by_group(const void *left, const void *right) {
    return COMPARE(((const Suspect *)left)->group, ((const Suspect *)right)->group);
}

/* Leaves the suspects in the order of their groups, and those without one last. */
static int find_groups(Grouping *work, CgroupSet victims, const Cause *causes, size_t n_causes) {
    const CgroupTree *tree = work->tree;
    work->suspects = calloc(n_causes + 1, sizeof *work->suspects);
    work->groups = calloc(n_causes + 1, sizeof *work->groups);
    work->branches = calloc(tree->n_nodes + 1, sizeof *work->branches);
    if (!work->suspects || !work->groups || !work->branches)
        return -ENOMEM;
    for (const Cause *cause = causes; cause < causes + n_causes; cause++) {
        bool may_join = cause->kind == CAUSE_NEIGHBOUR && cause->path;
        work->suspects[work->n_suspects++] = (Suspect){*cause, cgroup_tree_place(tree, may_join ? cause->path : ""),
                                                       may_join && cgroup_is_pool(cause->path), NO_GROUP};
    }
    for (size_t i = 0; i < MAX(victims.n_paths, (size_t)1); i++)
        for (const CgroupNode *node = cgroup_tree_place(tree, victims.n_paths > 0 ? victims.paths[i] : "/").node; node;
             node = node->parent)
            branch_of(work, node)->holds_victim = true;

    group_by_workload(work);
    group_by_slice(work);
    group_outranked_rival(work);
    ARRAY_SORT(work->suspects, work->n_suspects, compare_by_group);
    return 0;
}

const char *workload_short_name(const char *key) {
    return text_after(key, "pod:") ?: text_after(key, "unit:/") ?: key;
}

static char *name_group(const Group *group, bool holds_victim) {
    if (group->workload)
        return text_format("%s of %s", text_after(group->workload, "pod:") ? "pods" : "replicas",
                           workload_short_name(group->workload));
    Word count = group->has_pool ? (Word){""} : word_format("%zu ", group->n_named);
    if (!group->node->parent)
        return text_format("%sother cgroups", count.text);
    return text_format("%s%scgroups in %s", count.text, holds_victim ? "other " : "", cgroup_name(group->node));
}

static int describe_group(const Grouping *work, const Group *group, Names *texts, Cause *ret) {
    bool holds_victim = branch_of(work, group->node)->holds_victim;
    AUTO_FREE char *text = name_group(group, holds_victim);
    Name path, name;
    int r = group->workload || holds_victim ? cgroup_pool_add(texts, group->node->path, "", &path)
                                            : names_add(texts, group->node->path, &path);
    if (r == -ENAMETOOLONG)
        r = names_add(texts, CGROUP_OTHER, &path);
    if (r < 0 || !text || names_add(texts, strlen(text) <= NAME_LENGTH_LIMIT ? text : "other cgroups", &name) < 0)
        return -ENOMEM;
    *ret = (Cause){CAUSE_NEIGHBOUR, names_text(texts, path), group->ns, .group = names_text(texts, name),
                   .workload = group->workload};
    return 0;
}

static int group_neighbours(const CgroupTree *tree, CgroupSet victims, Causes *causes) {
    CLEANUP(grouping_clear) Grouping work = {tree, causes_waited_ns(causes)};
    if (find_groups(&work, victims, causes->items, causes->n_items) < 0)
        return -ENOMEM;
    Cause *members = causes->members = calloc(causes->n_items + 1, sizeof *members);
    if (!members)
        return -ENOMEM;

    causes->n_items = 0;
    const Suspect *suspect = work.suspects, *end = suspect + work.n_suspects;
    for (size_t i = 0; i < work.n_groups; i++) {
        if (!work.groups[i].node)
            continue;
        Cause *cause = &causes->items[causes->n_items++];
        if (describe_group(&work, &work.groups[i], &causes->texts, cause) < 0)
            return -ENOMEM;
        for (; suspect < end && suspect->group == i; suspect++)
            if (!suspect->is_pool)
                members[cause->n_members++] = suspect->cause;
        causes_sort(members, cause->n_members);
        cause->members = members;
        members += cause->n_members;
    }
    for (; suspect < end; suspect++)
        causes->items[causes->n_items++] = suspect->cause;
    causes_sort(causes->items, causes->n_items);
    return 0;
}

/* Where no one descendant held the CPU for most of a `self` cause, a workload or a slice beneath it may have. */
static int group_insiders(const CgroupTree *tree, Causes *causes, Cause *self) {
    AUTO_FREE Cause *insiders = calloc(causes->insiders.n + 1, sizeof *insiders);
    if (!insiders)
        return -ENOMEM;
    size_t n_insiders = 0;
    for (size_t i = 0; i < causes->insiders.n; i++)
        if (cgroup_path_within(causes->insiders.items[i].path, self->path))
            insiders[n_insiders++] = causes->insiders.items[i];

    CLEANUP(grouping_clear) Grouping work = {tree, self->ns};
    if (find_groups(&work, (CgroupSet){&self->path, 1}, insiders, n_insiders) < 0)
        return -ENOMEM;
    for (const Group *group = work.groups; group < work.groups + work.n_groups; group++) {
        if (!group->node || group->ns <= self->ns / 2 ||
            (!group->workload && branch_of(&work, group->node)->holds_victim))
            continue;
        Cause main;
        if (describe_group(&work, group, &causes->texts, &main) < 0)
            return -ENOMEM;
        self->mostly = main.path;
        self->group = main.group;
        self->workload = main.workload;
    }
    return 0;
}

int blame_grouped_causes(const Frame *frame, Scope scope, Causes *causes, Error *error) {
    int r = blame_causes(frame->epoch, scope, causes, error);
    if (r < 0 || causes->n_items == 0)
        return r;
    r = group_neighbours(&frame->tree, scope.cgroups, causes);
    for (Cause *cause = causes->items; r >= 0 && cause < causes->items + causes->n_items; cause++)
        if (cause->kind == CAUSE_SELF && !cause->mostly && causes->insiders.n > 0 &&
            cause->ns > causes->by_kind[CAUSE_SELF] / GROUP_DIVISOR)
            r = group_insiders(&frame->tree, causes, cause);
    return r < 0 ? error_no_memory(error) : 0;
}

const Cause *causes_group_of(const Causes *causes, const CgroupTree *tree, const char *path, const char *workload) {
    const Cause *nearest = NULL;
    unsigned depth = 0;
    for (size_t i = 0; i < MIN(causes->n_items, (size_t)N_LEADING_CAUSES); i++) {
        const Cause *cause = &causes->items[i];
        if (!cause_is_neighbour_group(cause)) {
            if (cause->path && strcmp(cause->path, path) == 0)
                return NULL;
        } else if (cause->workload) {
            if (strcmp(cause->workload, workload) == 0)
                return cause;
        } else {
            const CgroupNode *slice = cgroup_tree_place(tree, cause->path).node;
            if (slice && slice->depth >= depth && cgroup_path_within(path, slice->path)) {
                nearest = cause;
                depth = slice->depth;
            }
        }
    }
    return nearest;
}
