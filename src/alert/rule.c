#include "alert/rule.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define SPIKE_RULE_NAME "run_delay"
#define STARVING_RULE_NAME "starving"
#define TAIL_RULE_NAME "long_waits"
#define N_EPOCHS_OF_A_TAIL 5
#define BUILT_IN_DEVIATIONS 6
/* The probe lists no shorter wait in progress. */
#define SHORTEST_STARVING_NS (250 * NS_PER_MS)

enum {
    ALERT_ENABLED,
    ALERT_CGROUP,
    ALERT_FLOOR,
    ALERT_SPIKE,
    ALERT_DURATION,
    ALERT_STARVING,
    ALERT_TAIL,
    ALERT_CALM,
    ALERT_RELEARN,
    N_ALERT_SETTINGS,
};

enum {
    RULE_METRIC,
    RULE_CGROUP,
    RULE_THRESHOLD,
    RULE_SPIKE,
    RULE_DURATION,
    RULE_CAUSE,
    N_RULE_SETTINGS,
};

static int parse_spike(const char *text, Rule *rule, Error *error) {
    const char *rest = decimal_parse(text, &rule->spike);
    rest = rest ? text_skip_blanks(rest) : NULL;
    if (!rest || !(rule->spike > 1 && rule->spike <= 1e6) || (*rest && strcasecmp(rest, "x") != 0))
        return error_set(error, EINVAL, "'%.100s' is not a spike factor; write a number above 1, like 4 or 2.5", text);
    return 0;
}

static int parse_duration(const char *text, Rule *rule, Error *error) {
    size_t n_digits = strspn(text, "0123456789");
    const char *unit = text + n_digits + strspn(text + n_digits, " \t");
    rule->n_epochs = 0;
    rule->duration_ns = 0;
    if (n_digits > 0 && n_digits < 8 && (strcasecmp(unit, "epoch") == 0 || strcasecmp(unit, "epochs") == 0))
        rule->n_epochs = strtoull(text, NULL, 10);
    else if (*unit && duration_parse(text, &rule->duration_ns, error) == -ENOTUNIQ)
        return -EINVAL;
    if (rule->n_epochs == 0 && rule->duration_ns == 0)
        return error_set(error, EINVAL, "'%.100s' is not a length with a unit; write it like 10s or 3 epochs", text);
    return 0;
}

static int parse_cause(const char *text, Rule *rule, Error *error) {
    rule->cause = strcasecmp(text, "neighbor") == 0 ? CAUSE_NEIGHBOUR : ANY_CAUSE;
    for (CauseKind kind = 0; kind < N_CAUSE_KINDS; kind++)
        if (kind != CAUSE_ASLEEP && strcasecmp(text, cause_kind_names[kind]) == 0)
            rule->cause = kind;
    if (rule->cause == ANY_CAUSE && strcasecmp(text, "any") != 0)
        return error_set(error, EINVAL,
                         "'%.100s' is not a cause; there are any, throttled, self, neighbour, idle and unattributed",
                         text);
    return 0;
}

static int parse_pattern(const char *text, Rule *rule, Error *error) {
    if (strlen(text) > RULE_PATTERN_LIMIT)
        return error_set(error, ENAMETOOLONG, "the cgroup pattern is longer than %d bytes", RULE_PATTERN_LIMIT);
    snprintf(rule->cgroup, sizeof rule->cgroup, "%s", text);
    return 0;
}

static int check_spike(const char *text, Error *error) {
    return parse_spike(text, &(Rule){0}, error);
}

static int check_duration(const char *text, Error *error) {
    return parse_duration(text, &(Rule){0}, error);
}

static int check_cause(const char *text, Error *error) {
    return parse_cause(text, &(Rule){0}, error);
}

static int check_pattern(const char *text, Error *error) {
    return parse_pattern(text, &(Rule){0}, error);
}

static int check_metric(const char *text, Error *error) {
    return field_parse(text, &(Field){0}, error);
}

static int check_floor(const char *text, Error *error) {
    return field_parse_value(FIELD_RUN_DELAY, text, &(double){0}, error);
}

