#include "pmu/plan.h"

#include "base/quantity.h"
#include "base/text.h"
#include "model/section-facts.h"
#include "pmu/generic-events.h"

#define DEFAULT_EVENTS "{cycles,instructions}"

typedef struct Planner {
    Plan *plan;
    const PlanRequest *request;
    Machine machine;
    Catalogue catalogue;
    unsigned topdown_level;
    Error *error;
} Planner;

/* The events of one group, as written. */
typedef struct GroupSpec {
    char events[PLAN_GROUP_EVENT_LIMIT][EVENT_TEXT_LIMIT];
    size_t n_events;
    Word label; /* empty for events that the settings name */
    Origin origin;
} GroupSpec;

/* Events that formulas need. They may be split into pieces, each led by an anchor that relates it to the others. */
typedef struct Divisible {
    const char *subject; /* what they are for */
    const char *label;
    Origin origin;
    size_t pmu_index;
    const char *anchor;
    bool needs_anchor; /* even in one piece */
    const char *const *names;
    size_t n_names;
} Divisible;

static void planner_clear(Planner *planner) {
    machine_close(&planner->machine);
    catalogue_clear(&planner->catalogue);
}

void plan_clear(Plan *plan) {
    for (size_t i = 0; i < plan->n_pmus; i++)
        cpuset_clear(&plan->pmus[i].cpus);
    free(plan->groups);
    free(plan->pmus);
    free(plan->skipped.items);
    free(plan->facts.items);
    texts_clear(&plan->texts);
    *plan = (Plan){0};
}

static void add_note(Plan *plan, PlanNotes *notes, const char *name, const char *text) {
    PlanNote note = {texts_keep(&plan->texts, name), texts_keep(&plan->texts, text)};
    plan->texts.failed |= ARRAY_APPEND(*notes, note) < 0;
}

/* Returns 0, since the plan goes on without it. */
static int skip(Planner *planner, const char *name, const char *reason) {
    add_note(planner->plan, &planner->plan->skipped, name, reason);
    return 0;
}

/* There is always a first, which is NULL on a machine without one. */
static const Pmu *pmu_at(const Planner *planner, size_t index) {
    return planner->machine.n_pmus > 0 ? &planner->machine.pmus[index] : NULL;
}

static size_t pmu_count(const Planner *planner) {
    return MAX(planner->machine.n_pmus, (size_t)1);
}

static const char *event_name(Texts *texts, const char *written, const EventSpec *spec, const char *pmu,
                              const char *label) {
    const char *name = spec->label[0] ? spec->label : written;
    if (pmu && (spec->label[0] || !spec->pmu[0]))
        name = texts_format(texts, "%s/%s/%s", pmu, spec->label[0] ? name : spec->name, spec->modifiers);
    else if (pmu && text_after(name, "cpu/"))
        name = texts_format(texts, "%s%s", pmu, name + strlen("cpu"));
    return *label ? texts_format(texts, "%s#%s", name, label) : texts_keep(texts, name);
}

static bool group_has(const PlannedGroup *group, const char *name) {
    for (size_t i = 0; i < group->n_events; i++)
        if (strcasecmp(group->events[i].name, name) == 0)
            return true;
    return false;
}

static bool plan_has(const Plan *plan, const char *name) {
    for (size_t i = 0; i < plan->n_groups; i++)
        if (group_has(&plan->groups[i], name))
            return true;
    return false;
}

/* Returns 1 if the PMU can count the event, 0 with the reason if not. */
static int group_add(Planner *planner, PlannedGroup *group, size_t pmu_index, const GroupSpec *wanted,
                     const char *written, Error *reason) {
    const Pmu *pmu = pmu_at(planner, pmu_index);
    EventSpec spec;
    Encoding encoding;
    int r = event_spec_parse(written, &spec, planner->error);
    if (r < 0)
        return r;
    if (generic_probe_event(spec.name) && !generic_perf_event(spec.name))
        return 1;
    Error failure;
    r = machine_encode(&planner->machine, &planner->catalogue, pmu, &spec, wanted->origin, &encoding, &failure);
    if (r == -ENOMEM)
        return error_no_memory(planner->error);
    if (r < 0 && (r != -ENXIO || !reason->message[0]))
        *reason = failure;
    if (r < 0)
        return 0;

    bool names_pmu = encoding.needs_core_pmu && planner->machine.n_pmus > 1;
    const char *name =
        event_name(&planner->plan->texts, written, &spec, names_pmu ? pmu->name : NULL, wanted->label.text);
    if (plan_has(planner->plan, name) || group_has(group, name))
        return 1;
    PlannedEvent *event = &group->events[group->n_events++];
    *event = (PlannedEvent){.name = name, .type = encoding.type, .may_be_zero = encoding.may_be_zero};
    memcpy(event->config, encoding.config, sizeof event->config);
    event->exclude_user = strchr(spec.modifiers, 'k') && !strchr(spec.modifiers, 'u');
    event->exclude_kernel = strchr(spec.modifiers, 'u') && !strchr(spec.modifiers, 'k');
    event->exclude_guest = encoding.needs_core_pmu && kvm_needs_exclude_guest(planner->plan->kvm);
    if (spec.modifiers[strspn(spec.modifiers, "uk")])
        return error_set(planner->error, EINVAL, "event \"%s\": only the modifiers u and k can be counted", written);
    if (encoding.needs_core_pmu)
        group->pmu = &planner->plan->pmus[pmu_index];
    return 1;
}

