/* perfcmpctl alerts: lists incidents, replays rules over history, or follows the daemon and runs hooks. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "alert/replay.h"
#include "base/file.h"
#include "output/window-heading.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/hooks/alerts-follow.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/alerts/incidents.h"

#define RETRY_LIMIT 100

static void keep_overlapping(Incidents *incidents, const EpochHeader *bounds) {
    size_t n_kept = 0;
    for (size_t i = 0; i < incidents->n_items; i++) {
        Incident *incident = &incidents->items[i].incident;
        if (incident_overlaps(incident, bounds))
            incidents->items[n_kept++] = incidents->items[i];
        else
            incident_clear(incident);
    }
    incidents->n_items = n_kept;
}

/* `replayed` is NULL for the incidents that really were raised. */
static int show(Invocation *invocation, const Incidents *incidents, const Window *replayed) {
    Output *out = output_begin(invocation);
    if (replayed)
        output_window(out, "window", "Replayed", replayed);
    incidents_show(out, incidents);
    AUTO_FREE char *source = source_words(out, invocation->input, &out->failed);
    if (incidents->n_items == 0)
        output_text(out, replayed ? "No rule would have fired.\n" : "No incidents.\n");
    else if (out->style->width > 0 && !replayed && source)
        output_text(out, "\n`perfcmpctl why --incident %" PRIu64 "%s` explains the last.\n",
                    incidents->items[incidents->n_items - 1].incident.id, source);
    return 0;
}

static int list(Invocation *invocation, Error *error) {
    History *history;
    CLEANUP(incidents_clear) Incidents incidents = {0};
    CLEANUP(window_clear) Window window = {0};
    int r = source_history(invocation, &history, error);
    if (r >= 0)
        r = history->incidents(history, 0, incidents_note, &incidents, error);
    if (r >= 0 && window_options_given(&invocation->window))
        r = source_window(invocation, 0, &window, error);
    if (r < 0)
        return r;
    if (window.sum)
        keep_overlapping(&incidents, &window.sum->header);
    return show(invocation, &incidents, NULL);
}

static int read_rules(const Invocation *invocation, Rules *ret, Error *error) {
    static const SettingsSection *const sections[] = {&alert_settings, &rule_settings, NULL};
    const char *given = option_value(invocation, "config"), *path = given ? given : DEFAULT_CONFIG_PATH;
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = file_read(AT_FDCWD, path, SETTINGS_SIZE_LIMIT, &text, error);
    if (r < 0 && (given || r != -ENOENT))
        return r;
    CLEANUP(settings_freep) Settings *settings = NULL;
    r = settings_parse(text.data ? text.data : "", text.size, path, sections, SETTINGS_SKIP_OTHERS, &settings, error);
    return r < 0 ? r : rules_load(settings, ret, error);
}

static int test(Invocation *invocation, Error *error) {
    Rules rules;
    int r = read_rules(invocation, &rules, error);
    if (r < 0)
        return r;
    if (!window_options_given(&invocation->window) && !invocation->input)
        invocation->window.last = "1h";
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(incidents_clear) Incidents incidents = {0};
    r = source_window(invocation, 0, &window, error);
    if (r >= 0)
        r = alerts_replay(window.history, &window.sum->header, &rules, &incidents, error);
    if (r < 0)
        return r;
    keep_overlapping(&incidents, &window.sum->header);
    return show(invocation, &incidents, &window);
}

static int follow(Invocation *invocation, Error *error) {
    if (invocation->input || window_options_given(&invocation->window) || invocation->output.format == OUTPUT_CSV)
        return usage_error(invocation, error,
                           "--follow watches the daemon from now on; it takes no file, window or --csv");
    HookOptions hooks = {option_value(invocation, "hooks"), .timeout_ns = 10 * NS_PER_SECOND,
                         .retry_for_ns = NS_PER_DAY, .n_retries = UINT64_MAX, .n_jobs = 4};
    int r = option_duration(invocation, "timeout", &hooks.timeout_ns, error);
    if (r >= 0)
        r = option_duration(invocation, "retry-for", &hooks.retry_for_ns, error);
    if (r >= 0)
        r = option_number(invocation, "retries", 0, RETRY_LIMIT, &hooks.n_retries, error);
    if (r >= 0)
        r = option_number(invocation, "jobs", 1, HOOK_LIMIT, &hooks.n_jobs, error);
    return r < 0 ? r : alerts_follow(invocation, &hooks, option_value(invocation, "cursor"), error);
}

static int check_usage(Invocation *invocation, bool testing, Error *error) {
    static const char *const needs[][2] = {{"hooks", "follow"},    {"cursor", "follow"}, {"timeout", "hooks"},
                                           {"retry-for", "hooks"}, {"retries", "hooks"}, {"jobs", "hooks"}};
    if (invocation->n_operands > (size_t)testing)
        return usage_error(invocation, error, "alerts takes `test` or nothing, not '%s'",
                           invocation->operands[testing]);
    if (testing ? option_given(invocation, "follow") : option_given(invocation, "config"))
        return usage_error(invocation, error, "%s",
                           testing ? "`alerts test` cannot --follow" : "--config goes with `alerts test`");
    for (size_t i = 0; i < N_ELEMENTS(needs); i++)
        if (option_given(invocation, needs[i][0]) && !option_given(invocation, needs[i][1]))
            return usage_error(invocation, error, "--%s goes with --%s", needs[i][0], needs[i][1]);
    return 0;
}

static int run(Invocation *invocation, Error *error) {
    bool testing = invocation->n_operands > 0 && strcmp(invocation->operands[0], "test") == 0;
    int r = check_usage(invocation, testing, error);
    if (r < 0)
        return r;
    if (testing)
        return test(invocation, error);
    return option_given(invocation, "follow") ? follow(invocation, error) : list(invocation, error);
}

const Command alerts_command = {
    .name = "alerts",
    .operands = "[test]",
    .summary = "List incidents, try rules on history, or run hooks on new incidents",
    .examples = "  perfcmpctl alerts\n"
                "  perfcmpctl alerts test --config new.conf --last 1d\n"
                "  perfcmpctl alerts --follow --hooks /etc/perfcmp/hooks.d\n",
    .takes = TAKES_QUERY,
    .options =
        (const Option[]){
            {"config", 0, "FILE", "with test: take the rules from FILE (" DEFAULT_CONFIG_PATH ")"},
            {"follow", 'f', NULL, "wait for incidents and print each change of state"},
            {"hooks", 0, "DIR", "with --follow: run each executable in DIR on each of them"},
            {"timeout", 0, "D", "end a hook after this long (10s)"},
            {"retry-for", 0, "D", "keep trying a failed hook for this long (1d)"},
            {"retries", 0, "N", "but at most N more times"},
            {"jobs", 0, "N", "run at most N hooks at once (4)"},
            {"cursor", 0, "FILE", "remember in FILE what was delivered"},
            {0},
        },
    .run = run,
};
