#include "collect/cgroups/cgroups-files.h"

#include <fcntl.h>
#include <libcgroup.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define DEFAULT_WEIGHT 100
#define DEFAULT_SHARES 1024
#define IDLE_SHARES 3
#define CPU_STAT_SIZE_LIMIT 65536

static bool is_mounted(const char *path, long magic) {
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == magic;
}

static bool is_top_of_hierarchy(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == ROOT_CGROUP_ID;
}

/* A mount of the whole hierarchy is better than one of a part. */
static void offer_mount(char chosen[PATH_MAX], const char *path, long magic) {
    if (is_mounted(path, magic) && (!*chosen || (is_top_of_hierarchy(path) && !is_top_of_hierarchy(chosen))))
        snprintf(chosen, PATH_MAX, "%s", path);
}

static void offer_mounts_of(const char *controller, char chosen[PATH_MAX], long magic) {
    void *mounts = NULL;
    char path[FILENAME_MAX];
    for (int r = cgroup_get_subsys_mount_point_begin(controller, &mounts, path); r == 0;
         r = cgroup_get_subsys_mount_point_next(&mounts, path))
        offer_mount(chosen, path, magic);
    cgroup_get_subsys_mount_point_end(&mounts);
}

static bool has_cpu_controller(const char *v2) {
    char path[PATH_MAX + sizeof "/cgroup.controllers"];
    char controllers[512];
    snprintf(path, sizeof path, "%s/cgroup.controllers", v2);
    if (file_read_line(AT_FDCWD, path, controllers, sizeof controllers) < 0)
        return false;
    for (char *rest = controllers; rest;)
        if (strcmp(strsep(&rest, " "), "cpu") == 0)
            return true;
    return false;
}

void cgroup_find_mounts(CgroupMounts *ret) {
    *ret = (CgroupMounts){0};
    if (cgroup_init() == 0) {
        void *controllers = NULL;
        struct cgroup_mount_point entry;
        for (int r = cgroup_get_controller_begin(&controllers, &entry); r == 0;
             r = cgroup_get_controller_next(&controllers, &entry))
            offer_mounts_of(entry.name, ret->v2, CGROUP2_SUPER_MAGIC);
        cgroup_get_controller_end(&controllers);
        offer_mounts_of("cpu", ret->cpu, CGROUP_SUPER_MAGIC);
    }
    /* libcgroup knows a hierarchy by its controllers only, and on a hybrid host v2 often has none. */
    offer_mount(ret->v2, CGROUP_UNIFIED_MOUNT, CGROUP2_SUPER_MAGIC);
    offer_mount(ret->v2, CGROUP_HYBRID_MOUNT, CGROUP2_SUPER_MAGIC);

    /* v2 is asked directly, because libcgroup 3.1 misses its cpu controller on Linux 7.3. */
    if (*ret->cpu)
        ret->cpu_version = CGROUP_CPU_V1;
    else if (*ret->v2 && has_cpu_controller(ret->v2))
        ret->cpu_version = CGROUP_CPU_V2;
}

/* A file that is not there, and a word such as `max` or `-1`, read as 0. */
static int read_numbers(int directory_fd, const char *name, uint64_t *ret_first, uint64_t *ret_second) {
    char line[64] = "";
    int r = file_read_line(directory_fd, name, line, sizeof line);
    if (r < 0 && r != -ENOENT)
        return r;
    char *second = line;
    if (text_parse_u64(strsep(&second, " "), ret_first) < 0)
        *ret_first = 0;
    if (ret_second && (!second || text_parse_u64(second, ret_second) < 0))
        *ret_second = 0;
    return 0;
}

