#include "wire/history-client.h"

#include "wire/history-json.h"

typedef struct DaemonHistory {
    History history;
    VarlinkClient *client;
} DaemonHistory;

static VarlinkClient *client_of(History *history) {
    return ((DaemonHistory *)history)->client;
}

static int read_outline(History *history, Outline *ret, Error *error) {
    AUTO_JSON json_object *reply = NULL;
    int r = varlink_call(client_of(history), RECORDER ".GetOutline", NULL, &reply, error);
    return r < 0 ? r : outline_from_json(reply, ret, error);
}

static int visit_page(json_object *epochs, EpochVisitor visit, void *context, Error *error) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < json_length(epochs); i++) {
        AUTO_EPOCH Epoch *epoch = NULL;
        r = epoch_from_json(json_object_array_get_idx(epochs, i), &epoch, error);
        if (r == 0)
            r = visit(&epoch, context, error);
    }
    return r;
}

static int read_epochs(History *history, const ReadRequest *request, EpochVisitor visit, void *context, Error *error) {
    for (ReadRequest page = *request;;) {
        JsonWriter parameters = {0};
        read_request_to_json(&page, &parameters);
        AUTO_JSON json_object *reply = NULL;
        int r = varlink_call(client_of(history), RECORDER ".Read", &parameters, &reply, error);
        if (r >= 0)
            r = visit_page(json_member(reply, "epochs", json_type_array), visit, context, error);
        if (r != 0)
            return MIN(r, 0);

        json_object *rest = json_member(reply, "rest", json_type_object);
        if (!rest)
            return 0;
        ReadRequest done = page;
        if (read_request_from_json(rest, &page) ||
            (page.first_epoch ? page.first_epoch <= done.first_epoch : page.span.start_ns <= done.span.start_ns))
            return error_set(error, EBADMSG, "the daemon's pages of history do not advance");
    }
}

static int read_incidents(History *history, uint64_t after_sequence, IncidentVisitor visit, void *context,
                          Error *error) {
    for (;;) {
        JsonWriter parameters = {0};
        json_add_u64(&parameters, "after_sequence", after_sequence);
        AUTO_JSON json_object *reply = NULL;
        int r = varlink_call(client_of(history), RECORDER ".ListIncidents", &parameters, &reply, error);
        json_object *records = json_member(reply, "records", json_type_array);
        for (size_t i = 0; r == 0 && i < json_length(records); i++) {
            IncidentRecord record;
            if (!incident_record_from_json(json_object_array_get_idx(records, i), &record) ||
                record.sequence <= after_sequence)
                return error_set(error, EBADMSG, "the daemon sent a malformed incident");
            after_sequence = record.sequence;
            r = visit(&record, context, error);
        }
        if (r != 0 || json_length(records) == 0 || !json_member_is_true(reply, "truncated"))
            return MIN(r, 0);
    }
}

static void free_history(History *history) {
    free(history);
}

int history_of_daemon(VarlinkClient *client, History **ret, Error *error) {
    DaemonHistory *remote = malloc(sizeof *remote);
    if (!remote)
        return error_no_memory(error);
    *remote = (DaemonHistory){
        .history = {.outline = read_outline, .read = read_epochs, .incidents = read_incidents, .free = free_history},
        .client = client,
    };
    *ret = &remote->history;
    return 0;
}
