#include "wire/varlink-request.h"

#include <string.h>

#include "base/text.h"

#define SERVICE "org.varlink.service"
#define DESCRIPTION_SUFFIX ".varlink"

void varlink_request_clear(VarlinkRequest *request) {
    json_object_put(request->message);
    json_object_put(request->call.parameters);
    json_writer_clear(&request->call.reply);
    buffer_clear(&request->call.bytes);
    buffer_clear(&request->reply);
    *request = (VarlinkRequest){0};
}

static void find_method(VarlinkRequest *request, const VarlinkService *service, const char *name) {
    for (const VarlinkInterface *const *interface = service->interfaces; *interface; interface++) {
        const char *member = text_after(name, (*interface)->name);
        if (!member || *member != '.')
            continue;
        request->interface = *interface;
        for (size_t i = 0; i < (*interface)->n_methods; i++)
            if (strcmp((*interface)->methods[i].name, member + 1) == 0)
                request->method = &(*interface)->methods[i];
    }
}

int varlink_request_parse(VarlinkRequest *request, const VarlinkService *service, const char *text, size_t length,
                          Error *error) {
    if (length > VARLINK_REQUEST_LIMIT)
        return error_set(error, EMSGSIZE, "a request may have at most %d bytes", VARLINK_REQUEST_LIMIT);
    int r = json_parse_object(text, length, &request->message, error);
    if (r < 0)
        return r;

    const char *name = json_member_string(request->message, "method");
    json_object *parameters = json_object_object_get(request->message, "parameters");
    if (!name || (parameters && !json_object_is_type(parameters, json_type_object)))
        return error_set(error, EBADMSG, "a request needs a string 'method', and its 'parameters' must be an object");

    request->call.parameters = parameters ? json_object_get(parameters) : json_object_new_object();
    if (!request->call.parameters)
        return error_no_memory(error);
    find_method(request, service, name);
    return 0;
}

int varlink_write_message(Buffer *bytes, JsonWriter *head, JsonWriter *parameters) {
    AUTO_JSON json_object *content = NULL;
    AUTO_JSON json_object *message = NULL;
    head = head ?: &(JsonWriter){0};
    head->failed |= json_finish(parameters, &content, NULL) < 0;
    json_add_tree(head, "parameters", content);
    size_t length = 0;
    const char *text = json_finish(head, &message, NULL) < 0 ? NULL : json_serialize(message, &length);
    return text ? buffer_append(bytes, text, length + 1) : -ENOMEM;
}

static int write_named_error(Buffer *reply, const char *name, JsonWriter *details) {
    JsonWriter head = {0};
    json_add_string(&head, "error", name);
    return varlink_write_message(reply, &head, details);
}

static int write_error(Buffer *reply, const char *name, const char *field, const char *value) {
    JsonWriter details = {0};
    json_add_message(&details, field, value);
    return write_named_error(reply, name, &details);
}

int varlink_write_failure(Buffer *reply, const char *interface, int errnum, const char *message) {
    char name[128];
    snprintf(name, sizeof name, "%s.Failed", interface);
    JsonWriter details = {0};
    json_add_message(&details, "message", message);
    json_add_i64(&details, "errno", abs(errnum));
    return write_named_error(reply, name, &details);
}

static int answer_info(VarlinkRequest *request, const VarlinkService *service) {
    JsonWriter *info = &request->call.reply;
    json_add_string(info, "vendor", "The perfcmp developers");
    json_add_string(info, "product", "perfcmpd");
    json_add_string(info, "version", PERFCMP_VERSION);
    json_add_string(info, "url", "man:perfcmpd(8)");
    json_open_array(info, "interfaces");
    json_add_string(info, NULL, SERVICE);
    for (const VarlinkInterface *const *interface = service->interfaces; *interface; interface++)
        json_add_string(info, NULL, (*interface)->name);
    return varlink_write_message(&request->reply, NULL, info);
}

static const char *find_description(const VarlinkService *service, const char *interface) {
    for (const EmbeddedFile *file = service->descriptions; file->name; file++) {
        const char *suffix = text_after(file->name, interface);
        if (suffix && strcmp(suffix, DESCRIPTION_SUFFIX) == 0)
            return file->text;
    }
    return NULL;
}

