#include "alert/subjects.h"

#include <math.h>

#include "base/array.h"

#define N_EPOCHS_REMEMBERED 300
#define N_EPOCHS_TO_HALVE_HIGHEST 3600
#define FEWEST_SWEPT 256
#define STEPS_BETWEEN_SWEEPS 16
/* Room for absent subjects, besides as many as are present. */
#define SPARE_ROOM 3072
/* How many steps an absent subject is kept for, while there is room. */
#define PATIENCE 86400
/* Those without a baseline go far sooner, so that a stream of short-lived cgroups cannot push the others out. */
#define UNARMED_PATIENCE_DIVISOR 1024

/* Keeps the noise of values far below the rule's threshold out of the spread. */
static double log_offset(const Rule *rule) {
    return fmax(rule->threshold, 1);
}

void baseline_learn(Baseline *baseline, const Rule *rule, double value, double cpu_time, uint64_t n_epochs) {
    sum_add(&baseline->n_epochs, n_epochs);
    double share = fmin((double)n_epochs / fmin((double)baseline->n_epochs, N_EPOCHS_REMEMBERED), 1);
    double deviation = log(value + log_offset(rule)) - baseline->log_mean;
    baseline->mean += share * (value - baseline->mean);
    baseline->cpu_time_mean += share * (cpu_time - baseline->cpu_time_mean);
    baseline->highest = fmax(baseline->highest * exp2(-(double)n_epochs / N_EPOCHS_TO_HALVE_HIGHEST), value);
    baseline->log_mean += share * deviation;
    baseline->log_variance = (1 - share) * (baseline->log_variance + share * deviation * deviation);
}

double baseline_threshold(const Baseline *baseline, const Rule *rule) {
    if (rule->spike == 0)
        return rule->threshold;
    if (baseline->n_epochs < N_EPOCHS_TO_ARM)
        return INFINITY;
    double beyond_spread = exp(baseline->log_mean + rule->deviations * sqrt(baseline->log_variance)) - log_offset(rule);
    /* A load that is either idle or busy has so wide a spread that nothing could ever lie beyond it. */
    double beyond_all_seen = rule->spike * baseline->highest;
    return fmax(fmax(rule->threshold, rule->spike * baseline->mean), fmin(beyond_spread, beyond_all_seen));
}

int subjects_init(Subjects *subjects) {
    *subjects = (Subjects){.sweep_at_count = FEWEST_SWEPT};
    if (ARRAY_RESERVE(subjects->items, subjects->capacity, 1) < 0)
        return -ENOMEM;
    subjects->items[SUBJECT_HOST] = (Subject){0};
    return 0;
}

void subjects_clear(Subjects *subjects) {
    names_clear(&subjects->keys);
    free(subjects->items);
    free(subjects->of_nodes.items);
    *subjects = (Subjects){0};
}

int subjects_get(Subjects *subjects, const char *key, Name *ret) {
    if (names_find(&subjects->keys, key, ret))
        return 0;
    size_t count = names_count(&subjects->keys);
    if (count >= SUBJECT_LIMIT)
        return -ENOSPC;
    if (ARRAY_RESERVE(subjects->items, subjects->capacity, count + 1) < 0 || names_add(&subjects->keys, key, ret) < 0)
        return -ENOMEM;
    subjects->items[*ret] = (Subject){0};
    return 0;
}

Name subjects_find_node(Subjects *subjects, const CgroupTree *tree, const CgroupNode *node) {
    subjects->of_nodes.n = subjects->generation == tree->paths.generation ? subjects->of_nodes.n : 0;
    subjects->generation = tree->paths.generation;
    KnownSubject spare = {0};
    while (subjects->of_nodes.n <= node->name && ARRAY_APPEND(subjects->of_nodes, spare) >= 0)
        continue;
    KnownSubject *known = node->name < subjects->of_nodes.n ? &subjects->of_nodes.items[node->name] : &spare;
    if (known->key != cgroup_key(node))
        known->key = names_find(&subjects->keys, cgroup_key(node), &known->name) ? cgroup_key(node) : NULL;
    return known->key ? known->name : SUBJECT_HOST;
}

static bool is_kept(const Subject *subject, uint64_t step, uint64_t patience) {
    if (subject->baseline.n_epochs < N_EPOCHS_TO_ARM)
        patience = patience / UNARMED_PATIENCE_DIVISOR + 1;
    return subject->course || step - subject->last_step <= patience;
}

static size_t count_kept(const Subjects *subjects, uint64_t step, uint64_t patience) {
    size_t n_kept = 0;
    for (Name name = 1; name < names_count(&subjects->keys); name++)
        n_kept += is_kept(&subjects->items[name], step, patience);
    return n_kept;
}

int subjects_sweep(Subjects *subjects, uint64_t step) {
    if (names_count(&subjects->keys) < subjects->sweep_at_count || step - subjects->swept_step < STEPS_BETWEEN_SWEEPS)
        return 0;
    size_t room = MIN(2 * count_kept(subjects, step, 1) + SPARE_ROOM, (size_t)SUBJECT_LIMIT * 3 / 4);
    uint64_t patience = PATIENCE;
    while (patience > 1 && count_kept(subjects, step, patience) > room)
        patience /= 2;

    CLEANUP(subjects_clear) Subjects kept = {0};
    if (subjects_init(&kept) < 0)
        return -ENOMEM;
    kept.items[SUBJECT_HOST] = subjects->items[SUBJECT_HOST];
    for (Name name = 1, renamed; name < names_count(&subjects->keys); name++) {
        if (!is_kept(&subjects->items[name], step, patience))
            continue;
        if (subjects_get(&kept, names_text(&subjects->keys, name), &renamed) < 0)
            return -ENOMEM;
        kept.items[renamed] = subjects->items[name];
    }
    kept.swept_step = step;
    kept.sweep_at_count = MIN(MAX(2 * names_count(&kept.keys), (size_t)FEWEST_SWEPT), room / 6 * 7);

    Subjects old = *subjects;
    *subjects = kept;
    kept = old;
    return 0;
}
