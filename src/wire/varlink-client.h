/* The calling side: one call at a time, waiting for each reply. */
#pragma once

#include "base/clock.h"
#include "wire/varlink.h"

typedef struct VarlinkClient VarlinkClient;

/* For what the daemon answers at once: one that takes longer is hung. */
#define VARLINK_PROMPT_NS (10 * NS_PER_SECOND)

/* Returns connect()'s errno; the caller knows what to advise. */
MUST_CHECK int varlink_connect(const char *path, int64_t timeout_ns, VarlinkClient **ret);

/* Takes over a connected socket, also on failure. */
MUST_CHECK int varlink_client_new(int socket, VarlinkClient **ret);
int varlink_client_fd(const VarlinkClient *client);
VarlinkClient *varlink_client_free(VarlinkClient *client);
DEFINE_CLEANUP(VarlinkClient *, varlink_client_free);

/* Gives all further calls this long together. Without it, each may wait two minutes, as a large query can need. */
void varlink_client_set_deadline(VarlinkClient *client, int64_t timeout_ns);

/*
 * Finishes and sends `parameters`, which may be NULL, and gives the reply's. A method's failure comes back with its
 * errno and message. -ECONNRESET and -ETIMEDOUT mean that the connection is of no more use.
 */
MUST_CHECK int varlink_call(VarlinkClient *client, const char *method, JsonWriter *parameters, json_object **ret_reply,
                            Error *error);

/* The same for a method that sends bytes, which replace the buffer's content. */
MUST_CHECK int varlink_call_for_bytes(VarlinkClient *client, const char *method, JsonWriter *parameters,
                                      json_object **ret_reply, Buffer *ret_bytes, Error *error);
