#include "report/why/holdup.h"

#include <string.h>

#include "analysis/profile-hottest.h"
#include "base/clock.h"

#define NOTABLE_SHARE_OF_CPU_TIME 0.1
/* Every wake-up from a softirq takes a few microseconds, however calm the host. */
#define NOTABLE_SOFTIRQ_WAIT_NS (10 * NS_PER_US)
#define NOTABLE_SOFTIRQ_WAIT_RATE (0.2 * NS_PER_MS)

/* 0 where it was not measured. */
static double rate_of(const Figures *figures, Field field) {
    return figures->of[field].covered_ns > 0 ? figures_value(figures, field) : 0;
}

static Field largest_of(const Figures *figures, Field first, Field last) {
    Field largest = first;
    for (Field field = first; field <= last; field++)
        largest = rate_of(figures, field) > rate_of(figures, largest) ? field : largest;
    return largest;
}

static double interrupted_rate(const Figures *figures) {
    return rate_of(figures, FIELD_IRQ) + rate_of(figures, FIELD_SOFTIRQ) + rate_of(figures, FIELD_STOLEN);
}

bool interrupts_are_notable(const Figures *figures) {
    double rate = interrupted_rate(figures);
    return rate >= fields[FIELD_SOFTIRQ].least && rate >= NOTABLE_SHARE_OF_CPU_TIME * rate_of(figures, FIELD_CPU_TIME);
}

/* Returns its rate, or 0 if nothing outweighs the waiting. */
static double weigh(const Figures *figures, Field *ret) {
    double blocked = rate_of(figures, FIELD_BLOCKED_IO) + rate_of(figures, FIELD_BLOCKED_MEMORY);
    double held = rate_of(figures, FIELD_SOFTIRQ_WAIT);
    double delay = rate_of(figures, FIELD_RUN_DELAY), interrupted = interrupted_rate(figures), most = 0;
    const struct {
        Field field;
        double rate;
        bool leads;
    } kinds[] = {
        {largest_of(figures, FIELD_BLOCKED_IO, FIELD_BLOCKED_MEMORY), blocked,
         blocked > delay && blocked >= fields[FIELD_BLOCKED_IO].least},
        {largest_of(figures, FIELD_IRQ, FIELD_STOLEN), interrupted,
         interrupted > delay && interrupts_are_notable(figures)},
        /* This is a part of the waiting, so it need only be most of it. */
        {FIELD_SOFTIRQ_WAIT, held,
         held > (delay + rate_of(figures, FIELD_HIDDEN_WAIT)) / 2 && held >= NOTABLE_SOFTIRQ_WAIT_RATE &&
             held >= NOTABLE_SOFTIRQ_WAIT_NS * rate_of(figures, FIELD_PCOUNT)},
    };
    *ret = NO_FIELD;
    for (size_t i = 0; i < N_ELEMENTS(kinds); i++)
        if (kinds[i].leads && kinds[i].rate > most) {
            most = kinds[i].rate;
            *ret = kinds[i].field;
        }
    return most;
}

/* The root's own tasks are kernel threads, which do others' I/O. */
static bool is_workload(const CgroupNode *node) {
    return node->parent && cgroup_is_real(node->path);
}

static bool may_be_held_up(const Frame *frame, const CgroupNode *node) {
    const uint64_t *usage = frame_row(frame, node)->own.usage;
    bool any = usage[USAGE_SOFTIRQ_WAIT_NS] > 0;
    for (Field field = FIELD_IRQ; field <= FIELD_BLOCKED_MEMORY; field++)
        any |= usage[fields[field].column] > 0;
    return any && is_workload(node);
}

static bool displaces(const Holdup *holdup, double rate, Waiting waiting) {
    /* Some job is always blocked on a disk, which says nothing of another that waits for a CPU. */
    if (holdup_is_blocked(holdup))
        return waiting.rate == 0;
    return rate > waiting.rate || (holdup->field == FIELD_SOFTIRQ && waiting.is_ksoftirqds);
}

static Holdup holdup_of_host(const Frame *frame, Waiting waiting) {
    Holdup best = {NO_FIELD, waiting.victim};
    if (waiting.victim) {
        best.figures = frame_figures(frame, own_tasks_of(waiting.victim));
        if (is_workload(waiting.victim) && weigh(&best.figures, &best.field) > 0)
            return best;
    }
    double most = 0;
    for (const CgroupNode *node = frame->tree.nodes; node < frame->tree.nodes + frame->tree.n_nodes; node++) {
        if (!may_be_held_up(frame, node))
            continue;
        Holdup holdup = {.node = node, .figures = frame_figures(frame, own_tasks_of(node))};
        double rate = weigh(&holdup.figures, &holdup.field);
        if (rate > most && displaces(&holdup, rate, waiting)) {
            most = rate;
            best = holdup;
        }
    }
    return best;
}

