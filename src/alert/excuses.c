#include "alert/excuses.h"

#include <math.h>
#include <string.h>

#include "analysis/change.h"
#include "base/clock.h"
#include "model/section-threads.h"

/* Two equals on one CPU each wait for as long as they run. */
#define FAIR_WAIT_PER_CPU_TIME 1.5
#define LEAD_OF_A_RESIDENT 5
#define LONGEST_LEAD 300

void resident_learn(Resident *resident, uint32_t main_waiter) {
    if (main_waiter == 0)
        return;
    if (resident->lead == 0)
        resident->hash = main_waiter;
    if (resident->hash != main_waiter)
        resident->lead--;
    else if (resident->lead < LONGEST_LEAD)
        resident->lead++;
}

static double usual_cpu_time(const Baseline *baseline) {
    return baseline->n_epochs < N_EPOCHS_TO_ARM ? 0 : baseline->cpu_time_mean;
}

bool is_newcomer(const Baseline *baseline, double cpu_time) {
    return level_rose(usual_cpu_time(baseline), cpu_time, fields[FIELD_CPU_TIME].least);
}

/* What is known of a cgroup's own tasks while the epoch's threads are read. */
typedef struct Tenants {
    const Subject *subject; /* NULL if it has none */
    /* Nothing tells what is usual in it, though it is not new. Any of its programs may be a victim of another. */
    bool is_opaque;
    uint64_t longest_ns;
    /* The resident's waiting within the cgroup. */
    uint64_t behind_itself_ns;
    uint64_t behind_others_ns;
} Tenants;

/* On a crowded host a quiet service's threads may never have been named. Then any program may be the resident. */
static bool may_be_resident(const Subject *subject, uint32_t hash) {
    if (subject && subject->resident.lead >= LEAD_OF_A_RESIDENT)
        return subject->resident.hash == hash;
    return subject && subject->resident.hash == 0 && subject->baseline.n_epochs >= N_EPOCHS_TO_ARM;
}

static void read_threads(const Frame *frame, Tenants *all_tenants, Excuses *excuses) {
    const Table *table = &frame->epoch->tables[SECTION_THREADS];
    for (size_t row = 0; row < table->n_rows; row++) {
        const uint32_t *keys = table_keys(table, row);
        const CgroupNode *node = cgroup_tree_find_name(&frame->tree, frame->epoch, keys[THREADS_KEY_VICTIM]);
        const char *process = epoch_text(frame->epoch, keys[THREADS_KEY_VICTIM_PROCESS]);
        if (!node || !*process || strcmp(process, THREAD_OTHER) == 0)
            continue;
        Tenants *tenants = &all_tenants[cgroup_number(&frame->tree, node)];
        uint64_t ns = table_values(table, row)[THREADS_NS];
        uint32_t hash = hash_bytes(process, strlen(process)) | 1;
        if (ns > tenants->longest_ns) {
            tenants->longest_ns = ns;
            excuses[cgroup_number(&frame->tree, node)].main_waiter = hash;
        }
        const char *holder = epoch_text(frame->epoch, keys[THREADS_KEY_CULPRIT_PROCESS]);
        if (keys[THREADS_KEY_KIND] == BLAME_HELD && keys[THREADS_KEY_CULPRIT] == keys[THREADS_KEY_VICTIM] && *holder &&
            strcmp(holder, THREAD_OTHER) != 0 && (tenants->is_opaque || may_be_resident(tenants->subject, hash)))
            sum_add(strcmp(holder, process) == 0 ? &tenants->behind_itself_ns : &tenants->behind_others_ns, ns);
    }
}

static Excuse excuse_of(const Sums *own, const Tenants *tenants, double seconds) {
    uint64_t self_ns = own->causes[CAUSE_SELF];
    if (tenants->is_opaque || tenants->behind_others_ns > tenants->behind_itself_ns)
        self_ns -= MIN(self_ns, tenants->behind_others_ns);
    uint64_t background_ns = own->usage[USAGE_BACKGROUND_WAIT_NS];
    Excuse excuse = {(double)MAX(self_ns, background_ns) / seconds};

    const Baseline *baseline = tenants->subject ? &tenants->subject->baseline : &(Baseline){0};
    double cpu_time = (double)own->usage[USAGE_CPU_TIME_NS] / seconds;
    if (background_ns <= self_ns && !tenants->is_opaque && is_newcomer(baseline, cpu_time))
        excuse.passing = fmin((double)own->causes[CAUSE_NEIGHBOUR] / seconds,
                              FAIR_WAIT_PER_CPU_TIME * (cpu_time - usual_cpu_time(baseline)));
    return excuse;
}

static void excuse_add(Excuse *into, Excuse more) {
    into->lasting += more.lasting;
    into->passing += more.passing;
}

Excuses *excuses_find(const Frame *frame, Subjects *subjects, const Rule *rule) {
    const CgroupTree *tree = &frame->tree;
    AUTO_FREE Excuses *excuses = calloc(tree->n_nodes + 1, sizeof *excuses);
    AUTO_FREE Tenants *tenants = calloc(tree->n_nodes + 1, sizeof *tenants);
    double seconds = (double)frame->epoch->tables[SECTION_CGROUPS].covered_ns / NS_PER_SECOND;
    if (!excuses || !tenants)
        return NULL;
    for (size_t i = 0; i < tree->n_nodes; i++) {
        Name name = subjects_find_node(subjects, tree, &tree->nodes[i]);
        if (name != SUBJECT_HOST)
            tenants[i].subject = &subjects->items[name];
        /* The root and cgroups outside the rule are no subjects however old they are. */
        tenants[i].is_opaque =
            tenants[i].subject ? tenants[i].subject->is_resumed : !tree->nodes[i].parent || *rule->cgroup;
    }
    read_threads(frame, tenants, excuses);

    for (size_t i = tree->n_nodes; seconds > 0 && i-- > 0;) {
        const CgroupNode *node = &tree->nodes[i];
        const Sums *own = &frame->rows[i].own;
        /* Within a pool, it is neighbours that wait behind each other. */
        Excuse excuse = excuses[i].own = node->is_pool
                                             ? (Excuse){(double)own->usage[USAGE_BACKGROUND_WAIT_NS] / seconds}
                                             : excuse_of(own, &tenants[i], seconds);
        excuses[i].is_nearly_all =
            (excuse.lasting + excuse.passing) * seconds > 0.75 * (double)own->usage[USAGE_RUN_DELAY_NS];
        excuse_add(&excuses[i].total, excuse);
        if (node->parent)
            excuse_add(&excuses[cgroup_number(tree, node->parent)].total, excuses[i].total);
    }
    return TAKE_PTR(excuses);
}
