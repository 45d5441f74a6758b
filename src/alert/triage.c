#include "alert/triage.h"

#include <math.h>

#include "alert/kinship.h"
#include "base/array.h"

/* A subject is calm again below this share of the way from its usual value to its threshold. */
#define CALM_SHARE 0.75
/* Each round reaches those who waited behind the victims of the last. */
#define N_ROUNDS_OF_KIN 4
/* Where the culprits are not known, those that break a rule within so many steps of each other are kin. */
#define N_STEPS_TOGETHER 3

static bool is_warm(const Subject *subject, const Reading *worst) {
    return subject->course && worst->value > subject->usual + CALM_SHARE * (subject->threshold - subject->usual);
}

bool subject_goes_on(const Subject *subject, const Reading *worst, const Step *step) {
    return is_warm(subject, worst) && (subject->heated_step == 0 || subject->heated_step + 1 == step->number);
}

Course *courses_make_room(Course *courses) {
    Course *spare = NULL;
    for (Course *course = courses; course < courses + COURSE_LIMIT; course++)
        if ((!course->began_step || (course->id && !course->is_firing && course->calm.n_epochs > 0)) &&
            (!spare || course->heated_step < spare->heated_step))
            spare = course;
    if (spare)
        course_clear(spare);
    return spare;
}

static Subject *subject_of(const Triage *triage, const Reading *reading) {
    return &triage->subjects->items[reading->subject];
}

static bool has_lasted(const Triage *triage, const Reading *reading) {
    return rule_is_broken_by(triage->rule, &subject_of(triage, reading)->streak);
}

static bool is_open(const Triage *triage, const Course *course) {
    return course->is_firing || course->heated_step == triage->step->number;
}

static int place(const Triage *triage, Reading *reading, Course *course) {
    Subject *subject = subject_of(triage, reading);
    reading->placing = PLACING_PLACED;
    reading->course = course;
    /* One that is on its way to the rule's duration is a victim already, but no trigger. */
    if (subject->course != course && !has_lasted(triage, reading))
        return 0;

    course->heated_step = triage->step->number;
    course->longest_calm_ns = MAX(course->longest_calm_ns, (int64_t)course->calm.covered_ns);
    course->calm = (EpochHeader){0};
    if (course->id == 0 && subject->streak.n_epochs > 0 &&
        (course->broken.n_epochs == 0 || subject->streak.first < course->broken.first))
        course->broken = subject->streak;
    Party *party;
    int r = parties_add(&course->parties, names_text(&triage->subjects->keys, reading->subject), PART_TRIGGER, &party);
    if (party) {
        *party = (Party){party->parts, fmax(party->peak, reading->value), subject->threshold, subject->usual};
        subject->course = course;
        subject->heated_step = triage->step->number;
    }
    return r;
}

/* A reading whose place is not known yet. */
typedef struct Candidate {
    Reading *reading;
    Grievance grievance;
} Candidate;

typedef struct Sorting {
    const Triage *triage;
    Kinship kinship;
    Candidate *candidates; /* the highest first */
    size_t n_candidates;
} Sorting;

static void sorting_clear(Sorting *sorting) {
    kinship_clear(&sorting->kinship);
    free(sorting->candidates);
}

static int join(Sorting *sorting, const Candidate *candidate, Course *course) {
    return place(sorting->triage, candidate->reading, course)
               ?: kinship_add_culprits(&sorting->kinship, &candidate->grievance, &course->parties);
}

static bool is_kin(const Sorting *sorting, const Candidate *candidate, const Course *course) {
    const Triage *triage = sorting->triage;
    if (kinship_holds(&sorting->kinship, &candidate->grievance, &course->parties, is_open(triage, course)))
        return true;
    const char *key = names_text(&triage->subjects->keys, candidate->reading->subject);
    return candidate->grievance.ns == 0 && ((parties_parts_of(&course->parties, key) & PART_TRIGGER) ||
                                            triage->step->number - course->began_step < N_STEPS_TOGETHER);
}

/* Its own incident comes first, then those that are firing. NULL if it is kin to none. */
static Course *find_kin(const Sorting *sorting, const Candidate *candidate) {
    const Triage *triage = sorting->triage;
    Course *own = subject_of(triage, candidate->reading)->course, *resolved = NULL;
    if (own && is_kin(sorting, candidate, own))
        return own;
    for (Course *course = triage->courses; course < triage->courses + COURSE_LIMIT; course++) {
        if (!course->began_step || !is_kin(sorting, candidate, course))
            continue;
        if (is_open(triage, course))
            return course;
        resolved = course;
    }
    return has_lasted(triage, candidate->reading) ? resolved : NULL;
}

static int join_kin(Sorting *sorting) {
    bool joined = true;
    for (unsigned round = 0; joined && round < N_ROUNDS_OF_KIN; round++) {
        joined = false;
        for (const Candidate *candidate = sorting->candidates; candidate < sorting->candidates + sorting->n_candidates;
             candidate++) {
            Course *course = candidate->reading->placing == PLACING_OPEN ? find_kin(sorting, candidate) : NULL;
            if (course && join(sorting, candidate, course) < 0)
                return -ENOMEM;
            joined |= course != NULL;
        }
    }
    return 0;
}

static bool is_silenced(const Sorting *sorting, const Candidate *candidate) {
    const Triage *triage = sorting->triage;
    const CgroupNode *node = candidate->reading->node;
    for (size_t i = 0; i < triage->n_graver; i++) {
        const Parties *parties = &triage->graver[i]->parties;
        /* A starving task's wait may not have been booked to anyone. */
        if (kinship_holds(&sorting->kinship, &candidate->grievance, parties, true) ||
            (node &&
             ((parties_parts_of(parties, node->path) | parties_parts_of(parties, cgroup_key(node))) & PART_TRIGGER)))
            return true;
    }
    return false;
}

