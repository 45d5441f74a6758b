/* Whatever a request holds, the reply is one JSON object and a NUL, or nothing. */
#include <assert.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "wire/history-json.h"
#include "wire/varlink-request.h"

static int echo_request(VarlinkCall *call, void *context, Error *error) {
    (void)context;
    PageRequest request;
    const char *wrong = page_request_from_json(call->parameters, &request);
    const char *name = json_member_string(call->parameters, "name");
    if (name)
        return error_set(error, EINVAL, "'%s' is not welcome", name);
    if (wrong)
        return varlink_invalid(call, wrong);
    page_request_to_json(&request, &call->reply);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const VarlinkMethod methods[] = {{"Read", echo_request}};
    static const VarlinkInterface interface = {RECORDER, methods, N_ELEMENTS(methods)};
    static const VarlinkInterface *const interfaces[] = {&interface, NULL};
    static const EmbeddedFile descriptions[] = {
        {RECORDER ".varlink", "\nmethod Read(name: ?string, first_epoch: ?int, last_epoch: ?int, start_ns: ?int,\n"
                              "end_ns: ?int, sections: int, step_ns: int, tier: ?int,\n"
                              "after_epoch: ?int, first_in_sum: ?int, dictionaries: ?[]int) -> ()"},
        {0}};
    static const VarlinkService service = {interfaces, descriptions};

    CLEANUP(varlink_request_clear) VarlinkRequest request = {0};
    if (varlink_request_parse(&request, &service, (const char *)data, strnlen((const char *)data, size), NULL) < 0 ||
        varlink_request_answer(&request, &service, NULL) < 0 || request.reply.size == 0)
        return 0;

    AUTO_JSON json_object *reply = NULL;
    int r = json_parse_object(request.reply.data, request.reply.size - 1, &reply, NULL);
    assert(r == 0 && strlen(request.reply.data) == request.reply.size - 1);
    return 0;
}
