/* Durations, sizes and shares as people type and read them. No locale is consulted. */
#pragma once

#include "base/error.h"

/* A short formatted value, returned by value so that it can be used inside a printf call. */
typedef struct Word {
    char text[48];
} Word;

Word word_format(const char *format, ...) PRINTF_LIKE(1, 2);

enum {
    DECIMAL_COMMA = 1 << 0,    /* may stand for the point */
    DECIMAL_EXPONENT = 1 << 1, /* may follow, as in `2.5e-3` */
};

/* Digits with an optional fraction and no sign: `2`, `2.5`, `.5`. Returns the rest of the text, or NULL without one. */
const char *decimal_parse(const char *text, double *ret);

/* The same with DECIMAL_ options, and as precise as the machine allows. */
const char *decimal_parse_with(const char *text, unsigned options, long double *ret);

/*
 * `90`, `90s`, `1m30s`, `1.5h`, `2 min`, `3mo`, `1:30:00`; a bare number is seconds. Returns -EINVAL for what is no
 * duration, -ERANGE past 100 years, and -ENOTUNIQ for the unit `M`, which is months to systemd and minutes to others.
 */
MUST_CHECK int duration_parse(const char *text, int64_t *ret_ns, Error *error);

/* A length of time, in a form that duration_parse() reads back: `250ms`, `59.9s`, `1m30s`, `8d`. */
Word duration_format(int64_t ns);

/* A measured amount of time, to three or four digits, for table cells: `850 us`, `12.3 ms`, `4.02 s`. */
Word amount_format(uint64_t ns);

/* `1073741824`, `512M`, `1 GiB`, `1.5GB`. Every unit is a power of 1024, as in systemd. */
MUST_CHECK int size_parse(const char *text, uint64_t *ret_bytes, Error *error);
Word size_format(uint64_t bytes);

/* `0.5%` or `0.5 %`, from 0 to 100, as parts per million. */
MUST_CHECK int percent_parse(const char *text, uint64_t *ret_ppm, Error *error);
