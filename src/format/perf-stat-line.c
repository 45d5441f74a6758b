#include "format/perf-stat-line.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "format/perf-stat-json.h"
#include "format/perf-stat-values.h"

#define FIELD_LIMIT 48
/* In the order in which they are tried: a comma may also be a decimal mark. */
#define SEPARATORS ";\t|,:"

typedef struct Fields {
    char *items[FIELD_LIMIT];
    size_t n;
    char separator;
} Fields;

/* Unquotes the field at *at in place, and moves on to the next, or to NULL. */
static char *take_field(char **at, char separator) {
    char *field = *at + strspn(*at, " ");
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

/* perf quotes nothing, so a name that holds the separator arrives in pieces. */
static void join_fields(Fields *fields, size_t first, size_t end) {
    for (size_t i = first + 1; i < end; i++) {
        char *tail = strchr(fields->items[first], '\0');
        *tail = fields->separator;
        memmove(tail + 1, fields->items[i], strlen(fields->items[i]) + 1);
    }
    memmove(&fields->items[first + 1], &fields->items[end], (fields->n - end) * sizeof *fields->items);
    fields->n -= end - first - 1;
}

static bool event_goes_on(const char *event, const char *next) {
    size_t n_slashes = 0;
    for (; *event; event++)
        n_slashes += *event == '/';
    return n_slashes % 2 || strncasecmp(next, "cmask=", strlen("cmask=")) == 0;
}

static size_t count_decimals(const char *number) {
    const char *mark = strpbrk(number, ".,");
    return mark && !strpbrk(mark, "eE") ? strlen(mark + 1) : 0;
}

/* perf prints no count with three decimals, but a spreadsheet writes four thousand as 4,000 or 4.000. */
static bool may_be_thousands(const char *number) {
    return *number != '0' && count_decimals(number) == 3 && strlen(number) <= strlen("999,999");
}

/* A percentage and the metric after it can look like a running time and its percentage, but for the two decimals. */
static bool has_running_at(const Fields *fields, size_t index, PerfStatLine *line) {
    if (index + 1 >= fields->n || !stat_parse_running(fields->items[index], fields->items[index + 1], line))
        return false;
    const char *time = fields->items[index];
    return !may_be_thousands(time) && (line->running_ns > 100 || count_decimals(time) != 2);
}

/*
 * A cgroup's name may be a number too, so the running time is first looked for from the end: it and its percentage
 * come last, or before a metric's value and unit. Returns the number of fields if there is none.
 */
static size_t find_running(const Fields *fields, size_t first, PerfStatLine *line) {
    size_t end = fields->n;
    while (end > first && !*fields->items[end - 1])
        end--;
    long double number;
    size_t from_end = stat_parse_number(fields->items[end - 1], &number) ? 2 : 4;
    if (end >= first + from_end && has_running_at(fields, end - from_end, line))
        return end - from_end;

    size_t running = first;
    while (running < fields->n && !has_running_at(fields, running, line))
        running++;
    return running;
}

/* Between the event and the running time may be a cgroup and a deviation. */
static bool parse_tail(Fields *fields, size_t first, PerfStatLine *line) {
    size_t running = find_running(fields, first, line);
    if (running == fields->n)
        return false;

    const char *before = fields->items[running - 1];
    size_t length = strlen(before);
    bool has_deviation = running > first && length > 1 && before[length - 1] == '%' && isdigit((unsigned char)*before);
    size_t end = running - has_deviation;
    if (end > first)
        join_fields(fields, first, end);
    line->cgroup = end > first ? fields->items[first] : "";
    return true;
}

static bool is_reading_or_label(const char *text, PerfStatLine *scratch) {
    return stat_parse_reading(text, scratch) || stat_parse_label(text, scratch);
}

/* perf gives times nine decimals, but a spreadsheet may have dropped some. */
static bool begins_with_time(const Fields *fields, PerfStatLine *line) {
    const char *point = strpbrk(fields->items[0], ".,");
    return point && (strlen(point + 1) == 9 || is_reading_or_label(fields->items[1], line)) &&
           stat_parse_time(fields->items[0], line);
}

/* Tells a damaged count from a line that never was one. */
static int refuse_count(Fields *fields, size_t index, PerfStatLine *line, Error *error) {
    const char *text = index < fields->n ? fields->items[index] : "";
    bool has_tail = index + 4 < fields->n && parse_tail(fields, index + 3, line);
    if (has_tail && strchr(text, '-') && stat_parse_reading(fields->items[index + 1], line))
        return stat_refuse_other_rows(error);
    if (strcasecmp(text, "summary") == 0 || (index == 0 && !has_tail))
        return 0;
    return error_set(error, EBADMSG, "\"%.40s\" is not a count", text);
}

/* 1.000306272,S0-D0-C0,2,85.90,msec,task-clock,system.slice,85896829,100.00,2.001,CPUs utilized */
static int parse_fields(Fields *fields, PerfStatLine *line, Error *error) {
    char **item = fields->items;
    line->time_ns = 0;
    if (fields->n < 2)
        return 0;
    size_t i = begins_with_time(fields, line);
    bool labelled = stat_parse_label(item[i], line);
    i += labelled;
    line->n_cpus = 1;
    if (labelled && strcmp(line->scope, "cpu") != 0 && (i == fields->n || !stat_parse_cpu_count(item[i++], line)))
        return error_set(error, EBADMSG, "the number of CPUs is missing after the label");
    /* A further metric of the line above has neither a count nor an event. */
    if (i < fields->n && !*item[i] && (i + 2 >= fields->n || !*item[i + 2]))
        return 0;
    if (i == fields->n || !stat_parse_reading(item[i], line))
        return refuse_count(fields, i, line, error);
    if (may_be_thousands(item[i]))
        return error_set(error, EBADMSG, "\"%s\" may be thousands or a fraction; save counts without separators",
                         item[i]);

    size_t event = i + 2;
    while (event + 1 < fields->n && event_goes_on(item[event], item[event + 1]))
        join_fields(fields, event, event + 2);
    if (event >= fields->n || !*item[event] || isdigit((unsigned char)*item[i + 1]) ||
        !parse_tail(fields, event + 1, line))
        return error_set(error, EBADMSG,
                         "expected a count, a unit, an event, its running time and a percentage, in plain digits as "
                         "`LC_ALL=C perf stat -x,` prints them without --metric-only");
    line->unit = item[i + 1];
    line->event = item[event];
    return 1;
}

static int parse_separated(const char *text, size_t length, PerfStatLine *line, Error *error) {
    int outcome = 0;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        if (!memchr(text, *separator, length))
            continue;
        memcpy(line->storage, text, length);
        line->storage[length] = '\0';
        Fields fields = {.separator = *separator};
        for (char *at = line->storage; at && fields.n < FIELD_LIMIT;)
            fields.items[fields.n++] = text_strip(take_field(&at, *separator));
        int r = parse_fields(&fields, line, outcome < 0 ? NULL : error);
        if (r > 0)
            return r;
        /* A line of prose may well begin with a number and a colon. */
        if (outcome == 0 && *separator != ':')
            outcome = r;
    }
    return outcome;
}

/* A spreadsheet puts the likes of #DIV/0! and #N/A in place of a count. */
static bool is_comment(const char *text, size_t length) {
    size_t end = 1;
    while (end < length && (isupper((unsigned char)text[end]) || text[end] == '/' || text[end] == '0'))
        end++;
    bool is_cell_error = (end < length && strchr("!?", text[end])) || (end == 4 && memcmp(text, "#N/A", 4) == 0);
    return *text == '#' && !is_cell_error;
}

int perf_stat_line_parse(const char *text, size_t length, PerfStatLine *ret, Error *error) {
    if (length >= PERF_STAT_LINE_LIMIT)
        return error_set(error, EBADMSG, "it is longer than %d bytes", PERF_STAT_LINE_LIMIT - 1);
    if (memchr(text, '\0', length))
        return error_set(error, EBADMSG, "it holds a zero byte");
    if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3, length -= 3;
    while (length > 0 && (*text == ' ' || *text == '['))
        text++, length--;
    if (length == 0 || is_comment(text, length))
        return 0;
    return *text == '{' ? perf_stat_json_parse(text, length, ret, error) : parse_separated(text, length, ret, error);
}
