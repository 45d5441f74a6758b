#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "query/stat-cgroups.h"
#include "query/topdown.h"
#include "render/stat.h"

#define N_BUSIEST_CGROUPS 5

/* Returns 1 with a result, and 0 where there is no topdown, which on most hosts needs no remark in every diff. */
static int compare(const DiffInput *input, StatResult *result, Error *error) {
    const Epoch *epochs[] = {input->baseline->sum, input->current->sum};
    if (!topdown_may_be_available(epochs[0]) && !topdown_may_be_available(epochs[1]))
        return 0;

    CLEANUP(stat_cgroups_clear) StatCgroups cgroups = {0};
    const char **patterns = input->invocation->cgroups;
    int r = stat_cgroups_add_default(&cgroups, epochs[1], error);
    if (r >= 0 && !*patterns)
        r = stat_cgroups_add_busiest(&cgroups, epochs[1], N_BUSIEST_CGROUPS, error);
    for (; *patterns && r >= 0; patterns++)
        r = stat_cgroups_add_matching(&cgroups, epochs, N_ELEMENTS(epochs), *patterns, error);

    StatRequest request = {
        .grouping = GROUP_ALL_CPUS, .cgroups = cgroups.paths, .n_cgroups = cgroups.n, .topdown_level = 1};
    if (r >= 0)
        r = stat_query(&request, epochs, N_ELEMENTS(epochs), result, error);
    return r == -ENODATA ? 0 : r < 0 ? r : 1;
}

static int print(const DiffInput *input, FILE *out, Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    int r = compare(input, &result, error);
    if (r <= 0)
        return r;
    fprintf(out, "\n%sTopdown: shares of pipeline slots, and their change in points%s\n", output_style()->bold,
            output_style()->reset);
    stat_print_table(&result, output_style(), out);
    stat_print_remarks(&result, out);
    return 0;
}

static int add_json(const DiffInput *input, JsonWriter *json, Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    int r = compare(input, &result, error);
    if (r <= 0) {
        json_add_null(json, "topdown");
        return r;
    }
    json_open_object(json, "topdown");
    stat_add_json(&result, json);
    json_close(json);
    return 0;
}

static int print_csv(const DiffInput *input, FILE *out, Error *error) {
    CLEANUP(stat_result_clear) StatResult result = {0};
    int r = compare(input, &result, error);
    if (r > 0)
        stat_print_comparison_csv(&result, "topdown", out);
    return MIN(r, 0);
}

const DiffPart topdown_diff_part = {TOPDOWN_SECTIONS, print, add_json, print_csv};
