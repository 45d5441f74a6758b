#include <string.h>

#include "base/quantity.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "perfcmpctl/source.h"
#include "render/cgroup-report.h"
#include "render/window-heading.h"

static int read_order(Invocation *invocation, CgroupOrder *ret, Error *error) {
    static const char *const names[N_CGROUP_ORDERS] = {"delay", "cpu", "p99", "throttled", "path"};
    const char *name = option_value(invocation, "sort");
    for (*ret = 0; *ret < N_CGROUP_ORDERS; ++*ret)
        if (!name || strcasecmp(name, names[*ret]) == 0)
            return 0;
    return usage_error(invocation, error, "--sort takes delay, cpu, p99, throttled or path, not '%s'", name);
}

static int print(const Invocation *invocation, const Window *window, const CgroupReport *report, Error *error) {
    if (invocation->format == OUTPUT_JSON) {
        JsonWriter json = {0};
        window_add_json(&json, "window", window);
        cgroup_report_add_json(report, &json);
        return output_json(&json, error);
    }
    if (invocation->format == OUTPUT_CSV) {
        cgroup_report_print_csv(report, stdout);
        return 0;
    }

    output_page(invocation);
    window_print_heading(stdout, "Window", window);
    if (report->tree.usage_covered_ns < window->sum->header.covered_ns / 100 * 99)
        printf("Cgroups were measured for %s of it.\n", duration_format((int64_t)report->tree.usage_covered_ns).text);
    putchar('\n');
    return cgroup_report_print(report, option_given(invocation, "wide"), output_style(), stdout, error);
}

static int run(Invocation *invocation, Error *error) {
    CgroupReportOptions options = {.patterns = invocation->cgroups, .per_cpu = option_given(invocation, "per-cpu")};
    SectionMask sections = CGROUP_REPORT_SECTIONS | (options.per_cpu ? SECTION_BIT(SECTION_CELLS) : 0);
    uint64_t n_top = UINT64_MAX;
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(cgroup_report_clear) CgroupReport report = {0};

    int r = read_order(invocation, &options.order, error);
    if (r >= 0)
        r = option_number(invocation, "top", 1, UINT32_MAX, &n_top, error);
    if (r >= 0)
        r = source_window(invocation, sections, &window, error);
    if (r >= 0)
        r = cgroup_report_build(window.sum, &options, &report, error);
    if (r < 0)
        return r;
    report.n_rows = (size_t)MIN(report.n_rows, n_top);
    return print(invocation, &window, &report, error);
}

const Command cgroups_command = {
    .name = "cgroups",
    .summary = "Show CPU time, run delay, its percentiles and throttling by cgroup",
    .examples = "  perfcmpctl cgroups\n"
                "  perfcmpctl cgroups --last 5m --sort p99 --top 10\n"
                "  perfcmpctl cgroups --cgroup / --per-cpu --csv\n",
    .takes = TAKES_QUERY | TAKES_CGROUP,
    .options =
        (const Option[]){
            {"sort", 's', "KEY", "order by delay (the default), cpu, p99, throttled or path"},
            {"top", 'n', "N", "only the first N cgroups"},
            {"wide", 'w', NULL, "also show switches, migrations, page faults and counters"},
            {"per-cpu", 0, NULL, "a row for each cgroup on each CPU"},
            {0},
        },
    .run = run,
};
