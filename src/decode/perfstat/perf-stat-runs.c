#include "decode/perfstat/perf-stat-runs.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash-index.h"

#define AGAIN "the first event comes again, so "
#define SECOND_RUN "a second run of perf begins"
#define ADVICE "; keep each in a file of its own"
/* perf starts and reads its events one by one, so their times differ a little. */
#define TIME_TOLERANCE 0.1
/* Between two that ran throughout, there is no rounded percentage to allow for. */
#define EXACT_TOLERANCE 0.01

void run_check_clear(RunCheck *check) {
    free(check->steps);
    *check = (RunCheck){0};
}

static uint64_t key_of(const PerfStatLine *line) {
    uint64_t key = hash_bytes(line->event, strlen(line->event));
    key = 31 * key + hash_bytes(line->cgroup, strlen(line->cgroup));
    return 31 * key + hash_bytes(line->place, sizeof line->place);
}

static bool times_differ(double a_ns, double b_ns) {
    return fabs(a_ns - b_ns) > TIME_TOLERANCE * fmax(a_ns, b_ns);
}

/* --summary repeats the intervals' totals without a time. */
static bool begins_summary(const RunCheck *check, const RunCount *count) {
    return count->key == check->first.key && !times_differ((double)count->running_ns, (double)check->first.running_ns);
}

/* With a small percentage, its two decimals say little about the whole. */
static bool lengths_differ(const RunCount *a, const RunCount *b) {
    double longer_ns = (double)MAX(a->running_ns, b->running_ns);
    double gap_ns = longer_ns - (double)MIN(a->running_ns, b->running_ns);
    if (a->running_percent == 100 && b->running_percent == 100 && gap_ns > fmax(NS_PER_MS, EXACT_TOLERANCE * longer_ns))
        return true;
    return a->running_percent >= 1 && b->running_percent >= 1 &&
           times_differ((double)a->running_ns / a->running_percent, (double)b->running_ns / b->running_percent);
}

static int add_step(RunCheck *check, const RunCount *count, size_t line_number, Error *error) {
    /* A hybrid CPU's PMUs follow each other, and differ in their number of CPUs. */
    bool follows_first = check->n_steps > 0 && check->steps[check->n_steps - 1].key == check->steps[0].key;
    if (count->key == check->first.key && !follows_first && lengths_differ(count, &check->first))
        return error_set(error, EBADMSG, AGAIN SECOND_RUN ADVICE);
    if (ARRAY_RESERVE(check->steps, check->capacity, check->n_steps + 1) < 0)
        return error_no_memory(error);
    check->steps[check->n_steps++] = (RunStep){(uint32_t)count->key, (uint32_t)line_number};
    check->percent_sum += count->running_percent;
    check->times_vary |= count->running_ns != check->first.running_ns;
    return 1;
}

int run_check_add(RunCheck *check, const PerfStatLine *line, size_t line_number, Error *error) {
    RunCount count = {key_of(line), line->running_ns, line->running_percent};
    if (check->has_ended)
        return error_set(error, EBADMSG, SECOND_RUN ADVICE);
    if (check->time_ns > 0 && line->time_ns == 0 && (check->in_summary || begins_summary(check, &count))) {
        check->in_summary = true;
        return 0;
    }
    if (check->scope && (strcmp(check->scope, line->scope) != 0 || line->separator != check->separator ||
                         line->time_ns < check->time_ns || (line->time_ns > 0 && check->time_ns == 0)))
        return error_set(error, EBADMSG, "it belongs to another run of perf" ADVICE);

    if (!check->scope)
        check->first = count;
    else if (line->time_ns > check->time_ns && count.key == check->first.key)
        check->first.running_ns += count.running_ns;
    check->scope = line->scope;
    check->separator = line->separator;
    check->time_ns = line->time_ns;
    return line->time_ns > 0 ? 1 : add_step(check, &count, line_number, error);
}

static bool repeats_every(const RunCheck *check, size_t period) {
    size_t i = period;
    while (check->n_steps % period == 0 && i < check->n_steps && check->steps[i].key == check->steps[i - period].key)
        i++;
    return i == check->n_steps;
}

int run_check_finish(const RunCheck *check, Error *error) {
    for (size_t period = 1; period < check->n_steps; period++) {
        if (!repeats_every(check, period))
            continue;
        /* An event that was named twice ran for the same time, and the PMUs of a hybrid CPU share a task's time out. */
        if (period == 1 && (!check->times_vary || fabs(check->percent_sum - 100) <= 1))
            return 0;
        return error_set(error, EBADMSG, "line %u: " AGAIN SECOND_RUN ADVICE "%s", check->steps[period].line_number,
                         period == 1 ? ", or on a hybrid CPU count it with its PMU, as cpu_core/EVENT/" : "");
    }
    return 0;
}
