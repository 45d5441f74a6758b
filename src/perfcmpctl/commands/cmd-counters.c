#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "perfcmpctl/check/check-run.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/child.h"
#include "perfcmpctl/source.h"
#include "report/status/counters-state.h"

#define METHOD(name) "io.perfcmp.Counters." name

static int call_and_print(Invocation *invocation, const char *method, JsonWriter *parameters, Error *error) {
    AUTO_JSON json_object *reply = NULL;
    int r = source_call(invocation, method, parameters, &reply, error);
    if (r < 0)
        return r;
    json_object *state = json_member(reply, "state", json_type_object);
    if (!state)
        return error_set(error, EBADMSG, "the daemon's reply lacks the state of its counters");
    counters_show(&invocation->output, state, strcmp(method, METHOD("GetState")) == 0);
    return 0;
}

/* The pause lasts as long as the connection, so it ends even if this process is killed. */
static int pause_around(Invocation *invocation, char **command, Error *error) {
    AUTO_JSON json_object *reply = NULL, *reply_after = NULL;
    int r = source_call(invocation, METHOD("Hold"), NULL, &reply, error);
    if (r < 0)
        return r;
    int status = child_run(command, error);
    if (status >= 0 && source_call(invocation, METHOD("GetState"), NULL, &reply_after, NULL) < 0)
        log_warning("lost the daemon while the command ran; if it started again, it was counting beside the command");
    return status;
}

static int pause_for(Invocation *invocation, const char *duration, Error *error) {
    CLEANUP(json_writer_clear) JsonWriter parameters = {0};
    int64_t duration_ns = 0;
    Error cause;
    if (duration && duration_parse(duration, &duration_ns, &cause) < 0)
        return usage_error(invocation, error, "%s; a command to run goes after --", cause.message);
    if (duration && duration_ns < NS_PER_MS)
        return usage_error(invocation, error, "a pause lasts at least 1ms; without a duration it lasts until `resume`");
    if (duration)
        json_add_i64(&parameters, "duration_ns", duration_ns);
    return call_and_print(invocation, METHOD("Pause"), &parameters, error);
}

static int run(Invocation *invocation, Error *error) {
    char **words = invocation->operands;
    size_t n_words = invocation->n_before_dashes;
    bool has_command = invocation->n_operands > n_words;
    bool is_pause = n_words > 0 && strcmp(words[0], "pause") == 0;
    bool is_check = n_words > 0 && strcmp(words[0], "check") == 0;

    if (n_words > 0 && !is_pause && !is_check && strcmp(words[0], "resume") != 0)
        return usage_error(invocation, error, "expected check, pause or resume, not '%s'", words[0]);
    if (has_command && (!is_pause || n_words > 1))
        return usage_error(invocation, error, "a command goes with `pause` alone, which then lasts until it ends");
    if (n_words > (is_pause ? 2U : 1U))
        return usage_error(invocation, error, "too many words at '%s'; a command to run goes after `pause --`",
                           words[is_pause ? 2 : 1]);

    if (is_check)
        return check_run(invocation, error);
    if (has_command)
        return pause_around(invocation, words + n_words, error);
    if (is_pause)
        return pause_for(invocation, n_words > 1 ? words[1] : NULL, error);
    return call_and_print(invocation, n_words ? METHOD("Resume") : METHOD("GetState"), NULL, error);
}

const Command counters_command = {
    .name = "counters",
    .operands = "[check | pause [DURATION] | pause -- COMMAND... | resume]",
    .summary = "Show what the daemon counts, check it on this CPU, or lend out the PMU",
    .examples = "  perfcmpctl counters\n"
                "  sudo perfcmpctl counters check\n"
                "  perfcmpctl counters pause 10m\n"
                "  perfcmpctl counters pause -- perf stat -d ./benchmark\n"
                "  perfcmpctl counters resume\n",
    .takes = TAKES_JSON,
    .run = run,
};
