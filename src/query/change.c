#include "query/change.h"

#include <math.h>

/* The chance of one false report among all the comparisons of two steady windows, were the model exact. */
#define FALSE_REPORT_CHANCE 0.01
#define SMALLEST_RELATIVE_CHANGE 0.1
#define HIGHEST_CORRELATION 0.95
#define HIGHEST_SCORE 40.0
#define N_STEPS_OF_A_BURST 3
#define N_STEPS_TO_DISMISS 8

typedef struct Side {
    const Point *points;
    size_t n_points;
    double n_measured;
    double mean;
    double highest;
    /* Sums over the weighted residuals: of squares, and of the products of neighbours. */
    double squares;
    double products;
} Side;

static Side side_of(const Point *points, size_t n_points) {
    Side side = {.points = points, .n_points = n_points, .highest = -INFINITY};
    double weight = 0, sum = 0;
    for (size_t i = 0; i < n_points; i++)
        if (points[i].weight > 0) {
            side.n_measured++;
            side.highest = fmax(side.highest, points[i].value);
            weight += points[i].weight;
            sum += points[i].value * points[i].weight;
        }
    side.mean = weight > 0 ? sum / weight : NAN;

    double previous = 0;
    for (size_t i = 0; i < n_points; i++)
        if (points[i].weight > 0) {
            double residual = (points[i].value - side.mean) * points[i].weight * side.n_measured / weight;
            side.squares += residual * residual;
            side.products += residual * previous;
            previous = residual;
        }
    return side;
}

/* The lag-one correlation, with Kendall's correction for how much a short series understates it. */
static double correlation(double products, double squares, double n_steps) {
    double seen = squares > 0 ? products / squares : 0;
    return fmin(fmax(seen + (1 + 3 * seen) / n_steps, 0), HIGHEST_CORRELATION);
}

/* How many independent steps would give as good a mean as n steps of a first-order autoregression. */
static double effective_steps(double n, double rho) {
    double inflation = (1 + rho) / (1 - rho) - 2 * rho * (1 - pow(rho, n)) / (n * (1 - rho) * (1 - rho));
    return n / inflation;
}

/* Student's t as a normal deviate, by Wallace's approximation. */
static double deviate(double difference, double variance, double freedom) {
    if (difference == 0)
        return 0;
    if (variance <= 0)
        return HIGHEST_SCORE;
    double t_squared = difference * difference / variance;
    return fmin(sqrt(freedom * log1p(t_squared / freedom)) * (8 * freedom + 1) / (8 * freedom + 3), HIGHEST_SCORE);
}

/* The variance of one step. Residuals lose as much as the mean that they are taken from varies. */
static double step_variance(const Side *side, double rho) {
    return side->squares / (side->n_measured - side->n_measured / effective_steps(side->n_measured, rho));
}

static double freedom_of(const Side *side, double rho) {
    return fmax((side->n_measured - 1) * (1 - rho * rho) / (1 + rho * rho), 1);
}

static double score_by_both(const Side *a, const Side *b) {
    double rho = correlation(a->products + b->products, a->squares + b->squares, (a->n_measured + b->n_measured) / 2);
    double variance_a = step_variance(a, rho) / effective_steps(a->n_measured, rho);
    double variance_b = step_variance(b, rho) / effective_steps(b->n_measured, rho);
    double variance = variance_a + variance_b;
    double welch = variance_a * variance_a / freedom_of(a, rho) + variance_b * variance_b / freedom_of(b, rho);
    return deviate(a->mean - b->mean, variance, welch > 0 ? variance * variance / welch : 1);
}

static double score_by_lower(const Side *lower, const Side *higher) {
    double rho = correlation(lower->products, lower->squares, lower->n_measured);
    double share = 1 / effective_steps(lower->n_measured, rho) + 1 / effective_steps(higher->n_measured, rho);
    return deviate(higher->mean - lower->mean, step_variance(lower, rho) * share, freedom_of(lower, rho));
}

