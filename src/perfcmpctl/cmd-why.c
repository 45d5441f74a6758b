/* perfcmpctl why: who waited for a CPU, since when, and because of whom. */
#include <inttypes.h>

#include "alert/incident.h"
#include "base/text.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "perfcmpctl/source.h"
#include "query/cgroup-select.h"
#include "render/why.h"

/* The paths of an incident's victims, sorted. */
static size_t list_victims(const Incident *incident, const char *paths[WHY_VICTIM_LIMIT]) {
    size_t n = 0;
    for (size_t i = 0; i < MIN(json_length(incident->victims), (size_t)WHY_VICTIM_LIMIT); i++)
        if ((paths[n] = incident_text(json_object_array_get_idx(incident->victims, i), "path")))
            n++;
    paths_sort(paths, n);
    return n;
}

static int print_answer(const Invocation *invocation, const Why *why, const Incident *incident, Error *error) {
    if (invocation->format == OUTPUT_JSON) {
        CLEANUP(json_writer_clear) JsonWriter json = {0};
        if (incident)
            json_add_tree(&json, "incident", incident->tree);
        int r = why_add_json(why, &json, error);
        return r < 0 ? r : output_json(&json, error);
    }
    if (invocation->format == OUTPUT_CSV) {
        why_print_csv(why, stdout);
        return 0;
    }
    output_page(invocation);
    AUTO_FREE char *label = incident ? text_format("Incident %" PRIu64 " (%s), %s: ", incident->id, incident->rule,
                                                   incident_state(incident))
                                     : NULL;
    if (incident && !label)
        return error_no_memory(error);
    return why_print(why, label ? label : "", output_style(), stdout, error);
}

static int run(Invocation *invocation, Error *error) {
    CLEANUP(window_clear) Window baseline = {0};
    CLEANUP(window_clear) Window window = {0};
    int r = invocation->window.versus ? source_window_pair(invocation, WHY_SECTIONS, &baseline, &window, error)
                                      : source_window(invocation, WHY_SECTIONS, &window, error);
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    if (r >= 0 && invocation->cgroups[0])
        r = cgroup_select(&selection, window.sum, baseline.sum, invocation->cgroups, error);
    if (r < 0)
        return r;

    const char *victims[WHY_VICTIM_LIMIT];
    WhyRequest request = {
        .window = &window,
        .baseline = baseline.sum ? &baseline : NULL,
        .paths = cgroup_selection_paths(&selection),
        .n_paths = selection.n_paths,
        .first_victims = victims,
        .n_first_victims = list_victims(&invocation->incident, victims),
    };
    CLEANUP(why_clear) Why why = {0};
    r = why_explain(&request, &why, error);
    return r < 0 ? r : print_answer(invocation, &why, invocation->incident.tree ? &invocation->incident : NULL, error);
}

const Command why_command = {
    .name = "why",
    .summary = "Explain who waited for a CPU, since when, and because of whom",
    .examples = "  perfcmpctl why\n"
                "  perfcmpctl why --cgroup nginx.service --last 10m\n"
                "  perfcmpctl why --incident 3\n",
    .takes = TAKES_QUERY | TAKES_VERSUS | TAKES_CGROUP,
    .run = run,
};
