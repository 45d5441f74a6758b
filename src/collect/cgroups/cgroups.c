#include "collect/cgroups/cgroups.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "bpf/switch-shared.h"
#include "collect/cgroups/cgroups-hierarchy.h"
#include "collect/cgroups/cpu-usage.h"
#include "collect/cgroups/demand.h"
#include "model/cgroup-set.h"
#include "model/section-cgroups.h"
#include "model/section-facts.h"

/* Until a new cgroup has run or is this old, its limits are still being set up. */
#define SETTING_UP_NS (2 * NS_PER_SECOND)

struct Cgroups {
    CollectContext *context;
    CgroupHierarchy measured; /* v2, or on a host that has none the cpu controller's */
    CgroupHierarchy v1;       /* the cpu controller's, on a hybrid host */
    CgroupHierarchy *cpu;     /* the one that has the cpu controller, or NULL */
    Demand demand;
    CpuUsage usage;

    /* The nodes of `cpu` whose throttling is to be read in this round. */
    CgroupDirectory **throttled;
    size_t n_throttled;
    size_t throttled_capacity;

    /* The changes of limit in this round, which share one mark. */
    char first_change[256];
    size_t n_changes;

    uint64_t n_unnamed;
    Error shortfall;
};

static bool is_hybrid(const Cgroups *cgroups) {
    return cgroups->cpu == &cgroups->v1;
}

bool cgroups_are_v2(const Cgroups *cgroups) {
    return cgroups && cgroups->measured.cpu_version != CGROUP_CPU_V1;
}

int cgroups_name(Cgroups *cgroups, Epoch *epoch, uint64_t id, Name *ret) {
    CgroupDirectory *node = hierarchy_find(&cgroups->measured, id & ~SWITCH_POOL);
    if (!node) {
        bool sees_all = cgroups->measured.root->id == ROOT_CGROUP_ID;
        cgroups->n_unnamed += sees_all;
        return names_add(&epoch->names, sees_all ? CGROUP_POOL : CGROUP_OUTSIDE, ret);
    }
    if (id & SWITCH_POOL)
        return cgroup_pool_add(&epoch->names, node->path, "", ret);
    return directory_name(node, &epoch->names, ret);
}

size_t cgroups_count(const Cgroups *cgroups) {
    return cgroups->measured.root->id == ROOT_CGROUP_ID ? cgroups->measured.n_present + cgroups->measured.n_absent
                                                        : SIZE_MAX;
}

CgroupLimits cgroups_limits(const Cgroups *cgroups, const char *path, uint64_t *id) {
    const CgroupDirectory *node = hierarchy_find(&cgroups->measured, *id);
    node = node && node->is_present ? node : hierarchy_find_path(&cgroups->measured, path);
    *id = node ? node->id : 0;
    if (node && is_hybrid(cgroups))
        node = hierarchy_find(&cgroups->v1, node->twin_id);
    return node && node->is_present ? node->limits : (CgroupLimits){0};
}

uint64_t cgroups_limit_owner(const Cgroups *cgroups, uint64_t cpu_id) {
    const CgroupDirectory *node = cgroups->cpu ? hierarchy_find(cgroups->cpu, cpu_id) : NULL;
    if (!node)
        return 0;
    return is_hybrid(cgroups) ? node->twin_id : node->id;
}

bool cgroups_limit_is_readable(const Cgroups *cgroups, uint64_t cpu_id) {
    const CgroupDirectory *node = cgroups_limit_owner(cgroups, cpu_id) ? hierarchy_find(cgroups->cpu, cpu_id) : NULL;
    return node && node->is_present && (node->watch >= 0 || node->may_be_throttled);
}

int cgroups_note_mkdir(Cgroups *cgroups, uint64_t id, uint64_t parent_id, const char *raw_name) {
    return hierarchy_remember(&cgroups->measured, id, parent_id, raw_name);
}

