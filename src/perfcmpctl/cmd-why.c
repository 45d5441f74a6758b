/* perfcmpctl why: who waited for a CPU, since when, and because of whom. */
#include <inttypes.h>

#include "alert/incident.h"
#include "base/text.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/output.h"
#include "perfcmpctl/source.h"
#include "query/cgroup-select.h"
#include "render/why.h"

/* The incident that --incident names, if it is given. */
typedef struct Chosen {
    Incidents all;
    const Incident *incident;
    Word epochs;
    const char *victims[WHY_VICTIM_LIMIT];
    size_t n_victims;
} Chosen;

static void chosen_clear(Chosen *chosen) {
    incidents_clear(&chosen->all);
}

/* Makes its epochs the window: up to the present while it fires. */
static int choose_incident(Invocation *invocation, Chosen *chosen, Error *error) {
    if (window_options_given(&invocation->window))
        return usage_error(invocation, error, "--incident chooses the window itself");
    uint64_t id = 0;
    History *history;
    int r = option_number(invocation, "incident", 1, INT64_MAX, &id, error);
    if (r >= 0)
        r = source_history(invocation, &history, error);
    if (r >= 0)
        r = history->incidents(history, 0, incidents_note, &chosen->all, error);
    CLEANUP(outline_clear) Outline outline = {0};
    if (r >= 0)
        r = history->outline(history, &outline, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < chosen->all.n_items; i++)
        if (chosen->all.items[i].incident.id == id)
            chosen->incident = &chosen->all.items[i].incident;
    const Incident *incident = chosen->incident;
    if (!incident)
        return error_set(error, ENOENT, "there is no incident %" PRIu64 "; `perfcmpctl alerts` lists them", id);

    chosen->epochs =
        word_format("%" PRIu64 "..%" PRIu64, incident->first_epoch,
                    incident->resolved ? incident->last_epoch : MAX(outline.last_epoch, incident->last_epoch));
    invocation->window.epochs = chosen->epochs.text;
    for (size_t i = 0; i < MIN(json_length(incident->victims), N_ELEMENTS(chosen->victims)); i++) {
        const char *path = incident_text(json_object_array_get_idx(incident->victims, i), "path");
        if (path)
            chosen->victims[chosen->n_victims++] = path;
    }
    paths_sort(chosen->victims, chosen->n_victims);
    return 0;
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
    CLEANUP(chosen_clear) Chosen chosen = {0};
    int r = option_given(invocation, "incident") ? choose_incident(invocation, &chosen, error) : 0;
    if (r < 0)
        return r;

    CLEANUP(window_clear) Window baseline = {0};
    CLEANUP(window_clear) Window window = {0};
    r = invocation->window.versus ? source_window_pair(invocation, WHY_SECTIONS, &baseline, &window, error)
                                  : source_window(invocation, WHY_SECTIONS, &window, error);
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    if (r >= 0 && invocation->cgroups[0])
        r = cgroup_select(&selection, window.sum, baseline.sum, invocation->cgroups, error);
    if (r < 0)
        return r;

    WhyRequest request = {
        .window = &window,
        .baseline = baseline.sum ? &baseline : NULL,
        .paths = cgroup_selection_paths(&selection),
        .n_paths = selection.n_paths,
        .first_victims = chosen.victims,
        .n_first_victims = chosen.n_victims,
    };
    CLEANUP(why_clear) Why why = {0};
    r = why_explain(&request, &why, error);
    return r < 0 ? r : print_answer(invocation, &why, chosen.incident, error);
}

const Command why_command = {
    .name = "why",
    .summary = "Explain who waited for a CPU, since when, and because of whom",
    .examples = "  perfcmpctl why\n"
                "  perfcmpctl why --cgroup nginx.service --last 10m\n"
                "  perfcmpctl why --incident 3\n",
    .takes = TAKES_QUERY | TAKES_VERSUS | TAKES_CGROUP,
    .options = (const Option[]){{"incident", 0, "ID", "explain an incident that `alerts` lists"}, {0}},
    .run = run,
};