int cgroup_read_limits(int root_fd, const char *directory, CgroupVersion version, CgroupLimits *ret) {
    AUTO_CLOSE int fd = openat(root_fd, directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return negative_errno();
    bool is_v1 = version == CGROUP_CPU_V1;
    uint64_t weight = 0;
    uint64_t quota_us = 0;
    uint64_t period_us = 0;
    uint64_t idle = 0;
    int r = read_numbers(fd, is_v1 ? "cpu.shares" : "cpu.weight", &weight, NULL);
    if (r >= 0)
        r = read_numbers(fd, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", &quota_us, &period_us);
    if (r >= 0 && is_v1 && quota_us)
        r = read_numbers(fd, "cpu.cfs_period_us", &period_us, NULL);
    /* The kernel gives an idle group the least weight of all. */
    if (r >= 0 && weight <= IDLE_SHARES)
        r = read_numbers(fd, "cpu.idle", &idle, NULL);
    /* Files vanish when the cgroup is being removed, which is not a change of its limits. */
    if (r >= 0 && faccessat(fd, "cgroup.procs", F_OK, 0) < 0)
        r = negative_errno();
    if (r < 0)
        return r;
    if (is_v1 && weight)
        weight = MAX((weight * DEFAULT_WEIGHT + DEFAULT_SHARES / 2) / DEFAULT_SHARES, 1);
    *ret = (CgroupLimits){idle ? 1 : weight, quota_us * NS_PER_US, quota_us ? period_us * NS_PER_US : 0, idle != 0};
    return 0;
}

/* The counts are printed as signed numbers, so that they turn negative before they wrap. */
static bool find_value(const char *text, const char *key, uint64_t *ret) {
    for (const char *line = text; *line; line = strchrnul(line, '\n'), line += *line == '\n') {
        const char *value = text_after(line, key);
        char *end;
        if (value) {
            *ret = strtoull(value, &end, 10);
            return end != value && *end == '\n';
        }
    }
    return false;
}

/*
 *     nr_periods 120
 *     nr_throttled 7
 *     throttled_usec 301220        (in v1: throttled_time 301220417)
 */
int cgroup_parse_throttling(const char *text, CgroupThrottling *ret) {
    uint64_t n_periods;
    uint64_t n_throttled;
    uint64_t throttled;
    if (!find_value(text, "nr_periods ", &n_periods) || !find_value(text, "nr_throttled ", &n_throttled))
        return -ENODATA;
    if (find_value(text, "throttled_usec ", &throttled))
        throttled *= NS_PER_US;
    else if (!find_value(text, "throttled_time ", &throttled))
        return -ENODATA;
    *ret = (CgroupThrottling){(uint32_t)n_periods, (uint32_t)n_throttled, throttled};
    return 0;
}

static int read_file(int root_fd, const char *directory, const char *name, Buffer *ret) {
    AUTO_FREE char *path = text_format("%s/%s", directory, name);
    return path ? file_read(root_fd, path, CPU_STAT_SIZE_LIMIT, ret, NULL) : -ENOMEM;
}

int cgroup_read_throttling(int root_fd, const char *directory, CgroupThrottling *ret) {
    CLEANUP(buffer_clear) Buffer text = {0};
    return read_file(root_fd, directory, "cpu.stat", &text) ?: cgroup_parse_throttling(text.data, ret);
}

int cgroup_read_usage(int root_fd, const char *directory, CgroupVersion version, bool is_root, uint64_t *ret_ns) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = read_file(root_fd, directory, version == CGROUP_CPU_V1 ? "cpuacct.usage" : "cpu.stat", &text);
    if (r < 0 || version == CGROUP_CPU_V1)
        return r ?: find_value(text.data, "", ret_ns) ? 0 : -ENODATA;
    /* The root's usage_usec has steal time in it. */
    uint64_t first_us, second_us = 0;
    if (!find_value(text.data, is_root ? "user_usec " : "usage_usec ", &first_us) ||
        (is_root && !find_value(text.data, "system_usec ", &second_us)))
        return -ENODATA;
    *ret_ns = (first_us + second_us) * NS_PER_US;
    return 0;
}

CgroupThrottling cgroup_throttling_since(CgroupThrottling now, CgroupThrottling before) {
    CgroupThrottling growth = {now.n_periods - before.n_periods, now.n_throttled - before.n_throttled,
                               now.throttled_ns - before.throttled_ns};
    bool fell =
        growth.n_periods > INT32_MAX || growth.n_throttled > INT32_MAX || now.throttled_ns < before.throttled_ns;
    return fell ? now : growth;
}
