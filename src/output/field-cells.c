#include "output/field-cells.h"

#include <string.h>

void result_add_field(Result *table, Column column, const Figures *figures, Field field) {
    Amount amount = figures->of[field];
    bool measured = figures_are_whole(figures, field);
    bool no_wait = fields[field].unit == UNIT_WAIT && amount.value == 0;
    Cell cell = fields[field].unit == UNIT_COUNT ? cell_count(amount.value) : cell_duration(amount.value);
    result_add(table, column, cell_if(measured && !no_wait, cell));
    if (measured && no_wait)
        result_reword(table, "-");
}

void result_add_cgroup(Result *table, ColumnFit fit, const char *path, const char *label) {
    /* A unit's label is the end of its path. */
    bool adds_to_path = *label && strcmp(label, cgroup_leaf(path)) != 0;
    result_add(table, (Column){NULL, "CGROUP", .left = true, fit}, cell_text(adds_to_path ? label : path));
    if (adds_to_path && fit != FIT_NAME)
        result_reword(table, "%s (%s)", label, path);
}
