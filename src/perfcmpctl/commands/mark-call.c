#include "perfcmpctl/commands/mark-call.h"

#include "perfcmpctl/source.h"
#include "wire/history-json.h"

int mark_call(Invocation *invocation, const char *name, ClosedEpoch *ret, Error *error) {
    JsonWriter parameters = {0};
    if (name)
        json_add_string(&parameters, "name", name);
    AUTO_JSON json_object *reply = NULL;
    int r = source_call(invocation, RECORDER ".Mark", &parameters, &reply, error);
    if (r < 0)
        return r;
    if (!json_member_u64(reply, "epoch", &ret->number) || !json_member_i64(reply, "time_ns", &ret->end_ns) ||
        !json_member_i64(reply, "wall_ns", &ret->wall_end_ns))
        return error_set(error, EBADMSG, "the daemon did not say which epoch it closed");
    return 0;
}
