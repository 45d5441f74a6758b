#include "perfcmpd/recorder-methods.h"

#include <string.h>

#include "base/clock.h"
#include "output/window-heading.h"
#include "perfcmpd/alerting.h"
#include "perfcmpd/metrics.h"
#include "perfcmpd/own-cost.h"
#include "perfcmpd/sampler.h"
#include "report/cgroups/cgroup-report.h"
#include "report/diff/cgroup-changes.h"
#include "store/epoch-codec.h"
#include "wire/history-json.h"

/* A list of incidents ends at the first item that begins past this size. */
#define PAGE_BYTES ((size_t)1 << 20)
/* A reply in plain JSON is whole, and making it takes about 3 KiB for each cgroup. */
#define REPLY_CGROUP_LIMIT 32768

typedef struct Page {
    JsonWriter *reply;
    size_t n_bytes;
    bool full;
} Page;

static int get_status(VarlinkCall *call, void *context, Error *error) {
    (void)error;
    Daemon *daemon = context;
    JsonWriter *status = &call->reply;
    json_add_string(status, "version", PERFCMP_VERSION);
    json_add_i64(status, "pid", getpid());
    json_add_u64(status, "uid", getuid());
    json_add_i64(status, "opener_pid", opener_pid(daemon->opener));
    json_add_i64(status, "uptime_ns", clock_now_ns(CLOCK_BOOTTIME) - daemon->started_ns);
    own_cost_add_json(opener_pid(daemon->opener), status);
    json_add_u64(status, "clients", varlink_server_n_connections(daemon->server));
    json_add_u64(status, "dropped_clients", varlink_server_n_dropped(daemon->server));
    sampler_status(daemon->sampler, status);

    json_open_object(status, "store");
    store_status(daemon->store, status);
    json_close(status);
    json_open_object(status, "alerts");
    alerting_status(daemon->alerting, status);
    json_close(status);
    return 0;
}

static int mark(VarlinkCall *call, void *context, Error *error) {
    Daemon *daemon = context;
    const char *name = json_member_string(call->parameters, "name");
    EpochHeader closed;
    int r = daemon_admit_change(daemon, "marks", error);
    if (r >= 0)
        r = sampler_close_epoch(daemon->sampler, &closed, error);
    if (r >= 0 && name)
        r = store_mark(daemon->store, MARK_USER, name, error);
    if (r < 0)
        return r;
    json_add_u64(&call->reply, "epoch", closed.last);
    json_add_i64(&call->reply, "time_ns", closed.span.end_ns);
    json_add_i64(&call->reply, "wall_ns", closed.wall_end_ns);
    return 0;
}

static int sync_history(VarlinkCall *call, void *context, Error *error) {
    (void)call;
    return store_sync(((Reader *)context)->store, error);
}

static int get_outline(VarlinkCall *call, void *context, Error *error) {
    History *history = ((Reader *)context)->history;
    CLEANUP(outline_clear) Outline outline = {0};
    int r = history->outline(history, &outline, error);
    if (r >= 0)
        outline_to_json(&outline, &call->reply);
    return r;
}

static int read_page(VarlinkCall *call, void *context, Error *error) {
    History *history = ((Reader *)context)->history;
    PageRequest request;
    const char *wrong = page_request_from_json(call->parameters, &request);
    if (wrong)
        return varlink_invalid(call, wrong);
    /* A client that cannot decode the answer would call it damaged. */
    uint64_t format;
    if (!json_member_u64(call->parameters, "format", &format) || format < HISTORY_FORMAT)
        return error_set(error, EPROTONOSUPPORT,
                         "perfcmpd " PERFCMP_VERSION " sends history in format %u, which this client is too old to "
                         "read; upgrade perfcmpctl, or restart it if it was upgraded while it ran",
                         HISTORY_FORMAT);

    int r = history->page(history, &request, &call->bytes, error);
    json_add_bool(&call->reply, "more", r > 0);
    return MIN(r, 0);
}

static int add_incident(const IncidentRecord *record, void *context, Error *error) {
    (void)error;
    Page *page = context;
    page->full = page->n_bytes >= PAGE_BYTES;
    if (!page->full) {
        incident_record_to_json(record, page->reply);
        page->n_bytes += strlen(record->json);
    }
    return page->full;
}

static int list_incidents(VarlinkCall *call, void *context, Error *error) {
    History *history = ((Reader *)context)->history;
    uint64_t after_sequence = 0;
    if (json_object_object_get(call->parameters, "after_sequence") &&
        !json_member_u64(call->parameters, "after_sequence", &after_sequence))
        return varlink_invalid(call, "after_sequence");

    Page page = {.reply = &call->reply};
    json_open_array(&call->reply, "records");
    int r = history->incidents(history, after_sequence, add_incident, &page, error);
    json_close(&call->reply);
    json_add_bool(&call->reply, "truncated", page.full);
    return r;
}

