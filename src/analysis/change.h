/* Tells a change between two series from their normal variation. Neighbouring epochs are not taken as independent. */
#pragma once

#include "base/quantity.h"

enum {
    BASELINE,
    CURRENT,
    N_SIDES
};

/* INFINITY from nothing to something, and NAN unless both were measured. */
double change_percent(long double before, long double after);

/* The same in few characters: `+20%`, `168x`, `new`. */
Word change_format(double before, double after);

/* For levels without steps to test: up by half, and by `least` more. */
bool level_rose(double before, double after, double least);

/* With fewer steps on a side, there is no spread to judge by. */
#define CHANGE_MIN_STEPS 3

/* One step of a series. Its weight is the time that it covers; 0 where it was not measured. */
typedef struct Point {
    double value;
    double weight;
} Point;

typedef struct Change {
    double before; /* weighted means; NAN without a measured step */
    double after;
    size_t n_steps; /* of the shorter side */
    /* Of means so far apart in one steady process: by the spread of both sides, and by the lower side's alone. */
    double p_value;
    double p_value_by_lower;
    /* The most steps in a row of the higher side that lie far above all of the lower side. */
    size_t n_steps_beyond;
} Change;

Change change_between(const Point *before, size_t n_before, const Point *after, size_t n_after);

/*
 * True if the change is worth a person's attention: at least a tenth, at least `least`, and unlikely to show up by
 * chance in any of the `n_tests` comparisons that were made.
 */
bool change_stands_out(const Change *change, double least, size_t n_tests);

static inline bool change_rose(const Change *change, double least, size_t n_tests) {
    return change->after > change->before && change_stands_out(change, least, n_tests);
}

/* True if there are steps enough to say that the change is ordinary. Many a change is neither this nor stands out. */
bool change_is_noise(const Change *change);

/* What follows so long a calm is another event. */
static inline bool calm_parts_events(size_t n_steps, double ns) {
    return n_steps >= CHANGE_MIN_STEPS && ns >= 10e9;
}

/* Steps from `first` up to `end` that lie well above the calm ones just before them. */
typedef struct Surge {
    size_t first_calm;
    size_t n_calm;
    size_t first;
    size_t end;
    Change change;
} Surge;

/* Finds the largest surge that reaches into the steps from `first_of_interest` on, if it at least doubles the level. */
bool surge_find(const Point *points, size_t n_points, size_t first_of_interest, double least, Surge *ret);
