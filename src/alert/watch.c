#include "alert/watch.h"

#include <math.h>
#include <string.h>

#include "alert/record.h"
#include "alert/triage.h"
#include "model/section-facts.h"

/* A cgroup is stalled, whatever its host is used to, above so many times both the floor and its CPU time. */
#define STALL_OVER_FLOOR 5
#define STALL_OVER_CPU_TIME 20

struct Watch {
    Rule rule;
    uint64_t n_epochs; /* that it has seen */
    Subjects subjects;
    Readings readings;
    Evidence lead_in; /* of the streaks that no incident has yet */
    Course courses[COURSE_LIMIT];
};

#define COURSE_FOREACH(course, watch) \
    for (Course * (course) = (watch)->courses; (course) < (watch)->courses + COURSE_LIMIT; (course)++)

Watch *watch_new(const Rule *rule) {
    Watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    watch->rule = *rule;
    return subjects_init(&watch->subjects) < 0 ? watch_free(watch) : watch;
}

Watch *watch_free(Watch *watch) {
    if (!watch)
        return NULL;
    subjects_clear(&watch->subjects);
    readings_clear(&watch->readings);
    evidence_clear(&watch->lead_in);
    COURSE_FOREACH(course, watch)
        course_clear(course);
    free(watch);
    return NULL;
}

const Rule *watch_rule(const Watch *watch) {
    return &watch->rule;
}

/* A rule for cgroups' own tasks has no baseline of the host, and no cgroup of its may have run. */
bool watch_is_armed(const Watch *watch) {
    const Baseline *baseline = rule_is_of_own_tasks(&watch->rule) ? &(Baseline){.n_epochs = watch->n_epochs}
                                                                  : &watch->subjects.items[SUBJECT_HOST].baseline;
    return isfinite(baseline_threshold(baseline, &watch->rule));
}

size_t watch_list_firing(const Watch *watch, const Course *ret[COURSE_LIMIT]) {
    size_t n = 0;
    for (size_t i = 0; i < COURSE_LIMIT; i++)
        if (watch->courses[i].is_firing)
            ret[n++] = &watch->courses[i];
    return n;
}

static void epochs_begin_with(EpochHeader *epochs, const EpochHeader *first) {
    epochs->first = first->first;
    epochs->span.start_ns = first->span.start_ns;
    epochs->wall_start_ns = first->wall_start_ns;
}

/* Until a cgroup has a baseline, it is held to the host's, which includes it. Percentiles do not add up that way. */
static void set_threshold(const Watch *watch, Subject *subject, const Reading *reading) {
    const Rule *rule = &watch->rule;
    bool is_young = subject->baseline.n_epochs < N_EPOCHS_TO_ARM && fields[rule->field].unit != UNIT_WAIT;
    const Baseline *baseline = is_young ? &watch->subjects.items[SUBJECT_HOST].baseline : &subject->baseline;
    subject->threshold = baseline_threshold(baseline, rule);
    subject->usual = rule->spike > 0 ? baseline->mean : 0;
    double stall = fmax(STALL_OVER_FLOOR * rule->threshold, STALL_OVER_CPU_TIME * reading->cpu_time);
    if (is_young && rule->built_in && isfinite(subject->threshold) && stall < subject->threshold) {
        subject->threshold = stall;
        subject->usual = 0;
    }
}

/* The streak has lasted, but an incident of its own would begin now. It becomes usual before the graver one does. */
static void continue_silently(Subject *subject, const Rule *rule, const Step *step) {
    epochs_begin_with(&subject->streak, &step->header);
    if (rule->relearn_ns > 0 && subject->streak.covered_ns > (uint64_t)rule->relearn_ns / 2)
        *subject = (Subject){.resident = subject->resident, .last_step = subject->last_step, .worst = subject->worst};
}

static void judge_subject(Watch *watch, const Step *step, Subject *subject, const Reading *reading) {
    const Rule *rule = &watch->rule;
    if (subject->streak.n_epochs == 0 && !subject->course)
        set_threshold(watch, subject, reading);
    bool only_learns = !reading->node && *rule->cgroup;
    if (reading->value > subject->threshold && !only_learns) {
        epoch_header_add(&subject->streak, &step->header);
        if (subject->silenced_step && subject->silenced_step + 1 == step->number)
            continue_silently(subject, rule, step);
        return;
    }
    /* A burst too short to fire widens the baseline, but only as if it had just reached the threshold. */
    if (!subject->course && !subject->silenced_step && subject->streak.n_epochs > 0)
        baseline_learn(&subject->baseline, rule, subject->threshold, reading->cpu_time, subject->streak.n_epochs);
    if (!subject->course)
        baseline_learn(&subject->baseline, rule, reading->lesson, reading->cpu_time, step->header.n_epochs);
    if (!subject->course && reading->node && watch->readings.excuses)
        resident_learn(&subject->resident,
                       watch->readings.excuses[cgroup_number(&step->frame->tree, reading->node)].main_waiter);
    subject->streak = (EpochHeader){0};
    subject->silenced_step = 0;
}

