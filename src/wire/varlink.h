/* Varlink: JSON objects over a stream socket, each ended by a NUL. */
#pragma once

#include "base/buffer.h"
#include "base/embedded.h"
#include "base/json.h"

#define DEFAULT_SOCKET_PATH "/run/perfcmp/perfcmpd.sock"

static inline const char *varlink_default_socket(void) {
    const char *path = getenv("PERFCMP_SOCKET");
    return path && *path ? path : DEFAULT_SOCKET_PATH;
}

/* One call, as a method sees it. */
typedef struct VarlinkCall {
    json_object *parameters; /* never NULL; each has a name and a type that the description declares */
    /* A method on the event loop can leave a function here, to run there when the connection ends. */
    void (**on_disconnect)(void *context);
    JsonWriter reply;
    Buffer bytes; /* for a method that sends some */
    /* Set by varlink_invalid(). */
    const char *invalid_parameter;
} VarlinkCall;

/* `return varlink_invalid(call, "name");` answers with org.varlink.service.InvalidParameter. */
static inline int varlink_invalid(VarlinkCall *call, const char *parameter) {
    call->invalid_parameter = parameter;
    return -EINVAL;
}

typedef struct VarlinkMethod {
    const char *name;
    /* A failure is sent as the interface's error `Failed (message: string, errno: int)`. */
    int (*run)(VarlinkCall *call, void *context, Error *error);
    /* Slow work runs on a worker thread, with that thread's context; the rest on the event loop, and must be quick. */
    bool on_worker;
    /* Its reply has the member `bytes`, and that many follow it. A caller agrees to that with the flag `upgrade`. */
    bool sends_bytes;
} VarlinkMethod;

typedef struct VarlinkInterface {
    const char *name; /* its description is the embedded file <name>.varlink */
    const VarlinkMethod *methods;
    size_t n_methods;
} VarlinkInterface;
