#include "window/time-text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

/* No duration is typed with as many digits as a Unix time has. */
#define UNIX_TIME_DIGITS 10
#define LATEST_YEAR 2100

typedef struct Scanner {
    const char *at;
    TimeText *time;
    bool unclear_order; /* of day and month */
    bool out_of_range;
    bool has_weekday;
} Scanner;

/* Takes between so many digits, and no more follow. */
static bool take_digits(Scanner *scanner, size_t fewest, size_t most, int *ret) {
    size_t n = strspn(scanner->at, DECIMAL_DIGITS);
    if (n < fewest || n > most)
        return false;
    for (*ret = 0; n > 0; n--)
        *ret = *ret * 10 + (*scanner->at++ - '0');
    return true;
}

static bool take_char(Scanner *scanner, char c) {
    return *scanner->at == c && scanner->at++;
}

static int64_t take_fraction(const char **at) {
    long double fraction = 0;
    const char *rest = isdigit((unsigned char)**at) ? NULL : decimal_parse_with(*at, DECIMAL_COMMA, &fraction);
    *at = rest ? rest : *at;
    return MIN(llroundl(fraction * NS_PER_SECOND), NS_PER_SECOND - 1);
}

/* The position in a list of the word at the scanner, which may be cut to three letters or more; or -1. */
static int take_word(Scanner *scanner, const char *const *words, size_t n_words) {
    size_t length = strspn(scanner->at, LETTERS);
    for (size_t i = 0; i < n_words; i++)
        if (length >= MIN(strlen(words[i]), (size_t)3) && strncmp(scanner->at, words[i], length) == 0) {
            scanner->at += length;
            return (int)i;
        }
    return -1;
}

static bool set_date(Scanner *scanner, int year, int month, int day) {
    TimeText *time = scanner->time;
    if (time->year || time->month || time->day)
        return false;
    scanner->out_of_range |= !year || !month || !day;
    time->year = year;
    time->month = month;
    time->day = day;
    return true;
}

/* 2026-12-31, 2026/12/31, 20261231, 31.12.2026, 31/12/2026, 12/31/2026 */
static bool take_numeric_date(Scanner *scanner) {
    int first;
    int second;
    int third;
    if (take_digits(scanner, 8, 8, &first))
        return set_date(scanner, first / 10000, first / 100 % 100, first % 100);
    bool year_first = take_digits(scanner, 4, 4, &first);
    if (!year_first && !take_digits(scanner, 1, 2, &first))
        return false;
    char separator = *scanner->at;
    if (!separator || !strchr("-/.", *scanner->at++) || !take_digits(scanner, 1, 2, &second) ||
        !take_char(scanner, separator) || !take_digits(scanner, year_first ? 1 : 4, year_first ? 2 : 4, &third))
        return false;
    if (year_first)
        return set_date(scanner, first, second, third);
    scanner->unclear_order = separator != '.' && first <= 12 && second <= 12 && first != second;
    return second > 12 ? set_date(scanner, third, first, second) : set_date(scanner, third, second, first);
}

static bool set_clock(Scanner *scanner, int hour, int minute, int second, int64_t fraction_ns) {
    if (scanner->time->has_clock)
        return false;
    scanner->time->has_clock = true;
    scanner->time->ns = hour * NS_PER_HOUR + minute * NS_PER_MINUTE + second * NS_PER_SECOND + fraction_ns;
    scanner->out_of_range |= minute > 59 || second > 60 || scanner->time->ns > NS_PER_DAY + NS_PER_SECOND;
    return true;
}

