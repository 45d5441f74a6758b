/* One scrape of the daemon: its totals and its health. */
#pragma once

#include "perfcmpctl/command.h"
#include "report/export/exposition.h"

/* If the daemon gives no answer in time, fails, but leaves a whole exposition that says so, unless memory ran out. */
MUST_CHECK int scrape_daemon(Invocation *invocation, int64_t timeout_ns, Exposition *exposition, Error *error);

/* Serves scrapes over HTTP until SIGINT or SIGTERM. `address` is `[HOST][:PORT]` or a port; empty for the default. */
MUST_CHECK int scrape_serve(Invocation *invocation, const char *address, Error *error);

#define DEFAULT_LISTEN_HOST "127.0.0.1"
#define DEFAULT_LISTEN_PORT "9871"
