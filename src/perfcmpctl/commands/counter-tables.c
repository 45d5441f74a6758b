#include "perfcmpctl/commands/counter-tables.h"

#include "base/text.h"
#include "decode/perfstat/perf-stat.h"
#include "output/page.h"
#include "report/stat/stat-write.h"

#define N_BUSIEST_CGROUPS 5

typedef struct CounterTable {
    const char *key;
    const char *title;
    unsigned topdown_level;
} CounterTable;

static const CounterTable counters = {"counters", "Counters", 0};
static const CounterTable topdown = {"topdown", "Topdown: shares of pipeline slots, and their change in points", 1};

/* Returns 1 with a result, and 0 where there is no such table, which on most hosts needs no remark in every diff. */
static int compare(const CounterTable *table, const CounterSides *sides, StatResult *result, Error *error) {
    const Epoch *current = sides->epochs[sides->n_epochs - 1];
    bool (*may_have)(const Epoch *) = table == &topdown ? topdown_may_be_available : perf_stat_saved;
    if (!may_have(sides->epochs[0]) && !may_have(current)) {
        error_set(error, ENODATA, "%s", topdown_uncounted(current) ?: "");
        return 0;
    }

    StatRequest request = {
        .grouping = GROUP_ALL_CPUS,
        .cgroups = sides->patterns,
        .with_default = !perf_stat_saved(current),
        .n_busiest = table == &topdown && !*sides->patterns ? N_BUSIEST_CGROUPS : 0,
        .topdown_level = table->topdown_level,
        .metrics_only = table == &topdown,
        .totals = sides->basis == BASIS_TOTALS,
    };
    int r = stat_query(&request, sides->epochs, sides->n_epochs, result, error);
    return r == -ENODATA && table == &topdown ? 0 : r < 0 ? r : 1;
}

static void write_text(const StatResult *result, Output *out) {
    stat_write_text(out, result);
    stat_print_remarks(result, out->file);
}

/* perf's own layout. */
static void write_preformatted(const StatResult *result, Output *out) {
    AUTO_FREE char *text = NULL;
    size_t size;
    Output plain = {OUTPUT_TEXT, open_memstream(&text, &size), &(Style){"", "", "", "", "", ""}};
    if (plain.file)
        write_text(result, &plain);
    out->failed |= !plain.file || fclose(plain.file) != 0 || plain.failed;
    page_element(out, "pre class=table", "%s", text ?: "");
}

static int write_table(const CounterTable *table, const CounterSides *sides, Output *out, Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    int r = compare(table, sides, &result, error);
    if (r <= 0) {
        if (out->format == OUTPUT_JSON)
            json_add_null(&out->json, table->key);
        if (r == 0 && table == &topdown)
            page_unmeasured(out, "Topdown was", text_after(error->message, "no topdown: ") ?: error->message);
    } else if (out->format == OUTPUT_JSON) {
        json_open_object(&out->json, table->key);
        stat_write_json(out, &result);
        json_close(&out->json);
    } else if (out->format == OUTPUT_CSV) {
        stat_write_comparison(out, &result, table->key);
    } else if (out->format == OUTPUT_TEXT) {
        output_text(out, "\n%s%s%s\n", out->style->bold, table->title, out->style->reset);
        write_text(&result, out);
    } else if (table == &topdown) {
        stat_write_bars(out, &result);
    } else {
        page_element(out, "h2", "%s", table->title);
        write_preformatted(&result, out);
    }
    return MIN(r, 0);
}

int counter_tables_write(const CounterSides *sides, Output *out, Error *error) {
    int r = write_table(&counters, sides, out, error);
    return r < 0 ? r : write_table(&topdown, sides, out, error);
}