/* 14:05, 14:05:30.25, 2:05 pm, 2pm, and 140530 after a date */
static bool take_clock(Scanner *scanner) {
    static const char *const halves[] = {"am", "pm"};
    int hour;
    int minute = 0;
    int second = 0;
    if (scanner->time->day && take_digits(scanner, 6, 6, &hour))
        return set_clock(scanner, hour / 10000, hour / 100 % 100, hour % 100, take_fraction(&scanner->at));
    if (!take_digits(scanner, 1, 2, &hour))
        return false;
    bool has_minute = take_char(scanner, ':');
    if (has_minute && !take_digits(scanner, 2, 2, &minute))
        return false;
    bool has_second = has_minute && take_char(scanner, ':');
    if (has_second && !take_digits(scanner, 2, 2, &second))
        return false;
    int64_t fraction_ns = has_second ? take_fraction(&scanner->at) : 0;

    scanner->at += strspn(scanner->at, " ");
    int half = take_word(scanner, halves, N_ELEMENTS(halves));
    if (half < 0)
        return has_minute && set_clock(scanner, hour, minute, second, fraction_ns);
    scanner->out_of_range |= hour < 1 || hour > 12;
    return set_clock(scanner, hour % 12 + 12 * half, minute, second, fraction_ns);
}

/* +01:00, -0500, +01 */
static bool take_offset(Scanner *scanner) {
    TimeText *time = scanner->time;
    int sign = take_char(scanner, '-') ? -1 : take_char(scanner, '+');
    int hours;
    int minutes = 0;
    if (!sign || !time->has_clock || time->offset_seconds)
        return false;
    if (take_digits(scanner, 4, 4, &hours)) {
        minutes = hours % 100;
        hours /= 100;
    } else if (!take_digits(scanner, 1, 2, &hours) ||
               (take_char(scanner, ':') && !take_digits(scanner, 2, 2, &minutes)))
        return false;
    scanner->out_of_range |= hours > 23 || minutes > 59;
    time->has_offset = true;
    time->offset_seconds = sign * (hours * 3600 + minutes * 60);
    return true;
}

/* The day or the year of a date whose month is a word. */
static bool take_lone_number(Scanner *scanner) {
    TimeText *time = scanner->time;
    return (!time->day && take_digits(scanner, 1, 2, &time->day) && time->day) ||
           (!time->year && take_digits(scanner, 4, 4, &time->year) && time->year);
}

static bool take_name(Scanner *scanner) {
    static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                         "july",    "august",   "september", "october", "november", "december"};
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    static const char *const day_words[] = {"today", "yesterday"};
    static const char *const utc[] = {"z", "utc", "gmt"};
    static const char *const fillers[] = {"t", "at"};
    TimeText *time = scanner->time;

    /* A weekday is passed over only beside a date, where it adds nothing. */
    if (take_word(scanner, weekdays, N_ELEMENTS(weekdays)) >= 0)
        return scanner->has_weekday = true;
    if (take_word(scanner, fillers, N_ELEMENTS(fillers)) >= 0)
        return time->day || time->has_day_word;
    if (!time->month && (time->month = take_word(scanner, months, N_ELEMENTS(months)) + 1))
        return true;
    int days_ago = time->has_day_word ? -1 : take_word(scanner, day_words, N_ELEMENTS(day_words));
    if (days_ago >= 0) {
        time->days_ago = days_ago;
        return time->has_day_word = true;
    }
    if (!time->has_clock || *time->zone)
        return false;
    if (take_word(scanner, utc, N_ELEMENTS(utc)) >= 0)
        return time->has_offset = true;

    size_t length = strspn(scanner->at, LETTERS);
    if (length < 3 || length > 5)
        return false;
    for (size_t i = 0; i < length; i++)
        time->zone[i] = (char)toupper((unsigned char)*scanner->at++);
    return true;
}

static bool take_part(Scanner *scanner) {
    static bool (*const takers[])(Scanner *) = {take_numeric_date, take_clock, take_offset, take_lone_number,
                                                take_name};
    for (size_t i = 0; i < N_ELEMENTS(takers); i++) {
        Scanner before = *scanner;
        TimeText time_before = *scanner->time;
        if (takers[i](scanner))
            return true;
        *scanner = before;
        *scanner->time = time_before;
    }
    return false;
}

static bool date_exists(const TimeText *time) {
    /* Without a year, a leap year's calendar will do. */
    struct tm date = {
        .tm_year = (time->year ? time->year : 2000) - 1900, .tm_mon = time->month - 1, .tm_mday = time->day};
    timegm(&date);
    return date.tm_mon == time->month - 1 && date.tm_mday == time->day &&
           (!time->year || (time->year >= 1970 && time->year <= LATEST_YEAR));
}

