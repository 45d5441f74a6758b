/* Profiles for programs. JSON and CSV have the same fields, under the same names. */
#include <math.h>

#include "base/quantity.h"
#include "render/csv.h"
#include "render/profile.h"
#include "render/window-heading.h"

/* Where fields go: into a JSON object, or a CSV row, or the CSV heading. */
typedef struct Sink {
    JsonWriter *json;
    Csv csv;
    bool names_only;
} Sink;

static void put_text(Sink *sink, const char *name, const char *text) {
    if (text && !*text)
        text = NULL;
    if (sink->json)
        json_add_string(sink->json, name, text);
    else
        csv_text(&sink->csv, sink->names_only ? name : text);
}

static void put_count(Sink *sink, const char *name, bool known, uint64_t count) {
    if (sink->json)
        json_add_measured(sink->json, name, known, count);
    else if (sink->names_only)
        csv_text(&sink->csv, name);
    else
        csv_measured(&sink->csv, known, count);
}

static void put_real(Sink *sink, const char *name, double value) {
    if (sink->json)
        json_add_double(sink->json, name, value);
    else if (sink->names_only)
        csv_text(&sink->csv, name);
    else
        csv_double(&sink->csv, value);
}

static void put_whole(Sink *sink, const char *name, long double value) {
    if (sink->names_only || !(fabsl(value) < (long double)INT64_MAX))
        put_real(sink, name, (double)value);
    else if (sink->json)
        json_add_i64(sink->json, name, (int64_t)value);
    else
        csv_i64(&sink->csv, (int64_t)value);
}

static void put_answer(Sink *sink, const char *name, uint32_t answer) {
    if (sink->json && answer != ANSWER_UNKNOWN)
        json_add_bool(sink->json, name, answer == ANSWER_YES);
    else
        put_count(sink, name, answer != ANSWER_UNKNOWN, answer == ANSWER_YES);
}

static void put_key(Sink *sink, const Profile *profile, const ProfileRow *row, size_t index) {
    static const char *const levels[N_CODE_LEVELS] = {NULL,         "kernel",       "user",
                                                      "hypervisor", "guest kernel", "guest user"};
    SortKey key = profile->query.keys.items[index];
    SortValue value = row->keys->values[index];
    const char *name = sort_key_name(key);
    if (key == SORT_CYCLES)
        put_count(sink, name, value.number > 0, value.number);
    else if (key == SORT_MISPREDICT || key == SORT_IN_TX || key == SORT_ABORT)
        put_answer(sink, name, value.number);
    else if (key == SORT_WEIGHT)
        put_count(sink, name, true, profile_weight(row->sides));
    else if (key == SORT_LOCAL_WEIGHT)
        put_real(sink, name, (double)profile_weight(row->sides) / (double)MAX(row->sides->samples, UINT64_C(1)));
    else
        put_text(sink, name, names_text(&profile->names, value.name));

    if (key == SORT_SYMBOL || key == SORT_SYMBOL_FROM || key == SORT_SYMBOL_TO)
        put_text(sink, word_format("level%s", name + sizeof "symbol" - 1).text,
                 value.number < N_CODE_LEVELS ? levels[value.number] : NULL);
}

/* `period` is `base_period` of a comparison's baseline, and `period_2` of its third side. */
static Word side_name(const ProfileView *view, const char *name, size_t side) {
    if (side > 1)
        return word_format("%s_%zu", name, side);
    return word_format("%s%s", view->diff && side == 0 ? "base_" : "", name);
}

static void put_figures(Sink *sink, const ProfileView *view, const ProfileTable *table, const ProfileFigures *figures,
                        size_t side) {
    bool of_branches = view->profile->query.subject == PROFILE_OF_BRANCHES;
    put_count(sink, side_name(view, of_branches ? "entries" : "samples", side).text, table->has_side[side],
              figures->samples);
    if (of_branches) {
        put_count(sink, "timed_entries", true, figures->samples - figures->untimed);
        put_count(sink, "total_cycles", figures->untimed < figures->samples, figures->cycles);
    } else {
        put_count(sink, side_name(view, "period", side).text, table->has_side[side], figures->period);
    }
}