static const CgroupNode *find_fellow(const Frame *frame, Scope scope, const Holdup *holdup) {
    const CgroupNode *fellow = NULL;
    uint64_t most_ns = holdup->figures.of[holdup->field].value / 4;
    for (const CgroupNode *node = frame->tree.nodes; node < frame->tree.nodes + frame->tree.n_nodes; node++) {
        uint64_t ns = frame_row(frame, node)->own.usage[fields[holdup->field].column];
        if (ns > most_ns && is_workload(node) && !scope_covers(scope, node->path)) {
            most_ns = ns;
            fellow = node;
        }
    }
    return fellow;
}

/* A sample has one function only, so these are functions that a task's own system calls hardly run. */
static const struct {
    const char *kind;
    const char *const *parts;
} softirqs[] = {
    {"network receive", (const char *const[]){"_rcv", "netif_receive", "net_rx_action", "process_backlog", "napi_",
                                              "gro_", "ip_local_deliver", "ip_protocol_deliver", "ip_route_input",
                                              "_lib_lookup", "_enqueue_schedule_skb", NULL}},
    {"block I/O", (const char *const[]){"blk_complete", "blk_done", "blk_update_request", "_end_request", "_endio",
                                        "_end_io", NULL}},
    {"timers", (const char *const[]){"run_timer", "call_timer_fn", "expire_timers", NULL}},
    {"RCU", (const char *const[]){"rcu_core", "rcu_do_batch", "rcu_cblist", NULL}},
    {"load balancing", (const char *const[]){"sched_balance_domains", "rebalance_domains", "nohz_idle_balance", NULL}},
};

static bool has_any_part(const char *symbol, const char *const *parts) {
    while (*parts && !strstr(symbol, *parts))
        parts++;
    return *parts;
}

static const char *find_softirq_kind(const Epoch *epoch, Scope scope) {
    const Table *profile = &epoch->tables[SECTION_PROFILE];
    uint64_t samples[N_ELEMENTS(softirqs)] = {0}, total = 0;
    for (size_t row = 0; row < profile->n_rows; row++) {
        const uint32_t *keys = table_keys(profile, row);
        if (keys[PROFILE_KEY_LEVEL] != CODE_KERNEL || !scope_covers(scope, epoch_text(epoch, keys[PROFILE_KEY_CGROUP])))
            continue;
        for (size_t i = 0; i < N_ELEMENTS(softirqs); i++)
            if (has_any_part(epoch_text(epoch, keys[PROFILE_KEY_SYMBOL]), softirqs[i].parts)) {
                sum_add(&samples[i], table_values(profile, row)[PROFILE_SAMPLES]);
                sum_add(&total, table_values(profile, row)[PROFILE_SAMPLES]);
            }
    }
    for (size_t i = 0; i < N_ELEMENTS(softirqs); i++)
        if (samples[i] >= FEWEST_SAMPLES && samples[i] > total / 4 * 3)
            return softirqs[i].kind;
    return NULL;
}

Holdup holdup_find(const Frame *frame, CgroupSet cgroups, Waiting waiting) {
    Holdup holdup = {.figures = frame_figures(frame, (Scope){cgroups})};
    if (cgroups.n_paths > 0)
        weigh(&holdup.figures, &holdup.field);
    else
        holdup = holdup_of_host(frame, waiting);
    holdup.includes_waiting = holdup.field == NO_FIELD && waiting.is_behind_ksoftirqd &&
                              interrupts_are_notable(&holdup.figures) &&
                              largest_of(&holdup.figures, FIELD_IRQ, FIELD_STOLEN) == FIELD_SOFTIRQ;
    if (holdup.includes_waiting)
        holdup.field = FIELD_SOFTIRQ;
    Scope scope = holdup.node ? own_tasks_of(holdup.node) : (Scope){cgroups};
    if (holdup_is_blocked(&holdup))
        holdup.fellow = find_fellow(frame, scope, &holdup);
    else if (rate_of(&holdup.figures, FIELD_SOFTIRQ) > 0)
        holdup.softirq_kind = find_softirq_kind(frame->epoch, scope);
    return holdup;
}
