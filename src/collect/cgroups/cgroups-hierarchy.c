#include "collect/cgroups/cgroups-hierarchy.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/table.h"

/* A removed cgroup's tasks may still be exiting, and it may have caused a wait that has not ended. */
#define ABSENT_KEEP_NS (10 * NS_PER_SECOND)
#define ABSENT_KEEP_ROUNDS 2
/* Beyond the first only the rounds are granted, and beyond the second no new name is remembered. */
#define ABSENT_AMPLE 4096
#define ABSENT_LIMIT 65536

#define FEWEST_BUCKETS 256

#define DIRECTORY_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR)

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const CgroupDirectory *)a)->path, ((const CgroupDirectory *)b)->path);
}

static int compare_watches(const void *a, const void *b) {
    return COMPARE(((const CgroupDirectory *)a)->watch, ((const CgroupDirectory *)b)->watch);
}

static CgroupDirectory *find(void *const *tree, const CgroupDirectory *key, comparison_fn_t compare) {
    CgroupDirectory **found = tfind(key, tree, compare);
    return found ? *found : NULL;
}

/* Where the node of this id is, or would be. */
static CgroupDirectory **link_to(const CgroupHierarchy *hierarchy, uint64_t id) {
    CgroupDirectory **link =
        &hierarchy->by_id[hash_words(KEYS((uint32_t)id, (uint32_t)(id >> 32)), 2) & (hierarchy->n_buckets - 1)];
    while (*link && (*link)->id != id)
        link = &(*link)->next_in_bucket;
    return link;
}

CgroupDirectory *hierarchy_find(const CgroupHierarchy *hierarchy, uint64_t id) {
    return id ? *link_to(hierarchy, id) : NULL;
}

static int grow_buckets(CgroupHierarchy *hierarchy) {
    size_t n_former = hierarchy->n_buckets, n_buckets = MAX(2 * n_former, (size_t)FEWEST_BUCKETS);
    CgroupDirectory **buckets = calloc(n_buckets, sizeof(CgroupDirectory *));
    if (!buckets)
        return -ENOMEM;
    AUTO_FREE CgroupDirectory **former = hierarchy->by_id;
    hierarchy->by_id = buckets;
    hierarchy->n_buckets = n_buckets;
    for (size_t i = 0; i < n_former; i++)
        for (CgroupDirectory *node, *next = former[i]; (node = next);) {
            next = TAKE_PTR(node->next_in_bucket);
            *link_to(hierarchy, node->id) = node;
        }
    return 0;
}

int directory_name(CgroupDirectory *node, Names *names, Name *ret) {
    if ((!node->name || node->name_generation != names->generation) && names_add(names, node->path, &node->name) < 0)
        return -ENOMEM;
    node->name_generation = names->generation;
    *ret = node->name;
    return 0;
}

CgroupDirectory *hierarchy_find_path(const CgroupHierarchy *hierarchy, const char *path) {
    return find(&hierarchy->by_path, &(CgroupDirectory){.path = (char *)path}, compare_paths);
}

static void node_free(void *pointer) {
    CgroupDirectory *node = pointer;
    free(node->path);
    free(node->raw_path);
    free(node);
}

DEFINE_CLEANUP(CgroupDirectory *, node_free);

static void list_as_absent(CgroupHierarchy *hierarchy, CgroupDirectory *node) {
    node->since_ns = clock_now_ns(CLOCK_MONOTONIC_COARSE);
    node->since_round = hierarchy->round;
    TAILQ_INSERT_TAIL(&hierarchy->absent, node, absent);
    hierarchy->n_absent++;
}

static void forget(CgroupHierarchy *hierarchy, CgroupDirectory *node) {
    TAILQ_REMOVE(&hierarchy->absent, node, absent);
    hierarchy->n_absent--;
    *link_to(hierarchy, node->id) = node->next_in_bucket;
    node_free(node);
}

