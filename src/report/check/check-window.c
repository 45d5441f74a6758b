#include "report/check/check-window.h"

#include <math.h>

#include "base/text.h"

#define NOT_BOOKED "the daemon booked nothing to the load's cgroup; see `perfcmpctl status`"

/* Gives `end` itself, which then has no counts, if no path ends so. */
static const char *find_path(const Epoch *epoch, const char *end) {
    const Table *table = &epoch->tables[SECTION_COUNTS_BY_CGROUP];
    for (size_t row = 0; *end && row < table->n_rows; row++) {
        const char *path = epoch_text(epoch, table_keys(table, row)[COUNT_KEY_CGROUP]);
        if (strlen(path) >= strlen(end) && strcmp(path + strlen(path) - strlen(end), end) == 0)
            return path;
    }
    return end;
}

int check_window_open(CheckWindow *window, History *history, uint64_t first_epoch, uint64_t last_epoch,
                      const char *cgroup, Error *error) {
    ReadRequest request = {first_epoch, last_epoch, .sections = counts_sections(GROUP_ALL_CPUS, true)};
    int r = history_sum(history, &request, &window->sum, error);
    if (r >= 0)
        r = stat_cgroups_open(&window->cgroups, (const Epoch *const *)&window->sum, 1, error);
    if (r >= 0)
        r = stat_cgroups_add(&window->cgroups, find_path(window->sum, cgroup), error);
    if (r >= 0)
        r = count_reader_open(&window->reader, window->sum, &(MachineHints){0}, GROUP_ALL_CPUS, &window->cgroups,
                              error);
    if (r >= 0 && window->sum->tables[SECTION_COUNTS_BY_CGROUP].covered_ns == 0)
        return error_set(error, ENODATA, "the daemon has no counts by cgroup; `perfcmpctl status` says why");
    return r;
}

void check_window_close(CheckWindow *window) {
    count_reader_close(&window->reader);
    stat_cgroups_clear(&window->cgroups);
    window->sum = epoch_free(window->sum);
}

/* Events name their PMU only where there are several. */
static CountReader *reader_for(CheckWindow *window, const char *pmu) {
    const CountColumns *columns = &window->reader.counts.columns;
    count_reader_choose(&window->reader, 0, columns->pmus[0][0] ? pmu : "");
    return &window->reader;
}

bool check_window_has_event(CheckWindow *window, const char *pmu, const char *event, Error *reason) {
    const CountColumn *column = count_reader_event(reader_for(window, pmu), event).column;
    if (!column || !count_column_has_modifiers_of(column, event))
        error_write(reason, 0, "the daemon does not count it; see `events` in [counters]");
    else if (column->problem)
        error_write(reason, 0, "%s", column->problem);
    else
        return true;
    return false;
}

bool check_window_has_topdown(CheckWindow *window, TopdownFinding *topdown) {
    Error cause;
    if (topdown_check_available(&window->reader.counts, &cause) >= 0)
        return true;
    /* Without the advice on other commands. */
    const char *reason = text_after(cause.message, "no topdown: ") ?: cause.message, *advice = strstr(reason, ". `");
    finding_set(&topdown->finding, VERDICT_NOT_MEASURED, false, "%.*s", advice ? (int)(advice - reason) : INT_MAX,
                reason);
    return false;
}

bool check_window_read_count(CheckWindow *window, CountFinding *count) {
    Finding *finding = &count->finding;
    EventCount event = count_reader_event(reader_for(window, finding->pmu), count->event);
    const char *missing = event.operand.missing;
    finding->coverage = missing ? NAN : event.coverage;
    finding->running_ns = event.running_ns;
    count->count = event.count;
    if (missing == missing_did_not_run)
        finding_set(finding, VERDICT_UNCHECKED, false, NOT_BOOKED);
    else if (missing)
        finding_set(finding, VERDICT_UNCHECKED, missing != missing_event && missing != missing_unusable, "%s",
                    reason_of(event.operand).text);
    return !missing;
}

bool check_window_read_topdown(CheckWindow *window, TopdownFinding *topdown) {
    Finding *finding = &topdown->finding;
    CountReader *reader = reader_for(window, finding->pmu);
    TopdownShares shares;
    topdown_of_pmu(reader, 1, ORIGIN_BUILT_IN, &shares);
    bool is_withheld = shares.reason.text[0];
    for (TmaNode node = 0; node < N_TMA_COMMON; node++)
        topdown->percent[node] = is_withheld ? NAN : shares.percent[node];
    finding->coverage = is_withheld ? NAN : shares.coverage;

    bool lacks_event = shares.lacks_events, was_booked = true;
    finding->running_ns = 0;
    for (size_t i = 0; i < reader->n_traced; i++) {
        EventCount event = count_reader_event(reader, reader->trace[i]);
        lacks_event |= event.operand.missing == missing_unusable;
        was_booked &= event.operand.missing != missing_did_not_run;
        if (event.running_ns > 0 && (finding->running_ns == 0 || event.running_ns < finding->running_ns))
            finding->running_ns = event.running_ns;
    }
    if (is_withheld && lacks_event)
        finding_set(finding, VERDICT_NOT_MEASURED, false, "%s", shares.reason.text);
    else if (is_withheld)
        finding_set(finding, VERDICT_UNCHECKED, was_booked, "%s", was_booked ? shares.reason.text : NOT_BOOKED);
    return !is_withheld;
}
