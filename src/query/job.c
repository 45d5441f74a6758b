#include "query/job.h"

#include <math.h>
#include <string.h>

#include "format/perf-stat.h"

/* The number of marks if there is none. */
static size_t find_mark(const Outline *outline, const char *name, int64_t time_ns) {
    size_t i = 0;
    while (i < outline->n_marks && (outline->marks[i].time_ns != time_ns || strcmp(outline->marks[i].name, name) != 0))
        i++;
    return i;
}

static bool job_begins_at(const Outline *outline, int64_t time_ns) {
    return find_mark(outline, JOB_MARK, time_ns) < outline->n_marks &&
           find_mark(outline, NO_JOB_MARK, time_ns) == outline->n_marks;
}

int window_is_job(const Window *window, Error *error) {
    /* perf does not save its command, but only when it watches the whole system has it rows of CPUs or cgroups. */
    const char *rows = facts_get(window->sum, FACT_PERF_STAT_ROWS);
    if (rows)
        return strcmp(rows, PERF_STAT_EVERYTHING) == 0 && !epoch_measured(window->sum, SECTION_COUNTS_BY_CGROUP);
    if (!window->origin)
        return 0;

    CLEANUP(outline_clear) Outline outline = {0};
    int r = window->history->outline(window->history, &outline, error);
    if (r < 0)
        return r;
    const EpochHeader *header = &window->sum->header;
    return header->first == outline.first_epoch && header->last == outline.last_epoch &&
           job_begins_at(&outline, header->span.start_ns);
}

static bool is_perf_stat_without_length(const Window *window) {
    return perf_stat_saved(window->sum) && !facts_know_seconds(window->sum);
}

int basis_choose(const Window *baseline, const Window *current, const Basis *asked, Basis *ret, Error *error) {
    const Window *lengthless = is_perf_stat_without_length(baseline)  ? baseline
                               : is_perf_stat_without_length(current) ? current
                                                                      : NULL;
    if (lengthless && asked && *asked == BASIS_RATES)
        return error_set(error, ENODATA, "%s does not tell how long perf ran, so it has no rates; count duration_time",
                         lengthless->origin);
    if (asked || lengthless) {
        *ret = asked ? *asked : BASIS_TOTALS;
        return 0;
    }
    int r = window_is_job(baseline, error);
    if (r > 0)
        r = window_is_job(current, error);
    if (r >= 0)
        *ret = r > 0 ? BASIS_TOTALS : BASIS_RATES;
    return MIN(r, 0);
}

double window_elapsed_ns(const Window *window) {
    return facts_know_seconds(window->sum) ? (double)span_length(window->sum->header.span) : NAN;
}

static int jobless_outline(History *history, Outline *ret, Error *error) {
    const JoblessHistory *jobless = (JoblessHistory *)history;
    int r = jobless->source->outline(jobless->source, ret, error);
    if (r < 0 || !job_begins_at(ret, jobless->start_ns))
        return r;

    Mark *marks = reallocarray(ret->marks, ret->n_marks + 1, sizeof *marks);
    ret->marks = marks ? marks : ret->marks;
    char *name = marks ? strdup(NO_JOB_MARK) : NULL;
    if (!name) {
        outline_clear(ret);
        return error_no_memory(error);
    }
    size_t at = find_mark(ret, JOB_MARK, jobless->start_ns) + 1;
    memmove(&marks[at + 1], &marks[at], (ret->n_marks++ - at) * sizeof *marks);
    marks[at] = (Mark){jobless->start_ns, MARK_USER, name};
    return 0;
}

static int jobless_read(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error) {
    History *source = ((JoblessHistory *)history)->source;
    return source->read(source, request, visit, context, error);
}

static int jobless_incidents(History *history, uint64_t after_sequence, IncidentVisitor visit, void *context,
                             Error *error) {
    History *source = ((JoblessHistory *)history)->source;
    return source->incidents(source, after_sequence, visit, context, error);
}

JoblessHistory jobless_history(History *source, int64_t start_ns) {
    return (JoblessHistory){{jobless_outline, jobless_read, jobless_incidents}, source, start_ns};
}