static int keep_group(Planner *planner, const PlannedGroup *group) {
    Plan *plan = planner->plan;
    if (group->n_events == 0)
        return 0;
    /* Software events compete for nothing, so they share a group. */
    for (size_t i = 0; i < plan->n_groups && !group->pmu; i++) {
        PlannedGroup *other = &plan->groups[i];
        if (!other->pmu && other->n_events + group->n_events <= PLAN_GROUP_EVENT_LIMIT) {
            memcpy(&other->events[other->n_events], group->events, group->n_events * sizeof *group->events);
            other->n_events += group->n_events;
            return 0;
        }
    }
    if (plan->n_groups == PLAN_GROUP_LIMIT)
        return error_set(planner->error, E2BIG, "the events and metrics need more than %d groups of counters",
                         PLAN_GROUP_LIMIT);
    if (ARRAY_RESERVE(plan->groups, plan->group_capacity, plan->n_groups + 1) < 0)
        return error_no_memory(planner->error);
    plan->groups[plan->n_groups++] = *group;
    return 0;
}

/* Makes a group on each PMU of a range. An event that none of them can count is listed as skipped. */
static int add_groups(Planner *planner, const GroupSpec *wanted, size_t first_pmu, size_t end_pmu) {
    Error reasons[PLAN_GROUP_EVENT_LIMIT] = {0};
    bool counted[PLAN_GROUP_EVENT_LIMIT] = {0};
    int r = 0;
    for (size_t pmu_index = first_pmu; pmu_index < end_pmu && r >= 0; pmu_index++) {
        PlannedGroup group = {0};
        for (size_t i = 0; i < wanted->n_events && r >= 0; i++) {
            r = group_add(planner, &group, pmu_index, wanted, wanted->events[i], &reasons[i]);
            counted[i] |= r > 0;
        }
        if (r >= 0)
            r = keep_group(planner, &group);
    }
    for (size_t i = 0; i < wanted->n_events && r >= 0; i++)
        if (!counted[i])
            skip(planner, wanted->events[i], reasons[i].message);
    return r;
}

/* Takes one event, or with `all` each up to a closing brace or the end, from the front of the list. */
static int take_events(Planner *planner, const char **list, bool all, GroupSpec *wanted) {
    do {
        *list += strspn(*list, ", \t");
        size_t length = event_list_item_length(*list);
        if (wanted->n_events == PLAN_GROUP_EVENT_LIMIT || length >= EVENT_TEXT_LIMIT)
            return error_set(planner->error, E2BIG, "a group holds at most %d events of %d characters each",
                             PLAN_GROUP_EVENT_LIMIT, EVENT_TEXT_LIMIT - 1);
        char *event = wanted->events[wanted->n_events++];
        memcpy(event, *list, length);
        event[length] = '\0';
        *list += length;
        if (!*text_strip(event) || strpbrk(event, "{#"))
            return error_set(planner->error, EINVAL, "expected an event's name at \"%s%s\"", event, *list);
    } while (all && **list == ',');
    return 0;
}

static int plan_events(Planner *planner, const char *list) {
    int r = 0;
    while (r >= 0 && *(list += strspn(list, ", \t"))) {
        GroupSpec wanted = {.origin = ORIGIN_LOADED};
        bool braced = *list == '{';
        list += braced;
        r = take_events(planner, &list, braced, &wanted);
        if (r >= 0 && braced != (*list == '}'))
            return error_set(planner->error, EINVAL, "the braces around a group of events do not match");
        list += braced;
        if (r >= 0)
            r = add_groups(planner, &wanted, 0, pmu_count(planner));
    }
    return r;
}