static WindowOptions window_options_of(const VarlinkCall *call) {
    return (WindowOptions){
        .last = json_member_string(call->parameters, "last"),
        .since = json_member_string(call->parameters, "since"),
        .until = json_member_string(call->parameters, "until"),
        .epochs = json_member_string(call->parameters, "epochs"),
        .around = json_member_string(call->parameters, "around"),
        .window = json_member_string(call->parameters, "window"),
        .versus = json_member_string(call->parameters, "vs"),
    };
}

static int check_fits_a_reply(const Window *window, Error *error) {
    size_t n_cgroups = window->sum->tables[SECTION_CGROUPS].n_rows;
    if (n_cgroups <= REPLY_CGROUP_LIMIT)
        return 0;
    return error_set(error, E2BIG,
                     "a window has %zu cgroups, and a reply holds at most %d; ask for a shorter one, or use "
                     "`perfcmpctl --json`",
                     n_cgroups, REPLY_CGROUP_LIMIT);
}

static int reply_with(VarlinkCall *call, const Output *out, Error *error) {
    call->reply = out->json;
    return out->failed ? error_no_memory(error) : 0;
}

static int get_cgroups(VarlinkCall *call, void *context, Error *error) {
    WindowOptions options = window_options_of(call);
    CLEANUP(window_clear) Window window = {0};
    CLEANUP(cgroup_report_clear) CgroupReport report = {0};
    int r = window_read(((Reader *)context)->history, &options, CGROUP_REPORT_SECTIONS, &window, error);
    if (r >= 0)
        r = check_fits_a_reply(&window, error);
    if (r >= 0)
        r = cgroup_report_build(&report, &window, &(CgroupReportOptions){NULL, FIELD_KERNEL_RUN_DELAY, UINT64_MAX},
                                error);
    if (r < 0)
        return r;
    Output out = {OUTPUT_JSON, .style = &(Style){0}};
    cgroup_report_write(&report, &out);
    return reply_with(call, &out, error);
}

static int diff_cgroups(VarlinkCall *call, void *context, Error *error) {
    WindowOptions options = window_options_of(call);
    CLEANUP(window_clear) Window baseline = {0};
    CLEANUP(window_clear) Window current = {0};
    CLEANUP(cgroup_selection_clear) CgroupSelection selection = {0};
    CLEANUP(comparison_clear) Comparison comparison = {0};
    int r = window_read_pair(((Reader *)context)->history, &options,
                             FRAME_SECTIONS | SECTION_BIT(SECTION_FACTS) | BRIEF_BLAME, &baseline, &current, error);
    if (r >= 0)
        r = check_fits_a_reply(&baseline, error);
    if (r >= 0)
        r = check_fits_a_reply(&current, error);
    if (r >= 0)
        r = cgroup_select(&selection, (const Epoch *[]){baseline.sum, current.sum}, N_SIDES, NULL, error);
    if (r >= 0)
        r = comparison_make(&comparison, &baseline, &current, &selection, error);
    if (r < 0)
        return r;
    Output out = {OUTPUT_JSON, .style = &(Style){0}};
    output_window(&out, "baseline", NULL, &baseline);
    output_window(&out, "current", NULL, &current);
    cgroup_changes_write(&comparison, NO_FIELD, &out);
    return reply_with(call, &out, error);
}

static int get_metrics(VarlinkCall *call, void *context, Error *error) {
    Reader *reader = context;
    CLEANUP(exposition_clear)
    Exposition exposition = {.openmetrics = json_member_is_true(call->parameters, "openmetrics")};
    int r = metrics_expose(reader->metrics, reader->store, &exposition, error);
    if (r >= 0)
        json_add_string(&call->reply, "text", exposition.text.data);
    return r;
}

static const VarlinkMethod methods[] = {
    {"GetStatus", get_status},
    {"Mark", mark},
    {"Sync", sync_history, .on_worker = true},
    {"GetCgroups", get_cgroups, .on_worker = true},
    {"DiffCgroups", diff_cgroups, .on_worker = true},
    {"GetMetrics", get_metrics, .on_worker = true},
    {"GetOutline", get_outline, .on_worker = true},
    {"Read", read_page, .on_worker = true, .sends_bytes = true},
    {"ListIncidents", list_incidents, .on_worker = true},
};

const VarlinkInterface recorder_interface = {RECORDER, methods, N_ELEMENTS(methods)};
