/* perfcmpctl why: who waited for a CPU, since when, and because of whom. */
#include <inttypes.h>
#include <string.h>

#include "alert/incident.h"
#include "analysis/cgroup-select.h"
#include "base/text.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/pages.h"
#include "perfcmpctl/source.h"
#include "perfcmpctl/terminal.h"
#include "report/why/why-write.h"

static CgroupSet list_victims(const Incident *incident, const char *paths[WHY_VICTIM_LIMIT]) {
    size_t n = 0;
    for (size_t i = 0; i < MIN(json_length(incident->victims), (size_t)WHY_VICTIM_LIMIT); i++)
        if ((paths[n] = incident_text(json_object_array_get_idx(incident->victims, i), "path")))
            n++;
    paths_sort(paths, n);
    return (CgroupSet){paths, n};
}

/* An incident is explained as its first victim saw it, unless that stands for the whole host or is no longer known. */
static CgroupSet first_victim(const Incident *incident, const Epoch *epoch) {
    bool is_known = incident->victim && strcmp(incident->victim, "/") != 0 &&
                    names_find(&epoch->names, incident->victim, &(Name){0});
    return is_known ? (CgroupSet){&incident->victim, 1} : (CgroupSet){0};
}

/* Paths that only the baseline has stand for what replaced them. */
static CgroupSet cgroups_to_explain(const CgroupSelection *selection, const Epoch *epoch) {
    for (size_t i = 0; i < selection->named.n_paths; i++)
        if (names_find(&epoch->names, selection->named.paths[i], &(Name){0}))
            return selection->named;
    return selection->followed;
}

static int write_answer(const Why *why, const Incident *incident, Output *out, Error *error) {
    AUTO_FREE char *label = NULL;
    if (incident->tree) {
        label = text_format("Incident %" PRIu64 " (%s), %s:%s", incident->id, incident->rule, incident_state(incident),
                            out->format == OUTPUT_HTML ? "" : " ");
        out->failed |= !label;
    }
    if (incident->tree && out->format == OUTPUT_JSON)
        json_add_tree(&out->json, "incident", incident->tree);
    if (out->format == OUTPUT_HTML)
        return why_page_write(why, label ?: "", out, error);
    why_write(why, label ?: "", out);
    return 0;
}

static int read_filter(Invocation *invocation, ThreadFilter *ret, Error *error) {
    *ret = (ThreadFilter){option_value(invocation, "thread"), option_value(invocation, "process")};
    const char *const names[] = {ret->thread, ret->process};
    for (size_t i = 0; i < N_ELEMENTS(names); i++)
        if (names[i] && (!*names[i] || !text_is_printable(names[i], strlen(names[i]))))
            return usage_error(invocation, error,
                               "--thread and --process take a name or a glob, as `why` prints names");
    return 0;
}

static int filter_window(Window *window, FilteredHistory *history, ThreadFilter filter, Error *error) {
    if (!window->sum)
        return 0;
    *history = history_of_threads(window->history, filter);
    window->history = &history->history;
    return thread_filter_apply(filter, window->sum) < 0 ? error_no_memory(error) : 0;
}

/* A misspelt name must not pass for a thread that had no trouble. */
static int check_threads_found(const Why *why, Error *error) {
    if (!why->causes.knows_tasks)
        return error_set(error, ENODATA, "threads were not recorded in this window");
    if (why->causes.run_delay_ns == 0)
        return error_set(error, ENOENT,
                         "no thread of that name is known to have waited in this window; without --thread and "
                         "--process, `why --json` lists those that did under `tasks`");
    return 0;
}

static int run(Invocation *invocation, Error *error) {
    CLEANUP(window_clear) Window baseline = {0};
    CLEANUP(window_clear) Window window = {0};
    ThreadFilter threads;
    FilteredHistory histories[N_SIDES];
    SectionMask sections = invocation->format == OUTPUT_HTML ? PAGE_SECTIONS : WHY_SECTIONS;
    int r = read_filter(invocation, &threads, error);
    if (r >= 0)
        r = invocation->window.versus ? source_window_pair(invocation, sections, &baseline, &window, error)
                                      : source_window(invocation, sections, &window, error);
    if (r >= 0 && thread_filter_is_set(threads))
        r = filter_window(&baseline, &histories[BASELINE], threads, error)
                ?: filter_window(&window, &histories[CURRENT], threads, error);
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    if (r >= 0 && invocation->cgroups[0])
        r = cgroup_select(&selection, (const Epoch *[]){window.sum, baseline.sum}, baseline.sum ? 2 : 1,
                          invocation->cgroups, error);
    if (r < 0)
        return r;

    const char *victims[WHY_VICTIM_LIMIT];
    WhyRequest request = {&window,
                          baseline.sum ? &baseline : NULL,
                          cgroups_to_explain(&selection, window.sum),
                          list_victims(&invocation->incident, victims),
                          threads,
                          incident_recovered(&invocation->incident)};
    if (request.cgroups.n_paths == 0 && !thread_filter_is_set(threads))
        request.cgroups = first_victim(&invocation->incident, window.sum);
    CLEANUP(why_clear) Why why = {0};
    r = why_explain(&request, &why, error);
    if (r >= 0 && thread_filter_is_set(threads))
        r = check_threads_found(&why, error);
    return r < 0 ? r : write_answer(&why, &invocation->incident, output_begin(invocation), error);
}

const Command why_command = {
    .name = "why",
    .summary = "Explain who waited for a CPU, since when, and because of whom",
    .examples = "  perfcmpctl why\n"
                "  perfcmpctl why --cgroup nginx.service --last 10m\n"
                "  perfcmpctl why --incident 3 --html > incident.html\n",
    .options = (const Option[]){{"thread", 0, "NAME", "explain only the waiting of threads of this name or glob"},
                                {"process", 0, "NAME", "the same for all threads of processes of this name"},
                                {0}},
    .takes = TAKES_QUERY | TAKES_VERSUS | TAKES_CGROUP | TAKES_HTML,
    .run = run,
};
