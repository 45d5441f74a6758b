/*
 * Printable text: valid UTF-8 with no control, line-breaking or direction-changing character. It can be printed on a
 * terminal or put in JSON as it is. Every name is made printable where it enters the program.
 */
#pragma once

#include "base/macro.h"

#define DECIMAL_DIGITS "0123456789"

/* The most bytes that text_escape() writes for one byte of input. */
#define TEXT_ESCAPE_GROWTH 6

/*
 * Returns the printable form of any bytes, or NULL without memory. Offending bytes become `\x{1B}`. So does a backslash
 * before `x{`, which keeps different names different, while systemd's `\x2d` stays as it is.
 */
char *text_escape(const char *bytes, size_t length);

/* True if text_escape() would change nothing. */
bool text_is_plain(const char *bytes, size_t length);

bool text_is_printable(const char *bytes, size_t length);

/* For messages, which may quote both raw and printable text: leaves backslashes alone, and cuts to fit. */
void text_escape_controls(char *buffer, size_t size, const char *text);

/* Terminal columns that printable text takes. */
size_t text_width(const char *text);

/* Decimal digits and nothing else: so many bytes, or a whole string. Returns 0, -EINVAL or -ERANGE. */
MUST_CHECK int text_parse_digits(const char *bytes, size_t length, uint64_t *ret);
MUST_CHECK int text_parse_u64(const char *text, uint64_t *ret);

/*
 * The length of the blank outside ASCII that the bytes begin with, or 0. These are the no-break spaces and invisible
 * marks that come along with pasted text, and the byte order mark, which `cat` leaves wherever a file began.
 */
size_t text_blank_length(const char *bytes, size_t length);

/* Skips white space and those blanks. */
const char *text_skip_blanks(const char *text);

/* Turns each run of those into one space, in place, and cuts them from both ends. */
char *text_fold_blanks(char *text);

/* Cuts white space from both ends, in place. */
char *text_strip(char *text);

/* Returns the rest of `text` after `prefix`, or NULL. */
const char *text_after(const char *text, const char *prefix);

/* asprintf that returns its result, or NULL. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