static int parse_calendar(const char *text, const char *typed, TimeText *time, Error *error) {
    *time = (TimeText){.kind = TIME_CALENDAR};
    Scanner scanner = {.at = text, .time = time};
    for (; *scanner.at; scanner.at += strspn(scanner.at, " ,_"))
        if (!take_part(&scanner))
            return -ENOMSG;

    bool has_date = time->month && time->day;
    bool has_stray_part = !has_date && (time->year || time->month || time->day || scanner.has_weekday);
    if (!scanner.out_of_range &&
        (has_stray_part || (has_date ? time->has_day_word : !time->has_clock && !time->has_day_word)))
        return -ENOMSG;
    if (scanner.unclear_order)
        return error_set(error, EINVAL, "'%s' is ambiguous: day or month may come first; write the date as YYYY-MM-DD",
                         typed);
    if (scanner.out_of_range || (has_date && !date_exists(time)))
        return error_set(error, EINVAL, "there is no such date or time as '%s'", typed);
    return 0;
}

static int parse_unix(const char *digits, const char *typed, TimeText *time, Error *error) {
    size_t n_digits = strspn(digits, DECIMAL_DIGITS);
    const char *rest = digits + n_digits;
    int64_t fraction_ns = take_fraction(&rest);
    if (n_digits == 0 || *rest)
        return -ENOMSG;
    int64_t seconds = n_digits > UNIX_TIME_DIGITS ? INT64_MAX : strtoll(digits, NULL, 10);
    if (seconds > (LATEST_YEAR - 1970) * (366 * NS_PER_DAY / NS_PER_SECOND))
        return error_set(error, EINVAL, "'%s' is too far in the future; a Unix time is in seconds", typed);
    *time = (TimeText){.kind = TIME_UNIX, .ns = seconds * NS_PER_SECOND + fraction_ns};
    return 0;
}

/* Returns the duration in `10m ago`, `-10m` or `now-10m`, or NULL. */
static char *duration_ago(char *text) {
    size_t length = strlen(text);
    if (length > 3 && strcmp(text + length - 3, "ago") == 0) {
        text[length - 3] = '\0';
        return text;
    }
    if (strcmp(text, "now") == 0)
        return memcpy(text, "0", sizeof "0");
    char *rest = text + (text_after(text, "now") ? strlen("now") : 0);
    rest += strspn(rest, " ");
    return *rest == '-' ? rest + 1 : NULL;
}

/* An M right after a number keeps its case, so that it is refused as a unit. */
static void lower_case(char *text) {
    for (bool after_number = false; *text; text++) {
        bool is_unit = after_number && *text == 'M' && !isalpha((unsigned char)text[1]);
        after_number = isdigit((unsigned char)*text) || (after_number && *text == ' ');
        *text = (char)(is_unit ? 'M' : tolower((unsigned char)*text));
    }
}

int time_text_parse(const char *typed, TimeText *ret, Error *error) {
    char buffer[TIME_TEXT_LIMIT + 1];
    if (strlen(typed) > TIME_TEXT_LIMIT)
        return -ENOMSG;
    snprintf(buffer, sizeof buffer, "%s", typed);
    char *text = text_fold_blanks(buffer);
    lower_case(text);

    size_t n_digits = strspn(text, DECIMAL_DIGITS);
    if (*text == '@' || n_digits >= UNIX_TIME_DIGITS)
        return parse_unix(text + (*text == '@'), typed, ret, error);

    char *ago = duration_ago(text);
    int r = ago ? -ENOMSG : parse_calendar(text, typed, ret, error);
    if (r != -ENOMSG)
        return r;
    if (!ago && n_digits > 0 && !text[n_digits])
        return error_set(error, EINVAL, "'%s' is ambiguous as a time; write it like 14:05 or '%ss ago'", typed, text);
    *ret = (TimeText){.kind = TIME_AGO};
    Error cause;
    r = duration_parse(text_strip(ago ? ago : text), &ret->ns, &cause);
    if (r == -ENOTUNIQ)
        return error_set(error, EINVAL, "%s", cause.message);
    return r < 0 ? -ENOMSG : 0;
}