static void activate(Cgroups *cgroups, const CgroupHierarchy *hierarchy, CgroupDirectory *node) {
    for (; node && node->active_round != hierarchy->round; node = hierarchy_find(hierarchy, node->parent_id)) {
        node->active_round = hierarchy->round;
        node->twin_id = 0;
        /* Without memory, the throttling is read in a later epoch. */
        if (node->may_be_throttled && node->is_present &&
            ARRAY_RESERVE(cgroups->throttled, cgroups->throttled_capacity, cgroups->n_throttled + 1) >= 0)
            cgroups->throttled[cgroups->n_throttled++] = node;
    }
}

/* A v1 and a v2 cgroup are twins if they have one path and, when they were last active, a task was within both. */
static void pair_twins(Cgroups *cgroups, CgroupDirectory *node, CgroupDirectory *cpu_node) {
    while (node && cpu_node && node->twin_id != cpu_node->id) {
        uint32_t depth = MAX(node->depth, cpu_node->depth);
        if (strcmp(node->path, cpu_node->path) == 0) {
            node->twin_id = cpu_node->id;
            cpu_node->twin_id = node->id;
        }
        if (node->depth == depth)
            node = hierarchy_find(&cgroups->measured, node->parent_id);
        if (cpu_node->depth == depth)
            cpu_node = hierarchy_find(&cgroups->v1, cpu_node->parent_id);
    }
}

void cgroups_note_activity(Cgroups *cgroups, uint64_t id, uint64_t cpu_id) {
    if (is_hybrid(cgroups) && !cpu_id)
        return;
    CgroupDirectory *node = hierarchy_find(&cgroups->measured, id);
    activate(cgroups, &cgroups->measured, node);
    if (!is_hybrid(cgroups))
        return;
    CgroupDirectory *cpu_node = hierarchy_find(&cgroups->v1, cpu_id);
    activate(cgroups, &cgroups->v1, cpu_node);
    pair_twins(cgroups, node, cpu_node);
}

static int add_throttling(Cgroups *cgroups, CgroupDirectory *node, Epoch *epoch) {
    CgroupThrottling now;
    int r = cgroup_read_throttling(cgroups->cpu->root_fd, directory_path(node), &now);
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    CgroupThrottling growth = cgroup_throttling_since(now, node->throttling);
    node->throttling = now;
    node->may_be_throttled = node->limits.quota_ns > 0;

    uint64_t values[N_THROTTLING_VALUES] = {growth.n_periods, growth.n_throttled, growth.throttled_ns};
    uint64_t owner = cgroups_limit_owner(cgroups, node->id);
    Name name;
    if (!owner || (!growth.n_periods && !growth.throttled_ns))
        return 0;
    r = cgroups_name(cgroups, epoch, owner, &name);
    return r < 0 ? r : table_merge_row(&epoch->tables[SECTION_THROTTLING], KEYS(name), values);
}

int cgroups_add_throttling(Cgroups *cgroups, Epoch *epoch) {
    for (size_t i = 0; i < cgroups->n_throttled; i++)
        if (add_throttling(cgroups, cgroups->throttled[i], epoch) < 0)
            return -ENOMEM;
    if (cgroups->cpu)
        epoch->tables[SECTION_THROTTLING].covered_ns = epoch->header.covered_ns;
    return 0;
}

bool cgroups_is_idle(const Cgroups *cgroups, uint64_t id, uint64_t cpu_id) {
    if (!cgroups->cpu || !cgroups->cpu->has_had_idle)
        return false;
    const CgroupDirectory *node = hierarchy_find(&cgroups->measured, id);
    if (is_hybrid(cgroups))
        node = hierarchy_find(&cgroups->v1, cpu_id || !node ? cpu_id : node->twin_id);
    while (node && !node->limits.is_idle)
        node = hierarchy_find(cgroups->cpu, node->parent_id);
    return node;
}

