/*
 * The serving side. It never blocks, and does a bounded amount of work each time the event loop calls it. A connection
 * has one request under way at a time, and connections and unread replies are charged to the peer's user.
 */
#pragma once

#include <systemd/sd-event.h>

#include "wire/varlink-request.h"

typedef struct VarlinkServerOptions {
    VarlinkService service;
    void *loop_context;
    void *worker_context;
    size_t n_workers;
} VarlinkServerOptions;

typedef struct VarlinkServer VarlinkServer;

/* The listening socket stays the caller's. */
MUST_CHECK int varlink_server_new(sd_event *event, int listener, const VarlinkServerOptions *options,
                                  VarlinkServer **ret, Error *error);
VarlinkServer *varlink_server_free(VarlinkServer *server);

size_t varlink_server_n_connections(const VarlinkServer *server);

/* Connections that were refused or dropped for a limit or for malformed requests. */
uint64_t varlink_server_n_dropped(const VarlinkServer *server);
