/*
 * Each side is a window read in steps, and is taken as a first-order autoregression. The p-value of the difference of
 * the means is Welch's test on the effective number of steps. Few steps say little about their correlation, so it is
 * averaged over correlations from 0 to HIGHEST_CORRELATION, weighted by their restricted likelihood.
 *
 * A change stands out if that p-value, times the number of comparisons, is below the false report rate. A burst swells
 * its own window's spread, so a few steps in a row far above all of the other window stand out too, if they double the
 * mean. --fail-if asks the opposite question, and dismisses a change only if it is ordinary both by the two spreads and
 * by the lower window's alone.
 */
#include "analysis/change.h"

#include <math.h>

/* The chance of one false report among all the comparisons of two steady windows, were the model exact. */
#define FALSE_REPORT_RATE 0.012
#define SMALLEST_RELATIVE_CHANGE 0.1
#define HIGHEST_CORRELATION 0.96
#define N_CORRELATIONS 25
#define N_STEPS_OF_A_BURST 3
#define BURST_HEIGHT 5 /* times the highest step of the other side */
#define N_STEPS_TO_DISMISS 8

double change_percent(long double before, long double after) {
    if (before == 0 && !isnan(after))
        return after == 0 ? 0 : INFINITY;
    double percent = (double)(100 * (after - before) / fabsl(before));
    /* Equal rates over unequal times differ by rounding. */
    return fabs(percent) < 1e-11 ? 0 : percent;
}

Word change_format(double before, double after) {
    double percent = change_percent(before, after);
    if (!isfinite(percent))
        return word_format(isnan(percent) ? "n/a" : "new");
    return percent >= 900 ? word_format("%.0fx", after / before) : word_format("%+.0f%%", percent);
}

bool level_rose(double before, double after, double least) {
    return after > 1.5 * before + least;
}

typedef struct Side {
    const Point *points;
    size_t n_points;
    double n_measured;
    double mean;
    double highest;
    /* Sums over the weighted residuals: of squares, and of the products of neighbours. */
    double squares;
    double products;
    double first_residual;
    double last_residual;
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

    bool is_first = true;
    for (size_t i = 0; i < n_points; i++)
        if (points[i].weight > 0) {
            double residual = (points[i].value - side.mean) * points[i].weight * side.n_measured / weight;
            side.squares += residual * residual;
            side.products += residual * side.last_residual;
            side.first_residual = is_first ? residual : side.first_residual;
            side.last_residual = residual;
            is_first = false;
        }
    return side;
}

/* How many independent steps would give as good a mean as n steps of a first-order autoregression. */
static double effective_steps(double n, double rho) {
    double inflation = (1 + rho) / (1 - rho) - 2 * rho * (1 - pow(rho, n)) / (n * (1 - rho) * (1 - rho));
    return n / inflation;
}

/* A side taken as a first-order autoregression with one correlation. */
typedef struct Fit {
    double step_variance;
    double log_likelihood; /* restricted: with the mean and the variance integrated out */
} Fit;

static Fit fit_of(const Side *side, double rho) {
    double n = side->n_measured, first = side->first_residual, last = side->last_residual;
    double precision = (1 - rho) * (n * (1 - rho) + 2 * rho), pull = rho * (1 - rho) * (first + last);
    double innovations = (1 + rho * rho) * side->squares - 2 * rho * side->products -
                         rho * rho * (first * first + last * last) - pull * pull / precision;
    if (!(innovations > 0))
        return (Fit){0};
    return (Fit){innovations / (n - 1) / (1 - rho * rho),
                 (log((1 - rho * rho) / precision) - (n - 1) * log(innovations)) / 2};
}

/* Both tails of Student's t, by Wallace's approximation. */
static double tail_p_value(double difference, double variance, double freedom) {
    if (difference == 0 || variance <= 0)
        return difference == 0;
    double t_squared = difference * difference / variance;
    return erfc(sqrt(freedom * log1p(t_squared / freedom) / 2) * (8 * freedom + 1) / (8 * freedom + 3));
}

/*
 * Welch's test, averaged over the correlations by how well each fits. A single estimate would not do: the windows
 * that happen to look least correlated are those that raise false reports. With `by_a`, a's spread stands for both.
 */
