#include "collect/counters/counters-trial.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/clock.h"

#define N_COUNTERS_LEFT_FREE 2
/* A raw event that may use any general counter and no fixed one: retired branches on x86. Its count is not used. */
#define FILLER_CONFIG 0xc4
#define EXERCISE_BYTES ((size_t)256 * 1024)
#define EXERCISE_STEPS 50000

typedef struct Trial {
    size_t n_opened;
    bool has_run;
    bool opened[OPENER_FD_LIMIT];
    uint64_t counts[OPENER_FD_LIMIT];
} Trial;

/* A little of everything: system calls, page faults, cache misses and branches that cannot be predicted. */
static void exercise(void) {
    volatile uint8_t *memory = mmap(NULL, EXERCISE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    uint32_t state = 1;
    for (unsigned step = 0; step < EXERCISE_STEPS; step++) {
        state = state * 1664525 + 1013904223;
        if (state >> 31)
            memory[(state >> 8) % EXERCISE_BYTES]++;
    }
    munmap((void *)memory, EXERCISE_BYTES);
}

/* The group is pinned, so the kernel decides at once, and only other pinned events such as the watchdog's compete. */
static int run_trial(Opener *opener, const CounterRequest *request, bool with_exercise, Trial *ret, Error *error) {
    int fds[OPENER_FD_LIMIT], leader_fd = -1;
    int r = counters_open(opener, request, fds, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < request->n_events && leader_fd < 0; i++)
        leader_fd = fds[i];

    uint64_t counts[OPENER_FD_LIMIT] = {0};
    *ret = (Trial){0};
    if (leader_fd >= 0 && (r = counters_switch(leader_fd, true)) >= 0) {
        if (with_exercise)
            exercise();
        r = counters_read(leader_fd, counts);
        ret->has_run = r > 0;
    }
    for (size_t i = 0; i < request->n_events; i++) {
        ret->opened[i] = fds[i] >= 0;
        ret->counts[i] = ret->opened[i] ? counts[ret->n_opened++] : 0;
    }
    /* Members first: one that outlived its leader would be left running as a group of its own. */
    for (size_t i = request->n_events; i-- > 0;)
        closep(&fds[i]);
    /* Only an empty read says that the group found no room. */
    return r < 0 ? error_system(error, r, "cannot try the counters on CPU %u", request->cpu) : 0;
}

/*
 * Goes on to another of the PMU's CPUs while one refuses every event, and leaves the last in the request. This
 * process's own comes first, because the exercise happens there. On any other, an event may see too little and pass for
 * dead, until the first epoch in which it counts.
 */
static int run_somewhere(const TrialBench *bench, const PlannedPmu *pmu, CounterRequest *request, bool with_exercise,
                         Trial *ret, Error *error) {
    int here = sched_getcpu(), r = 0;
    *ret = (Trial){0};
    request->pinned = true;
    if (here >= 0 && planned_pmu_has(pmu, (uint32_t)here)) {
        request->cpu = (uint32_t)here;
        r = run_trial(bench->opener, request, with_exercise, ret, error);
    }
    CPUSET_FOREACH(cpu, bench->online) {
        if (r < 0 || ret->n_opened > 0 || !planned_pmu_has(pmu, cpu))
            continue;
        request->cpu = cpu;
        r = run_trial(bench->opener, request, with_exercise, ret, error);
    }
    return r;
}

/* A request that is full stays so. */
static void add_event(CounterRequest *request, CounterAttributes event) {
    if (request->n_events < OPENER_FD_LIMIT)
        request->events[request->n_events++] = event;
}

static void add_members(CounterRequest *request, const PlannedGroup *group) {
    for (size_t member = 0; member < group->n_events; member++)
        add_event(request, planned_attributes(&group->events[member]));
}

/* Returns 1 if the events run together, beside the profile's. One that is refused even alone takes no room. */
static int events_fit(const TrialBench *bench, const PlannedPmu *pmu, CounterRequest *request, Error *error) {
    if (bench->sampled)
        add_event(request, *bench->sampled);
    if (request->n_events == OPENER_FD_LIMIT)
        return 0;
    Trial together, alone = {0};
    int r = run_somewhere(bench, pmu, request, false, &together, error);
    if (r < 0 || !together.has_run)
        return r < 0 ? r : together.n_opened == 0;
    for (size_t i = 0; i < request->n_events && r >= 0 && alone.n_opened == 0; i++)
        if (!together.opened[i]) {
            CounterRequest one = {.cpu = request->cpu, .n_events = 1, .pinned = true, .events = {request->events[i]}};
            r = run_trial(bench->opener, &one, false, &alone, error);
        }
    return r < 0 ? r : alone.n_opened == 0;
}

int trial_group_fits(void *bench, const PlannedGroup *group, Error *error) {
    CounterRequest request = {0};
    add_members(&request, group);
    return events_fit(bench, group->pmu, &request, error);
}

/* The groups of one PMU, while they are being arranged. */
typedef struct Timetable {
    const TrialBench *bench;
    CounterSet *set;
    const PlannedPmu *pmu;
    Error *error;
    GroupMask between_turns;
    GroupMask turns[PLAN_GROUP_LIMIT];
    size_t n_turns;
} Timetable;

/* Adds a group to a mask if they fit together, with so many counters to spare. Returns 1 if they do. */
static int join(const Timetable *table, GroupMask *mask, size_t joining, size_t n_spare) {
    const Plan *plan = &table->set->plan;
    CounterRequest request = {0};
    for (size_t g = 0; g < plan->n_groups; g++)
        if (g == joining || *mask & GROUP_BIT(g))
            add_members(&request, &plan->groups[g]);
    while (n_spare-- > 0)
        add_event(&request, (CounterAttributes){.type = table->pmu->type,
                                                .config = {FILLER_CONFIG},
                                                .exclude_guest = kvm_needs_exclude_guest(plan->kvm)});
    int r = events_fit(table->bench, table->pmu, &request, table->error);
    if (r > 0)
        *mask |= GROUP_BIT(joining);
    return r;
}

/* Those that count between turns go on through a new turn, as far as they fit. */
static int give_turn(Timetable *table, size_t g) {
    int r = 0;
    for (size_t turn = 0; turn < table->n_turns && r == 0; turn++)
        r = join(table, &table->turns[turn], g, 0);
    if (r != 0)
        return r;
    GroupMask *turn = &table->turns[table->n_turns++];
    *turn = GROUP_BIT(g);
    for (size_t other = 0; other < table->set->plan.n_groups && r >= 0; other++)
        if (table->between_turns & GROUP_BIT(other))
            r = join(table, turn, other, 0);
    return r;
}

static int try_group(const Timetable *table, CountedGroup *group) {
    CounterRequest request = {0};
    Trial trial;
    add_members(&request, group->planned);
    int r = run_somewhere(table->bench, table->pmu, &request, true, &trial, table->error);
    for (size_t member = 0; r >= 0 && member < group->planned->n_events; member++)
        group->is_dead[member] =
            trial.opened[member] && trial.counts[member] == 0 && !group->planned->events[member].may_be_zero;
    group->no_room = trial.n_opened > 0 && !trial.has_run ? -EBUSY : 0;
    if (r < 0 || !trial.has_run || !table->bench->sampled)
        return r;

    /* A member that was refused without the profile's event is no fault of that. */
    CounterRequest opened = {0};
    for (size_t member = 0; member < request.n_events; member++)
        if (trial.opened[member])
            add_event(&opened, request.events[member]);
    r = events_fit(table->bench, table->pmu, &opened, table->error);
    group->no_room = r == 0 ? COUNTER_TAKEN_BY_PROFILE : 0;
    return r;
}

static int arrange(Timetable *table) {
    CounterSet *set = table->set;
    GroupMask waiting = 0;
    int r = 0;
    for (size_t g = 0; g < set->plan.n_groups && r >= 0; g++) {
        if (set->groups[g].planned->pmu != table->pmu)
            continue;
        r = try_group(table, &set->groups[g]);
        if (r < 0 || set->groups[g].no_room)
            continue;
        r = join(table, &table->between_turns, g, N_COUNTERS_LEFT_FREE);
        waiting |= r == 0 ? GROUP_BIT(g) : 0;
    }
    for (size_t g = 0; g < set->plan.n_groups && r >= 0; g++)
        if (waiting & GROUP_BIT(g))
            r = give_turn(table, g);
    return r;
}

int trial_groups(const TrialBench *bench, CounterSet *set, Error *error) {
    for (size_t turn = 0; turn < PLAN_GROUP_LIMIT; turn++)
        set->turns[turn] = set->between_turns;
    for (size_t p = 0; p < set->plan.n_pmus; p++) {
        Timetable table = {bench, set, &set->plan.pmus[p], error};
        int r = arrange(&table);
        if (r < 0)
            return r;
        /* The PMUs of a hybrid CPU keep time together, and one with fewer turns repeats them. */
        set->between_turns |= table.between_turns;
        set->n_turns = MAX(set->n_turns, table.n_turns);
        for (size_t turn = 0; turn < PLAN_GROUP_LIMIT; turn++)
            set->turns[turn] |= table.n_turns ? table.turns[turn % table.n_turns] : table.between_turns;
    }
    return 0;
}

/*
 * Returns 1 if the clock, once switched off, has lost the time since it was last read. cpu-clock does in Linux 6.16 and
 * early 6.17, from commit bc4394e5e79c to f1f96511b1c4.
 */
static int clock_loses_time(const TrialBench *bench, uint64_t config, Error *error) {
    CounterRequest request = {.cpu = (uint32_t)MAX(sched_getcpu(), 0),
                              .n_events = 1,
                              .events = {{.type = PERF_TYPE_SOFTWARE, .config = {config}}}};
    int fds[OPENER_FD_LIMIT];
    int r = counters_open(bench->opener, &request, fds, error);
    if (r < 0)
        return r;
    /* A refusal is reported by the groups that meet it. */
    AUTO_CLOSE int fd = fds[0];
    if (fd < 0 || counters_switch(fd, true) < 0)
        return 0;

    int64_t began_ns = clock_now_ns(CLOCK_MONOTONIC);
    exercise();
    uint64_t least_ns = (uint64_t)(clock_now_ns(CLOCK_MONOTONIC) - began_ns), counts[OPENER_FD_LIMIT];
    return counters_switch(fd, false) >= 0 && counters_read(fd, counts) == 1 && counts[0] < least_ns / 2;
}

int trial_stopwatch(const TrialBench *bench, CounterSet *set, Error *error) {
    /* Opened for a CPU, task-clock also runs whenever its group does. */
    static const uint64_t clocks[] = {PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK};
    int r = set->plan.n_groups > 0;
    for (size_t i = 0; i < N_ELEMENTS(clocks) && r > 0; i++) {
        set->stopwatch = clocks[i];
        r = clock_loses_time(bench, clocks[i], error);
    }
    set->lacks_stopwatch = r > 0;
    return MIN(r, 0);
}
