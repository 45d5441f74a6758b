#include "base/error.h"

#include <stdarg.h>
#include <string.h>

void error_write(Error *error, int cause, const char *format, ...) {
    if (!error)
        return;

    /* Built aside, so that an argument may be the message being replaced. */
    Error written;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(written.message, sizeof written.message, format, arguments);
    va_end(arguments);

    if (cause) {
        char buffer[128];
        size_t length = strlen(written.message);
        snprintf(written.message + length, sizeof written.message - length, ": %s",
                 strerror_r(cause, buffer, sizeof buffer));
    }
    *error = written;
}

void error_prefix(Error *error, const char *format, ...) {
    if (!error)
        return;

    Error prefix;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix.message, sizeof prefix.message, format, arguments);
    va_end(arguments);
    error_write(error, 0, "%s: %s", prefix.message, error->message);
}
