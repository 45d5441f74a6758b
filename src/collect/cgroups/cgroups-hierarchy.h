/*
 * One mounted cgroup hierarchy, mirrored in memory. It is read once and then follows inotify, whose events wait in the
 * kernel until the next catch-up, so it never wakes the daemon. Each directory takes a watch, and everything is read
 * again if the queue overflows. A removed cgroup keeps its name for 10 s and at least two epochs.
 */
#pragma once

#include <sys/queue.h>

#include "base/error.h"
#include "collect/cgroups/cgroups-files.h"
#include "model/names.h"

typedef struct CgroupDirectory CgroupDirectory;
typedef struct Meter Meter;

struct CgroupDirectory {
    uint64_t id;
    uint64_t parent_id; /* 0 at the root */
    uint32_t depth;
    char *path; /* printable */
    char *raw_path;

    /* While the directory is there. */
    bool is_present;
    int watch; /* -1 if there is none */
    LIST_HEAD(, CgroupDirectory) children;
    LIST_ENTRY(CgroupDirectory) sibling;
    uint64_t listed_in; /* the last listing of its parent that had it */

    /* Otherwise. */
    TAILQ_ENTRY(CgroupDirectory) absent;

    /* When it was found, or found to be gone. */
    int64_t since_ns;
    uint64_t since_round;

    /* In the cpu controller's hierarchy. */
    CgroupLimits limits;
    uint64_t limits_round; /* the last in which an event had them read */
    bool may_be_throttled; /* it has had a limit since `throttling` was read */
    CgroupThrottling throttling;

    /* For the hierarchy's owner. Rounds count the catch-ups. */
    uint64_t active_round;
    uint64_t twin_id;
    uint64_t name_round;
    Name name;
    Meter *meter;
    uint64_t usage_ns; /* as last read, with descendants */
    uint64_t ahead_ns; /* by which its children were read as having used more than it did */
};

typedef struct CgroupHierarchy CgroupHierarchy;

struct CgroupHierarchy {
    /* Set these before opening it. */
    CgroupVersion cpu_version; /* CGROUP_NO_CPU unless limits are to be followed */
    void (*on_new_limit)(void *userdata, const CgroupDirectory *node);
    void *userdata;

    char *mount_point;
    int root_fd;
    int inotify_fd;
    CgroupDirectory *root;
    void *by_id; /* these three are tsearch trees */
    void *by_path;
    void *by_watch;
    CgroupDirectory **recent; /* a cache of by_id, so that idle cgroups do not slow the search for the others */
    TAILQ_HEAD(, CgroupDirectory) absent;
    size_t n_present;
    size_t n_absent;
    size_t n_unwatched;
    int watch_errno; /* why the last of those could not be watched */
    uint64_t round;
    uint64_t n_listings;
    uint64_t n_rescans;
    bool needs_rescan;
    bool has_had_idle; /* a cgroup with cpu.idle */
};

MUST_CHECK int hierarchy_open(CgroupHierarchy *hierarchy, const char *mount_point, Error *error);

/* Accepts a zeroed hierarchy, and one that failed to open. */
void hierarchy_close(CgroupHierarchy *hierarchy);

/* Starts a round: applies what has changed, and forgets cgroups that are long gone. A failure is made up for later. */
MUST_CHECK int hierarchy_catch_up(CgroupHierarchy *hierarchy);

/* These give NULL for an unknown cgroup. One that is gone is found by its id only. */
CgroupDirectory *hierarchy_find(const CgroupHierarchy *hierarchy, uint64_t id);
CgroupDirectory *hierarchy_find_path(const CgroupHierarchy *hierarchy, const char *path);

/* Remembers the name of a cgroup that may be gone already. Returns 0 or -ENOMEM. */
MUST_CHECK int hierarchy_remember(CgroupHierarchy *hierarchy, uint64_t id, uint64_t parent_id, const char *raw_name);

/* The node's directory, relative to root_fd. */
static inline const char *directory_path(const CgroupDirectory *node) {
    return node->depth ? node->raw_path + 1 : ".";
}
