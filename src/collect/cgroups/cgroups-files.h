/* Where cgroups are mounted, and the cpu controller's files in both their versions. */
#pragma once

#include "base/macro.h"

/* The id of the top of a hierarchy. A cgroup namespace shows another cgroup as its root. */
#define ROOT_CGROUP_ID 1

/* Where systemd mounts v2, alone and beside v1. */
#define CGROUP_UNIFIED_MOUNT "/sys/fs/cgroup"
#define CGROUP_HYBRID_MOUNT "/sys/fs/cgroup/unified"

typedef enum CgroupVersion {
    CGROUP_NO_CPU,
    CGROUP_CPU_V1,
    CGROUP_CPU_V2,
} CgroupVersion;

typedef struct CgroupMounts {
    char v2[PATH_MAX];  /* empty if there is none */
    char cpu[PATH_MAX]; /* only with CGROUP_CPU_V1 */
    CgroupVersion cpu_version;
} CgroupMounts;

void cgroup_find_mounts(CgroupMounts *ret);

typedef struct CgroupLimits {
    uint64_t weight;   /* on cpu.weight's scale; 0 without the cpu controller */
    uint64_t quota_ns; /* 0 without a limit, and then the period is 0 too */
    uint64_t period_ns;
    bool is_idle; /* cpu.idle, which counts as a weight of 1 */
} CgroupLimits;

/* `directory` is relative to `root_fd`. Fails if the cgroup is gone or may not be read. */
MUST_CHECK int cgroup_read_limits(int root_fd, const char *directory, CgroupVersion version, CgroupLimits *ret);

/* Running totals. The kernel counts periods in 32 bits. */
typedef struct CgroupThrottling {
    uint32_t n_periods;
    uint32_t n_throttled;
    uint64_t throttled_ns;
} CgroupThrottling;

/* Returns -ENODATA if the text of cpu.stat has no throttling in it. */
MUST_CHECK int cgroup_parse_throttling(const char *text, CgroupThrottling *ret);
MUST_CHECK int cgroup_read_throttling(int root_fd, const char *directory, CgroupThrottling *ret);

/* What happened between two readings. Totals start again when the controller is switched off and on. */
CgroupThrottling cgroup_throttling_since(CgroupThrottling now, CgroupThrottling before);

/* Its CPU time so far, with descendants. In v1 that takes the cpuacct controller in the same hierarchy. */
MUST_CHECK int cgroup_read_usage(int root_fd, const char *directory, CgroupVersion version, bool is_root,
                                 uint64_t *ret_ns);
