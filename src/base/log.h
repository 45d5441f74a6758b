/* One line per message on standard error, with the priority prefix that the journal reads when it is listening. */
#pragma once

#include <syslog.h>

#include "base/macro.h"

/* Control characters in the message are escaped. LOG_DEBUG is shown only with $PERFCMP_DEBUG set. */
void log_line(int priority, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_error(...) log_line(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_line(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_line(LOG_DEBUG, __VA_ARGS__)

/* Keeps a recurring condition from flooding the log. Zero-initialise it. */
typedef struct LogLimit {
    int64_t quiet_until_ns;
} LogLimit;

/* True at most once a minute. */
bool log_limit_allows(LogLimit *limit);
