/* A result table in a page. A row whose first cell is dim has not changed, and can be hidden. */
#include <string.h>

#include "output/markup.h"
#include "output/result-writer.h"

/* Longer text may be wrapped. */
#define LONG_TEXT 32

static void write_cell(const Result *table, size_t index) {
    FILE *file = table->out->file;
    const TextCell *cell = &table->cells[index], *title = &table->cells[index % table->n_columns];
    const char *text = result_text_of(table, index), *tag = cell == title ? "th" : "td";
    const char *colour = cell == title ? "" : cell->colour ?: "";
    fprintf(file, "<%s", tag);
    if (*colour || title->left || title->fit == FIT_OPTIONAL)
        fprintf(file, " class=\"%s%s%s%s\"", colour, title->left ? " left" : "",
                title->left && strlen(text) > LONG_TEXT ? " long" : "", title->fit == FIT_OPTIONAL ? " optional" : "");
    /* What rose from nothing rose most. */
    if (cell != title && !title->left && (!isnan(cell->value) || strcmp(text, "new") == 0))
        fprintf(file, " data-value=%.15g", isnan(cell->value) ? 1e300 : cell->value);
    fputc('>', file);
    markup_write_text(file, text);
    fprintf(file, "</%s>", tag);
}

static void end(Result *table) {
    FILE *file = table->out->file;
    if (table->n_columns == 0)
        return;
    fputs("<div class=table><table><thead>", file);
    for (size_t first = 0; first < table->n_cells; first += table->n_columns) {
        fputs(table->cells[first].colour == table->out->style->dim ? "<tr class=still>" : "<tr>", file);
        for (size_t column = 0; column < table->n_columns; column++)
            write_cell(table, first + column);
        fputs(first == 0 ? "</tr></thead><tbody>\n" : "</tr>\n", file);
    }
    fputs("</tbody></table></div>\n", file);
}

const ResultWriter html_writer = {.for_people = true, .add = result_keep_as_text, .end = end};