static double p_value_of_difference(const Side *a, const Side *b, bool by_a) {
    double p_values[N_CORRELATIONS], log_weights[N_CORRELATIONS], heaviest = -INFINITY;
    for (size_t i = 0; i < N_CORRELATIONS; i++) {
        double rho = HIGHEST_CORRELATION * (double)i / (N_CORRELATIONS - 1);
        Fit fit_a = fit_of(a, rho), fit_b = by_a ? (Fit){fit_a.step_variance} : fit_of(b, rho);
        double variance_a = fit_a.step_variance / effective_steps(a->n_measured, rho);
        double variance_b = fit_b.step_variance / effective_steps(b->n_measured, rho);
        double variance = variance_a + variance_b;
        double welch = variance_a * variance_a / (a->n_measured - 1) + variance_b * variance_b / (b->n_measured - 1);
        double freedom = by_a || welch <= 0 ? a->n_measured - 1 : variance * variance / welch;
        p_values[i] = tail_p_value(a->mean - b->mean, variance, freedom);
        /* Beforehand, a high correlation is held to be less likely than a low one. */
        log_weights[i] = fit_a.log_likelihood + fit_b.log_likelihood + log(1 - rho);
        heaviest = fmax(heaviest, log_weights[i]);
    }
    double p_value = 0, total = 0;
    for (size_t i = 0; i < N_CORRELATIONS; i++) {
        double weight = exp(log_weights[i] - heaviest);
        p_value += weight * p_values[i];
        total += weight;
    }
    return p_value / total;
}

static size_t longest_run_above(const Side *side, double threshold) {
    size_t run = 0, longest = 0;
    for (size_t i = 0; i < side->n_points; i++)
        if (side->points[i].weight > 0) {
            run = side->points[i].value > threshold ? run + 1 : 0;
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
    change.p_value = p_value_of_difference(lower, higher, false);
    change.p_value_by_lower = p_value_of_difference(lower, higher, true);
    change.n_steps_beyond = longest_run_above(higher, fmax(BURST_HEIGHT * lower->highest, higher->mean / 2));
    return change;
}

bool change_stands_out(const Change *change, double least, size_t n_tests) {
    double size = fabs(change->after - change->before);
    if (change->n_steps < CHANGE_MIN_STEPS || size < least || size < SMALLEST_RELATIVE_CHANGE * change->before)
        return false;
    /* A burst that fills part of a window swells that window's own spread, and would hide behind it. */
    bool burst = change->n_steps_beyond >= N_STEPS_OF_A_BURST &&
                 fmax(change->before, change->after) >= 2 * fmin(change->before, change->after);
    return burst || change->p_value * (double)n_tests < FALSE_REPORT_RATE;
}

bool change_is_noise(const Change *change) {
    return change->n_steps >= N_STEPS_TO_DISMISS && change->p_value > 0.02 && change->p_value_by_lower > 0.002;
}

/* The highest level that was held for a burst's length, or for all of the steps if they are fewer. */
static double highest_level(const Point *points, size_t n_points) {
    size_t width = MIN(n_points, (size_t)N_STEPS_OF_A_BURST);
    double highest = 0;
    for (size_t i = 0; i + width <= n_points; i++)
        highest = fmax(highest, side_of(points + i, width).mean);
    return highest;
}

/* Kadane's search for the run of steps with the most above the threshold. */
static Surge run_above(const Point *points, size_t n_points, size_t first_of_interest, double threshold) {
    Surge best = {0};
    double best_excess = 0, excess = 0, calm_ns = 0;
    for (size_t i = 0, first = 0, n_calm = 0; i < n_points; i++) {
        if (excess <= 0 || calm_parts_events(n_calm, calm_ns)) {
            excess = 0;
            first = i;
        }
        bool is_calm = points[i].value < threshold / 2;
        n_calm = is_calm ? n_calm + 1 : 0;
        calm_ns = is_calm ? calm_ns + points[i].weight : 0;
        excess += points[i].weight > 0 ? (points[i].value - threshold) * points[i].weight : 0;
        if (i >= first_of_interest && points[i].value > threshold && excess > best_excess) {
            best_excess = excess;
            best = (Surge){.first = first, .end = i + 1};
        }
    }
    return best;
}

bool surge_find(const Point *points, size_t n_points, size_t first_of_interest, double least, Surge *ret) {
    if (first_of_interest >= n_points)
        return false;
    double threshold = highest_level(points + first_of_interest, n_points - first_of_interest) / 2;
    Surge surge = run_above(points, n_points, first_of_interest, threshold);

    surge.first_calm = surge.first;
    while (surge.first_calm > 0 && !(points[surge.first_calm - 1].value > threshold))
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
