#include "render/standouts.h"

#include "render/grid.h"

#define N_SHOWN 6

static Word change_format(const Change *change) {
    if (change->before == 0)
        return word_format("new");
    double ratio = change->after / change->before;
    return ratio >= 10 ? word_format("%.0fx", ratio) : word_format("%+.0f%%", 100 * (ratio - 1));
}

static bool is_waiting(Measure measure) {
    return measure != MEASURE_CPU_TIME && measure_infos[measure].unit != UNIT_PER_SECOND;
}

int standouts_print(const Standouts *standouts, const char *whole, const Style *style, FILE *out, Error *error) {
    if (standouts->n_items == 0) {
        if (standouts->judged)
            fputs("Nothing stands out from the normal variation between epochs.\n\n", out);
        return 0;
    }

    static const GridColumn columns[] = {{"WHAT", true}, {"BEFORE"}, {"AFTER"}, {"CHANGE"}, {"WHERE", true}};
    CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = N_ELEMENTS(columns), .indent = "  "};
    bool waits_more = false;
    for (size_t i = 0; i < MIN(standouts->n_items, (size_t)N_SHOWN); i++) {
        const Standout *standout = &standouts->items[i];
        bool rose = standout->change.after > standout->change.before;
        grid_add(&grid, "%s", measure_infos[standout->measure].phrase);
        grid_add(&grid, "%s", measure_format(standout->measure, standout->change.before).text);
        grid_add(&grid, "%s", measure_format(standout->measure, standout->change.after).text);
        grid_add(&grid, "%s", change_format(&standout->change).text);
        grid_colour(&grid, !is_waiting(standout->measure) ? style->notice : rose ? style->bad : style->good);
        grid_add(&grid, "%s", standout->name ? standout->name : whole);
        waits_more |= rose && is_waiting(standout->measure);
    }
    fprintf(out, "%sWhat stands out from the normal variation between epochs:%s\n", style->bold, style->reset);
    int r = grid_print(&grid, style, out, error);
    if (standouts->n_items > N_SHOWN)
        fprintf(out, "  and %zu more\n", standouts->n_items - N_SHOWN);
    fputs(waits_more ? "`perfcmpctl why` names who caused the waiting.\n\n" : "\n", out);
    return r;
}
