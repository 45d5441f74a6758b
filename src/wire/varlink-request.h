/* One request, from its bytes to the bytes of its reply. Knows nothing of sockets. */
#pragma once

#include "base/buffer.h"
#include "wire/varlink.h"

/* json-c needs up to 300 times the text's size, so this is checked before parsing. */
#define VARLINK_REQUEST_LIMIT 16384

typedef struct VarlinkService {
    const VarlinkInterface *const *interfaces; /* ends with NULL */
    const EmbeddedFile *descriptions;
} VarlinkService;

/* A zeroed VarlinkRequest is empty. */
typedef struct VarlinkRequest {
    json_object *message;
    const VarlinkInterface *interface;
    const VarlinkMethod *method; /* NULL where the service itself answers */
    VarlinkCall call;
    Buffer reply; /* with its NUL; stays empty for a one-way call */
} VarlinkRequest;

void varlink_request_clear(VarlinkRequest *request);

/* After a failure the peer is not speaking Varlink, and should be dropped. */
MUST_CHECK int varlink_request_parse(VarlinkRequest *request, const VarlinkService *service, const char *text,
                                     size_t length, Error *error);

/* Runs the method and writes its reply or error. Returns 0 or -ENOMEM. */
MUST_CHECK int varlink_request_answer(VarlinkRequest *request, const VarlinkService *service, void *context);

/* Appends a message and its NUL, and finishes both writers. `head` has its other members; a plain reply has NULL. */
MUST_CHECK int varlink_write_message(Buffer *bytes, JsonWriter *head, JsonWriter *parameters);

/* Appends an interface's `Failed` error. Returns 0 or -ENOMEM. */
MUST_CHECK int varlink_write_failure(Buffer *reply, const char *interface, int errnum, const char *message);
