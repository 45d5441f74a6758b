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

/* What each epoch reads of an active cgroup comes first, as that takes a cache miss for each line. */
struct CgroupDirectory {
    uint64_t id;
    uint64_t parent_id; /* 0 at the root */
    CgroupDirectory *next_in_bucket;
    uint32_t depth;

    /* For the hierarchy's owner. Rounds count the catch-ups. */
    Name name;
    uint64_t name_generation;
    uint64_t active_round;
    uint64_t twin_id;
    Meter *meter;
    uint64_t usage_ns; /* as last read, with descendants */
    uint64_t ahead_ns; /* by which its children were read as having used more than it did */

    bool is_present;

    /* In the cpu controller's hierarchy. */
    bool may_be_throttled; /* it has had a limit since `throttling` was read */
    CgroupLimits limits;
    uint64_t limits_round; /* the last in which an event had them read */
    CgroupThrottling throttling;

    char *path; /* printable */
    char *raw_path;

    /* While the directory is there. */
    int watch; /* -1 if there is none */
    LIST_HEAD(, CgroupDirectory) children;
    LIST_ENTRY(CgroupDirectory) sibling;
    uint64_t listed_in; /* the last listing of its parent that had it */

    /* Otherwise. */
    TAILQ_ENTRY(CgroupDirectory) absent;

    /* When it was found, or found to be gone. */
    int64_t since_ns;
    uint64_t since_round;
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
    CgroupDirectory **by_id; /* the buckets of a hash table */
    size_t n_buckets;
    void *by_path; /* these two are tsearch trees */
    void *by_watch;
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

/* Its path among an epoch's names. Returns 0 or -ENOMEM. */
MUST_CHECK int directory_name(CgroupDirectory *node, Names *names, Name *ret);

/* The node's directory, relative to root_fd. */
static inline const char *directory_path(const CgroupDirectory *node) {
    return node->depth ? node->raw_path + 1 : ".";
}
