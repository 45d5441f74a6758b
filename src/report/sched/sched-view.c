#include "report/sched/sched-view.h"

#include <math.h>

#define EQUAL_LENGTH_TOLERANCE 0.01

void sched_view_clear(SchedView *view) {
    cpuset_clear(&view->request.cpus);
    for (size_t side = 0; side < SIDE_LIMIT; side++) {
        cpuset_clear(&view->sides[side].cpus);
        cpu_groups_clear(&view->sides[side].groups);
    }
    for (size_t i = 0; i < view->n_groups; i++)
        free(view->groups[i].tables.items);
    free(view->groups);
    texts_clear(&view->notes);
    sched_levels_clear(&view->levels);
    *view = (SchedView){0};
}

bool sched_view_measured(const SchedView *view) {
    return view->sides[0].measured || view->sides[1].measured;
}

bool sched_compares_rates(const SchedView *view, const SchedTable *table, FieldClass class) {
    double lengths[SIDE_LIMIT];
    for (size_t side = 0; side < SIDE_LIMIT; side++) {
        const Coverage *coverage = &table->sides[side].coverage[class];
        if (coverage->n_cpus == 0 || view->sides[side].time_scale == 0)
            return false;
        lengths[side] = coverage->ns / coverage->n_cpus * view->sides[side].time_scale;
    }
    /* The factor keeps rounding from tipping exactly 1% over. */
    return fabs(lengths[1] - lengths[0]) > EQUAL_LENGTH_TOLERANCE * lengths[0] * (1 + 1e-9);
}
