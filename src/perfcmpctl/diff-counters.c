/* The parts of `diff` that are tables of `stat`: the events of perf stat's files, and topdown. */
#include "format/perf-stat.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "query/stat-cgroups.h"
#include "query/topdown.h"
#include "render/stat.h"

#define N_BUSIEST_CGROUPS 5

typedef struct CounterTable {
    const char *key;
    const char *title;
    unsigned topdown_level;
    void (*print)(const StatResult *result, const Style *style, FILE *out);
} CounterTable;

static const CounterTable counters = {"counters", "Counters", 0, stat_print_lines};
static const CounterTable topdown = {"topdown", "Topdown: shares of pipeline slots, and their change in points", 1,
                                     stat_print_table};

/* Returns 1 with a result, and 0 where there is no such table, which on most hosts needs no remark in every diff. */
static int compare(const CounterTable *table, const DiffInput *input, StatResult *result, Error *error) {
    static const char *const none[] = {NULL};
    const Epoch *epochs[] = {input->baseline->sum, input->current->sum};
    bool (*may_have)(const Epoch *) = table == &topdown ? topdown_may_be_available : perf_stat_saved;
    if (!may_have(epochs[0]) && !may_have(epochs[1]))
        return 0;

    CLEANUP(stat_cgroups_clear) StatCgroups cgroups = {0};
    const char **patterns = input->invocation->cgroups;
    int r = *patterns && perf_stat_saved(epochs[1]) ? 0 : stat_cgroups_add_default(&cgroups, epochs[1], error);
    if (r >= 0 && !*patterns && table == &topdown)
        r = stat_cgroups_add_busiest(&cgroups, epochs[1], N_BUSIEST_CGROUPS, error);
    for (; *patterns && r >= 0; patterns++)
        r = stat_cgroups_add_matching(&cgroups, epochs, N_ELEMENTS(epochs), *patterns, error);

    StatRequest request = {
        .grouping = GROUP_ALL_CPUS,
        .cgroups = cgroups.paths,
        .n_cgroups = cgroups.n,
        .topdown_level = table->topdown_level,
        .events = none,
        .metrics = none,
        .totals = input->basis == BASIS_TOTALS,
    };
    if (r >= 0)
        r = stat_query(&request, epochs, N_ELEMENTS(epochs), result, error);
    return r == -ENODATA && table == &topdown ? 0 : r < 0 ? r : 1;
}

static int print(const CounterTable *table, const DiffInput *input, FILE *out, Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    int r = compare(table, input, &result, error);
    if (r <= 0)
        return r;
    fprintf(out, "\n%s%s%s\n", output_style()->bold, table->title, output_style()->reset);
    table->print(&result, output_style(), out);
    stat_print_remarks(&result, out);
    return 0;
}

static int add_json(const CounterTable *table, const DiffInput *input, JsonWriter *json, Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    int r = compare(table, input, &result, error);
    if (r <= 0) {
        json_add_null(json, table->key);
        return r;
    }
    json_open_object(json, table->key);
    stat_add_json(&result, json);
    json_close(json);
    return 0;
}

static int print_csv(const CounterTable *table, const DiffInput *input, FILE *out, Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    int r = compare(table, input, &result, error);
    if (r > 0)
        stat_print_comparison_csv(&result, table->key, out);
    return MIN(r, 0);
}

#define DEFINE_PART(table, sections)                                                        \
    static int print_##table(const DiffInput *input, FILE *out, Error *error) {             \
        return print(&(table), input, out, error);                                          \
    }                                                                                       \
    static int add_##table##_json(const DiffInput *input, JsonWriter *json, Error *error) { \
        return add_json(&(table), input, json, error);                                      \
    }                                                                                       \
    static int print_##table##_csv(const DiffInput *input, FILE *out, Error *error) {       \
        return print_csv(&(table), input, out, error);                                      \
    }                                                                                       \
    const DiffPart table##_diff_part = {sections, print_##table, add_##table##_json, print_##table##_csv}

DEFINE_PART(counters, TOPDOWN_SECTIONS | SECTION_BIT(SECTION_CPUS));
DEFINE_PART(topdown, TOPDOWN_SECTIONS);
