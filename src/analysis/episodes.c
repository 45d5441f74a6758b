#include "analysis/episodes.h"

#include <math.h>

#include "base/array.h"
#include "base/clock.h"

#define LEAST_RISE (20.0 * NS_PER_MS)

static int compare_values(const void *left, const void *right) {
    return COMPARE(*(const double *)left, *(const double *)right);
}

static int compare_episodes(const void *left, const void *right) {
    const Episode *a = left, *b = right;
    return COMPARE(b->excess_ns, a->excess_ns) ?: COMPARE(a->bounds.first, b->bounds.first);
}

size_t episodes_find(const Series *series, size_t line, Episode ret[EPISODE_LIMIT]) {
    Points points = series_points(series, line);
    double values[N_ELEMENTS(points.at)];
    size_t n_values = 0, n_episodes = 0;
    for (size_t i = 0; i < points.n; i++)
        if (points.at[i].weight > 0)
            values[n_values++] = points.at[i].value;
    if (n_values < CHANGE_MIN_STEPS)
        return 0;
    ARRAY_SORT(values, n_values, compare_values);
    double calm = values[n_values / 5], threshold = fmax(3 * calm + LEAST_RISE, calm + values[n_values - 1] / 20);

    Episode *latest = NULL;
    size_t n_calm = 0;
    double calm_ns = 0;
    for (size_t i = 0; i < points.n; i++) {
        const Point *point = &points.at[i];
        if (point->value <= threshold) {
            n_calm += point->weight > 0;
            calm_ns += point->weight;
            if (latest && calm_parts_events(n_calm, calm_ns))
                latest->is_over = true;
            continue;
        }
        if (!latest || latest->is_over) {
            ret[n_episodes] = (Episode){.calm_since_ns = latest ? latest->bounds.span.end_ns : 0};
            latest = &ret[n_episodes++];
        }
        epoch_header_add(&latest->bounds, &series->steps[i]);
        latest->excess_ns += (point->value - calm) * point->weight / NS_PER_SECOND;
        n_calm = 0;
        calm_ns = 0;
    }
    ARRAY_SORT(ret, n_episodes, compare_episodes);
    return n_episodes;
}
