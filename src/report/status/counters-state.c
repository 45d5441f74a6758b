#include "report/status/counters-state.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "output/result.h"

/* The state may come from another host. */
static Error escaped_member(json_object *object, const char *key) {
    Error text;
    text_escape_controls(text.message, sizeof text.message, json_member_string(object, key) ?: "");
    return text;
}

static double percent_member(json_object *state, const char *key) {
    return json_object_get_double(json_object_object_get(state, key));
}

static void print_pause(json_object *state, FILE *out) {
    int64_t remaining_ns = 0;
    uint64_t n_holders = 0;
    json_member_u64(state, "holders", &n_holders);

    if (json_member_i64(state, "remaining_ns", &remaining_ns)) {
        int64_t unit_ns = remaining_ns > NS_PER_SECOND ? NS_PER_SECOND : NS_PER_MS;
        fprintf(out, "The PMU is lent out for %s.\n", duration_format((remaining_ns / unit_ns + 1) * unit_ns).text);
    } else if (json_member_is_true(state, "standing_pause")) {
        fputs("The PMU is lent out until `perfcmpctl counters resume`.\n", out);
    } else if (n_holders > 0) {
        fprintf(out, "The PMU is lent out until %" PRIu64 " running %s.\n", n_holders,
                n_holders == 1 ? "command ends" : "commands end");
    } else if (json_member_string(state, "unavailable")) {
        fprintf(out, "Nothing is counted: %s.\n", escaped_member(state, "unavailable").message);
    } else {
        fputs("The counters are running.\n", out);
    }
}

static void print_events(Output *out, json_object *state, json_object *events) {
    Result table = {out};
    for (size_t i = 0; i < json_length(events); i++) {
        json_object *event = json_object_array_get_idx(events, i);
        Error schedule = escaped_member(event, "schedule");
        result_row(&table);
        result_add(&table, (Column){NULL, "EVENT", .left = true}, cell_text(escaped_member(event, "name").message));
        result_add(&table, (Column){NULL, "COUNTED", .left = true}, cell_text(schedule.message));
        if (strcmp(schedule.message, "part_time") == 0)
            result_reword(&table, "%.3g%% of the time", percent_member(event, "percent"));
        else if (json_member_string(event, "problem"))
            result_reword(&table, "never: %s", escaped_member(event, "problem").message);
    }
    output_text(out, "\n");
    result_end(&table);

    uint64_t reading_ns;
    if (json_member_u64(state, "reading_ns", &reading_ns))
        output_text(out, "\nReading them takes %s at each change of cgroup, and is held to %g%% of each CPU.\n",
                    amount_format(reading_ns).text, percent_member(state, "budget_percent"));
}

void counters_show(Output *out, json_object *state, bool with_events) {
    if (out->format == OUTPUT_JSON) {
        output_members(out, state);
        return;
    }
    print_pause(state, out->file);
    json_object *events = json_member(state, "events", json_type_array);
    if (with_events && json_length(events) > 0)
        print_events(out, state, events);
}