static int check_combination(const Rule *rule, bool has_threshold, Error *error) {
    const FieldInfo *info = &fields[rule->field];
    if (!has_threshold && rule->spike == 0)
        return error_set(error, EINVAL, "a rule needs a threshold, a spike factor or both");
    if (rule->cause != ANY_CAUSE && rule->field != FIELD_RUN_DELAY)
        return error_set(error, EINVAL, "only run_delay has causes, not %s", info->metric);
    if (field_is_host_only(rule->field) && *rule->cgroup)
        return error_set(error, EINVAL, "%s is measured for the host only, not for cgroups", info->metric);
    if (rule->field == FIELD_STARVING && (rule->spike > 0 || rule->threshold < SHORTEST_STARVING_NS))
        return error_set(error, EINVAL, "starving takes a threshold of at least %s, and no spike factor",
                         duration_format(SHORTEST_STARVING_NS).text);
    return 0;
}

static int parse_rule(const SettingsBlock *block, Rule *rule, Error *error) {
    const char *name = settings_label(block);
    if (strlen(name) > RULE_NAME_LIMIT)
        return error_set(error, ENAMETOOLONG, "a rule's name has at most %d bytes", RULE_NAME_LIMIT);
    if (strcmp(name, SPIKE_RULE_NAME) == 0 || strcmp(name, STARVING_RULE_NAME) == 0 ||
        strcmp(name, TAIL_RULE_NAME) == 0)
        return error_set(error, EINVAL, "'%s' is a built-in rule; adjust it in [alerts], or choose another name", name);
    *rule = (Rule){0};
    snprintf(rule->name, sizeof rule->name, "%s", name);

    const char *threshold = setting_text(block, RULE_THRESHOLD), *spike = setting_text(block, RULE_SPIKE);
    int r = field_parse(setting_text(block, RULE_METRIC), &rule->field, error);
    rule->threshold = fields[rule->field].least;
    if (r >= 0 && *threshold)
        r = field_parse_value(rule->field, threshold, &rule->threshold, error);
    if (r >= 0 && *spike)
        r = parse_spike(spike, rule, error);
    if (r >= 0)
        r = parse_pattern(setting_text(block, RULE_CGROUP), rule, error);
    if (r >= 0)
        r = parse_duration(setting_text(block, RULE_DURATION), rule, error);
    if (r >= 0)
        r = parse_cause(setting_text(block, RULE_CAUSE), rule, error);
    return r < 0 ? r : check_combination(rule, *threshold, error);
}

static int check_rule(const SettingsBlock *block, Error *error) {
    return parse_rule(block, &(Rule){0}, error);
}

static const Setting alert_keys[N_ALERT_SETTINGS] = {
    [ALERT_ENABLED] =
        {"enabled", SETTING_BOOL, "yes",
         .help = "Whether the built-in rules run: for starving tasks, for spikes of run delay, and for long waits."},
    [ALERT_CGROUP] = {"cgroup", SETTING_TEXT, "", .check = check_pattern,
                      .help =
                          "Confines them to these cgroups: a path, a glob, a unit or namespace/pod. By default they "
                          "watch the host and every cgroup."},
    [ALERT_FLOOR] = {"floor", SETTING_TEXT, "100ms/s", .check = check_floor,
                     .help = "Less run delay than this is never a spike."},
    [ALERT_SPIKE] = {"spike", SETTING_TEXT, "4", .check = check_spike,
                     .help = "A spike is at least this many times the baseline, and far outside its usual spread."},
    [ALERT_DURATION] = {"duration", SETTING_TEXT, "3 epochs", .check = check_duration,
                        .help = "How long a spike lasts before it fires, in epochs or as a time."},
    [ALERT_STARVING] = {"starving", SETTING_DURATION, "2s", .minimum = SHORTEST_STARVING_NS,
                        .help = "How long an unthrottled task may wait without running."},
    [ALERT_TAIL] = {"long_waits", SETTING_DURATION, "40ms",
                    .help =
                        "A cgroup whose longest wait spikes above this for 5 epochs in a row has an incident. 0 turns "
                        "that rule off."},
    [ALERT_CALM] = {"calm", SETTING_DURATION, "15s", .maximum = NS_PER_HOUR,
                    .help = "An incident of any rule resolves after so much calm, and at least 5 epochs. If its cause "
                            "returns within 20 times as long, it fires again."},
    [ALERT_RELEARN] = {"relearn", SETTING_DURATION, "6h",
                       .help = "A spike of any rule that lasts this long is closed and becomes the new baseline, so "
                               "that it hides no later one. 0 means never."},
};
const SettingsSection alert_settings = {.name = "alerts", .settings = alert_keys, .n_settings = N_ALERT_SETTINGS};

