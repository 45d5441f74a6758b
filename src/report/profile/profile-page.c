#include "report/profile/profile-page.h"

#include "output/flame-graph.h"
#include "output/page.h"
#include "output/result.h"
#include "report/profile/profile-diff.h"
#include "report/profile/runtime-hints.h"

#define N_GAINERS 5
/* Of all the time. */
#define SMALLEST_GAIN 0.01

static void write_gainers(const Profile *profile, const ProfileDiff *diff, Output *out) {
    const ProfileTable *table = profile->tables;
    Result gainers = {out};
    for (const ProfileRow *row = table->rows; row < table->rows + table->n_rows && gainers.n_rows < N_GAINERS; row++) {
        double gain = profile_diff_gain(diff, row), after = (double)row->sides[CURRENT].period;
        if (gain < SMALLEST_GAIN * (double)table->totals[CURRENT].period)
            continue;
        result_row(&gainers);
        result_add(&gainers, (Column){NULL, "GAINED MOST, WITH ITS CALLEES", true},
                   cell_text(names_text(&profile->names, row->keys->values[1].name)));
        result_add(&gainers, (Column){NULL, "IN", true, FIT_OPTIONAL},
                   cell_text(names_text(&profile->names, row->keys->values[0].name)));
        result_add(&gainers, (Column){NULL, "BEFORE"}, cell_percent(profile_percent(table, row, BASELINE), 1));
        result_add(&gainers, (Column){NULL, "AFTER"}, cell_percent(profile_percent(table, row, CURRENT), 1));
        result_add(&gainers, (Column){NULL, "ITS TIME"}, cell_percent(change_percent(after - gain, after), 0));
        result_reword(&gainers, "%s", change_format(after - gain, after).text);
    }
    result_end(&gainers);
}

int profile_page_write(const Epoch *const epochs[N_SIDES], const CgroupSelection *selection, Basis basis, Output *out,
                       Error *error) {
    const char *unmeasured = stacks_unmeasured(epochs[CURRENT]) ?: stacks_unmeasured(epochs[BASELINE]);
    if (unmeasured) {
        page_unmeasured(out, "Call stacks were", unmeasured);
        return 0;
    }
    CLEANUP(profile_clear) Profile profile = {{PROFILE_OF_STACKS, .cgroups = selection}};
    int r = sort_keys_parse("dso,symbol", false, &profile.query.keys, error)
                ?: profile_build(&profile, epochs, N_SIDES, error);
    if (r < 0 || profile.n_tables == 0 || profile.tables->totals[CURRENT].samples == 0)
        return r;

    ProfileDiff diff = {.baseline_scale =
                            profile_baseline_scale(epochs[BASELINE], epochs[CURRENT], SECTION_STACKS, basis),
                        .by_gain = true};
    profile_diff_arrange(&profile, &diff);
    CLEANUP(call_paths_clear) CallPaths paths = {0};
    if (profile_list_paths(&profile, profile.tables, false, &paths) < 0)
        return error_no_memory(error);
    page_element(out, "h2", "What was running");
    write_gainers(&profile, &diff, out);
    flame_graph_add_to_page(&(FlameGraph){&paths, .baseline_scale = diff.baseline_scale}, out);
    RuntimeHints hints = runtime_hints_find(&profile);
    for (size_t i = 0; i < hints.n; i++)
        page_element(out, "p class=dim", "%s", hints.items[i]);
    return 0;
}
