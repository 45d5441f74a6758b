#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "perfcmpctl/source.h"
#include "render/status.h"
#include "wire/history-json.h"

static int run(Invocation *invocation, Error *error) {
    VarlinkClient *daemon;
    AUTO_JSON json_object *status = NULL;
    int r = source_daemon_within(invocation, VARLINK_PROMPT_NS, &daemon, error);
    if (r >= 0)
        r = varlink_call(daemon, RECORDER ".GetStatus", NULL, &status, error);
    if (r < 0)
        return r;

    if (invocation->format == OUTPUT_JSON)
        return output_json(&(JsonWriter){.open = {TAKE_PTR(status)}}, error);
    if (invocation->format == OUTPUT_CSV)
        status_print_csv(status, stdout);
    else
        status_print(status, output_style(), stdout);
    return 0;
}

const Command status_command = {
    .name = "status",
    .summary = "Show the daemon's health and own cost, and why anything is not measured",
    .examples = "  perfcmpctl status\n"
                "  perfcmpctl status --json\n",
    .takes = TAKES_JSON | TAKES_CSV,
    .run = run,
};
