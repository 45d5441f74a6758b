#include "window/wall-time.h"

#include <string.h>

#include "base/clock.h"

int wall_time_load_zone(Error *error) {
    errno = 0;
    tzset();
    return errno == ENOMEM ? error_no_memory(error) : 0;
}

Word wall_time_format_as(int64_t wall_ns, const char *format) {
    Word word = {0};
    time_t seconds = (time_t)(wall_ns / NS_PER_SECOND);
    struct tm local;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (!localtime_r(&seconds, &local) || strftime(word.text, sizeof word.text, format, &local) == 0)
        return word_format("?");
#pragma GCC diagnostic pop
    return word;
}

Word wall_time_format(int64_t wall_ns) {
    return wall_time_format_as(wall_ns, "%F %T");
}

static bool same_in(int64_t a_ns, int64_t b_ns, const char *format) {
    return strcmp(wall_time_format_as(a_ns, format).text, wall_time_format_as(b_ns, format).text) == 0;
}

WallRange wall_range_format(int64_t start_ns, int64_t end_ns) {
    WallRange range;
    snprintf(range.text, sizeof range.text, "%s to %s",
             wall_time_format_as(start_ns, same_in(start_ns, end_ns, "%Z") ? "%F %T" : "%F %T %Z").text,
             wall_time_format_as(end_ns, same_in(start_ns, end_ns, "%F") ? "%T %Z" : "%F %T %Z").text);
    return range;
}