/* The streaks of one step that may yet be an incident's beginning. */
typedef struct Streaks {
    bool one_began;
    EpochHeader longest;
} Streaks;

/* The host comes last, so that cgroups are held to the baseline that it had before this step. */
static Streaks judge(Watch *watch, const Step *step) {
    Streaks streaks = {0};
    for (size_t i = watch->readings.n_items; i-- > 0;) {
        const Reading *reading = &watch->readings.items[i];
        Subject *subject = &watch->subjects.items[reading->subject];
        if (subject->worst != i)
            continue;
        judge_subject(watch, step, subject, reading);
        if (subject->streak.n_epochs == 0 || subject_goes_on(subject, reading, step))
            continue;
        streaks.one_began |= subject->streak.first == step->header.first;
        if (streaks.longest.n_epochs == 0 || subject->streak.first < streaks.longest.first)
            streaks.longest = subject->streak;
    }
    return streaks;
}

/* With no course, for the lead-in. */
static int add_roles(const Watch *watch, const Course *course, Evidence *evidence) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < watch->readings.n_items; i++) {
        const Reading *reading = &watch->readings.items[i];
        const Subject *subject = &watch->subjects.items[reading->subject];
        unsigned roles = is_newcomer(&subject->baseline, reading->cpu_time) ? ROLE_NEWCOMER : 0;
        if (reading->value > subject->threshold)
            roles |= ROLE_SUSPECT;
        if ((roles & ROLE_SUSPECT) && course && watch->readings.items[subject->worst].course == course)
            roles |= ROLE_BREAKER;
        r = roles && reading->node ? evidence_add_roles(evidence, reading->node->path, roles) : 0;
    }
    return r;
}

static int add_step(Evidence *evidence, const Step *step, bool begins_part, Error *error) {
    ReadRequest request = {step->header.first, step->header.last, .sections = EVIDENCE_SECTIONS};
    int r = step->history && !*step->evidence ? history_sum(step->history, &request, step->evidence, error) : 0;
    if (r >= 0 && evidence_add_epoch(evidence, step->history ? *step->evidence : step->frame->epoch, begins_part) < 0)
        return error_no_memory(error);
    return r;
}

/* An incident may turn out to begin with any streak. */
static int gather_lead_in(Watch *watch, const Step *step, const Streaks *streaks, Error *error) {
    if (streaks->longest.n_epochs == 0) {
        evidence_clear(&watch->lead_in);
        return 0;
    }
    evidence_drop_before(&watch->lead_in, streaks->longest.first);
    return add_roles(watch, NULL, &watch->lead_in) < 0 ? error_no_memory(error)
                                                       : add_step(&watch->lead_in, step, streaks->one_began, error);
}

static int begin_course(Watch *watch, Course *course, const Step *step) {
    const char *host = facts_get(step->frame->epoch, FACT_HOSTNAME);
    snprintf(course->host, sizeof course->host, "%s", host && strlen(host) < sizeof course->host ? host : "");
    if (evidence_copy(&course->evidence, &watch->lead_in, course->broken.first) < 0)
        return -ENOMEM;
    /* Where streaks began too often to cut the evidence at each, the incident begins with an earlier one. */
    const EpochHeader *gathered = &course->evidence.parts[0].header;
    if (gathered->n_epochs > 0)
        epochs_begin_with(&course->broken, gathered);
    return add_roles(watch, course, &course->evidence);
}

/* An incident may turn out to end with any epoch that calm follows. */
static int continue_course(Watch *watch, Course *course, const Step *step, Error *error) {
    bool is_hot = course->heated_step == step->number, calm_begins = !is_hot && course->calm.n_epochs == 0;
    epoch_header_add(is_hot ? &course->broken : &course->calm, &step->header);
    if (course->resumed || (!is_hot && !course->is_firing))
        return 0;
    int r = is_hot ? evidence_join_parts(&course->evidence) ?: add_roles(watch, course, &course->evidence) : 0;
    return r < 0 ? error_no_memory(error) : add_step(&course->evidence, step, calm_begins, error);
}

