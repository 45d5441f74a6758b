#pragma once

#include "store/history.h"

/* What `why` says of the last minute, with lines joined, once it is known to fit the screen. NULL is the host. */
char *explain(History *history, const char *path);