static Course *latest_course(const Triage *triage) {
    Course *latest = triage->courses;
    for (Course *course = triage->courses; course < triage->courses + COURSE_LIMIT; course++)
        latest = course->began_step >= latest->began_step ? course : latest;
    return latest;
}

static int open_courses(Sorting *sorting) {
    const Triage *triage = sorting->triage;
    int r = join_kin(sorting);
    for (const Candidate *candidate = sorting->candidates;
         r >= 0 && candidate < sorting->candidates + sorting->n_candidates; candidate++) {
        if (candidate->reading->placing != PLACING_OPEN || !has_lasted(triage, candidate->reading))
            continue;
        Course *course = courses_make_room(triage->courses);
        if (course)
            course->began_step = triage->step->number;
        r = course ? join(sorting, candidate, course) ?: join_kin(sorting)
                   : place(triage, candidate->reading, latest_course(triage));
    }
    return r;
}

static int compare_candidates(const void *left, const void *right) {
    const Reading *a = ((const Candidate *)left)->reading, *b = ((const Candidate *)right)->reading;
    return COMPARE(b->value, a->value) ?: COMPARE(a, b);
}

static size_t number_of(const CgroupTree *tree, const CgroupNode *node) {
    return node ? cgroup_number(tree, node) : tree->n_nodes;
}

/* The host is above all. `leaders` has for each cgroup, and last for the host, the best placed reading beneath it. */
static void lead_ancestors(const CgroupTree *tree, const Reading *reading, const Reading **leaders) {
    for (const CgroupNode *node = reading->node; node;) {
        node = node->parent;
        const Reading **leader = &leaders[number_of(tree, node)];
        if (!*leader || reading->placing > (*leader)->placing ||
            (reading->placing == (*leader)->placing && reading->value > (*leader)->value))
            *leader = reading;
    }
}

static int sort_candidates(const Triage *triage, const Reading **leaders) {
    const Readings *readings = triage->readings;
    const Frame *frame = triage->step->frame;
    CLEANUP(sorting_clear) Sorting sorting = {triage, .candidates = calloc(readings->n_items, sizeof(Candidate))};
    if (!sorting.candidates || kinship_make(&sorting.kinship, frame, triage->rule, readings->excuses) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < readings->n_items; i++) {
        Reading *reading = &readings->items[i];
        const Subject *subject = subject_of(triage, reading);
        if (subject->worst != i || leaders[number_of(&frame->tree, reading->node)] ||
            (reading->placing == PLACING_NONE && subject->streak.n_epochs == 0))
            continue;
        Candidate candidate = {reading, kinship_grievance(&sorting.kinship, reading->node)};
        /* Culprits may have changed since it began. */
        if (reading->placing == PLACING_PLACED) {
            if (kinship_add_culprits(&sorting.kinship, &candidate.grievance, &reading->course->parties) < 0)
                return -ENOMEM;
        } else if (!subject->course && is_silenced(&sorting, &candidate)) {
            reading->placing = PLACING_SILENCED;
        } else {
            reading->placing = PLACING_OPEN;
            sorting.candidates[sorting.n_candidates++] = candidate;
        }
    }
    ARRAY_SORT(sorting.candidates, sorting.n_candidates, compare_candidates);
    return open_courses(&sorting);
}

static bool is_troubled(const Triage *triage, size_t i) {
    const Reading *reading = &triage->readings->items[i];
    const Subject *subject = subject_of(triage, reading);
    return subject->worst == i && (is_warm(subject, reading) || has_lasted(triage, reading));
}

/* Those that go with their descendants, once these have their places. */
static int follow_leaders(const Triage *triage, const Reading **leaders) {
    const CgroupTree *tree = &triage->step->frame->tree;
    Readings *readings = triage->readings;
    for (size_t i = 0; i < readings->n_items; i++)
        if (readings->items[i].placing > PLACING_OPEN && is_troubled(triage, i))
            lead_ancestors(tree, &readings->items[i], leaders);
    int r = 0;
    for (size_t i = 0; r >= 0 && i < readings->n_items; i++) {
        Reading *reading = &readings->items[i];
        const Reading *leader = leaders[number_of(tree, reading->node)];
        if (!leader || !is_troubled(triage, i))
            continue;
        reading->placing = leader->placing;
        r = leader->placing == PLACING_PLACED ? place(triage, reading, leader->course) : 0;
    }
    return r;
}

int triage_readings(const Triage *triage) {
    const CgroupTree *tree = &triage->step->frame->tree;
    Readings *readings = triage->readings;
    AUTO_FREE const Reading **leaders = calloc(tree->n_nodes + 1, sizeof(Reading *));
    if (!leaders)
        return -ENOMEM;
    bool is_nested = !rule_is_of_own_tasks(triage->rule), has_candidates = false;
    for (size_t i = 0; is_nested && i < readings->n_items; i++)
        if (is_troubled(triage, i))
            lead_ancestors(tree, &readings->items[i], leaders);

    int r = 0;
    for (size_t i = 0; r >= 0 && i < readings->n_items; i++) {
        Reading *reading = &readings->items[i];
        const Subject *subject = subject_of(triage, reading);
        if (!is_troubled(triage, i) || leaders[number_of(tree, reading->node)])
            continue;
        reading->placing = PLACING_OPEN;
        if (subject_goes_on(subject, reading, triage->step))
            r = place(triage, reading, subject->course);
        else
            has_candidates = true;
    }
    if (r >= 0 && has_candidates)
        r = sort_candidates(triage, leaders);
    return r >= 0 && is_nested ? follow_leaders(triage, leaders) : r;
}
