#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "output/result.h"
#include "output/window-heading.h"
#include "report/profile/profile-write.h"

/* perf's widths. */
#define SHARE_WIDTH 8
#define COUNT_WIDTH 12
#define PERIOD_WIDTH 14
#define FORMULA_WIDTH 70
#define CELL_SIZE 1024

/* A longer symbol is printed whole, but does not widen its column for the others. */
#define SYMBOL_WIDTH_LIMIT 64

typedef enum Part {
    PART_TITLES,
    PART_DOTS,
    PART_ROW,
} Part;

/* The same code walks the columns for each of a table's lines, so that they cannot disagree. */
typedef struct Line {
    const ProfileView *view;
    const ProfileTable *table;
    FILE *out;
    int key_widths[N_SORT_KEYS];
    Part part;
    const ProfileRow *row;
    size_t n_cells;
    int padding; /* owed to the cell before, and not printed at the end of the line */
} Line;

static const struct {
    const char *title;
    int width;
} result_columns[] = {
    [DIFF_DELTA] = {"Delta", 7},
    [DIFF_DELTA_ABS] = {"Delta Abs", 7},
    [DIFF_RATIO] = {"Ratio", PERIOD_WIDTH},
    [DIFF_WEIGHTED] = {"Weighted diff", PERIOD_WIDTH},
    [DIFF_CYCLES] = {"[Program Block Range] Cycles Diff", FORMULA_WIDTH},
};

static void begin_cell(Line *line) {
    const char *separator = line->view->separator;
    if (line->n_cells++ > 0)
        fprintf(line->out, "%*s%s", line->padding, "", separator ? separator : "  ");
    else
        fputs(line->part != PART_ROW ? "# " : separator ? "" : "  ", line->out);
    line->padding = 0;
}

static void print_dots(Line *line, int width) {
    for (int i = 0; i < width; i++)
        fputc('.', line->out);
}

/* Prints the column's title or dots. In a row, it is blank unless figure_cell() follows. */
static void figure_column(Line *line, const char *title, size_t side, int least_width) {
    Word whole = line->view->profile->n_sides > 2 ? word_format("%s/%zu", title, side) : word_format("%s", title);
    int width = MAX(least_width, (int)strlen(whole.text));
    begin_cell(line);
    if (line->part == PART_TITLES)
        fprintf(line->out, "%*s", width, whole.text);
    else if (line->part == PART_DOTS)
        print_dots(line, width);
    else
        line->padding = width;
}

