#include "alert/watch.h"

#include <math.h>
#include <string.h>

#include "alert/record.h"
#include "analysis/cgroup-select.h"
#include "analysis/change.h"
#include "base/array.h"
#include "model/section-facts.h"

/* A subject is calm again below this share of the way from its usual value to its threshold. */
#define CALM_SHARE 0.75
/* Bounds what an incident pins in memory while cgroups come and go. */
#define INCIDENT_SUBJECT_LIMIT (SUBJECT_LIMIT / 4)

/* A cgroup's value in the current step. */
typedef struct Reading {
    Name subject;
    const char *path; /* NULL for the host */
    double value;
    bool is_first; /* of its subject's */
} Reading;

struct Watch {
    Rule rule;
    Subjects subjects;
    Reading *readings;
    size_t n_readings;
    size_t capacity;
    Evidence evidence;
    Course course;
    size_t n_in_incident;
    uint64_t n_calm_epochs;
};

/* What the subjects of one step come to. */
typedef struct Verdict {
    bool broken; /* for as long as the rule asks */
    bool hot;    /* a subject of the incident is not calm */
    bool streak_began;
    EpochHeader longest_streak;
} Verdict;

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
    evidence_clear(&watch->evidence);
    course_clear(&watch->course);
    free(watch->readings);
    free(watch);
    return NULL;
}

const Rule *watch_rule(const Watch *watch) {
    return &watch->rule;
}

bool watch_is_armed(const Watch *watch) {
    return isfinite(baseline_threshold(&watch->subjects.items[SUBJECT_HOST].baseline, &watch->rule));
}

bool watch_is_firing(const Watch *watch) {
    return watch->course.id != 0;
}

static int add_reading(Watch *watch, const Step *step, const char *key, Reading reading, double cpu_time) {
    int r = isnan(reading.value) ? -ENODATA : subjects_get(&watch->subjects, key, &reading.subject);
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    if (ARRAY_RESERVE(watch->readings, watch->capacity, watch->n_readings + 1) < 0)
        return -ENOMEM;

    Subject *subject = &watch->subjects.items[reading.subject];
    reading.is_first = subject->last_step != step->number;
    if (reading.is_first && subject->last_step + 1 != step->number)
        subject->streak = (EpochHeader){0};
    if (reading.is_first || reading.value > subject->value) {
        subject->value = reading.value;
        subject->cpu_time = isnan(cpu_time) ? 0 : cpu_time;
    }
    subject->last_step = step->number;
    watch->readings[watch->n_readings++] = reading;
    return 0;
}

static Amount amount_for(const Rule *rule, const Figures *figures) {
    return rule->cause == ANY_CAUSE
               ? figures->of[rule->field]
               : (Amount){figures->sums.causes[rule->cause], figures->of[FIELD_THROTTLED].covered_ns};
}

/* With no node, the host's. */
static int read_figures(Watch *watch, const Step *step, const CgroupNode *node) {
    Figures figures = node ? frame_figures(step->frame, (Scope){cgroup_alone(node)}) : step->frame->host;
    Reading reading = {.path = node ? node->path : NULL,
                       .value = field_value(watch->rule.field, amount_for(&watch->rule, &figures))};
    return add_reading(watch, step, node ? cgroup_key(node) : "", reading, figures_value(&figures, FIELD_CPU_TIME));
}

static bool lies_within(const CgroupTree *tree, const CgroupNode *node, const bool *chosen) {
    while (node && !chosen[cgroup_number(tree, node)])
        node = node->parent;
    return node;
}

/* `chosen` goes by cgroup_number(), and is NULL in a rule for all. */
static int read_starving(Watch *watch, const Step *step, const bool *chosen) {
    const Epoch *epoch = step->frame->epoch;
    const CgroupTree *tree = &step->frame->tree;
    const Table *table = &epoch->tables[SECTION_STARVING];
    int r = 0;
    for (size_t row = 0; r >= 0 && row < table->n_rows; row++) {
        const CgroupNode *node =
            cgroup_tree_named(tree, epoch_text(epoch, table_keys(table, row)[STARVING_KEY_CGROUP]));
        double value = (double)table_values(table, row)[STARVING_LONGEST_NS];
        if (node && (!chosen || lies_within(tree, node, chosen)))
            r = add_reading(watch, step, node->path, (Reading){.path = node->path, .value = value}, 0);
    }
    return r;
}

/* A pool's figures move as cgroups enter and leave it, so it counts in its ancestors only. */
static int read_cgroups(Watch *watch, const Step *step, const bool *chosen) {
    const CgroupTree *tree = &step->frame->tree;
    int r = 0;
    for (size_t i = 0; r >= 0 && i < tree->n_nodes; i++) {
        const CgroupNode *node = &tree->nodes[i];
        const uint64_t *usage = step->frame->rows[i].total.usage;
        bool ran = usage[USAGE_CPU_TIME_NS] > 0 || usage[USAGE_RUN_DELAY_NS] > 0;
        if (ran && (chosen ? chosen[i] : node->depth > 0) && !cgroup_is_pool(node->path))
            r = read_figures(watch, step, node);
    }
    return r;
}

