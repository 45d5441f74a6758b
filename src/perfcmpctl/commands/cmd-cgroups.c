#include <string.h>

#include "perfcmpctl/commands.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/cgroups/cgroup-report.h"

static int read_order(Invocation *invocation, Field *ret, Error *error) {
    const char *name = option_value(invocation, "sort") ?: "delay";
    for (*ret = 0; *ret < N_FIELDS; ++*ret)
        if (fields[*ret].alias && strcasecmp(name, fields[*ret].alias) == 0)
            return 0;
    if (strcasecmp(name, "path") == 0 || option_field(invocation, "sort", false, ret, error) >= 0)
        return 0;
    return usage_error(invocation, error, "%s. It also takes delay, cpu and path", error->message);
}

static int run(Invocation *invocation, Error *error) {
    CgroupReportOptions options = {invocation->cgroups, .limit = UINT64_MAX, .wide = option_given(invocation, "wide"),
                                   .per_cpu = option_given(invocation, "per-cpu")};
    SectionMask sections = CGROUP_REPORT_SECTIONS | (options.per_cpu ? SECTION_BIT(SECTION_CELLS) : 0);
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(cgroup_report_clear) CgroupReport report = {0};
    int r = read_order(invocation, &options.order, error);
    if (r >= 0)
        r = option_number(invocation, "top", 1, UINT32_MAX, &options.limit, error);
    if (r >= 0)
        r = source_window(invocation, sections, &window, error);
    if (r >= 0)
        r = cgroup_report_build(&report, &window, &options, error);
    if (r >= 0)
        cgroup_report_write(&report, output_begin(invocation));
    return r;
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
            {"sort", 's', "KEY", "order by delay (the default), cpu, path, or a metric such as p99 or throttled"},
            {"top", 'n', "N", "only the first N cgroups"},
            {"wide", 'w', NULL, "also show switches, migrations, page faults, time at the own limit and counters"},
            {"per-cpu", 0, NULL, "a row for each cgroup on each CPU"},
            {0},
        },
    .run = run,
};
