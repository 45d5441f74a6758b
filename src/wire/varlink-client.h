/* The calling side: one call at a time, waiting for each reply. */
#pragma once

#include "wire/varlink.h"

typedef struct VarlinkClient VarlinkClient;

/* Returns connect()'s errno; the caller knows what to advise. */
MUST_CHECK int varlink_connect(const char *path, VarlinkClient **ret);

/* Takes over a connected socket, also on failure. */
MUST_CHECK int varlink_client_new(int socket, VarlinkClient **ret);
int varlink_client_fd(const VarlinkClient *client);
VarlinkClient *varlink_client_free(VarlinkClient *client);
DEFINE_CLEANUP(VarlinkClient *, varlink_client_free);

/*
 * Finishes and sends `parameters`, which may be NULL, and gives the reply's. A method's failure comes back with its
 * errno and message. -ECONNRESET and -ETIMEDOUT mean that the connection is of no more use.
 */
MUST_CHECK int varlink_call(VarlinkClient *client, const char *method, JsonWriter *parameters, json_object **ret_reply,
                            Error *error);