static const Setting rule_keys[N_RULE_SETTINGS] = {
    [RULE_METRIC] = {"metric", SETTING_TEXT, "run_delay", .check = check_metric,
                     .help = "What to watch, such as run_delay, throttled, p99 or steal; see perfcmpctl-alerts(1)."},
    [RULE_CGROUP] = {"cgroup", SETTING_TEXT, "", .check = check_pattern,
                     .help = "A path, a glob, a unit or namespace/pod; each match is judged by itself. By default, the "
                             "host and every cgroup."},
    [RULE_THRESHOLD] = {"threshold", SETTING_TEXT, "",
                        .help = "Fires above this: 200ms/s, 20% of a CPU, 5ms or 500/s."},
    [RULE_SPIKE] = {"spike", SETTING_TEXT, "", .check = check_spike,
                    .help = "Fires above this many times the baseline. With a threshold, both must be passed."},
    [RULE_DURATION] = {"duration", SETTING_TEXT, "3 epochs", .check = check_duration,
                       .help = "For how long, in epochs or as a time."},
    [RULE_CAUSE] = {"cause", SETTING_TEXT, "any", .check = check_cause,
                    .help = "Counts only the run delay that is throttled, self, neighbour, idle or unattributed."},
};
const SettingsSection rule_settings = {
    .name = "rule", .settings = rule_keys, .n_settings = N_RULE_SETTINGS, .labelled = true, .check = check_rule};

static int load_built_in(const SettingsBlock *block, Rules *rules, Error *error) {
    Rule *starving = &rules->items[rules->n_items++], *spike = &rules->items[rules->n_items++];
    *spike = (Rule){SPIKE_RULE_NAME, .built_in = true, .field = FIELD_RUN_DELAY, .cause = ANY_CAUSE,
                    .deviations = BUILT_IN_DEVIATIONS};
    *starving =
        (Rule){STARVING_RULE_NAME, .built_in = true, .field = FIELD_STARVING,
               .cause = ANY_CAUSE, .n_epochs = 1,    .threshold = (double)setting_number(block, ALERT_STARVING)};
    int r = field_parse_value(FIELD_RUN_DELAY, setting_text(block, ALERT_FLOOR), &spike->threshold, error);
    if (r >= 0)
        r = parse_spike(setting_text(block, ALERT_SPIKE), spike, error);
    if (r >= 0)
        r = parse_duration(setting_text(block, ALERT_DURATION), spike, error);
    if (r >= 0)
        r = parse_pattern(setting_text(block, ALERT_CGROUP), spike, error);
    memcpy(starving->cgroup, spike->cgroup, sizeof spike->cgroup);
    if (setting_number(block, ALERT_TAIL) > 0) {
        Rule *tail = &rules->items[rules->n_items++];
        *tail = (Rule){TAIL_RULE_NAME,
                       .built_in = true,
                       .field = FIELD_LONGEST,
                       .cause = ANY_CAUSE,
                       .threshold = (double)setting_number(block, ALERT_TAIL),
                       .spike = spike->spike,
                       .deviations = BUILT_IN_DEVIATIONS,
                       .n_epochs = N_EPOCHS_OF_A_TAIL};
        memcpy(tail->cgroup, spike->cgroup, sizeof spike->cgroup);
    }
    return r;
}

int rules_load(const Settings *settings, Rules *ret, Error *error) {
    const SettingsBlock *alerts = settings_block(settings, &alert_settings);
    ret->n_items = 0;
    int r = setting_number(alerts, ALERT_ENABLED) ? load_built_in(alerts, ret, error) : 0;

    size_t limit = ret->n_items + RULE_LIMIT;
    for (const SettingsBlock *block = NULL; r >= 0 && (block = settings_next_block(settings, &rule_settings, block));)
        r = ret->n_items < limit ? parse_rule(block, &ret->items[ret->n_items++], error)
                                 : error_set(error, E2BIG, "there are more than %d alert rules", RULE_LIMIT);
    for (size_t i = 0; i < ret->n_items; i++) {
        ret->items[i].calm_ns = (int64_t)setting_number(alerts, ALERT_CALM);
        if (ret->items[i].spike > 0)
            ret->items[i].relearn_ns = (int64_t)setting_number(alerts, ALERT_RELEARN);
    }
    return r;
}

bool rule_equal(const Rule *a, const Rule *b) {
    return strcmp(a->name, b->name) == 0 && strcmp(a->cgroup, b->cgroup) == 0 && a->field == b->field &&
           a->cause == b->cause && a->threshold == b->threshold && a->spike == b->spike &&
           a->deviations == b->deviations && a->n_epochs == b->n_epochs && a->duration_ns == b->duration_ns &&
           a->relearn_ns == b->relearn_ns && a->calm_ns == b->calm_ns;
}
