#include "decode/perfstat/perf-stat-fields.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Unquotes the field at *at in place, and moves on to the next, or to NULL. */
static char *take_field(char **at, char separator) {
    char *field = *at + (separator == ' ' ? 0 : strspn(*at, " "));
    char *in = field, *out = field;
    if (*in == '"') {
        for (in++; *in && (*in != '"' || *++in == '"');)
            *out++ = *in++;
    }
    while (*in && *in != separator)
        *out++ = *in++;
    *at = *in ? in + 1 : NULL;
    *out = '\0';
    return field;
}

void stat_fields_split(StatFields *fields, char *text, char separator) {
    *fields = (StatFields){.separator = separator};
    while (text && fields->n < STAT_FIELD_LIMIT)
        fields->items[fields->n++] = text_strip(take_field(&text, separator));
}

void stat_fields_join(StatFields *fields, size_t first, size_t end) {
    for (size_t i = first + 1; i < end; i++) {
        char *tail = strchr(fields->items[first], '\0');
        *tail = fields->separator;
        memmove(tail + 1, fields->items[i], strlen(fields->items[i]) + 1);
    }
    memmove(&fields->items[first + 1], &fields->items[end], (fields->n - end) * sizeof *fields->items);
    fields->n -= end - first - 1;
}

bool stat_field_is_digits(const char *text) {
    return *text && !text[strspn(text, DECIMAL_DIGITS)];
}

/* True if the field and the next are the halves of a number with perf's two decimals and this suffix. */
static bool is_split_at(const StatFields *fields, size_t index, const char *suffix) {
    if (index + 1 >= fields->n || !stat_field_is_digits(fields->items[index]))
        return false;
    const char *decimals = fields->items[index + 1];
    return strspn(decimals, DECIMAL_DIGITS) == 2 && strcmp(decimals + 2, suffix) == 0;
}

/* In `5000,100,12,K/sec` a spreadsheet has dropped the decimals, and 12 is a metric: its unit follows. */
static bool has_split_percent_at(const StatFields *fields, size_t index) {
    if (!stat_field_is_digits(fields->items[index - 1]) || !is_split_at(fields, index, "") ||
        strtoul(fields->items[index], NULL, 10) > 100)
        return false;
    const char *next = index + 2 < fields->n ? fields->items[index + 2] : "";
    return !*next || *next == '-' || isdigit((unsigned char)*next) || strcmp(next, "nan") == 0;
}

/* 1,38,msec,task-clock,2,52%,1377786,100,00,0,CPUs utilized. Every line has the percentage, so that tells. */
static void join_decimal_commas(StatFields *fields, size_t first) {
    size_t percent = first + (*fields->items[first] ? 4 : 2);
    while (percent < fields->n && !has_split_percent_at(fields, percent))
        percent++;
    if (percent >= fields->n)
        return;
    stat_fields_join(fields, percent, percent + 2);
    if (percent >= first + 4 && is_split_at(fields, percent - 3, "%"))
        stat_fields_join(fields, percent - 3, percent - 1);
    if (is_split_at(fields, first, ""))
        stat_fields_join(fields, first, first + 2);
}

void stat_fields_rejoin(StatFields *fields, size_t first) {
    if (first + 1 >= fields->n)
        return;
    if (fields->separator == ',')
        join_decimal_commas(fields, first);
    else if (fields->separator == ' ' && strcasecmp(fields->items[first], "<not") == 0)
        stat_fields_join(fields, first, first + 2);
}