static int take_readings(Watch *watch, const Step *step, Error *error) {
    const Rule *rule = &watch->rule;
    AUTO_FREE bool *chosen =
        *rule->cgroup ? cgroup_tree_match(&step->frame->tree, step->frame->epoch, rule->cgroup) : NULL;
    if (*rule->cgroup && !chosen)
        return error_no_memory(error);

    watch->n_readings = 0;
    int r = subjects_sweep(&watch->subjects, step->number);
    if (r >= 0 && rule->field == FIELD_STARVING)
        r = read_starving(watch, step, chosen);
    else if (r >= 0)
        r = read_figures(watch, step, NULL);
    if (r >= 0 && rule->field != FIELD_STARVING && !field_is_host_only(rule->field))
        r = read_cgroups(watch, step, chosen);
    return r < 0 ? error_no_memory(error) : 0;
}

/* Until a cgroup has a baseline, it is held to the host's, which includes it. Percentiles do not add up that way. */
static void set_threshold(const Watch *watch, Subject *subject) {
    const Baseline *baseline = &subject->baseline;
    if (baseline->n_epochs < N_EPOCHS_TO_ARM && fields[watch->rule.field].unit != UNIT_WAIT)
        baseline = &watch->subjects.items[SUBJECT_HOST].baseline;
    subject->threshold = baseline_threshold(baseline, &watch->rule);
    subject->usual = watch->rule.spike > 0 ? baseline->mean : 0;
}

static bool lasted(const Rule *rule, const EpochHeader *streak) {
    /* Epochs end a little early or late, which must not cost a whole one more. */
    return streak->n_epochs > 0 && streak->n_epochs >= rule->n_epochs &&
           (double)streak->covered_ns >= 0.98 * (double)rule->duration_ns;
}

static void judge_subject(Watch *watch, const Step *step, Subject *subject, bool only_learns, Verdict *verdict) {
    const Rule *rule = &watch->rule;
    if (subject->streak.n_epochs == 0 && !subject->in_incident)
        set_threshold(watch, subject);

    if (subject->value > subject->threshold && !only_learns) {
        verdict->streak_began |= subject->streak.n_epochs == 0;
        epoch_header_add(&subject->streak, &step->header);
        if (subject->streak.n_epochs > verdict->longest_streak.n_epochs)
            verdict->longest_streak = subject->streak;
    } else {
        /* A burst too short to fire widens the baseline, but only as if it had just reached the threshold. */
        if (!subject->in_incident && subject->streak.n_epochs > 0)
            baseline_learn(&subject->baseline, rule, subject->threshold, subject->cpu_time, subject->streak.n_epochs);
        if (!subject->in_incident)
            baseline_learn(&subject->baseline, rule, subject->value, subject->cpu_time, step->header.n_epochs);
        subject->streak = (EpochHeader){0};
    }

    if (lasted(rule, &subject->streak)) {
        verdict->broken = true;
        if (!subject->in_incident && watch->n_in_incident < INCIDENT_SUBJECT_LIMIT) {
            subject->in_incident = true;
            watch->n_in_incident++;
        }
    }
    if (subject->in_incident) {
        subject->peak = fmax(subject->peak, subject->value);
        verdict->hot |= subject->value > subject->usual + CALM_SHARE * (subject->threshold - subject->usual);
    }
}

/* The host comes last, so that cgroups are held to the baseline that it had before this step. */
static Verdict judge(Watch *watch, const Step *step) {
    Verdict verdict = {0};
    for (size_t i = watch->n_readings; i-- > 0;) {
        const Reading *reading = &watch->readings[i];
        if (reading->is_first)
            judge_subject(watch, step, &watch->subjects.items[reading->subject], !reading->path && *watch->rule.cgroup,
                          &verdict);
    }
    return verdict;
}

static bool is_newcomer(const Subject *subject) {
    double usual = subject->baseline.n_epochs < N_EPOCHS_TO_ARM ? 0 : subject->baseline.cpu_time_mean;
    return level_rose(usual, subject->cpu_time, fields[FIELD_CPU_TIME].least);
}

static unsigned roles_of(const Watch *watch, const Reading *reading, const Verdict *verdict) {
    const Subject *subject = &watch->subjects.items[reading->subject];
    unsigned roles = is_newcomer(subject) ? ROLE_NEWCOMER : 0;
    if (reading->value <= subject->threshold)
        return roles;
    /* One that is on its way to the rule's duration is a victim already, and may be why the host is. */
    bool broke =
        subject->in_incident || lasted(&watch->rule, &subject->streak) || (verdict->broken && !watch_is_firing(watch));
    return roles | ROLE_SUSPECT | (broke ? ROLE_BREAKER : 0);
}

