#include "wire/history-client.h"

#include "wire/history-json.h"

typedef struct DaemonHistory {
    History history;
    VarlinkClient *client;
    Dictionaries dictionaries;
} DaemonHistory;

static VarlinkClient *client_of(History *history) {
    return ((DaemonHistory *)history)->client;
}

static int read_outline(History *history, Outline *ret, Error *error) {
    AUTO_JSON json_object *reply = NULL;
    int r = varlink_call(client_of(history), RECORDER ".GetOutline", NULL, &reply, error);
    return r < 0 ? r : outline_from_json(reply, ret, error);
}

static int read_page(History *history, const PageRequest *request, Buffer *ret, Error *error) {
    JsonWriter parameters = {0};
    page_request_to_json(request, &parameters);
    AUTO_JSON json_object *reply = NULL;
    int r = varlink_call_for_bytes(client_of(history), RECORDER ".Read", &parameters, &reply, ret, error);
    return r < 0 ? r : json_member_is_true(reply, "more");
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
    dictionaries_clear(history->dictionaries);
    free(history);
}

int history_of_daemon(VarlinkClient *client, History **ret, Error *error) {
    DaemonHistory *remote = malloc(sizeof *remote);
    if (!remote)
        return error_no_memory(error);
    *remote = (DaemonHistory){
        .history = {read_outline, history_read_packed, read_incidents, free_history, read_page,
                    .dictionaries = &remote->dictionaries},
        .client = client,
    };
    *ret = &remote->history;
    return 0;
}
