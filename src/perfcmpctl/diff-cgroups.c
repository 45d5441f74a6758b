#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "render/cgroup-changes.h"

static int compare(const DiffInput *input, CgroupChanges *changes, Error *error) {
    /* The cgroups of perf stat's files are among the counters. */
    const char **patterns = diff_has_perf_stat(input) ? NULL : input->invocation->cgroups;
    changes->totals = input->basis == BASIS_TOTALS;
    return cgroup_changes_build(input->baseline->sum, input->current->sum, patterns, changes, error);
}

static int print(const DiffInput *input, FILE *out, Error *error) {
    CLEANUP(cgroup_changes_clear) CgroupChanges changes = {0};
    int r = compare(input, &changes, error);
    /* Files from perf and dumps of /proc/schedstat never have cgroups; that needs no remark. */
    if (r < 0 ||
        (changes.unmeasured && !(input->baseline->sum->header.wall_end_ns && input->current->sum->header.wall_end_ns)))
        return r;
    return cgroup_changes_print(&changes, output_style(), out, error);
}

static int add_json(const DiffInput *input, JsonWriter *json, Error *error) {
    CLEANUP(cgroup_changes_clear) CgroupChanges changes = {0};
    int r = compare(input, &changes, error);
    if (r >= 0)
        cgroup_changes_add_json(&changes, json);
    return r;
}

static int print_csv(const DiffInput *input, FILE *out, Error *error) {
    CLEANUP(cgroup_changes_clear) CgroupChanges changes = {0};
    int r = compare(input, &changes, error);
    if (r >= 0)
        cgroup_changes_print_csv(&changes, out);
    return r;
}

const DiffPart cgroups_diff_part = {CGROUP_CHANGES_SECTIONS, print, add_json, print_csv};
