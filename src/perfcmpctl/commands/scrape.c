#include "perfcmpctl/commands/scrape.h"

#include <string.h>

#include "base/text.h"
#include "perfcmpctl/source.h"
#include "wire/history-json.h"

/* The daemon may be on another host, and the text may be going to a terminal. */
static bool lines_are_printable(const char *text) {
    for (size_t length; *text; text += length + 1) {
        length = strcspn(text, "\n");
        if (!text[length] || !text_is_printable(text, length))
            return false;
    }
    return true;
}

static int ask(Invocation *invocation, int64_t timeout_ns, Exposition *exposition, json_object **ret_status,
               Error *error) {
    int r = source_connect(invocation, timeout_ns, error);
    if (r < 0)
        return r;

    JsonWriter parameters = {0};
    json_add_bool(&parameters, "openmetrics", exposition->openmetrics);
    AUTO_JSON json_object *reply = NULL;
    r = source_call(invocation, RECORDER ".GetMetrics", &parameters, &reply, error);
    const char *text = json_member_string(reply, "text");
    if (r >= 0 && !(text && lines_are_printable(text)))
        r = error_set(error, EBADMSG, "the daemon's metrics are not text");
    if (r >= 0)
        r = source_call(invocation, RECORDER ".GetStatus", NULL, ret_status, error);
    if (r < 0) {
        source_disconnect(invocation);
        return r;
    }
    exposition->failed |= buffer_append(&exposition->text, text, strlen(text)) < 0;
    return 0;
}

int scrape_daemon(Invocation *invocation, int64_t timeout_ns, Exposition *exposition, Error *error) {
    AUTO_JSON json_object *status = NULL;
    int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + timeout_ns;
    bool was_connected = invocation->daemon != NULL;
    int r = ask(invocation, timeout_ns, exposition, &status, error);
    /* The daemon may have been restarted since the last scrape. */
    int64_t left_ns = deadline_ns - clock_now_ns(CLOCK_MONOTONIC);
    if (r == -ECONNRESET && was_connected && left_ns >= NS_PER_MS)
        r = ask(invocation, left_ns, exposition, &status, error);
    exposition_add_health(exposition, status);
    return exposition_finish(exposition, error) < 0 ? -ENOMEM : r;
}