int cgroups_note_use(Cgroups *cgroups, uint64_t id, uint32_t cpu, const struct period_use *use) {
    return demand_note_use(&cgroups->demand, &cgroups->measured, id, cpu, use);
}

int cgroups_add_demand(Cgroups *cgroups, uint64_t opened_ns, uint64_t closed_ns, Epoch *epoch) {
    return demand_add(&cgroups->demand, &cgroups->measured, opened_ns, closed_ns, epoch);
}

static void on_new_limit(void *userdata, const CgroupDirectory *node) {
    Cgroups *cgroups = userdata;
    bool is_new = node->since_round > 0 && !node->active_round &&
                  clock_now_ns(CLOCK_MONOTONIC_COARSE) - node->since_ns < SETTING_UP_NS;
    if (is_new || cgroups->n_changes++ > 0)
        return;
    const CgroupLimits *limits = &node->limits;
    Word limit = limits->quota_ns ? word_format("%.4g CPUs", (double)limits->quota_ns / (double)limits->period_ns)
                                  : word_format("none");
    snprintf(cgroups->first_change, sizeof cgroups->first_change, "limit %s for %s%s", limit.text,
             is_hybrid(cgroups) && !node->twin_id ? "v1 cgroup " : "", node->raw_path);
}

static void mark_changes(Cgroups *cgroups) {
    if (cgroups->n_changes > 0)
        snprintf(cgroups->context->marks[MARK_LIMIT], sizeof *cgroups->context->marks, "%s%s", cgroups->first_change,
                 cgroups->n_changes > 1 ? word_format(" and %zu more", cgroups->n_changes - 1).text : "");
    cgroups->n_changes = 0;
}

/* Without the switch probe, a v1 cgroup is taken to hold the tasks of the v2 cgroup of its path. */
static void note_running(void *userdata, const CgroupDirectory *node) {
    Cgroups *cgroups = userdata;
    uint64_t id = node->id;
    const CgroupDirectory *cpu_node = NULL;
    for (; is_hybrid(cgroups) && node && !cpu_node; node = hierarchy_find(&cgroups->measured, node->parent_id))
        cpu_node = hierarchy_find_path(&cgroups->v1, node->path);
    cgroups_note_activity(cgroups, id, cpu_node ? cpu_node->id : 0);
}

static int measure_by_files(Cgroups *cgroups, Epoch *epoch) {
    int r = cpu_usage_add(&cgroups->usage, &cgroups->measured, note_running, cgroups, epoch);
    return r < 0 || !epoch_measured(epoch, SECTION_CGROUPS) ? r : cgroups_add_throttling(cgroups, epoch);
}

static int cgroups_sample(void *state, Epoch *epoch, Error *error) {
    Cgroups *cgroups = state;
    cgroups->n_throttled = 0;
    int r = hierarchy_catch_up(&cgroups->measured);
    int r_v1 = is_hybrid(cgroups) ? hierarchy_catch_up(&cgroups->v1) : 0;
    mark_changes(cgroups);
    if (cgroups->cpu &&
        facts_add(epoch, cgroups->cpu->cpu_version == CGROUP_CPU_V1 ? FACT_CPU_CGROUPS_V1 : FACT_CPU_CGROUPS_V2,
                  cgroups->cpu->mount_point) < 0)
        return error_no_memory(error);
    if (!cgroups->context->probe && measure_by_files(cgroups, epoch) < 0)
        return error_no_memory(error);
    return r < 0 || r_v1 < 0 ? error_system(error, MIN(r, r_v1), "cannot follow the changes to cgroups") : 0;
}