/* Gives a node that is not in any list or tree; NULL without memory. The root has no parent and an empty name. */
static CgroupDirectory *node_new(const CgroupDirectory *parent, const char *raw_name) {
    CLEANUP(node_freep) CgroupDirectory *node = calloc(1, sizeof *node);
    if (!node)
        return NULL;
    node->parent_id = parent ? parent->id : 0;
    node->depth = parent ? parent->depth + 1 : 0;
    node->watch = -1;
    node->raw_path = text_format("%s/%s", node->depth > 1 ? parent->raw_path : "", raw_name);
    node->path = node->raw_path ? text_escape(node->raw_path, strlen(node->raw_path)) : NULL;
    return node->path ? TAKE_PTR(node) : NULL;
}

static bool path_fits(const CgroupDirectory *parent, const char *raw_name) {
    return strlen(parent->raw_path) + 1 + strlen(raw_name) < PATH_MAX;
}

/* Takes the node over, even if it fails. */
static int add_absent(CgroupHierarchy *hierarchy, CgroupDirectory *node) {
    if (2 * (hierarchy->n_present + hierarchy->n_absent) >= hierarchy->n_buckets && grow_buckets(hierarchy) < 0) {
        node_free(node);
        return -ENOMEM;
    }
    *link_to(hierarchy, node->id) = node;
    list_as_absent(hierarchy, node);
    return 0;
}

int hierarchy_remember(CgroupHierarchy *hierarchy, uint64_t id, uint64_t parent_id, const char *raw_name) {
    const CgroupDirectory *parent = hierarchy_find(hierarchy, parent_id);
    if (!parent || hierarchy_find(hierarchy, id) || hierarchy->n_absent >= ABSENT_LIMIT || !path_fits(parent, raw_name))
        return 0;
    CgroupDirectory *node = node_new(parent, raw_name);
    if (!node)
        return -ENOMEM;
    node->id = id;
    return add_absent(hierarchy, node);
}

static void retire(CgroupHierarchy *hierarchy, CgroupDirectory *node) {
    while (!LIST_EMPTY(&node->children))
        retire(hierarchy, LIST_FIRST(&node->children));
    if (node->watch >= 0) {
        inotify_rm_watch(hierarchy->inotify_fd, node->watch);
        tdelete(node, &hierarchy->by_watch, compare_watches);
    } else {
        hierarchy->n_unwatched--;
    }
    node->watch = -1;
    tdelete(node, &hierarchy->by_path, compare_paths);
    LIST_REMOVE(node, sibling);
    node->is_present = false;
    hierarchy->n_present--;
    list_as_absent(hierarchy, node);
}

static int watch(CgroupHierarchy *hierarchy, CgroupDirectory *node) {
    AUTO_FREE char *directory = text_format("%s%s", hierarchy->mount_point, node->raw_path);
    if (!directory)
        return -ENOMEM;
    uint32_t events = DIRECTORY_EVENTS | (hierarchy->cpu_version != CGROUP_NO_CPU ? IN_MODIFY : 0);
    /* A path that was made again just now must not give two nodes one watch. */
    node->watch = inotify_add_watch(hierarchy->inotify_fd, directory, events | IN_MASK_CREATE);
    if (node->watch < 0) {
        hierarchy->watch_errno = errno;
        return 0;
    }
    if (!tsearch(node, &hierarchy->by_watch, compare_watches)) {
        inotify_rm_watch(hierarchy->inotify_fd, take_fd(&node->watch));
        return -ENOMEM;
    }
    hierarchy->n_unwatched--;
    return 0;
}

static void reread_limits(CgroupHierarchy *hierarchy, CgroupDirectory *node, bool is_known) {
    CgroupLimits before = node->limits;
    if (hierarchy->cpu_version == CGROUP_NO_CPU ||
        cgroup_read_limits(hierarchy->root_fd, directory_path(node), hierarchy->cpu_version, &node->limits) < 0)
        return;
    node->may_be_throttled |= node->limits.quota_ns > 0;
    hierarchy->has_had_idle |= node->limits.is_idle;
    if (is_known && (before.quota_ns != node->limits.quota_ns || before.period_ns != node->limits.period_ns))
        hierarchy->on_new_limit(hierarchy->userdata, node);
}

