/* Times as people type and paste them, taken apart but not yet placed in any history. */
#pragma once

#include "base/error.h"

#define TIME_TEXT_LIMIT 128

typedef enum TimeKind {
    TIME_AGO,      /* `10m ago`, `-10m`, `now` */
    TIME_UNIX,     /* `@1767225600` */
    TIME_CALENDAR, /* a date, a time of day, or both */
} TimeKind;

typedef struct TimeText {
    TimeKind kind;
    int64_t ns; /* how long ago, the Unix time, or the time of day */

    bool has_clock;
    int year; /* these three are 0 where not given */
    int month;
    int day;
    bool has_day_word;
    int days_ago;
    bool has_offset;
    int offset_seconds;
    char zone[8]; /* an abbreviation other than UTC's, or empty */
} TimeText;

/* Returns -ENOMSG, with no message, for text that is no time at all, and -EINVAL for a wrong or ambiguous one. */
MUST_CHECK int time_text_parse(const char *typed, TimeText *ret, Error *error);
