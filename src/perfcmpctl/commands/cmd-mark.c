#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "output/marks.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/mark-call.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "window/moment.h"
#include "window/wall-time.h"
#include "wire/history-json.h"

static int list_marks(Invocation *invocation, Error *error) {
    History *history;
    CLEANUP(outline_clear) Outline outline = {0};
    int r = source_history(invocation, &history, error);
    if (r >= 0)
        r = history->outline(history, &outline, error);
    if (r < 0)
        return r;
    Output *out = output_begin(invocation);
    if (marks_show(out, &outline, (Span){INT64_MIN, INT64_MAX}) == 0)
        output_text(out, "There are no marks.\n");
    return 0;
}

static int add_mark(Invocation *invocation, const char *name, Error *error) {
    if (moment_check_mark_name(name, error) < 0)
        return usage_if_invalid(invocation, -EINVAL);
    if (!text_is_plain(name, strlen(name)))
        return usage_error(invocation, error, "a mark's name must be printable UTF-8 text, which '%s' is not", name);
    ClosedEpoch closed;
    int r = mark_call(invocation, name, &closed, error);
    if (r < 0)
        return r;
    AUTO_JSON json_object *reply = NULL;
    r = source_call(invocation, RECORDER ".Sync", NULL, &reply, error);
    if (r < 0) {
        error_prefix(error, "the mark '%s' is set, but is not on disk and may be lost", name);
        return r;
    }

    Output *out = &invocation->output;
    output_text(out, "Marked '%s' at %s, the end of epoch %" PRIu64 ".\n", name,
                wall_time_format_as(closed.wall_end_ns, "%F %T %Z").text, closed.number);
    json_add_string(&out->json, "name", name);
    json_add_i64(&out->json, "time_ns", closed.wall_end_ns);
    json_add_u64(&out->json, "epoch", closed.number);
    return 0;
}

static int run(Invocation *invocation, Error *error) {
    if (invocation->n_operands == 0)
        return list_marks(invocation, error);
    if (invocation->n_operands > 1)
        return usage_error(invocation, error, "a mark has one name; put one with blanks in quotes");
    if (invocation->input || invocation->output.format == OUTPUT_CSV)
        return usage_error(invocation, error, "--input and --csv are for listing marks, not for adding one");
    return add_mark(invocation, invocation->operands[0], error);
}

const Command mark_command = {
    .name = "mark",
    .operands = "[NAME]",
    .summary = "Name this moment for later windows, or list the marks",
    .examples = "  perfcmpctl mark deploy\n"
                "  perfcmpctl diff --around deploy\n"
                "  perfcmpctl mark\n",
    .takes = TAKES_JSON | TAKES_CSV | TAKES_INPUT,
    .run = run,
};
