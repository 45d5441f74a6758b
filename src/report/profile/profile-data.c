/* Profiles for programs. JSON and CSV have the same fields, under the same names. */
#include <string.h>

#include "base/quantity.h"
#include "output/result.h"
#include "output/window-heading.h"
#include "report/profile/profile-write.h"

static void add_key(Result *rows, const Profile *profile, const ProfileRow *row, size_t index) {
    static const char *const levels[N_CODE_LEVELS] = {NULL,         "kernel",       "user",
                                                      "hypervisor", "guest kernel", "guest user"};
    SortKey key = profile->query.keys.items[index];
    SortValue value = row->keys->values[index];
    const SortKeyInfo *info = &sort_key_infos[key];
    Cell cell = cell_text(names_text(&profile->names, value.name));
    if (info->kind == SORT_BY_NUMBER)
        cell = cell_if(value.number > 0, cell_count(value.number));
    else if (info->kind == SORT_BY_FLAG)
        cell = cell_if(value.number != ANSWER_UNKNOWN, cell_bool(value.number == ANSWER_YES));
    else if (info->kind == SORT_BY_NOTHING)
        cell =
            key == SORT_WEIGHT ? cell_count(profile_weight(row->sides)) : cell_real(profile_mean_weight(row->sides), 2);
    result_add(rows, (Column){info->name}, cell);
    if (info->kind == SORT_BY_SYMBOL)
        result_add(rows, (Column){word_format("level%s", info->name + strlen("symbol")).text},
                   cell_text(value.number < N_CODE_LEVELS ? levels[value.number] : NULL));
}

/* `period` is `base_period` of a comparison's baseline, and `period_2` of its third side. */
static Word side_name(const ProfileView *view, const char *name, size_t side) {
    if (side > 1)
        return word_format("%s_%zu", name, side);
    return word_format("%s%s", view->diff && side == 0 ? "base_" : "", name);
}

static void add_of_side(Result *rows, const ProfileView *view, const char *name, size_t side, Cell cell) {
    result_add(rows, (Column){side_name(view, name, side).text}, cell);
}

static void add_figures(Result *rows, const ProfileView *view, const ProfileTable *table, const ProfileFigures *figures,
                        size_t side) {
    bool of_branches = view->profile->query.subject == PROFILE_OF_BRANCHES;
    add_of_side(rows, view, of_branches ? "entries" : "samples", side,
                cell_if(table->has_side[side], cell_count(figures->samples)));
    if (of_branches) {
        result_add(rows, (Column){"timed_entries"}, cell_count(figures->samples - figures->untimed));
        result_add(rows, (Column){"total_cycles"},
                   cell_if(figures->untimed < figures->samples, cell_count(figures->cycles)));
    } else {
        add_of_side(rows, view, "period", side, cell_if(table->has_side[side], cell_count(figures->period)));
    }
}

static void add_block(Result *rows, const ProfileView *view, const ProfileRow *row) {
    const Names *names = &view->profile->names;
    result_add(rows, (Column){"block_start"}, cell_count(row->keys->block_start));
    result_add(rows, (Column){"block_end"}, cell_count(row->keys->block_end));
    result_add(rows, (Column){"start_line"}, cell_text(names_text(names, (Name)row->sides[0].start_line)));
    result_add(rows, (Column){"end_line"}, cell_text(names_text(names, (Name)row->sides[0].end_line)));
    for (size_t side = 0; side < view->profile->n_sides; side++) {
        const ProfileFigures *block = &row->sides[side];
        add_of_side(rows, view, "entries", side, cell_count(block->samples));
        add_of_side(rows, view, "mean_cycles", side,
                    cell_real(block->samples ? (double)block->cycles / (double)block->samples : NAN, 2));
    }
}

