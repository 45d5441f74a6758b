#include "analysis/job.h"

#include <math.h>
#include <string.h>

#include "decode/perfstat/perf-stat.h"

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
           outline_has_mark(&outline, JOB_MARK, header->span.start_ns) &&
           !outline_has_mark(&outline, NO_JOB_MARK, header->span.start_ns);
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
