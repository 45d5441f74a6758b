#include "query/series.h"

#include <math.h>

#include "base/clock.h"
#include "model/section-blame.h"

/* Snapping to stored epochs can add a step at either end. */
#define MOST_STEPS (SERIES_STEP_LIMIT - 8)
#define FEWEST_STEPS 24
#define CGROUP_STEP_BUDGET 24000

typedef struct Reading {
    const SeriesRequest *request;
    Series *series;
} Reading;

/* The points of the workload that a cgroup belongs to, or NULL if it is not followed. */
static Point *workload_points(const Reading *reading, const char *path, Measure measure) {
    const CgroupNode *node = cgroup_tree_find(reading->request->tree, path);
    Name name;
    if (!node || !names_find(reading->request->workloads, node_key(node), &name))
        return NULL;
    return reading->series->workloads[name][measure];
}

static void add_workloads(const Reading *reading, const Epoch *epoch, size_t step) {
    const Table *usage = &epoch->tables[SECTION_CGROUPS], *blame = &epoch->tables[SECTION_BLAME];
    if (usage->covered_ns == 0)
        return;
    for (Name name = 0; name < names_count(reading->request->workloads); name++)
        for (Measure measure = 0; measure < N_WORKLOAD_MEASURES; measure++)
            reading->series->workloads[name][measure][step].weight = (double)usage->covered_ns;

    double to_rate = (double)NS_PER_SECOND / (double)usage->covered_ns;
    for (size_t row = 0; row < usage->n_rows; row++)
        for (Measure measure = 0; measure < N_WORKLOAD_MEASURES; measure++) {
            Point *points = workload_points(reading, epoch_text(epoch, table_keys(usage, row)[0]), measure);
            size_t column = measure == MEASURE_RUN_DELAY ? USAGE_RUN_DELAY_NS : USAGE_CPU_TIME_NS;
            if (points)
                points[step].value += (double)table_values(usage, row)[column] * to_rate;
        }
    for (size_t row = 0; row < blame->n_rows; row++) {
        const uint32_t *keys = table_keys(blame, row);
        if (keys[BLAME_KEY_KIND] != BLAME_ASLEEP)
            continue;
        Point *points = workload_points(reading, epoch_text(epoch, keys[BLAME_KEY_VICTIM]), MEASURE_RUN_DELAY);
        if (points)
            points[step].value = fmax(points[step].value - (double)table_values(blame, row)[BLAME_NS] * to_rate, 0);
    }
}

static int add_step(Epoch **epoch, void *context, Error *error) {
    const Reading *reading = context;
    Series *series = reading->series;
    CLEANUP(census_clear) Census census = {0};
    int r = census_take(*epoch, &census, error);
    if (r < 0)
        return r;

    size_t step = series->n_steps++;
    series->steps[step] = (*epoch)->header;
    Figures figures;
    census_figures(&census, reading->request->paths, reading->request->n_paths, &figures);
    figures_add(&series->total, &figures);
    for (Measure measure = 0; measure < N_MEASURES; measure++) {
        double value = figures_value(&figures, measure);
        if (!isnan(value))
            series->whole[measure][step] = (Point){value, (double)figures.covered_ns[measure]};
    }
    if (reading->request->workloads)
        add_workloads(reading, *epoch, step);
    return series->n_steps == SERIES_STEP_LIMIT;
}

int series_read(const SeriesRequest *request, Series **ret, Error *error) {
    size_t n_workloads = request->workloads ? names_count(request->workloads) : 0;
    AUTO_FREE Series *series = calloc(1, sizeof *series + n_workloads * sizeof series->workloads[0]);
    if (!series)
        return error_no_memory(error);

    const EpochHeader *bounds = &request->bounds;
    size_t n_steps = MIN(MAX(CGROUP_STEP_BUDGET / (request->n_cgroups + 1), (size_t)FEWEST_STEPS), (size_t)MOST_STEPS);
    bool few = bounds->first > 0 && bounds->last - bounds->first < n_steps;
    ReadRequest read = {
        .first_epoch = few ? bounds->first : 0,
        .last_epoch = few ? bounds->last : 0,
        .span = bounds->span,
        .sections = MEASURE_SECTIONS,
        .step_ns = few ? STEP_FINEST : (bounds->span.end_ns - bounds->span.start_ns) / (int64_t)n_steps + 1,
    };
    bool empty = !few && span_length(bounds->span) <= 0;
    int r = empty ? 0 : request->history->read(request->history, &read, add_step, &(Reading){request, series}, error);
    if (r < 0)
        return r;
    *ret = TAKE_PTR(series);
    return 0;
}