static void add_row(Result *rows, const ProfileView *view, const ProfileTable *table, const ProfileRow *row) {
    const Profile *profile = view->profile;
    result_add(rows, (Column){"event"}, cell_text(table->event));
    for (size_t i = 0; i < profile->query.keys.n_items; i++)
        add_key(rows, profile, row, i);
    if (profile->query.subject == PROFILE_OF_BLOCKS)
        add_block(rows, view, row);

    ProfileRow samples = profile_sample_row(table, row);
    for (size_t side = 0; side < profile->n_sides; side++) {
        add_figures(rows, view, table, &samples.sides[side], side);
        add_of_side(rows, view, "percent", side,
                    cell_percent(table->totals[side].period ? profile_percent(table, &samples, side) : NAN, 2));
        if (profile->query.subject == PROFILE_OF_STACKS) {
            add_of_side(rows, view, "self_samples", side, cell_count(row->sides[side].own_samples));
            add_of_side(rows, view, "self_percent", side,
                        cell_percent(table->totals[side].period ? profile_own_percent(table, row, side) : NAN, 2));
        }
        if (side == 0)
            continue;
        long double result = profile_diff_result(view->diff, table, row, side);
        bool is_whole = view->diff->method == DIFF_WEIGHTED || view->diff->method == DIFF_CYCLES;
        add_of_side(rows, view, "result", side, is_whole ? cell_number(result) : cell_real(result, 2));
    }
    if (view->diff && view->diff->baseline_scale > 0 && rows->out->format == OUTPUT_JSON)
        result_add(rows, (Column){"gain"}, cell_number(round(profile_diff_gain(view->diff, &samples))));
    /* Scripts may count on these two in the JSON of any comparison. */
    for (SortKey key = SORT_DSO; view->diff && rows->out->format == OUTPUT_JSON && key <= SORT_SYMBOL; key++)
        if (!sort_keys_have(&profile->query.keys, key))
            result_add(rows, (Column){sort_key_infos[key].name}, cell_missing(NULL));
}

static void write_totals(Output *out, const ProfileView *view) {
    const Profile *profile = view->profile;
    for (size_t side = 0; side < profile->n_sides; side++) {
        output_window(out, side_name(view, "window", side).text, NULL, &view->windows[side]);
        json_add_u64(&out->json, side_name(view, "lost_samples", side).text, profile->n_lost[side]);
    }
    if (view->diff)
        json_add_string(&out->json, "compute", diff_method_name(view->diff->method));
    json_open_array(&out->json, "hints");
    for (size_t i = 0; i < view->hints.n; i++)
        json_add_string(&out->json, NULL, view->hints.items[i]);
    json_close(&out->json);
    Result events = {out, "events"};
    for (const ProfileTable *table = profile->tables; table < profile->tables + profile->n_tables; table++) {
        result_row(&events);
        result_add(&events, (Column){"event"}, cell_text(table->event));
        for (size_t side = 0; side < profile->n_sides; side++)
            add_figures(&events, view, table, &table->totals[side], side);
        result_add(&events, (Column){"folded"}, cell_count(table->n_folded));
        for (size_t side = 0; profile->query.subject == PROFILE_OF_STACKS && side < profile->n_sides; side++)
            add_of_side(&events, view, "stacks", side, cell_count(table->totals[side].n_taken));
        if (profile->query.subject == PROFILE_OF_STACKS)
            result_add(&events, (Column){"cut"}, cell_count(table->n_cut));
    }
    result_end(&events);
}

void profile_write_data(Output *out, const ProfileView *view) {
    if (out->format == OUTPUT_JSON)
        write_totals(out, view);
    Result rows = {out, "rows"};
    result_heading(&rows);
    add_row(&rows, view, &(ProfileTable){0}, &profile_blank_row);
    for (size_t i = 0; i < view->profile->n_tables; i++) {
        const ProfileTable *table = &view->profile->tables[i];
        for (size_t row = 0; row < table->n_rows; row++) {
            result_row(&rows);
            add_row(&rows, view, table, &table->rows[row]);
        }
    }
    result_end(&rows);
}
