#include "base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* As in systemd: 365.25 days, and a twelfth of that. */
#define NS_PER_YEAR (8766 * NS_PER_HOUR)
#define DURATION_MAX_NS (100 * NS_PER_YEAR)
#define SIZE_MAX_BYTES (UINT64_C(1) << 60)

typedef struct Unit {
    const char *spellings; /* separated by blanks */
    int64_t factor;
} Unit;

static const Unit duration_units[] = {
    {"ns nsec", 1},
    {"us usec \xc2\xb5s", NS_PER_US},
    {"ms msec millisecond milliseconds", NS_PER_MS},
    {"s sec secs second seconds", NS_PER_SECOND},
    {"m min mins minute minutes", NS_PER_MINUTE},
    {"h hr hrs hour hours", NS_PER_HOUR},
    {"d day days", NS_PER_DAY},
    {"w wk week weeks", 7 * NS_PER_DAY},
    {"mo mos month months", NS_PER_YEAR / 12},
    {"y yr yrs year years", NS_PER_YEAR},
    {0},
};

static const Unit size_units[] = {
    {"b byte bytes", 1},
    {"k kb kib ki", INT64_C(1) << 10},
    {"m mb mib mi", INT64_C(1) << 20},
    {"g gb gib gi", INT64_C(1) << 30},
    {"t tb tib ti", INT64_C(1) << 40},
    {0},
};

Word word_format(const char *format, ...) {
    Word word;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word.text, sizeof word.text, format, arguments);
    va_end(arguments);
    return word;
}

const char *decimal_parse_with(const char *text, unsigned options, long double *ret) {
    size_t n_whole = strspn(text, DECIMAL_DIGITS);
    bool has_mark = text[n_whole] == '.' || (text[n_whole] == ',' && options & DECIMAL_COMMA);
    const char *end = text + n_whole + has_mark;
    end += strspn(end, DECIMAL_DIGITS);
    if (end == text + has_mark)
        return NULL;
    if (options & DECIMAL_EXPONENT && (*end == 'e' || *end == 'E')) {
        const char *exponent = end + 1 + (end[1] == '-' || end[1] == '+');
        end = isdigit((unsigned char)*exponent) ? exponent + strspn(exponent, DECIMAL_DIGITS) : end;
    }

    /* strtold() sees only the number, since it would read on into forms that are not allowed. */
    char number[256] = "";
    if ((size_t)(end - text) >= sizeof number)
        return NULL;
    memcpy(number, text, (size_t)(end - text));
    number[n_whole] = (char)(has_mark ? '.' : number[n_whole]);
    *ret = strtold(number, NULL);
    return end;
}

const char *decimal_parse(const char *text, double *ret) {
    long double value;
    const char *rest = decimal_parse_with(text, 0, &value);
    if (rest)
        *ret = (double)value;
    return rest;
}

/* A decimal comma counts unless three digits follow, as in the ambiguous 1,500. */
static bool take_number(const char **cursor, long double *ret) {
    const char *end = decimal_parse_with(*cursor, DECIMAL_COMMA, ret);
    if (!end || !isdigit((unsigned char)end[-1]) || (end - *cursor > 3 && end[-4] == ','))
        return false;
    *cursor = text_skip_blanks(end);
    return true;
}

/* Returns the factor of the unit at the cursor, or 0. */
static int64_t take_unit(const char **cursor, const Unit *units) {
    size_t length = 0;
    while (!strchr(DECIMAL_DIGITS ".,", (*cursor)[length]) && text_skip_blanks(*cursor + length) == *cursor + length)
        length++;
    for (const Unit *unit = units; unit->spellings; unit++)
        for (const char *spelling = unit->spellings; *spelling;) {
            size_t n = strcspn(spelling, " ");
            if (n == length && strncasecmp(spelling, *cursor, n) == 0) {
                *cursor = text_skip_blanks(*cursor + n);
                return unit->factor;
            }
            spelling = text_skip_blanks(spelling + n);
        }
    return 0;
}

/* H:MM:SS only: with two fields nobody can tell hours from minutes. */
static bool parse_clock_style(const char *at, long double *ret_ns) {
    long double seconds = 0;
    for (int field = 0; field < 3; field++) {
        long double value;
        if (!take_number(&at, &value) || *at++ != (field < 2 ? ':' : '\0') || (field > 0 && value >= 60))
            return false;
        seconds = seconds * 60 + value;
    }
    *ret_ns = seconds * NS_PER_SECOND;
    return true;
}

