/*
 * Sorts the subjects that are not calm into incidents. One stays with its incident for as long as it is not calm.
 * Otherwise it joins the incident that it is kin to, or opens one. A cgroup goes with its descendants.
 */
#pragma once

#include "alert/course.h"
#include "alert/readings.h"

typedef struct Triage {
    const Rule *rule;
    const Step *step;
    Subjects *subjects;
    Readings *readings;
    Course *courses; /* COURSE_LIMIT of them */
    /* The incidents of graver rules that are firing. What they tell of needs no other. */
    const Course *const *graver;
    size_t n_graver;
} Triage;

/* Places the readings, and sets the heated_step of their courses. Returns 0 or -ENOMEM. */
MUST_CHECK int triage_readings(const Triage *triage);

/* Whether it keeps its incident going as it did in the step before. */
bool subject_goes_on(const Subject *subject, const Reading *worst, const Step *step);

/* A place for a new incident, at the cost of the one that was resolved first; NULL if all are firing. */
Course *courses_make_room(Course *courses);
