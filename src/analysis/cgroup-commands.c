#include "analysis/cgroup-commands.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/shell.h"
#include "base/text.h"
#include "model/section-demand.h"
#include "model/section-facts.h"
#include "model/workload.h"

#define PERIOD_US (LIMIT_PERIOD_NS / 1e3)

bool cgroup_is_of_pod(const CgroupNode *node) {
    return node && (text_after(node->workload, "pod:") || text_after(node->label, "pod-"));
}

bool cgroup_is_of_kubelet(const CgroupNode *node) {
    return cgroup_is_of_pod(node) || strstr(node->path, "kubepods");
}

/* The name of a unit of the system manager, or NULL. */
static const char *system_unit(const CgroupNode *node) {
    const char *name = node->path;
    for (const char *slash; (slash = strchr(name + 1, '/')); name = slash)
        if (slash - name < 7 || strncmp(slash - 6, ".slice", 6) != 0)
            return NULL;
    name++;
    const char *suffix = strrchr(name, '.');
    bool is_unit =
        suffix && (strcmp(suffix, ".service") == 0 || strcmp(suffix, ".scope") == 0 || strcmp(suffix, ".slice") == 0);
    /* systemd puts an underscore before a name that the kernel might take for one of its files. */
    size_t n_valid = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@:-\\");
    return is_unit && *name != '-' && *name != '_' && !name[n_valid] ? name : NULL;
}

/* `docker update` and its like with the container's short id, or "". Another user's containers are not root's to see.
 */
static Word container_update(const CgroupNode *node) {
    /* crun puts the tasks one level down, and the same limit on both. */
    if (node->parent && strcmp(cgroup_leaf(node->path), "container") == 0)
        node = node->parent;
    const char *leaf = cgroup_leaf(node->path), *program = "docker";
    const char *id = text_after(leaf, "docker-") ?: text_after(node->path, "/docker/");
    if (!id && (id = text_after(leaf, "libpod-")))
        program = "podman";
    if (!id || strspn(id, "0123456789abcdef") != CONTAINER_ID_LENGTH || strchr(id, '/') || strstr(node->path, "/user@"))
        return (Word){""};
    return word_format("%s update %.12s", program, id);
}

static bool is_v1(const Epoch *epoch) {
    return facts_get(epoch, FACT_CPU_CGROUPS_V1);
}

/* A cgroup without a weight lacks the cpu controller, and so its files. */
static int write_file(const Epoch *epoch, const CgroupNode *node, const char *name, Word value, Buffer *command) {
    const char *mount = facts_get(epoch, FACT_CPU_CGROUPS_V1) ?: facts_get(epoch, FACT_CPU_CGROUPS_V2);
    if (!mount || !node->parent || node->info[CGROUP_INFO_WEIGHT] == 0 || !shell_can_name(node->path))
        return 0;
    AUTO_FREE char *path = text_format("%s%s/%s", mount, node->path, name);
    if (!path || buffer_printf(command, "%secho %s >", command->size > 0 ? "; " : "", value.text) < 0)
        return -ENOMEM;
    return shell_add_word(command, path);
}

static int set_property(const char *unit, Word properties, Buffer *command) {
    if (buffer_printf(command, "systemctl set-property --runtime") < 0 || shell_add_word(command, unit) < 0)
        return -ENOMEM;
    return buffer_printf(command, " %s", properties.text);
}

int command_for_limit(const Epoch *epoch, const CgroupNode *node, double cpus, Buffer *command) {
    if (cgroup_is_of_kubelet(node))
        return 0;
    /* The runtimes take no 0. */
    Word update = container_update(node);
    double n_cpus = (double)epoch->tables[SECTION_CPUS].n_rows;
    if (*update.text)
        return n_cpus > 0 ? buffer_printf(command, "%s --cpus %g", update.text, cpus > 0 ? fmin(cpus, n_cpus) : n_cpus)
                          : 0;

    uint64_t period_ns = node->info[CGROUP_INFO_PERIOD_NS];
    bool sets_period = cpus > 0 && period_ns > 0 && period_ns != LIMIT_PERIOD_NS;
    if (system_unit(node))
        return set_property(
            system_unit(node),
            cpus > 0 ? word_format("CPUQuota=%.0f%%%s", 100 * cpus, sets_period ? " CPUQuotaPeriodSec=100ms" : "")
                     : word_format("CPUQuota="),
            command);
    if (!is_v1(epoch))
        return write_file(epoch, node, "cpu.max",
                          cpus > 0 ? word_format("%.0f %.0f", cpus * PERIOD_US, PERIOD_US) : word_format("max"),
                          command);
    int r = sets_period ? write_file(epoch, node, "cpu.cfs_period_us", word_format("%.0f", PERIOD_US), command) : 0;
    return r
               ?: write_file(epoch, node, "cpu.cfs_quota_us", word_format("%.0f", cpus > 0 ? cpus * PERIOD_US : -1),
                             command);
}

int command_for_burst(const Epoch *epoch, const CgroupNode *node, double cpus, Buffer *command) {
    return write_file(epoch, node, is_v1(epoch) ? "cpu.cfs_burst_us" : "cpu.max.burst",
                      word_format("%.0f", cpus * PERIOD_US), command);
}

/* What weight a runtime makes of --cpu-shares depends on its version, so a container's is set as any other cgroup's. */
int command_for_weight(const Epoch *epoch, const CgroupNode *node, uint64_t weight, Buffer *command) {
    if (cgroup_is_of_kubelet(node))
        return 0;
    if (system_unit(node))
        return set_property(system_unit(node), word_format("CPUWeight=%" PRIu64, weight), command);
    return write_file(epoch, node, is_v1(epoch) ? "cpu.shares" : "cpu.weight",
                      word_format("%" PRIu64, is_v1(epoch) ? weight * 1024 / 100 : weight), command);
}