static bool parse_with_units(const char *at, long double *ret_ns, bool *ret_has_capital_m) {
    long double total = 0;
    bool first = true;
    do {
        long double value;
        if (!take_number(&at, &value))
            return false;
        *ret_has_capital_m |= at[0] == 'M' && !isalpha((unsigned char)at[1]);
        int64_t factor = first && !*at ? NS_PER_SECOND : take_unit(&at, duration_units);
        if (!factor)
            return false;
        total += value * factor;
        first = false;
    } while (*at);
    *ret_ns = total;
    return true;
}

int duration_parse(const char *text, int64_t *ret_ns, Error *error) {
    const char *at = text_skip_blanks(text);
    long double ns;
    bool has_capital_m = false;
    if (!(strchr(at, ':') ? parse_clock_style(at, &ns) : parse_with_units(at, &ns, &has_capital_m)))
        return error_set(error, EINVAL, "'%.100s' is not a duration; write it like 90s, 1m30s, 1.5h or 7d", text);
    if (has_capital_m)
        return error_set(error, ENOTUNIQ, "'%.100s' is ambiguous: write min for minutes, or mo for months", text);
    if (ns > DURATION_MAX_NS)
        return error_set(error, ERANGE, "the duration '%.100s' is longer than 100 years", text);
    *ret_ns = llroundl(ns);
    return 0;
}

Word duration_format(int64_t ns) {
    const char *sign = ns < 0 ? "-" : "";
    double length = fabs((double)ns);
    if (length == 0)
        return word_format("0s");
    if (length < 999.5 * NS_PER_US)
        return word_format("%s%.3gus", sign, length / NS_PER_US);
    if (length < 999.5 * NS_PER_MS)
        return word_format("%s%.3gms", sign, length / NS_PER_MS);
    if (length < 59.95 * NS_PER_SECOND)
        return word_format("%s%.3gs", sign, length / NS_PER_SECOND);

    static const Unit parts[] = {{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}};
    int64_t seconds = llround(length / NS_PER_SECOND);
    Word word = word_format("%s", sign);
    for (size_t i = 0; i < N_ELEMENTS(parts); i++) {
        if (seconds >= parts[i].factor)
            word = word_format("%s%" PRId64 "%s", word.text, seconds / parts[i].factor, parts[i].spellings);
        seconds %= parts[i].factor;
    }
    return word;
}

static Word three_digits(double value, const char *unit) {
    int n_decimals = (value < 99.95) + (value < 9.995);
    return word_format("%.*f %s", n_decimals, value, unit);
}

Word amount_format(uint64_t ns) {
    double value = (double)ns;
    if (ns == 0)
        return word_format("0");
    if (ns < NS_PER_US)
        return word_format("%" PRIu64 " ns", ns);
    if (value < 999.5 * NS_PER_US)
        return three_digits(value / NS_PER_US, "us");
    if (value < 999.5 * NS_PER_MS)
        return three_digits(value / NS_PER_MS, "ms");
    return three_digits(value / NS_PER_SECOND, "s");
}

int size_parse(const char *text, uint64_t *ret_bytes, Error *error) {
    const char *at = text_skip_blanks(text);
    long double value;
    int64_t factor = 0;
    if (take_number(&at, &value))
        factor = *at ? take_unit(&at, size_units) : 1;
    if (!factor || *at)
        return error_set(error, EINVAL, "'%.100s' is not a size; write it like 512M or 1G", text);
    if (value * factor > SIZE_MAX_BYTES)
        return error_set(error, ERANGE, "the size '%.100s' is too large", text);
    *ret_bytes = (uint64_t)llroundl(value * factor);
    return 0;
}

Word size_format(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return word_format("%" PRIu64 " B", bytes);

    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < N_ELEMENTS(units); unit++)
        value /= 1024;
    return three_digits(value, units[unit]);
}

int percent_parse(const char *text, uint64_t *ret_ppm, Error *error) {
    const char *at = text_skip_blanks(text);
    long double value;
    /* The sign is required: a bare 0.5 could mean a half or half a percent. */
    if (!take_number(&at, &value) || *at != '%' || *text_skip_blanks(at + 1) || value > 100)
        return error_set(error, EINVAL, "'%.100s' is not a percentage from 0%% to 100%%; write it like 0.5%%", text);
    *ret_ppm = (uint64_t)llroundl(value * 10000);
    return 0;
}
