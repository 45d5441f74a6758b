#include "collect/switch/switch-threads.h"

#include <string.h>

#include "base/clock.h"
#include "model/section-threads.h"

/* A task can be given an empty name, and that is not the idle task's. */
static int add_name(Epoch *epoch, const char name[THREAD_NAME_SIZE], Name *ret) {
    char text[THREAD_NAME_SIZE + 1] = "";
    memcpy(text, name, THREAD_NAME_SIZE);
    return names_add_raw(&epoch->names, *text ? text : "(unnamed)", ret);
}

/* Fills three keys: the cgroup, the process and the thread. The idle task leaves them empty. */
static int name_thread(Cgroups *cgroups, Epoch *epoch, const struct switch_thread *thread, uint32_t *keys) {
    if (thread->cgroup &&
        (cgroups_name(cgroups, epoch, thread->cgroup, &keys[0]) < 0 || add_name(epoch, thread->process, &keys[1]) < 0 ||
         add_name(epoch, thread->name, &keys[2]) < 0))
        return -ENOMEM;
    return 0;
}

static int name_culprit(Cgroups *cgroups, Epoch *epoch, const struct thread_pair *pair, uint32_t *keys) {
    const struct switch_thread *culprit = &pair->culprit;
    switch (pair->row.tag) {
    case THREAD_PAIR_HELD:
        keys[THREADS_KEY_KIND] = culprit->cgroup ? BLAME_HELD : BLAME_IDLE;
        if (culprit->cgroup && names_add(&epoch->names, policy_name(culprit->policy), &keys[THREADS_KEY_POLICY]) < 0)
            return -ENOMEM;
        return name_thread(cgroups, epoch, culprit, &keys[THREADS_KEY_CULPRIT]);
    case THREAD_PAIR_THROTTLED:
        keys[THREADS_KEY_KIND] = BLAME_THROTTLED;
        uint64_t owner = cgroups_limit_owner(cgroups, culprit->cgroup);
        return owner ? cgroups_name(cgroups, epoch, owner, &keys[THREADS_KEY_CULPRIT]) : 0;
    case THREAD_PAIR_DEADLINE:
        keys[THREADS_KEY_KIND] = BLAME_THROTTLED;
        return names_add(&epoch->names, CULPRIT_DEADLINE, &keys[THREADS_KEY_CULPRIT]);
    default:
        keys[THREADS_KEY_KIND] = BLAME_UNATTRIBUTED;
        return 0;
    }
}

static int add_pair(Cgroups *cgroups, Epoch *epoch, const struct thread_pair *pair) {
    uint32_t keys[N_THREADS_KEYS] = {0};
    if (name_thread(cgroups, epoch, &pair->victim, &keys[THREADS_KEY_VICTIM]) < 0 ||
        name_culprit(cgroups, epoch, pair, keys) < 0)
        return -ENOMEM;
    return table_merge_row(&epoch->tables[SECTION_THREADS], keys, &(uint64_t){pair->ns});
}

static int add_wait(Cgroups *cgroups, Epoch *epoch, uint32_t cpu, int64_t wall_offset_ns,
                    const struct longest_wait *wait) {
    Table *table = &epoch->tables[SECTION_LONGEST_WAITS];
    uint64_t start_ns = wait->start_ns + (uint64_t)wall_offset_ns, throttled_ns = MIN(wait->throttled_ns, wait->ns);
    uint32_t keys[N_LONGEST_KEYS] = {[LONGEST_KEY_CPU] = cpu, [LONGEST_KEY_SERIAL] = (uint32_t)(start_ns / NS_PER_MS)};
    if (name_thread(cgroups, epoch, &wait->thread, &keys[LONGEST_KEY_CGROUP]) < 0 ||
        table_merge_row(table, keys, (uint64_t[N_LONGEST_VALUES]){wait->ns, start_ns, throttled_ns}) < 0)
        return -ENOMEM;

    /* Short turns are estimates, which can come to more than the wait. */
    const struct wait_turn *end = wait->turns + MIN(wait->n_turns, (uint64_t)LONGEST_WAIT_TURNS);
    double held_ns = (double)(wait->ns - throttled_ns), turns_ns = 0;
    for (const struct wait_turn *turn = wait->turns; turn < end; turn++)
        turns_ns += (double)turn->ns;
    for (const struct wait_turn *turn = wait->turns; turn < end; turn++) {
        keys[LONGEST_KEY_TURN]++;
        memset(&keys[LONGEST_KEY_CULPRIT], 0, (N_LONGEST_KEYS - LONGEST_KEY_CULPRIT) * sizeof *keys);
        uint64_t ns = turns_ns > held_ns ? (uint64_t)((double)turn->ns * held_ns / turns_ns) : turn->ns;
        if (name_thread(cgroups, epoch, &turn->thread, &keys[LONGEST_KEY_CULPRIT]) < 0 ||
            table_merge_row(table, keys, (uint64_t[N_LONGEST_VALUES]){ns}) < 0)
            return -ENOMEM;
    }
    return 0;
}

int switch_threads_add(const SwitchTables *tables, uint32_t cpu, unsigned half, int64_t wall_offset_ns,
                       Cgroups *cgroups, Epoch *epoch) {
    const struct table *table = switch_table(tables, cpu, half, TABLE_THREADS);
    const struct thread_pair *pairs = switch_table_rows(tables, table, TABLE_THREADS);
    for (size_t slot = 0; slot < table->n_used; slot++)
        if (add_pair(cgroups, epoch, &pairs[slot]) < 0)
            return -ENOMEM;

    table = switch_table(tables, cpu, half, TABLE_LONGEST);
    const struct longest_wait *waits = switch_table_rows(tables, table, TABLE_LONGEST);
    for (size_t slot = 0; slot < table->n_used; slot++)
        if (add_wait(cgroups, epoch, cpu, wall_offset_ns, &waits[slot]) < 0)
            return -ENOMEM;
    return 0;
}
