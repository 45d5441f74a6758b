/* perfcmpctl why: who waited for a CPU, since when, and because of whom. */
#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "perfcmpctl/source.h"
#include "query/cgroup-select.h"
#include "render/why.h"

static int print_answer(const Invocation *invocation, const Why *why, Error *error) {
    if (invocation->format == OUTPUT_JSON) {
        CLEANUP(json_writer_clear) JsonWriter json = {0};
        int r = why_add_json(why, &json, error);
        return r < 0 ? r : output_json(&json, error);
    }
    if (invocation->format == OUTPUT_CSV) {
        why_print_csv(why, stdout);
        return 0;
    }
    output_page(invocation);
    return why_print(why, output_style(), stdout, error);
}

static int run(Invocation *invocation, Error *error) {
    CLEANUP(window_clear) Window baseline = {0};
    CLEANUP(window_clear) Window window = {0};
    int r = invocation->window.versus ? source_window_pair(invocation, WHY_SECTIONS, &baseline, &window, error)
                                      : source_window(invocation, WHY_SECTIONS, &window, error);
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    if (r >= 0 && invocation->cgroups[0])
        r = cgroup_select(&selection, window.sum, baseline.sum, invocation->cgroups, error);
    if (r < 0)
        return r;

    WhyRequest request = {
        .window = &window,
        .baseline = baseline.sum ? &baseline : NULL,
        .paths = (const char *const *)selection.paths,
        .n_paths = selection.n_paths,
    };
    CLEANUP(why_clear) Why why = {0};
    r = why_explain(&request, &why, error);
    return r < 0 ? r : print_answer(invocation, &why, error);
}

const Command why_command = {
    .name = "why",
    .summary = "Explain who waited for a CPU, since when, and because of whom",
    .examples = "  perfcmpctl why\n"
                "  perfcmpctl why --cgroup nginx.service --last 10m\n",
    .takes = TAKES_QUERY | TAKES_VERSUS | TAKES_CGROUP,
    .run = run,
};