static GroupSpec piece_of(const Divisible *whole, size_t piece, size_t n_pieces) {
    GroupSpec spec = {.origin = whole->origin};
    spec.label = n_pieces > 1 ? word_format("%s.%zu", whole->label, piece + 1) : word_format("%s", whole->label);
    if (n_pieces > 1 || whole->needs_anchor)
        snprintf(spec.events[spec.n_events++], EVENT_TEXT_LIMIT, "%s", whole->anchor);
    for (size_t i = piece * whole->n_names / n_pieces; i < (piece + 1) * whole->n_names / n_pieces; i++)
        snprintf(spec.events[spec.n_events++], EVENT_TEXT_LIMIT, "%s", whole->names[i]);
    return spec;
}

/* Returns 1 if each of so many pieces fits the PMU. */
static int pieces_fit(Planner *planner, const Divisible *whole, size_t n_pieces) {
    const PlanRequest *request = planner->request;
    int r = 1;
    for (size_t piece = 0; piece < n_pieces && r > 0; piece++) {
        GroupSpec spec = piece_of(whole, piece, n_pieces);
        PlannedGroup group = {0};
        for (size_t i = 0; i < spec.n_events && r >= 0; i++)
            r = group_add(planner, &group, whole->pmu_index, &spec, spec.events[i], &(Error){0});
        if (r >= 0)
            r = group.pmu ? request->fits(request->context, &group, planner->error) : 1;
    }
    return r;
}

/* Returns the fewest pieces that fit. If no number does, splitting is of no use. */
static int count_pieces(Planner *planner, const Divisible *whole) {
    size_t fewest = MAX(howmany(whole->n_names, PLAN_GROUP_EVENT_LIMIT - 1), (size_t)1);
    for (size_t n_pieces = fewest; planner->request->fits && n_pieces <= whole->n_names; n_pieces++) {
        int r = pieces_fit(planner, whole, n_pieces);
        if (r != 0)
            return r < 0 ? r : (int)n_pieces;
    }
    return (int)fewest;
}

static int add_pieces(Planner *planner, const Divisible *whole) {
    int r = count_pieces(planner, whole);
    if (r < 0)
        return r;
    size_t n_pieces = (size_t)r;
    /* The settings were checked without the PMU, so a small one must not make them fail. */
    if (planner->request->fits && planner->plan->n_groups + n_pieces > PLAN_GROUP_LIMIT)
        return skip(planner, whole->subject, "it takes too many groups on this PMU; list fewer events or metrics");
    for (size_t piece = 0; piece < n_pieces && r >= 0; piece++) {
        GroupSpec spec = piece_of(whole, piece, n_pieces);
        r = add_groups(planner, &spec, whole->pmu_index, whole->pmu_index + 1);
    }
    return r;
}

static int plan_metric(Planner *planner, size_t pmu_index, const Metric *metric) {
    if (metric->key.origin == ORIGIN_BUILT_IN && metric_topdown_level(metric) > 0) {
        planner->topdown_level = MAX(planner->topdown_level, metric_topdown_level(metric));
        return 0;
    }
    NeededEvents needed;
    Error reason;
    const Pmu *pmu = pmu_at(planner, pmu_index);
    int r = machine_needs(&planner->machine, &planner->catalogue, pmu, machine_unit(pmu), metric->formula,
                          metric->key.origin, &needed, &reason);
    if (r == -ENOMEM)
        return error_no_memory(planner->error);
    if (r < 0)
        return skip(planner, metric->key.name, reason.message);
    Word label = word_format("m%zu", planner->plan->n_groups + 1);
    return add_pieces(planner, &(Divisible){metric->key.name, label.text, metric->key.origin, pmu_index,
                                            .anchor = "cycles", .names = needed.names, .n_names = needed.n});
}

static int plan_selected_metrics(Planner *planner, const char *name) {
    bool found = false;
    int r = 0;
    for (size_t pmu_index = 0; pmu_index < pmu_count(planner); pmu_index++) {
        const char *unit = machine_unit(pmu_at(planner, pmu_index));
        const Metric *metric;
        for (size_t position = 0;
             r >= 0 && (metric = catalogue_next_metric(&planner->catalogue, name, unit, &position));) {
            found = true;
            r = plan_metric(planner, pmu_index, metric);
        }
    }
    return found ? r : skip(planner, name, "no metric or metric group has this name on this CPU");
}

static int plan_metrics(Planner *planner, const char *list) {
    AUTO_FREE char *copy = strdup(list);
    int r = copy ? 0 : error_no_memory(planner->error);
    for (char *rest = copy; rest && r >= 0;) {
        const char *name = strsep(&rest, ", \t");
        if (*name)
            r = plan_selected_metrics(planner, name);
    }
    return r;
}

