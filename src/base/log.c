#include "base/log.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

/* The variable is inherited, so it counts only if it describes this very stream. */
static bool stderr_is_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;

    char identity[48];
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(identity, stream) == 0;
}

void log_line(int priority, const char *format, ...) {
    if (priority == LOG_DEBUG && !getenv("PERFCMP_DEBUG"))
        return;

    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char escaped[sizeof message * 2];
    text_escape_controls(escaped, sizeof escaped, message);
    if (stderr_is_journal())
        fprintf(stderr, "<%d>%s\n", priority, escaped);
    else
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, escaped);
}

bool log_limit_allows(LogLimit *limit) {
    int64_t now = clock_now_ns(CLOCK_MONOTONIC);
    if (now < limit->quiet_until_ns)
        return false;
    limit->quiet_until_ns = now + NS_PER_MINUTE;
    return true;
}
