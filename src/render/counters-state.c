#include "render/counters-state.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "render/grid.h"

/* The state may come from another host. */
static Error inert_member(json_object *object, const char *key) {
    Error text;
    text_escape_controls(text.message, sizeof text.message, json_member_string(object, key) ?: "");
    return text;
}

static double percent_member(json_object *state, const char *key) {
    return json_object_get_double(json_object_object_get(state, key));
}

void counters_print_pause(json_object *state, FILE *out) {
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
        fprintf(out, "Nothing is counted: %s.\n", inert_member(state, "unavailable").message);
    } else {
        fputs("The counters are running.\n", out);
    }
}

static void add_event(Grid *grid, json_object *event, double part_time_percent) {
    Error schedule = inert_member(event, "schedule");
    grid_add(grid, "%s", inert_member(event, "name").message);
    if (strcmp(schedule.message, "part_time") == 0)
        grid_add(grid, "%g%% of the time", part_time_percent);
    else if (json_member_string(event, "problem"))
        grid_add(grid, "never: %s", inert_member(event, "problem").message);
    else
        grid_add(grid, "%s", schedule.message);
}

int counters_print_events(json_object *state, const Style *style, FILE *out, Error *error) {
    static const GridColumn columns[] = {{"EVENT", true}, {"COUNTED", true}};
    CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = N_ELEMENTS(columns)};
    json_object *events = json_member(state, "events", json_type_array);
    if (json_length(events) == 0)
        return 0;

    for (size_t i = 0; i < json_length(events); i++)
        add_event(&grid, json_object_array_get_idx(events, i), percent_member(state, "part_time_percent"));
    fputc('\n', out);
    int r = grid_print(&grid, style, out, error);

    uint64_t reading_ns;
    if (r >= 0 && json_member_u64(state, "reading_ns", &reading_ns))
        fprintf(out, "\nReading them takes %s at each change of cgroup, and is held to %g%% of each CPU.\n",
                amount_format(reading_ns).text, percent_member(state, "budget_percent"));
    return r;
}