/* Takes over a node from node_new() that has its id. */
static int add_present(CgroupHierarchy *hierarchy, CgroupDirectory *parent, CgroupDirectory *node) {
    CgroupDirectory *namesake = hierarchy_find(hierarchy, node->id);
    if (namesake && namesake->is_present)
        retire(hierarchy, namesake);
    if (namesake) {
        node->throttling = namesake->throttling;
        node->usage_ns = namesake->usage_ns;
        node->active_round = namesake->active_round;
        forget(hierarchy, namesake);
    }
    if (add_absent(hierarchy, node) < 0 || !tsearch(node, &hierarchy->by_path, compare_paths))
        return -ENOMEM;
    TAILQ_REMOVE(&hierarchy->absent, node, absent);
    hierarchy->n_absent--;
    node->is_present = true;
    hierarchy->n_present++;
    hierarchy->n_unwatched++;
    if (parent)
        LIST_INSERT_HEAD(&parent->children, node, sibling);
    return 0;
}

static int is_subdirectory(const struct dirent *entry) {
    return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int reconcile(CgroupHierarchy *hierarchy, CgroupDirectory *parent, const char *raw_name, bool descend);

static int list_children(CgroupHierarchy *hierarchy, CgroupDirectory *node) {
    AUTO_FREE struct dirent **entries = NULL;
    int n_entries = scandirat(hierarchy->root_fd, directory_path(node), &entries, is_subdirectory, NULL);
    if (n_entries < 0)
        return errno == ENOENT || errno == EACCES || errno == ENODEV ? 0 : negative_errno();

    uint64_t listing = ++hierarchy->n_listings;
    int r = 0;
    for (int i = 0; i < n_entries; i++) {
        if (r >= 0)
            r = reconcile(hierarchy, node, entries[i]->d_name, true);
        free(entries[i]);
    }
    for (CgroupDirectory *child = LIST_FIRST(&node->children), *next; child && r >= 0; child = next) {
        next = LIST_NEXT(child, sibling);
        if (child->listed_in < listing)
            retire(hierarchy, child);
    }
    return r;
}

/* The watch comes first, so that nothing can happen unseen between it and the reading. */
static int survey(CgroupHierarchy *hierarchy, CgroupDirectory *node, bool is_known) {
    if (node->watch < 0 && watch(hierarchy, node) < 0)
        return -ENOMEM;
    reread_limits(hierarchy, node, is_known);
    /* A cgroup that is found later has done all its throttling since the start. */
    if (hierarchy->round == 0 && node->limits.weight > 0 &&
        cgroup_read_throttling(hierarchy->root_fd, directory_path(node), &node->throttling) == -ENOMEM)
        return -ENOMEM;
    return list_children(hierarchy, node);
}

/* Makes a child what it is now, whatever events led here: they may be long out of date. */
static int reconcile(CgroupHierarchy *hierarchy, CgroupDirectory *parent, const char *raw_name, bool descend) {
    if (!path_fits(parent, raw_name))
        return 0;
    CLEANUP(node_freep) CgroupDirectory *fresh = node_new(parent, raw_name);
    if (!fresh)
        return -ENOMEM;
    struct stat status;
    /* A directory's inode number is the cgroup's id. */
    if (fstatat(hierarchy->root_fd, directory_path(fresh), &status, 0) == 0)
        fresh->id = status.st_ino;
    else if (errno == ENOMEM)
        return -ENOMEM;

    CgroupDirectory *node = hierarchy_find_path(hierarchy, fresh->path);
    bool is_known = node && node->id == fresh->id;
    if (node && !is_known)
        retire(hierarchy, node);
    if (!fresh->id)
        return 0;
    if (!is_known) {
        node = fresh;
        if (add_present(hierarchy, parent, TAKE_PTR(fresh)) < 0)
            return -ENOMEM;
    }
    node->listed_in = hierarchy->n_listings;
    return is_known && !descend ? 0 : survey(hierarchy, node, is_known);
}

/* A round takes only the events that came before it, so one reading answers them all. */
static void reread_limits_once(CgroupHierarchy *hierarchy, CgroupDirectory *node) {
    if (node->limits_round != hierarchy->round)
        reread_limits(hierarchy, node, true);
    node->limits_round = hierarchy->round;
}

static int apply(CgroupHierarchy *hierarchy, const struct inotify_event *event) {
    hierarchy->needs_rescan |= (event->mask & IN_Q_OVERFLOW) != 0;
    CgroupDirectory *node = find(&hierarchy->by_watch, &(CgroupDirectory){.watch = event->wd}, compare_watches);
    if (!node || event->len == 0)
        return 0;
    if (event->mask & IN_ISDIR)
        return reconcile(hierarchy, node, event->name, false);
    if (text_after(event->name, "cpu.") && !text_after(event->name, "cpu.pressure"))
        reread_limits_once(hierarchy, node);
    if (strcmp(event->name, "cgroup.subtree_control") == 0)
        for (CgroupDirectory *child = LIST_FIRST(&node->children); child; child = LIST_NEXT(child, sibling))
            reread_limits_once(hierarchy, child);
    return 0;
}

/* Later events wait for the next round: they can come faster than they are applied. */
static int apply_events(CgroupHierarchy *hierarchy) {
    _Alignas(struct inotify_event) char events[4 * PATH_MAX];
    int n_queued_bytes;
    if (ioctl(hierarchy->inotify_fd, FIONREAD, &n_queued_bytes) < 0)
        return negative_errno();
    for (size_t left = (size_t)n_queued_bytes; left > 0;) {
        ssize_t size = read(hierarchy->inotify_fd, events, MIN(left, sizeof events));
        if (size <= 0)
            return negative_errno();
        for (size_t at = 0; at < (size_t)size;) {
            const struct inotify_event *event = (const void *)(events + at);
            int r = apply(hierarchy, event);
            if (r < 0)
                return r;
            at += sizeof *event + event->len;
        }
        left -= (size_t)size;
    }
    return 0;
}

int hierarchy_catch_up(CgroupHierarchy *hierarchy) {
    hierarchy->round++;
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC_COARSE);
    for (CgroupDirectory *oldest; (oldest = TAILQ_FIRST(&hierarchy->absent)) &&
                                  hierarchy->round - oldest->since_round > ABSENT_KEEP_ROUNDS &&
                                  (now_ns - oldest->since_ns > ABSENT_KEEP_NS || hierarchy->n_absent > ABSENT_AMPLE);)
        forget(hierarchy, oldest);

    int r = apply_events(hierarchy);
    if (r >= 0 && hierarchy->needs_rescan) {
        hierarchy->n_rescans++;
        r = survey(hierarchy, hierarchy->root, true);
    }
    hierarchy->needs_rescan = r < 0;
    return r;
}