static void put_block(Sink *sink, const ProfileView *view, const ProfileRow *row) {
    put_count(sink, "block_start", true, row->keys->block_start);
    put_count(sink, "block_end", true, row->keys->block_end);
    put_text(sink, "start_line", names_text(&view->profile->names, (Name)row->sides[0].start_line));
    put_text(sink, "end_line", names_text(&view->profile->names, (Name)row->sides[0].end_line));
    for (size_t side = 0; side < view->profile->n_sides; side++) {
        const ProfileFigures *block = &row->sides[side];
        put_count(sink, side_name(view, "entries", side).text, true, block->samples);
        put_real(sink, side_name(view, "mean_cycles", side).text,
                 block->samples ? (double)block->cycles / (double)block->samples : NAN);
    }
}

static void put_result(Sink *sink, const ProfileView *view, const ProfileTable *table, const ProfileRow *row,
                       size_t side) {
    long double result = profile_diff_result(view->diff, table, row, side);
    if (view->diff->method == DIFF_WEIGHTED || view->diff->method == DIFF_CYCLES)
        put_whole(sink, side_name(view, "result", side).text, result);
    else
        put_real(sink, side_name(view, "result", side).text, (double)result);
}

static void put_row(Sink *sink, const ProfileView *view, const ProfileTable *table, const ProfileRow *row) {
    const Profile *profile = view->profile;
    put_text(sink, "event", table->event);
    for (size_t i = 0; i < profile->query.keys.n_items; i++)
        put_key(sink, profile, row, i);
    if (profile->query.subject == PROFILE_OF_BLOCKS)
        put_block(sink, view, row);

    ProfileRow samples = profile_sample_row(table, row);
    for (size_t side = 0; side < profile->n_sides; side++) {
        put_figures(sink, view, table, &samples.sides[side], side);
        put_real(sink, side_name(view, "percent", side).text,
                 table->totals[side].period ? profile_percent(table, &samples, side) : NAN);
        if (side > 0)
            put_result(sink, view, table, row, side);
    }
}

void profile_print_csv(const ProfileView *view, FILE *out) {
    static const ProfileTable no_table;
    static const uint32_t no_keys[2 + 2 * N_SORT_KEYS] = {NO_BLOCK, NO_BLOCK};
    Sink sink = {.csv.out = out, .names_only = true};
    put_row(&sink, view, &no_table, &(ProfileRow){(const RowKeys *)no_keys, no_table.totals});
    csv_end_row(&sink.csv);

    sink.names_only = false;
    for (size_t i = 0; i < view->profile->n_tables; i++) {
        const ProfileTable *table = &view->profile->tables[i];
        for (size_t row = 0; row < table->n_rows; row++) {
            put_row(&sink, view, table, &table->rows[row]);
            csv_end_row(&sink.csv);
        }
    }
}

static void add_events(const ProfileView *view, Sink *sink) {
    json_open_array(sink->json, "events");
    for (size_t i = 0; i < view->profile->n_tables; i++) {
        const ProfileTable *table = &view->profile->tables[i];
        json_open_object(sink->json, NULL);
        put_text(sink, "event", table->event);
        for (size_t side = 0; side < view->profile->n_sides; side++)
            put_figures(sink, view, table, &table->totals[side], side);
        put_count(sink, "folded", true, table->n_folded);
        json_close(sink->json);
    }
    json_close(sink->json);
}

static void add_rows(const ProfileView *view, const ProfileTable *table, Sink *sink) {
    const SortKeys *keys = &view->profile->query.keys;
    for (size_t row = 0; row < table->n_rows; row++) {
        json_open_object(sink->json, NULL);
        put_row(sink, view, table, &table->rows[row]);
        /* Scripts may count on these two in any comparison. */
        for (SortKey key = SORT_DSO; view->diff && key <= SORT_SYMBOL; key++)
            if (!sort_keys_have(keys, key))
                json_add_null(sink->json, sort_key_name(key));
        json_close_row(sink->json);
    }
}

void profile_add_json(const ProfileView *view, JsonWriter *json) {
    Sink sink = {.json = json};
    for (size_t side = 0; side < view->profile->n_sides; side++) {
        window_add_json(json, side_name(view, "window", side).text, &view->windows[side]);
        json_add_u64(json, side_name(view, "lost_samples", side).text, view->profile->n_lost[side]);
    }
    if (view->diff)
        json_add_string(json, "compute", diff_method_name(view->diff->method));
    add_events(view, &sink);
    json_open_array(json, "rows");
    for (size_t i = 0; i < view->profile->n_tables; i++)
        add_rows(view, &view->profile->tables[i], &sink);
    json_close(json);
}
