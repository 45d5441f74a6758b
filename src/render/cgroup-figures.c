#include "render/cgroup-figures.h"

#include <math.h>
#include <string.h>

double waits_figure(const uint64_t *waits, double share) {
    uint64_t ns;
    return waits_percentile(waits, share, &ns) ? (double)ns : NAN;
}

Word time_cell(double ns) {
    return isnan(ns) ? word_format("-") : amount_format(ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX);
}

bool cgroup_label_adds_to_path(const char *path, const char *label) {
    const char *slash = strrchr(path, '/');
    return *label && strcmp(label, slash ? slash + 1 : path) != 0;
}

void grid_add_cgroup(Grid *grid, const char *path, const char *label) {
    if (cgroup_label_adds_to_path(path, label))
        grid_add(grid, "%s (%s)", label, path);
    else
        grid_add(grid, "%s", path);
}

void usage_add_json(const uint64_t *usage, JsonWriter *json) {
    for (size_t i = 0; i < N_USAGE_VALUES; i++)
        json_add_u64(json, cgroups_schema.values[i].name, usage[i]);
}

void waits_add_json(const uint64_t *waits, JsonWriter *json) {
    static const struct {
        const char *name;
        double share;
    } figures[] = {{"wait_p50_ns", 0.5}, {"wait_p99_ns", 0.99}, {"wait_max_ns", 1}};
    for (size_t i = 0; i < N_ELEMENTS(figures); i++) {
        uint64_t ns = 0;
        bool waited = waits_percentile(waits, figures[i].share, &ns);
        json_add_measured(json, figures[i].name, waited, ns);
    }
}
