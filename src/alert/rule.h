/* Alert rules, and the settings that they are read from. */
#pragma once

#include "analysis/frame.h"
#include "base/settings.h"

#define RULE_LIMIT 32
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
} Rule;

typedef struct Rules {
    Rule items[RULE_LIMIT + 2];
    size_t n_items;
} Rules;

/* The built-in rules that are on, then the user's. */
MUST_CHECK int rules_load(const Settings *settings, Rules *ret, Error *error);

bool rule_equal(const Rule *a, const Rule *b);
