/* The parts of `diff` that are tables of `stat`: the events of perf stat's files, and topdown. */
#include "analysis/topdown.h"
#include "perfcmpctl/commands/diff.h"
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
static int compare(const CounterTable *table, const DiffInput *input, StatResult *result, Error *error) {
    const Epoch *epochs[] = {input->baseline->sum, input->current->sum};
    bool (*may_have)(const Epoch *) = table == &topdown ? topdown_may_be_available : perf_stat_saved;
    if (!may_have(epochs[0]) && !may_have(epochs[1]))
        return 0;

    const char **patterns = input->invocation->cgroups;
    StatRequest request = {
        .grouping = GROUP_ALL_CPUS,
        .cgroups = patterns,
        .with_default = !perf_stat_saved(epochs[1]),
        .n_busiest = table == &topdown && !*patterns ? N_BUSIEST_CGROUPS : 0,
        .topdown_level = table->topdown_level,
        .metrics_only = table == &topdown,
        .totals = input->basis == BASIS_TOTALS,
    };
    int r = stat_query(&request, epochs, N_ELEMENTS(epochs), result, error);
    return r == -ENODATA && table == &topdown ? 0 : r < 0 ? r : 1;
}

static int write_table(const CounterTable *table, const DiffInput *input, Output *out, Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    int r = compare(table, input, &result, error);
    if (r <= 0) {
        if (out->format == OUTPUT_JSON)
            json_add_null(&out->json, table->key);
    } else if (out->format == OUTPUT_JSON) {
        json_open_object(&out->json, table->key);
        stat_write_json(out, &result);
        json_close(&out->json);
    } else if (out->format == OUTPUT_CSV) {
        stat_write_comparison(out, &result, table->key);
    } else {
        output_text(out, "\n%s%s%s\n", out->style->bold, table->title, out->style->reset);
        stat_write_text(out, &result);
        stat_print_remarks(&result, out->file);
    }
    return MIN(r, 0);
}

int diff_counters_write(const DiffInput *input, Output *out, Error *error) {
    int r = write_table(&counters, input, out, error);
    return r < 0 ? r : write_table(&topdown, input, out, error);
}