int hierarchy_open(CgroupHierarchy *hierarchy, const char *mount_point, Error *error) {
    TAILQ_INIT(&hierarchy->absent);
    hierarchy->mount_point = strdup(mount_point);
    if (!hierarchy->mount_point)
        return error_no_memory(error);
    hierarchy->root_fd = hierarchy->inotify_fd = -1;
    if (grow_buckets(hierarchy) < 0)
        return error_no_memory(error);
    hierarchy->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (hierarchy->inotify_fd < 0)
        return error_system(error, errno, "cannot follow cgroups (see the sysctl fs.inotify.max_user_instances)");
    hierarchy->root_fd = open(mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (hierarchy->root_fd < 0 || fstat(hierarchy->root_fd, &status) < 0)
        return error_system(error, errno, "cannot open %s", mount_point);

    hierarchy->root = node_new(NULL, "");
    if (!hierarchy->root)
        return error_no_memory(error);
    hierarchy->root->id = status.st_ino;
    int r = add_present(hierarchy, NULL, hierarchy->root);
    if (r >= 0)
        r = survey(hierarchy, hierarchy->root, false);
    return r < 0 ? error_system(error, r, "cannot list the cgroups in %s", mount_point) : 0;
}

static void keep(void *node) {
    (void)node;
}

void hierarchy_close(CgroupHierarchy *hierarchy) {
    if (!hierarchy->mount_point)
        return;
    tdestroy(hierarchy->by_watch, keep);
    tdestroy(hierarchy->by_path, keep);
    for (size_t i = 0; i < hierarchy->n_buckets; i++)
        for (CgroupDirectory *node, *next = hierarchy->by_id[i]; (node = next); node_free(node))
            next = node->next_in_bucket;
    closep(&hierarchy->root_fd);
    closep(&hierarchy->inotify_fd);
    free(hierarchy->by_id);
    free(hierarchy->mount_point);
    *hierarchy = (CgroupHierarchy){0};
}