static int report(Watch *watch, const Course *course, const char *reason, const EpochHeader *now, IncidentSink *sink,
                  Error *error) {
    return record_report(&(RecordFacts){&watch->rule, course, reason, now}, sink->report, sink->context, error);
}

static int fire(Watch *watch, Course *course, const Step *step, IncidentSink *sink, Error *error) {
    bool is_new = course->id == 0;
    course->id = is_new ? sink->next_id : course->id;
    int r = report(watch, course, NULL, &step->header, sink, error);
    course->is_firing = r >= 0;
    sink->next_id += is_new && r >= 0;
    course->id = is_new && r < 0 ? 0 : course->id;
    return r;
}

static void release_subjects(Watch *watch, const Course *course, bool relearn) {
    for (Name name = 0; name < names_count(&watch->subjects.keys); name++) {
        Subject *subject = &watch->subjects.items[name];
        if (subject->course == course)
            *subject = (Subject){relearn ? (Baseline){0} : subject->baseline, subject->resident, subject->last_step,
                                 subject->worst};
    }
}

static int resolve(Watch *watch, Course *course, const char *reason, bool relearn, const EpochHeader *now,
                   IncidentSink *sink, Error *error) {
    int r = report(watch, course, reason, now, sink, error);
    if (r < 0)
        return r;
    release_subjects(watch, course, relearn);
    course->is_firing = false;
    /* A resumed incident has no evidence to go on with. */
    if (relearn || course->resumed)
        course_clear(course);
    return 0;
}

static int advance(Watch *watch, Course *course, const Step *step, IncidentSink *sink, Error *error) {
    const Rule *rule = &watch->rule;
    bool is_new = course->id == 0, is_hot = course->heated_step == step->number;
    int r = is_new ? 0 : continue_course(watch, course, step, error);
    if (is_new && begin_course(watch, course, step) < 0)
        r = error_no_memory(error);
    if (r >= 0 && is_hot && !course->is_firing)
        r = fire(watch, course, step, sink, error);
    else if (r >= 0 && is_hot && rule->relearn_ns > 0 && span_length(course->broken.span) >= rule->relearn_ns)
        r = resolve(watch, course, "new baseline", true, &step->header, sink, error);
    else if (r >= 0 && course->is_firing && course_has_calmed(course, rule))
        r = resolve(watch, course, rule_amount(rule, step->frame, NULL).covered_ns > 0 ? "recovered" : "not measured",
                    false, &step->header, sink, error);

    if (!course->is_firing && (r < 0 || course_is_past(course, rule))) {
        release_subjects(watch, course, false);
        course_clear(course);
    }
    return r;
}

int watch_observe(Watch *watch, const Step *step, const Course *const *graver, size_t n_graver, IncidentSink *sink,
                  Error *error) {
    if (readings_take(&watch->readings, &watch->rule, step, &watch->subjects) < 0)
        return error_no_memory(error);
    sum_add(&watch->n_epochs, step->header.n_epochs);
    Streaks streaks = judge(watch, step);
    Triage triage = {&watch->rule, step, &watch->subjects, &watch->readings, watch->courses, graver, n_graver};
    int r = gather_lead_in(watch, step, &streaks, error);
    if (r >= 0 && triage_readings(&triage) < 0)
        r = error_no_memory(error);
    for (size_t i = 0; i < watch->readings.n_items; i++)
        if (watch->readings.items[i].placing == PLACING_SILENCED)
            watch->subjects.items[watch->readings.items[i].subject].silenced_step = step->number;
    COURSE_FOREACH(course, watch) {
        int advanced = course->began_step ? advance(watch, course, step, sink, error) : 0;
        r = MIN(r, advanced);
    }
    return r;
}

int watch_resume(Watch *watch, const IncidentEntry *entry, Error *error) {
    Course *course = courses_make_room(watch->courses);
    if (!course)
        return error_set(error, ENOSPC, "a rule has more than %d incidents", COURSE_LIMIT);
    return record_resume(entry, course, &watch->subjects) < 0 ? error_no_memory(error) : 0;
}

int watch_abandon(Watch *watch, const char *reason, const EpochHeader *now, IncidentSink *sink, Error *error) {
    int r = 0;
    COURSE_FOREACH(course, watch) {
        int resolved = course->is_firing ? resolve(watch, course, reason, true, now, sink, error) : 0;
        r = MIN(r, resolved);
    }
    return r;
}
