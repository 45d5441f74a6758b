#include "alert/course.h"

void course_clear(Course *course) {
    json_object_put(course->resumed);
    parties_clear(&course->parties);
    evidence_clear(&course->evidence);
    *course = (Course){0};
}

static bool was_calm_for(const Course *course, int64_t ns) {
    return course->calm.n_epochs >= N_EPOCHS_TO_RESOLVE && epochs_last_for(&course->calm, ns);
}

bool course_has_calmed(const Course *course, const Rule *rule) {
    return was_calm_for(course, MAX(rule->calm_ns, 2 * course->longest_calm_ns)) || course_is_past(course, rule);
}

bool course_is_past(const Course *course, const Rule *rule) {
    return was_calm_for(course, RECURRENCE_FACTOR * rule->calm_ns);
}
