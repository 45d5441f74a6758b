#include "perfcmpctl/commands.h"
#include "perfcmpctl/source.h"
#include "report/status/status.h"
#include "wire/history-json.h"

static int run(Invocation *invocation, Error *error) {
    AUTO_JSON json_object *status = NULL;
    int r = source_connect(invocation, VARLINK_PROMPT_NS, error);
    if (r >= 0)
        r = source_call(invocation, RECORDER ".GetStatus", NULL, &status, error);
    if (r >= 0)
        status_show(&invocation->output, status);
    return r;
}

const Command status_command = {
    .name = "status",
    .summary = "Show the daemon's health and own cost, and why anything is not measured",
    .examples = "  perfcmpctl status\n"
                "  perfcmpctl status --json\n",
    .takes = TAKES_JSON | TAKES_CSV,
    .run = run,
};