static size_t longest_run_above(const Side *side, double bar) {
    size_t run = 0, longest = 0;
    for (size_t i = 0; i < side->n_points; i++)
        if (side->points[i].weight > 0) {
            run = side->points[i].value > bar ? run + 1 : 0;
            longest = MAX(longest, run);
        }
    return longest;
}

Change change_between(const Point *before, size_t n_before, const Point *after, size_t n_after) {
    Side a = side_of(before, n_before), b = side_of(after, n_after);
    Change change = {.before = a.mean, .after = b.mean, .n_steps = (size_t)fmin(a.n_measured, b.n_measured)};
    if (change.n_steps < CHANGE_MIN_STEPS)
        return change;

    const Side *lower = a.mean <= b.mean ? &a : &b, *higher = a.mean <= b.mean ? &b : &a;
    change.score = score_by_both(&a, &b);
    change.score_from_lower = score_by_lower(lower, higher);
    change.n_steps_beyond = longest_run_above(higher, fmax(3 * lower->highest, higher->mean / 2));
    return change;
}

static double chance_of(double score) {
    return erfc(score / M_SQRT2);
}

bool change_stands_out(const Change *change, double least, size_t n_tests) {
    double size = fabs(change->after - change->before);
    if (change->n_steps < CHANGE_MIN_STEPS || size < least || size < SMALLEST_RELATIVE_CHANGE * change->before)
        return false;
    /* A burst that fills part of a window swells that window's own spread, and would hide behind it. */
    bool burst = change->n_steps_beyond >= N_STEPS_OF_A_BURST &&
                 fmax(change->before, change->after) >= 2 * fmin(change->before, change->after);
    return burst || chance_of(change->score) * (double)n_tests < FALSE_REPORT_CHANCE;
}

bool change_is_noise(const Change *change) {
    return change->n_steps >= N_STEPS_TO_DISMISS && chance_of(change->score) > 0.02 &&
           chance_of(change->score_from_lower) > 0.002;
}

/* The highest level that was held for a burst's length, or for all of the steps if they are fewer. */
static double highest_level(const Point *points, size_t n_points) {
    size_t width = MIN(n_points, (size_t)N_STEPS_OF_A_BURST);
    double highest = 0;
    for (size_t i = 0; i + width <= n_points; i++)
        highest = fmax(highest, side_of(points + i, width).mean);
    return highest;
}

/* Kadane's search for the stretch with the most above the bar. */
static Surge stretch_above(const Point *points, size_t n_points, size_t first_of_interest, double bar) {
    Surge best = {0};
    double best_excess = 0, excess = 0;
    for (size_t i = 0, first = 0; i < n_points; i++) {
        if (excess <= 0) {
            excess = 0;
            first = i;
        }
        excess += points[i].weight > 0 ? (points[i].value - bar) * points[i].weight : 0;
        if (i >= first_of_interest && points[i].value > bar && excess > best_excess) {
            best_excess = excess;
            best = (Surge){.first = first, .end = i + 1};
        }
    }
    return best;
}

bool surge_find(const Point *points, size_t n_points, size_t first_of_interest, double least, Surge *ret) {
    if (first_of_interest >= n_points)
        return false;
    double bar = highest_level(points + first_of_interest, n_points - first_of_interest) / 2;
    Surge surge = stretch_above(points, n_points, first_of_interest, bar);

    surge.first_calm = surge.first;
    while (surge.first_calm > 0 && !(points[surge.first_calm - 1].value > bar))
        surge.first_calm--;
    surge.n_calm = surge.first - surge.first_calm;
    /* The last calm step may hold the surge's first moments. */
    if (surge.n_calm > CHANGE_MIN_STEPS)
        surge.n_calm--;
    surge.change =
        change_between(points + surge.first_calm, surge.n_calm, points + surge.first, surge.end - surge.first);

    const Change *change = &surge.change;
    bool brief = surge.end - surge.first < CHANGE_MIN_STEPS;
    bool clear = brief ? change->after >= 10 * change->before : change_stands_out(change, least, 1);
    if (surge.n_calm < CHANGE_MIN_STEPS || !clear || !(change->after >= fmax(2 * change->before, least)))
        return false;
    *ret = surge;
    return true;
}
