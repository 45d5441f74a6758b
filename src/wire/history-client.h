/* A daemon's history, read through its socket. */
#pragma once

#include "store/history.h"
#include "wire/varlink-client.h"

/* The client is borrowed. */
MUST_CHECK int history_of_daemon(VarlinkClient *client, History **ret, Error *error);
