/*
 * When the hardware groups count. Each period has one turn, at a random place in it, and each round has every turn
 * once, in a random order. So no periodic load can always meet a group in the same phase.
 *
 * Switching a group interrupts its CPU, so a CPU that has stayed idle is passed over. If it wakes, it joins the next
 * turn. The stopwatches tell what it missed, as they do for any time between turns.
 */
#include "base/clock.h"
#include "base/random.h"
#include "collect/counters/counters-state.h"
#include "model/section-cgroups.h"

#define WHOLE_PPM 1000000
/* Each turn interrupts every busy CPU from one thread, so larger hosts take fewer, longer turns. */
#define SHORTEST_DUTY_PERIOD_NS (200 * NS_PER_MS)
#define DUTY_PERIOD_PER_CPU_NS (4 * NS_PER_MS)
/* The kernel's own chores take less of an idle CPU. */
#define IDLE_SHARE 0.001

/* It moves whenever the running cgroup changes. */
static uint64_t slice_start_ns(const Counters *counters, uint32_t cpu) {
    return __atomic_load_n(&counters->maps.cpus[cpu].slice_start_ns, __ATOMIC_RELAXED);
}

void counters_note_idle_cpus(Counters *counters, const Epoch *epoch) {
    for (uint32_t cpu = 0; counters->duty.timer && counters_use_probe(counters) && cpu < counters->set->n_cpus; cpu++) {
        CounterCpu *state = &counters->set->cpus[cpu];
        const uint64_t *usage = table_find(&epoch->tables[SECTION_CPUS], KEYS(cpu));
        state->idle_slice_start_ns = slice_start_ns(counters, cpu);
        /* A job that began just before the close, or since, shows in no usage and may never switch. */
        state->was_idle = usage && (double)usage[USAGE_CPU_TIME_NS] < IDLE_SHARE * (double)epoch->header.covered_ns &&
                          counters->maps.reports[cpu].cgroup == COUNTER_CGROUP_IDLE &&
                          state->idle_slice_start_ns <= (uint64_t)counters->context->closed_ns;
    }
}

static bool has_stayed_idle(const Counters *counters, uint32_t cpu) {
    const CounterCpu *state = &counters->set->cpus[cpu];
    return state->was_idle && state->idle_slice_start_ns == slice_start_ns(counters, cpu);
}

static void switch_cpus(Counters *counters) {
    const DutyCycle *duty = &counters->duty;
    for (uint32_t cpu = 0; cpu < counters->set->n_cpus; cpu++)
        if (counters->set->cpus[cpu].is_open && !(duty->is_in_turn && has_stayed_idle(counters, cpu)))
            counter_set_switch_cpu(counters->set, cpu, duty->current);
}

static GroupMask draw_turn(DutyCycle *duty, const CounterSet *set) {
    if (duty->round == 0)
        duty->round = (uint32_t)((UINT64_C(1) << set->n_turns) - 1);
    uint32_t rest = duty->round;
    for (uint32_t n_passed = random_u32() % (uint32_t)__builtin_popcount(rest); n_passed > 0; n_passed--)
        rest &= rest - 1;
    int turn = __builtin_ctz(rest);
    duty->round &= ~(1U << turn);
    return set->turns[turn];
}

/* A turn is shortened, or left out, until the overrun of earlier ones is made up for. */
static int64_t plan_turn(DutyCycle *duty, int64_t now_ns) {
    duty->period_start_ns = MAX(duty->period_start_ns + duty->period_ns, now_ns);
    /* Bounded, or a daemon that was stopped for an hour in mid-turn would count nothing for the next four. */
    duty->overrun_ns = MIN(duty->overrun_ns, 10 * duty->turn_ns);
    for (; duty->overrun_ns >= duty->turn_ns; duty->overrun_ns -= duty->turn_ns)
        duty->period_start_ns += duty->period_ns;
    uint32_t slack_us = (uint32_t)((duty->period_ns - duty->turn_ns) / NS_PER_US);
    return duty->period_start_ns + random_u32() % (slack_us + 1) * NS_PER_US;
}

static int on_duty_timer(sd_event_source *timer, uint64_t due_us, void *context) {
    Counters *counters = context;
    DutyCycle *duty = &counters->duty;
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), next_ns;
    (void)due_us;

    bool has_no_gaps = duty->share_ppm == WHOLE_PPM;
    duty->is_in_turn = !duty->is_in_turn || has_no_gaps;
    if (duty->is_in_turn) {
        duty->turn_start_ns = now_ns;
        next_ns = now_ns + duty->turn_ns - duty->overrun_ns;
    } else {
        duty->overrun_ns += now_ns - duty->turn_start_ns - duty->turn_ns;
        next_ns = plan_turn(duty, now_ns);
    }
    if (sd_event_source_set_time(timer, (uint64_t)(next_ns / NS_PER_US)) < 0 ||
        sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT) < 0) {
        log_error("cannot set the timer of the part-time counters; they stay off until a reload");
        duty->is_in_turn = false;
    }
    duty->current = duty->is_in_turn ? draw_turn(duty, counters->set) : counters->set->between_turns;
    switch_cpus(counters);
    return 0;
}

/* A group that makes way for turns is left at least as much time as one of them has. */
static uint64_t share_of_turns_ppm(const Counters *counters) {
    const CounterSet *set = counters->set;
    GroupMask displaced = 0;
    for (size_t turn = 0; turn < set->n_turns; turn++)
        displaced |= set->between_turns & ~set->turns[turn];
    uint64_t most_ppm = displaced ? WHOLE_PPM * set->n_turns / (set->n_turns + 1) : WHOLE_PPM;
    return set->n_turns > 0 && !set->is_lent_out ? MIN(counters->part_time_ppm, most_ppm) : 0;
}

double counters_group_percent(const Counters *counters, size_t g) {
    const CounterSet *set = counters->set;
    uint64_t turns_ppm = counters->duty.share_ppm, n_turns = 0;
    for (size_t turn = 0; turn < set->n_turns; turn++)
        n_turns += (set->turns[turn] & GROUP_BIT(g)) != 0;
    uint64_t ppm = n_turns ? turns_ppm * n_turns / set->n_turns : 0;
    return (double)(ppm + (set->between_turns & GROUP_BIT(g) ? WHOLE_PPM - turns_ppm : 0)) / 10000;
}

int counters_start_schedule(Counters *counters, Error *error) {
    const CounterSet *set = counters->set;
    uint64_t share_ppm = share_of_turns_ppm(counters);
    DutyCycle *duty = &counters->duty;
    sd_event_source_disable_unref(duty->timer);
    *duty = (DutyCycle){.current = share_ppm == WHOLE_PPM ? set->turns[0] : set->between_turns, .share_ppm = share_ppm};
    if (share_ppm == 0 || (share_ppm == WHOLE_PPM && set->n_turns == 1))
        return 0;

    duty->period_ns = MAX(SHORTEST_DUTY_PERIOD_NS, DUTY_PERIOD_PER_CPU_NS * (int64_t)cpuset_count(&counters->online));
    duty->turn_ns = duty->period_ns * (int64_t)share_ppm / WHOLE_PPM;
    uint64_t first_us = (uint64_t)(plan_turn(duty, clock_now_ns(CLOCK_MONOTONIC)) / NS_PER_US);
    int r = sd_event_add_time(counters->context->event, &duty->timer, CLOCK_MONOTONIC, first_us, 1, on_duty_timer,
                              counters);
    return r < 0 ? error_system(error, r, "cannot time the part-time counters") : 0;
}
