#include "alert/incident.h"
#include "analysis/cgroup-select.h"
#include "analysis/job.h"
#include "base/log.h"
#include "perfcmpctl/commands.h"
#include "perfcmpctl/commands/mark-call.h"
#include "perfcmpctl/commands/save-file.h"
#include "perfcmpctl/source.h"

#define NAMING_SECTIONS                                                                                        \
    (SECTION_BIT(SECTION_CGROUPS) | SECTION_BIT(SECTION_CGROUP_INFO) | SECTION_BIT(SECTION_COUNTS_BY_CGROUP) | \
     SECTION_BIT(SECTION_PROFILE))

/* Without the time before it, an incident has no beginning and no baseline. */
static int add_lead_up(const Window *window, ReadRequest *request, Error *error) {
    int64_t start_ns = window->sum->header.span.start_ns;
    AUTO_EPOCH Epoch *before = NULL;
    int r = history_sum(window->history, &(ReadRequest){.span = {start_ns - INCIDENT_LEAD_UP_NS, start_ns}}, &before,
                        error);
    if (r >= 0 && before->header.n_epochs > 0)
        request->first_epoch = before->header.first;
    return r;
}

static int run(Invocation *invocation, Error *error) {
    SaveTarget target = {0};
    int r = save_target_find(invocation, &target, error);

    /* A window that ends now includes the epoch in progress. At the limit on marks it ends with the one before. */
    if (r >= 0 && !invocation->input && !invocation->window.until && !invocation->window.epochs &&
        !invocation->window.incident) {
        r = mark_call(invocation, NULL, &(ClosedEpoch){0}, error);
        if (r == -EBUSY)
            r = 0;
    }

    CLEANUP(window_clear) Window window = {0};
    if (r >= 0)
        r = source_window(invocation, *invocation->cgroups ? NAMING_SECTIONS : 0, &window, error);
    if (r < 0)
        return r;
    const EpochHeader *header = &window.sum->header;
    if (!header->wall_start_ns)
        return error_set(error, EINVAL, "%s has no times of day, so it cannot become a recording", invocation->input);
    if (*window.note)
        log_info("%s", window.note);
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    r = cgroup_select(&selection, &(const Epoch *){window.sum}, 1, invocation->cgroups, error);
    ReadRequest request = {.first_epoch = header->first, .last_epoch = header->last};
    target.incident = invocation->incident.id;
    if (r >= 0 && target.incident)
        r = add_lead_up(&window, &request, error);
    if (r >= 0)
        r = window_is_job(&window, error);
    if (r < 0)
        return r;
    return save_file(&target, window.history, &request, (RecordingOptions){selection.named, .is_no_job = r == 0},
                     error);
}

const Command save_command = {
    .name = "save",
    .summary = "Export a window as a recording, which every query reads with -i",
    .examples = "  perfcmpctl save -o spike.pcmp --since '15m ago'\n"
                "  perfcmpctl save -o deploy.pcmp --around deploy --window 5m\n"
                "  perfcmpctl diff -i deploy.pcmp --around deploy\n",
    .takes = TAKES_INPUT | TAKES_WINDOW | TAKES_CGROUP,
    .options = (const Option[]){SAVE_OUTPUT_OPTION, {0}},
    .run = run,
};