/* `declared` is what follows `method Name(` in a description: `last: ?string, sections: int) -> ...` */
static bool is_declared(const char *declared, const char *name, json_object *value) {
    char field[64];
    char type[16];
    for (int n = 0; sscanf(declared, " %63[a-z_]: %15[][?a-z]%n", field, type, &n) == 2;) {
        if (strcmp(field, name) == 0) {
            /* A text with a NUL in it would pass for one that was not given. */
            if (json_object_is_type(value, json_type_string) &&
                strlen(json_object_get_string(value)) != (size_t)json_object_get_string_len(value))
                return false;
            bool optional = *type == '?';
            const char *actual = json_type_to_name(json_object_get_type(value));
            const char *expected = type[optional] == '[' ? "array" : type + optional;
            return value ? text_after(actual, expected) != NULL : optional; /* json-c's bool is `boolean` */
        }
        declared += n + (declared[n] == ',');
    }
    return false;
}

/* A mistyped name must not be answered with the default. The description is the one list of what a method takes. */
static const char *find_undeclared_parameter(const VarlinkRequest *request, const VarlinkService *service) {
    char heading[64];
    snprintf(heading, sizeof heading, "\nmethod %s(", request->method->name);
    const char *description = find_description(service, request->interface->name);
    const char *declared = description ? strstr(description, heading) : NULL;
    json_object_object_foreach(request->call.parameters, name, value) {
        if (!declared || !is_declared(declared + strlen(heading), name, value))
            return name;
    }
    return NULL;
}

static int answer_description(VarlinkRequest *request, const VarlinkService *service) {
    const char *wanted = json_member_string(request->call.parameters, "interface");
    if (!wanted)
        return write_error(&request->reply, SERVICE ".InvalidParameter", "parameter", "interface");

    const char *description = find_description(service, wanted);
    if (!description)
        return write_error(&request->reply, SERVICE ".InterfaceNotFound", "interface", wanted);
    json_add_string(&request->call.reply, "description", description);
    return varlink_write_message(&request->reply, NULL, &request->call.reply);
}

static int answer_as_service(VarlinkRequest *request, const VarlinkService *service) {
    const char *name = json_member_string(request->message, "method");
    if (strcmp(name, SERVICE ".GetInfo") == 0)
        return answer_info(request, service);
    if (strcmp(name, SERVICE ".GetInterfaceDescription") == 0)
        return answer_description(request, service);

    const char *dot = strrchr(name, '.');
    if (request->interface || !dot || text_after(name, SERVICE "."))
        return write_error(&request->reply, SERVICE ".MethodNotFound", "method", name);
    AUTO_FREE char *interface = strndup(name, (size_t)(dot - name));
    return interface ? write_error(&request->reply, SERVICE ".InterfaceNotFound", "interface", interface) : -ENOMEM;
}

static int answer_by_method(VarlinkRequest *request, const VarlinkService *service, void *context) {
    VarlinkCall *call = &request->call;
    Error error = {""};
    call->invalid_parameter = find_undeclared_parameter(request, service);
    int r = call->invalid_parameter ? -EINVAL : request->method->run(call, context, &error);
    if (call->invalid_parameter)
        return write_error(&request->reply, SERVICE ".InvalidParameter", "parameter", call->invalid_parameter);
    if (r >= 0 && request->method->sends_bytes && !json_member_is_true(request->message, "upgrade"))
        r = error_set(&error, EPROTO, "bytes follow the reply of %s, so it takes the flag `upgrade`",
                      request->method->name);
    if (request->method->sends_bytes)
        json_add_u64(&call->reply, "bytes", call->bytes.size);
    if (r >= 0 && varlink_write_message(&request->reply, NULL, &call->reply) < 0)
        r = error_set(&error, ENOMEM, "the daemon ran out of memory");
    if (r >= 0)
        return 0;
    buffer_clear(&call->bytes);
    return varlink_write_failure(&request->reply, request->interface->name, r, error.message);
}

int varlink_request_answer(VarlinkRequest *request, const VarlinkService *service, void *context) {
    int r = request->method ? answer_by_method(request, service, context) : answer_as_service(request, service);
    json_writer_clear(&request->call.reply);
    if (json_member_is_true(request->message, "oneway")) {
        buffer_clear(&request->reply);
        buffer_clear(&request->call.bytes);
    }
    return r;
}