static int plan_counter_group(Planner *planner, size_t pmu_index, const CounterGroup *group) {
    const Pmu *pmu = pmu_at(planner, pmu_index);
    if (group->level > planner->topdown_level || !catalogue_unit_covers(group->unit, machine_unit(pmu)))
        return 0;
    NeededEvents needed = {.result = operand_of(1)};
    int r = group->condition ? machine_needs(&planner->machine, &planner->catalogue, pmu, machine_unit(pmu),
                                             group->condition, ORIGIN_BUILT_IN, &needed, planner->error)
                             : 0;
    if (r < 0 || !operand_is_true(needed.result))
        return r;

    GroupSpec listed = {0};
    const char *list = group->events, *names[PLAN_GROUP_EVENT_LIMIT];
    r = take_events(planner, &list, true, &listed);
    if (r < 0)
        return r;
    for (size_t i = 0; i < PLAN_GROUP_EVENT_LIMIT; i++)
        names[i] = listed.events[i];
    return add_pieces(planner, &(Divisible){"topdown", group->name, ORIGIN_BUILT_IN, pmu_index, .anchor = names[0],
                                            .needs_anchor = true, .names = names + 1, .n_names = listed.n_events - 1});
}

static int plan_topdown(Planner *planner) {
    if (planner->machine.n_pmus == 0 || planner->topdown_level == 0) {
        add_note(planner->plan, &planner->plan->facts, FACT_UNAVAILABLE "topdown",
                 planner->machine.n_pmus == 0 ? NO_PMU_REASON : "topdown is switched off in the daemon's settings");
        return 0;
    }
    int r = 0;
    for (size_t pmu_index = 0; pmu_index < planner->machine.n_pmus; pmu_index++)
        for (size_t i = 0; i < planner->catalogue.counter_groups.n && r >= 0; i++)
            r = plan_counter_group(planner, pmu_index, &planner->catalogue.counter_groups.items[i]);
    return r;
}

static int describe_machine(Planner *planner) {
    Plan *plan = planner->plan;
    Machine *machine = &planner->machine;
    add_note(plan, &plan->facts, FACT_SMT, machine->smt ? "on" : "off");
    if (machine->cpuid.text[0])
        add_note(plan, &plan->facts, FACT_CPUID, machine->cpuid.text);
    if (machine->n_pmus == 1 && machine->pmus[0].slots > 0)
        add_note(plan, &plan->facts, FACT_PMU_SLOTS, word_format("%u", machine->pmus[0].slots).text);

    plan->kvm = machine_kvm_pmu(planner->request->root);
    plan->pmus = calloc(CORE_PMU_LIMIT, sizeof *plan->pmus);
    if (!plan->pmus)
        return error_no_memory(planner->error);
    while (plan->n_pmus < machine->n_pmus) {
        Pmu *pmu = &machine->pmus[plan->n_pmus];
        PlannedPmu *planned = &plan->pmus[plan->n_pmus++];
        *planned = (PlannedPmu){.name = texts_keep(&plan->texts, pmu->name), .type = pmu->type};
        /* The only PMU also serves the CPUs that come online later. */
        if (machine->n_pmus > 1) {
            planned->cpus = pmu->cpus;
            pmu->cpus = (CpuSet){0};
        }
    }
    return 0;
}

static int load_catalogue(Planner *planner, const PlanRequest *request) {
    int r = catalogue_load(&planner->catalogue, &planner->machine.cpuid, planner->error);
    if (r < 0 || !request->pmu_events || !*request->pmu_events)
        return r;
    Error reason;
    r = catalogue_load_path(&planner->catalogue, request->pmu_events, &reason);
    if (r == -ENODEV)
        return skip(planner, "pmu-events", reason.message);
    return r < 0 ? error_set(planner->error, r, "%s", reason.message) : 0;
}

int plan_build(const PlanRequest *request, Plan *ret, Error *error) {
    CLEANUP(plan_clear) Plan plan = {0};
    CLEANUP(planner_clear) Planner planner = {&plan, request, .topdown_level = request->topdown_level, .error = error};
    int r = machine_open(request->root, &planner.machine, error);
    if (r >= 0)
        r = load_catalogue(&planner, request);
    if (r >= 0)
        r = describe_machine(&planner);
    if (r >= 0 && (request->events || planner.machine.n_pmus > 0))
        r = plan_events(&planner, request->events ? request->events : DEFAULT_EVENTS);
    if (r >= 0 && request->metrics)
        r = plan_metrics(&planner, request->metrics);
    if (r >= 0)
        r = plan_topdown(&planner);
    if (r < 0 || plan.texts.failed)
        return r < 0 ? r : error_no_memory(error);
    *ret = plan;
    plan = (Plan){0};
    return 0;
}