/* An incident may turn out to begin with any streak, and to end with any epoch that calm follows. */
static int gather_evidence(Watch *watch, const Step *step, const Verdict *verdict) {
    Evidence *evidence = &watch->evidence;
    bool firing = watch_is_firing(watch), calm = !verdict->hot && !verdict->broken;
    if (watch->course.resumed || (!firing && verdict->longest_streak.n_epochs == 0)) {
        evidence_clear(evidence);
        return 0;
    }
    if (!firing)
        evidence_drop_before(evidence, verdict->longest_streak.first);
    int r = firing && !calm ? evidence_join_parts(evidence) : 0;
    for (size_t i = 0; r >= 0 && i < watch->n_readings; i++) {
        unsigned roles = watch->readings[i].path ? roles_of(watch, &watch->readings[i], verdict) : 0;
        r = roles ? evidence_add_roles(evidence, watch->readings[i].path, roles) : 0;
    }
    return r < 0 ? r
                 : evidence_add_epoch(evidence, step->frame->epoch,
                                      firing ? calm && watch->n_calm_epochs == 0 : verdict->streak_began);
}

static int report(Watch *watch, const char *reason, const EpochHeader *now, IncidentSink *sink, Error *error) {
    RecordFacts facts = {&watch->rule, &watch->course, &watch->subjects, &watch->evidence, reason, now};
    return record_report(&facts, sink->report, sink->context, error);
}

static int fire(Watch *watch, const Step *step, const Verdict *verdict, IncidentSink *sink, Error *error) {
    const char *host = facts_get(step->frame->epoch, FACT_HOSTNAME);
    watch->course = (Course){.id = sink->next_id, .broken = verdict->longest_streak};
    /* Where streaks began too often to cut the evidence at each, the incident begins with an earlier one. */
    const EpochHeader *gathered = &watch->evidence.parts[0].header;
    if (gathered->first < watch->course.broken.first) {
        watch->course.broken.first = gathered->first;
        watch->course.broken.span.start_ns = gathered->span.start_ns;
        watch->course.broken.wall_start_ns = gathered->wall_start_ns;
    }
    snprintf(watch->course.host, sizeof watch->course.host, "%s",
             host && strlen(host) < sizeof watch->course.host ? host : "");
    watch->n_calm_epochs = 0;
    int r = report(watch, NULL, &step->header, sink, error);
    if (r < 0)
        course_clear(&watch->course);
    else
        sink->next_id++;
    return r;
}

static int resolve(Watch *watch, const char *reason, bool relearn, const EpochHeader *now, IncidentSink *sink,
                   Error *error) {
    int r = report(watch, reason, now, sink, error);
    if (r < 0)
        return r;
    for (Name name = 0; name < names_count(&watch->subjects.keys); name++) {
        Subject *subject = &watch->subjects.items[name];
        if (subject->in_incident)
            *subject =
                (Subject){.baseline = relearn ? (Baseline){0} : subject->baseline, .last_step = subject->last_step};
    }
    watch->n_in_incident = 0;
    course_clear(&watch->course);
    evidence_clear(&watch->evidence);
    return 0;
}

int watch_observe(Watch *watch, const Step *step, IncidentSink *sink, Error *error) {
    int r = take_readings(watch, step, error);
    if (r < 0)
        return r;
    Verdict verdict = judge(watch, step);
    if (gather_evidence(watch, step, &verdict) < 0)
        return error_no_memory(error);
    if (!watch_is_firing(watch))
        return verdict.broken ? fire(watch, step, &verdict, sink, error) : 0;

    EpochHeader *broken = &watch->course.broken;
    if (verdict.hot || verdict.broken) {
        watch->n_calm_epochs = 0;
        epoch_header_add(broken, &step->header);
        bool expired = watch->rule.relearn_ns > 0 && span_length(broken->span) >= watch->rule.relearn_ns;
        return expired ? resolve(watch, "new baseline", true, &step->header, sink, error) : 0;
    }
    watch->n_calm_epochs += step->header.n_epochs;
    if (watch->n_calm_epochs < N_EPOCHS_TO_RESOLVE)
        return 0;
    bool measured = amount_for(&watch->rule, &step->frame->host).covered_ns > 0;
    return resolve(watch, measured ? "recovered" : "not measured", false, &step->header, sink, error);
}

int watch_resume(Watch *watch, const IncidentEntry *entry, Error *error) {
    if (record_resume(entry, &watch->course, &watch->subjects) < 0)
        return error_no_memory(error);
    return 0;
}

int watch_abandon(Watch *watch, const char *reason, const EpochHeader *now, IncidentSink *sink, Error *error) {
    return watch_is_firing(watch) ? resolve(watch, reason, true, now, sink, error) : 0;
}
