#include "format/perf-stat-runs.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/hash-index.h"

#define SECOND_RUN "a second run of perf begins"
#define ADVICE "; keep each in a file of its own"
/* perf starts and reads its events one by one, so their times differ a little. */
#define TIME_TOLERANCE 0.1

void run_check_clear(RunCheck *check) {
    free(check->counts);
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
    return count->key == check->counts[0].key &&
           !times_differ((double)count->running_ns, (double)check->counts[0].running_ns);
}

int run_check_add(RunCheck *check, const PerfStatLine *line, size_t line_number, Error *error) {
    RunCount count = {key_of(line), line->running_ns, line->running_percent, line_number};
    if (check->has_ended)
        return error_set(error, EBADMSG, SECOND_RUN ADVICE);
    if (check->time_ns > 0 && line->time_ns == 0 && (check->in_summary || begins_summary(check, &count))) {
        check->in_summary = true;
        return 0;
    }
    if (check->scope && (strcmp(check->scope, line->scope) != 0 || line->separator != check->separator ||
                         line->time_ns < check->time_ns || (line->time_ns > 0 && check->time_ns == 0)))
        return error_set(error, EBADMSG, "it belongs to another run of perf" ADVICE);

    if (line->time_ns == 0 || check->n_counts == 0) {
        if (ARRAY_RESERVE(check->counts, check->capacity, check->n_counts + 1) < 0)
            return error_no_memory(error);
        check->counts[check->n_counts++] = count;
    } else if (line->time_ns > check->time_ns && count.key == check->counts[0].key) {
        check->counts[0].running_ns += count.running_ns;
    }
    check->scope = line->scope;
    check->separator = line->separator;
    check->time_ns = line->time_ns;
    return 1;
}

static bool repeats_every(const RunCheck *check, size_t period) {
    for (size_t i = period; i < check->n_counts; i++)
        if (check->counts[i].key != check->counts[i - period].key)
            return false;
    return check->n_counts % period == 0;
}

/* An event that was named twice ran for the same time, and the PMUs of a hybrid CPU share a task's time out. */
static bool were_counted_together(const RunCheck *check) {
    double percent = 0;
    bool same_time = true;
    for (size_t i = 0; i < check->n_counts; i++) {
        percent += check->counts[i].running_percent;
        same_time &= check->counts[i].running_ns == check->counts[0].running_ns;
    }
    return same_time || fabs(percent - 100) <= 1;
}

/* With a small percentage, its two decimals say little about the whole. */
static bool lengths_differ(const RunCount *a, const RunCount *b) {
    return a->running_percent >= 1 && b->running_percent >= 1 &&
           times_differ((double)a->running_ns / a->running_percent, (double)b->running_ns / b->running_percent);
}

int run_check_finish(const RunCheck *check, Error *error) {
    const RunCount *counts = check->counts;
    for (size_t i = 1; i < check->n_counts; i++) {
        if (counts[i].key != counts[0].key)
            continue;
        /* A hybrid CPU's PMUs follow each other, and differ in their number of CPUs. */
        bool follows_itself = counts[i - 1].key == counts[0].key;
        if (i == 1 && repeats_every(check, 1) && were_counted_together(check))
            return 0;
        if (repeats_every(check, i) || (!follows_itself && lengths_differ(&counts[0], &counts[i])))
            return error_set(error, EBADMSG, "line %zu: the first event comes again, so " SECOND_RUN ADVICE,
                             counts[i].line_number);
    }
    return 0;
}
