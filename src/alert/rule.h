/* Alert rules, and the settings that they are read from. */
#pragma once

#include "analysis/frame.h"
#include "base/settings.h"

#define RULE_LIMIT 32
#define N_BUILT_IN_RULES 3
#define RULE_NAME_LIMIT 64
#define RULE_PATTERN_LIMIT 512
#define ANY_CAUSE N_CAUSE_KINDS

extern const SettingsSection alert_settings;
extern const SettingsSection rule_settings;

typedef struct Rule {
    char name[RULE_NAME_LIMIT + 1];
    char cgroup[RULE_PATTERN_LIMIT + 1]; /* as for --cgroup; empty for the host and every cgroup */
    bool built_in;
    Field field;
    CauseKind cause; /* the part of run delay that counts, or ANY_CAUSE */
    /* A value is too high if it passes all three bars. The last two are 0 in a rule that needs no baseline. */
    double threshold;
    double spike;      /* times the baseline */
    double deviations; /* of the baseline's own spread */
    /* For how long; one of the two is 0. */
    uint64_t n_epochs;
    int64_t duration_ns;
    /* When a spike that does not end becomes the new baseline; 0 for never. */
    int64_t relearn_ns;
    int64_t calm_ns; /* that resolves an incident */
} Rule;

typedef struct Rules {
    Rule items[RULE_LIMIT + N_BUILT_IN_RULES];
    size_t n_items;
} Rules;

/* The built-in rules that are on, the gravest first, then the user's. */
MUST_CHECK int rules_load(const Settings *settings, Rules *ret, Error *error);

/* Whether a cgroup is judged without its descendants. */
static inline bool rule_is_of_own_tasks(const Rule *rule) {
    return rule->field == FIELD_STARVING || (rule->built_in && rule->field == FIELD_LONGEST);
}

/* Whether blame tells who is behind its metric. */
static inline bool rule_is_of_waiting(const Rule *rule) {
    return rule->field == FIELD_RUN_DELAY || rule->field == FIELD_THROTTLED || fields[rule->field].unit == UNIT_WAIT;
}

/* Epochs end a little early or late, which must not cost a whole one more. */
static inline bool epochs_last_for(const EpochHeader *epochs, int64_t ns) {
    return (double)epochs->covered_ns >= 0.98 * (double)ns;
}

/* Whether so many epochs in a row above the threshold break it. */
static inline bool rule_is_broken_by(const Rule *rule, const EpochHeader *streak) {
    return streak->n_epochs > 0 && streak->n_epochs >= rule->n_epochs && epochs_last_for(streak, rule->duration_ns);
}

bool rule_equal(const Rule *a, const Rule *b);