PRINTF_LIKE(2, 3) static void figure_cell(Line *line, const char *format, ...) {
    char text[CELL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (line->part == PART_ROW)
        fprintf(line->out, line->view->separator ? "%-*s" : "%*s", line->padding, text);
    line->padding = 0;
}

/* As in perf, the separator becomes a dot within a name, so that it always separates. */
static void print_name(const Line *line, const char *name) {
    const char *separator = line->view->separator;
    for (const char *at; separator && (at = strstr(name, separator)); name = at + strlen(separator))
        fprintf(line->out, "%.*s.", (int)(at - name), name);
    fputs(name, line->out);
}

static void share_column(Line *line, const char *title) {
    figure_column(line, title, 0, SHARE_WIDTH);
    ProfileRow row = profile_sample_row(line->table, line->row);
    if (row.sides[0].samples > 0)
        figure_cell(line, "%.2f%s", profile_percent(line->table, &row, 0), line->view->separator ? "" : "%");
}

static void period_column(Line *line, const char *title, size_t side, int least_width) {
    figure_column(line, title, side, least_width);
    const ProfileFigures *figures = &profile_sample_row(line->table, line->row).sides[side];
    if (side == 0 || figures->samples > 0)
        figure_cell(line, "%" PRIu64, figures->period);
}

static void block_cell(Line *line, long double result) {
    const Names *names = &line->view->profile->names;
    const ProfileFigures *block = &line->row->sides[0];
    if (!block->start_line || !block->end_line) {
        figure_cell(line, "[%7" PRIx32 " -> %7" PRIx32 "] %4.0Lf", line->row->keys->block_start,
                    line->row->keys->block_end, result);
        return;
    }
    char text[CELL_SIZE];
    int length = snprintf(text, sizeof text, "[%.400s -> %.400s] %4.0Lf", names_text(names, (Name)block->start_line),
                          names_text(names, (Name)block->end_line), result);
    if (line->view->separator) {
        print_name(line, text);
        line->padding = MAX(line->padding - length, 0);
    } else {
        figure_cell(line, "%s", text);
    }
}

static void result_column(Line *line, size_t side) {
    DiffMethod method = line->view->diff->method;
    figure_column(line, result_columns[method].title, side, result_columns[method].width);
    if (line->row->sides[side].samples == 0)
        return;
    long double result = profile_diff_result(line->view->diff, line->table, line->row, side);
    if (isnan(result))
        figure_cell(line, "N/A");
    else if (method == DIFF_CYCLES)
        block_cell(line, result);
    else if (method == DIFF_RATIO || method == DIFF_WEIGHTED)
        figure_cell(line, "%.*Lf", method == DIFF_RATIO ? 6 : 0, result);
    else
        figure_cell(line, "%+.2Lf%%", result);
}

static void formula_column(Line *line, size_t side) {
    const ProfileDiff *diff = line->view->diff;
    const ProfileFigures *baseline = &line->row->sides[0];
    const ProfileFigures *other = &line->row->sides[side];
    const ProfileFigures *totals = line->table->totals;
    figure_column(line, "Formula", side, FORMULA_WIDTH);
    if (other->samples == 0)
        return;
    if (diff->method == DIFF_RATIO)
        figure_cell(line, "%" PRIu64 " / %" PRIu64, other->period, baseline->period);
    else if (diff->method == DIFF_WEIGHTED)
        figure_cell(line, "(%" PRIu64 " * %" PRIu64 ") - (%" PRIu64 " * %" PRIu64 ")", other->period, diff->weights[1],
                    baseline->period, diff->weights[0]);
    else if (diff->method == DIFF_CYCLES)
        figure_cell(line, "(%" PRIu64 " / %" PRIu64 ") - (%" PRIu64 " / %" PRIu64 ")", other->cycles, other->samples,
                    baseline->cycles, baseline->samples);
    else
        figure_cell(line, "(%" PRIu64 " * 100 / %" PRIu64 ") - (%" PRIu64 " * 100 / %" PRIu64 ")", other->period,
                    totals[side].period, baseline->period, totals[0].period);
}

static void diff_columns(Line *line) {
    const ProfileView *view = line->view;
    share_column(line, "Baseline");
    if (view->show_periods)
        period_column(line, "Base period", 0, PERIOD_WIDTH);
    for (size_t side = 1; side < view->profile->n_sides; side++) {
        result_column(line, side);
        if (view->show_formula)
            formula_column(line, side);
        if (view->show_periods)
            period_column(line, "Period", side, PERIOD_WIDTH);
    }
}

static void report_columns(Line *line) {
    bool of_stacks = line->view->profile->query.subject == PROFILE_OF_STACKS;
    share_column(line, of_stacks ? "Children" : "Overhead");
    if (of_stacks) {
        figure_column(line, "Self", 0, SHARE_WIDTH);
        figure_cell(line, "%.2f%s", profile_own_percent(line->table, line->row, 0), line->view->separator ? "" : "%");
    }
    if (line->view->show_samples) {
        figure_column(line, "Samples", 0, COUNT_WIDTH);
        figure_cell(line, "%" PRIu64, of_stacks ? line->row->sides[0].own_samples : line->row->sides[0].samples);
    }
    if (line->view->show_periods)
        period_column(line, "Period", 0, COUNT_WIDTH);
}

/* A key's cell is a short word, a name, or both. Returns the name. */
static const char *key_text(const Profile *profile, const ProfileRow *row, size_t index, Word *ret_word) {
    SortKey key = profile->query.keys.items[index];
    SortKind kind = sort_key_infos[key].kind;
    SortValue value = row->keys->values[index];
    *ret_word = (Word){0};
    if (kind == SORT_BY_FLAG)
        return value.number == ANSWER_UNKNOWN ? "N/A" : sort_key_infos[key].answers[value.number == ANSWER_YES];
    if (kind == SORT_BY_SYMBOL && value.number != CODE_UNKNOWN && value.number < N_CODE_LEVELS)
        *ret_word = word_format("[%c] ", "?k.Hgu"[value.number]);
    else if (kind == SORT_BY_NUMBER)
        *ret_word = value.number ? word_format("%" PRIu32, value.number) : (Word){"-"};
    else if (key == SORT_WEIGHT)
        *ret_word = word_format("%" PRIu64, profile_weight(row->sides));
    else if (key == SORT_LOCAL_WEIGHT)
        *ret_word = word_format("%.2f", profile_mean_weight(row->sides));
    if (kind != SORT_BY_NAME && kind != SORT_BY_SYMBOL)
        return "";
    return value.name ? names_text(&profile->names, value.name) : PROFILE_UNKNOWN;
}

static void key_column(Line *line, size_t index) {
    const Profile *profile = line->view->profile;
    begin_cell(line);
    if (line->part == PART_DOTS) {
        print_dots(line, line->key_widths[index]);
        return;
    }
    Word word = {0};
    const char *name = line->part == PART_ROW ? key_text(profile, line->row, index, &word)
                                              : sort_key_infos[profile->query.keys.items[index]].title;
    /* A spreadsheet would run a formula, and read on from a quote into the next cells. */
    if (line->view->separator && !*word.text && (csv_is_formula(name) || name[strspn(name, " ")] == '"'))
        word = (Word){"'"};
    fputs(word.text, line->out);
    print_name(line, name);
    line->padding = MAX(line->key_widths[index] - (int)(strlen(word.text) + text_width(name)), 0);
}

static void print_line(Line *line, Part part, const ProfileRow *row) {
    line->part = part;
    line->row = row;
    line->n_cells = 0;
    if (line->view->diff)
        diff_columns(line);
    else
        report_columns(line);
    for (size_t i = 0; i < line->view->profile->query.keys.n_items; i++)
        key_column(line, i);
    fputc('\n', line->out);
}

static void measure_keys(Line *line) {
    const Profile *profile = line->view->profile;
    for (size_t i = 0; i < profile->query.keys.n_items; i++) {
        const SortKeyInfo *info = &sort_key_infos[profile->query.keys.items[i]];
        size_t width = strlen(info->title);
        for (size_t row = 0; row < line->table->n_rows; row++) {
            Word word;
            size_t name_width = text_width(key_text(profile, &line->table->rows[row], i, &word));
            if (info->kind != SORT_BY_SYMBOL || name_width <= SYMBOL_WIDTH_LIMIT)
                width = MAX(width, strlen(word.text) + name_width);
        }
        line->key_widths[i] = (int)width;
    }
}

static void print_report_heading(const ProfileView *view, const ProfileTable *table, FILE *out) {
    uint64_t n = table->totals[0].samples;
    const char *unit = " KMG";
    for (; n > 1000 && unit[1]; unit++)
        n /= 1000;
    fprintf(out, "# Samples: %" PRIu64 "%c of event '%s'\n", n, *unit, table->event);
    fprintf(out, "# Event count (approx.): %" PRIu64 "\n#\n", table->totals[0].period);
    if (view->profile->query.subject == PROFILE_OF_BRANCHES && table->totals[0].cycles == 0 && n > 0)
        fputs("# This CPU does not time its branches.\n#\n", out);
}

static void print_data_files(const ProfileView *view, FILE *out) {
    fputs("# Data files:\n", out);
    for (size_t side = 0; side < view->profile->n_sides; side++) {
        char name[CELL_SIZE];
        text_escape_controls(name, sizeof name, view->windows[side].origin);
        fprintf(out, "#  [%zu] %s%s\n", side, name, side == 0 ? " (Baseline)" : "");
    }
    fputs("#\n", out);
}

static void print_notes(const ProfileView *view, const ProfileTable *table, FILE *out) {
    bool of_stacks = view->profile->query.subject == PROFILE_OF_STACKS;
    uint64_t n_samples = 0, n_taken = 0;
    for (size_t side = 0; side < view->profile->n_sides; side++) {
        sum_add(&n_samples, table->totals[side].samples);
        sum_add(&n_taken, table->totals[side].n_taken);
    }
    if (of_stacks && n_taken < n_samples)
        fprintf(out, "# These are estimates, from the stacks of %" PRIu64 " samples.\n#\n", n_taken);
    if (table->n_cut > 0)
        fprintf(out, "# %.1f%% of the stacks are " STACK_CUT ", and do not count for their outer callers.\n#\n",
                100.0 * (double)table->n_cut / (double)n_samples);
    if (table->n_folded > 0 && of_stacks)
        fprintf(out, "# History keeps only the callers of %" PRIu64 " samples, which end in " PROFILE_OTHER ".\n#\n",
                table->n_folded);
    else if (table->n_folded > 0)
        fprintf(out, "# History keeps %" PRIu64 " samples only as " PROFILE_OTHER "; some may belong to any row.\n#\n",
                table->n_folded);
    if (view->diff && view->diff->by_gain)
        fprintf(out, "# %s gained most comes first.\n#\n", of_stacks ? "Shares include callees. What" : "What");
}

static int print_table(const ProfileView *view, const ProfileTable *table, FILE *out) {
    if (view->diff)
        fprintf(out, "# Event '%s'\n#\n", table->event);
    else
        print_report_heading(view, table, out);
    if (view->profile->n_sides > 2)
        print_data_files(view, out);
    print_notes(view, table, out);

    Line line = {.view = view, .table = table, .out = out};
    measure_keys(&line);
    print_line(&line, PART_TITLES, &profile_blank_row);
    if (!view->separator) {
        print_line(&line, PART_DOTS, &profile_blank_row);
        fputs("#\n", out);
    }
    bool has_graphs = view->profile->query.subject == PROFILE_OF_STACKS && !view->diff && !view->separator;
    CLEANUP(call_paths_clear) CallPaths paths = {0};
    int r = has_graphs ? profile_list_paths(view->profile, table, true, &paths) : 0;
    for (size_t row = 0; r == 0 && row < table->n_rows; row++) {
        print_line(&line, PART_ROW, &table->rows[row]);
        r = has_graphs ? call_graph_write(view->profile, table, &paths, &table->rows[row], out) : 0;
    }
    return r;
}

/* Every line that is not a row begins with `#`, a window's note too. */
static void print_window(const Window *window, const char *label, FILE *out) {
    fprintf(out, "%s %s\n", label, window_bounds(window).text);
    if (*window->note)
        fprintf(out, "# %s\n", window->note);
}

static void print_windows(const ProfileView *view, FILE *out) {
    const Window *windows = view->windows;
    if (!view->diff) {
        print_window(&windows[0], "#", out);
        fprintf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", view->profile->n_lost[0]);
        return;
    }
    /* Two whole perf.data files need no introduction: they were named on the command line. */
    if (view->profile->n_sides == 2 && (windows[0].sum->header.last > 1 || windows[1].sum->header.last > 1)) {
        print_window(&windows[0], "# Baseline:", out);
        print_window(&windows[1], "# Compared:", out);
        double ratio = (double)windows[1].sum->tables[SECTION_PROFILE].covered_ns /
                       (double)windows[0].sum->tables[SECTION_PROFILE].covered_ns;
        if (fabs(ratio - 1) > 0.01)
            fprintf(out, "# Sampling covers %.2f times as long as in the baseline; periods are totals, not rates.\n",
                    ratio);
        fputs("#\n", out);
    }
    for (size_t side = 0; side < view->profile->n_sides; side++)
        if (view->profile->n_lost[side] > 0)
            fprintf(out, "# Total Lost Samples/%zu: %" PRIu64 "\n#\n", side, view->profile->n_lost[side]);
}

void profile_write_text(Output *out, const ProfileView *view) {
    print_windows(view, out->file);
    for (size_t i = 0; i < view->hints.n; i++)
        output_text(out, "# %s\n#\n", view->hints.items[i]);
    for (size_t i = 0; i < view->profile->n_tables; i++) {
        output_text(out, "%s", i > 0 ? "\n" : "");
        out->failed |= print_table(view, &view->profile->tables[i], out->file) < 0;
    }
}