static const char *cgroups_shortfall(void *state) {
    Cgroups *cgroups = state;
    const CgroupHierarchy *hierarchy = cgroups->v1.n_unwatched ? &cgroups->v1 : &cgroups->measured;
    if (hierarchy->n_unwatched)
        error_write(&cgroups->shortfall, 0, "%zu cgroups in %s cannot be followed; %s", hierarchy->n_unwatched,
                    hierarchy->mount_point,
                    hierarchy->watch_errno == ENOSPC   ? "raise the sysctl fs.inotify.max_user_watches and restart"
                    : hierarchy->watch_errno == EACCES ? "let all users read their directories and restart"
                                                       : strerror(hierarchy->watch_errno));
    else if (cgroups->measured.root->id != ROOT_CGROUP_ID)
        return "only the cgroups of the daemon's cgroup namespace have names, and all others count as " CGROUP_OUTSIDE
               "; run it in the host's namespace";
    else if (!cgroups->cpu)
        return "no hierarchy has the cpu controller, so there are no limits or throttling to read; mount one";
    else if (cgroups->usage.was_tried && !cgroups->context->probe)
        return cgroups->usage.has_begun ? "without the source hook, cgroups have CPU time and throttling only: no "
                                          "run delay, blame, threads, recommended limits or counters"
                                        : "without the source hook or the cpuacct controller, cgroups have no figures";
    return hierarchy->n_unwatched ? cgroups->shortfall.message : NULL;
}

static void cgroups_status(void *state, JsonWriter *details) {
    const Cgroups *cgroups = state;
    json_add_string(details, "layout", is_hybrid(cgroups) ? "hybrid" : cgroups_are_v2(cgroups) ? "v2" : "v1");
    json_add_u64(details, "cgroups", cgroups->measured.n_present);
    json_add_u64(details, "removed_cgroups", cgroups->measured.n_absent);
    json_add_u64(details, "names_missed", cgroups->n_unnamed);
    json_add_u64(details, "rescans", cgroups->measured.n_rescans + cgroups->v1.n_rescans);
}

static void cgroups_stop(void *state) {
    Cgroups *cgroups = state;
    demand_clear(&cgroups->demand, &cgroups->measured);
    hierarchy_close(&cgroups->measured);
    hierarchy_close(&cgroups->v1);
    free(cgroups->throttled);
}

int cgroups_open(Cgroups *cgroups, CollectContext *context, const CgroupMounts *mounts, Error *error) {
    cgroups->context = context;
    if (mounts->cpu_version != CGROUP_NO_CPU) {
        cgroups->cpu = mounts->cpu_version == CGROUP_CPU_V1 && *mounts->v2 ? &cgroups->v1 : &cgroups->measured;
        *cgroups->cpu =
            (CgroupHierarchy){.cpu_version = mounts->cpu_version, .on_new_limit = on_new_limit, .userdata = cgroups};
    }
    int r = hierarchy_open(&cgroups->measured, *mounts->v2 ? mounts->v2 : mounts->cpu, error);
    if (r >= 0 && is_hybrid(cgroups))
        r = hierarchy_open(&cgroups->v1, mounts->cpu, error);
    if (r >= 0)
        context->cgroups = cgroups;
    return r;
}

static int cgroups_start(void *state, CollectContext *context, Error *error) {
    CgroupMounts mounts;
    cgroup_find_mounts(&mounts);
    if (!*mounts.v2 && !*mounts.cpu)
        return error_set(
            error, ENOTSUP,
            "neither cgroup v2 nor the cpu controller is mounted, so there are no figures by cgroup; mount "
            "cgroup2 on " CGROUP_UNIFIED_MOUNT);
    if (!*mounts.v2 && context->probe)
        return error_set(error, EBUSY, "cgroup v1 was mounted after the BPF hook was loaded; restart the daemon");
    return cgroups_open(state, context, &mounts, error);
}

const Collector cgroups_collector = {
    .name = "cgroups",
    .state_size = sizeof(Cgroups),
    .start = cgroups_start,
    .sample = cgroups_sample,
    .shortfall = cgroups_shortfall,
    .status = cgroups_status,
    .stop = cgroups_stop,
};
