/* What one rule remembers of the host and of each workload: what is usual for it, and whether it is above that. */
#pragma once

#include "alert/rule.h"

#define SUBJECT_LIMIT 32768
#define N_EPOCHS_TO_ARM 30
#define SUBJECT_HOST NAME_EMPTY

/* Moving averages over the epochs in which the subject ran. The spread is of logarithms, as waiting is skewed. */
typedef struct Baseline {
    uint64_t n_epochs;
    double mean;
    double log_mean;
    double log_variance;
    double cpu_time_mean;
    double highest; /* fading slowly */
} Baseline;

void baseline_learn(Baseline *baseline, const Rule *rule, double value, double cpu_time, uint64_t n_epochs);

/* The value above which the rule is broken; INFINITY until a rule that needs a baseline has one. */
double baseline_threshold(const Baseline *baseline, const Rule *rule);

/* The program that most often waited most while all was well, by a majority vote. */
typedef struct Resident {
    uint32_t hash; /* of its process's name */
    uint32_t lead;
} Resident;

typedef struct Subject {
    Baseline baseline;
    Resident resident;
    uint64_t last_step; /* in which it was seen */
    size_t worst;       /* its reading in that step: that of the worst of the workload's cgroups */
    /* These stand still from the first epoch above the threshold until it is below again or its incident ends. */
    double threshold;
    double usual;
    /* The epochs in a row that were above the threshold. */
    EpochHeader streak;
    uint64_t silenced_step; /* the last in which another rule's incident told of that streak, or 0 */
    bool is_resumed;        /* an earlier run saw its incident begin, so what is usual for it is not known */
    struct Course *course;  /* of its incident, or NULL */
    uint64_t heated_step;   /* the last in which it kept that going; 0 if an earlier run saw it */
} Subject;

typedef struct KnownSubject {
    const char *key;
    Name name;
} KnownSubject;

/* Subjects are known by the Name of their key. A zeroed Subjects needs subjects_init(). */
typedef struct Subjects {
    Names keys;
    Subject *items;
    size_t capacity;
    size_t sweep_at_count;
    uint64_t swept_step;
    /* By the Name of a node's path, while the tree's paths are of this generation. */
    ARRAY_OF(KnownSubject) of_nodes;
    uint64_t generation;
} Subjects;

MUST_CHECK int subjects_init(Subjects *subjects);
void subjects_clear(Subjects *subjects);

/* Finds or adds one. Returns 0, -ENOSPC at SUBJECT_LIMIT, or -ENOMEM. */
MUST_CHECK int subjects_get(Subjects *subjects, const char *key, Name *ret);

/* The subject of a node's cgroup_key(), or SUBJECT_HOST if it has none yet. Quick for a tree that is kept up to date.
 */
Name subjects_find_node(Subjects *subjects, const CgroupTree *tree, const CgroupNode *node);

/* Now and then, forgets those that were not seen for long, and renumbers the rest. Returns 0 or -ENOMEM. */
MUST_CHECK int subjects_sweep(Subjects *subjects, uint64_t step);
