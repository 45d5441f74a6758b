#include "decode/perfstat/perf-stat-parse.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "decode/perfstat/perf-stat-fields.h"
#include "decode/perfstat/perf-stat-json.h"
#include "decode/perfstat/perf-stat-values.h"

/* In the order in which they are tried: a comma may also be a decimal mark. */
#define SEPARATORS ";\t|,: "
#define SEPARATORS_IN_PROSE ": "
#define MODIFIERS "ukhIGHpPSDWebRX"

static bool event_goes_on(const char *event, const char *next, char separator) {
    size_t n_slashes = 0;
    for (; *event; event++)
        n_slashes += *event == '/';
    return n_slashes % 2 || strncasecmp(next, "cmask=", strlen("cmask=")) == 0 || (separator == ' ' && *next == '[') ||
           (separator == ':' && *next && !next[strspn(next, MODIFIERS)]);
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
static bool has_running_at(const StatFields *fields, size_t index, PerfStatLine *line) {
    if (index + 1 >= fields->n || !stat_parse_running(fields->items[index], fields->items[index + 1], line))
        return false;
    /* Any row of numbers has blanks between them, so there the percentage must look like perf's. */
    if (fields->separator == ' ' && count_decimals(fields->items[index + 1]) != 2)
        return false;
    const char *time = fields->items[index];
    return !may_be_thousands(time) && (line->running_ns > 100 || count_decimals(time) != 2);
}

/*
 * A cgroup's name may be a number too, so the running time is first looked for from the end: it and its percentage
 * come last, or before a metric's value and unit. Returns the number of fields if there is none.
 */
static size_t find_running(const StatFields *fields, size_t first, PerfStatLine *line) {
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
static bool parse_tail(StatFields *fields, size_t first, PerfStatLine *line) {
    size_t running = find_running(fields, first, line);
    if (running == fields->n)
        return false;

    const char *before = fields->items[running - 1];
    size_t length = strlen(before);
    bool has_deviation = running > first && length > 1 && before[length - 1] == '%' && isdigit((unsigned char)*before);
    size_t end = running - has_deviation;
    if (end > first)
        stat_fields_join(fields, first, end);
    line->cgroup = end > first ? fields->items[first] : "";
    return true;
}

static bool is_reading_or_label(const char *text, PerfStatLine *scratch) {
    return stat_parse_reading(text, scratch) || stat_parse_label(text, scratch);
}

/* perf gives times nine decimals, but a spreadsheet may have dropped some. */
static bool begins_with_time(const StatFields *fields, PerfStatLine *line) {
    const char *point = strpbrk(fields->items[0], ".,");
    return point && (strlen(point + 1) == 9 || is_reading_or_label(fields->items[1], line)) &&
           stat_parse_time(fields->items[0], line);
}

/* Tells a damaged count from a line that never was one. */
static int refuse_count(StatFields *fields, size_t index, PerfStatLine *line, Error *error) {
    const char *text = index < fields->n ? fields->items[index] : "";
    bool has_tail = index + 4 < fields->n && parse_tail(fields, index + 3, line);
    if (has_tail && strchr(text, '-') && stat_parse_reading(fields->items[index + 1], line))
        return stat_refuse_other_rows(error);
    if (strcasecmp(text, "summary") == 0 || (index == 0 && !has_tail))
        return 0;
    return error_set(error, EBADMSG, "\"%.40s\" is not a count", text);
}

/* Where a line without a count has its running time, if it has one: after the empty count and any deviation. */
static bool metric_has_running(const StatFields *fields, size_t first, PerfStatLine *line) {
    return has_running_at(fields, first + 1 + (strchr(fields->items[first + 1], '%') != NULL), line);
}

/* It has neither a count nor an event. Between blanks, its empty fields may have been taken for indentation. */
static bool is_metric(const StatFields *fields, size_t first, PerfStatLine *line) {
    char *const *item = fields->items + first;
    if (first >= fields->n || *item[0])
        return false;
    return first + 2 >= fields->n || !*item[2] || metric_has_running(fields, first, line) ||
           (fields->separator == ' ' && isdigit((unsigned char)*item[1]));
}

/*
 * ,2000000000,100.00,,,,TopdownL1
 * ,,,,,40.0,%  tma_backend_bound
 */
static LineKind parse_metric(StatFields *fields, size_t first, PerfStatLine *line) {
    char **item = fields->items;
    size_t title = first + 1;
    while (title < fields->n && (!*item[title] || isdigit((unsigned char)*item[title]) || *item[title] == '-'))
        title++;
    if (title >= fields->n)
        return LINE_OTHER;
    if (fields->separator == ' ')
        stat_fields_join(fields, title, fields->n);
    const char *text = item[title];

    size_t value = title - 1;
    if (fields->separator == ',' && value > first + 1 && stat_field_is_digits(item[value]) && *item[value - 1] &&
        !*item[value - 2]) {
        stat_fields_join(fields, value - 1, title);
        value--;
    }
    bool has_value = stat_parse_share(item[value], line);

    if (!metric_has_running(fields, first, line))
        line->running_percent = NAN;
    return stat_parse_title(text, has_value, line);
}

/* 1.000306272,S0-D0-C0,2,85.90,msec,task-clock,system.slice,85896829,100.00,2.001,CPUs utilized */
static int parse_fields(StatFields *fields, PerfStatLine *line, Error *error) {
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
    stat_fields_rejoin(fields, i);
    if (is_metric(fields, i, line))
        return (int)parse_metric(fields, i, line);
    if (i == fields->n || !stat_parse_reading(item[i], line))
        return refuse_count(fields, i, line, error);
    if (may_be_thousands(item[i]))
        return error_set(error, EBADMSG, "\"%s\" may be thousands or a fraction; save counts without separators",
                         item[i]);

    size_t event = i + 2;
    while (event + 1 < fields->n && event_goes_on(item[event], item[event + 1], fields->separator))
        stat_fields_join(fields, event, event + 2);
    if (event >= fields->n || !*item[event] || isdigit((unsigned char)*item[i + 1]) ||
        !parse_tail(fields, event + 1, line))
        return error_set(error, EBADMSG,
                         "expected a count, a unit, an event, its running time and a percentage, in plain digits as "
                         "`LC_ALL=C perf stat -x,` prints them without --metric-only");
    /* A tracepoint's name has neither of these. */
    if (fields->separator == ':' && *line->cgroup && !strpbrk(line->cgroup, "/."))
        return error_set(error, ENOTSUP, "\"%.40s\" may be a cgroup or the rest of the event's name; save with -x,",
                         line->cgroup);
    line->unit = item[i + 1];
    line->event = item[event];
    return LINE_COUNT;
}

static int parse_with(char separator, Slice text, PerfStatLine *line, Error *error) {
    StatFields fields;
    memcpy(line->storage, text.text, text.length);
    line->storage[text.length] = '\0';
    stat_fields_split(&fields, line->storage, separator);
    int r = parse_fields(&fields, line, error);
    if (r == LINE_COUNT)
        line->separator = separator;
    return r;
}

/* A line of prose may well begin with a number and a colon or a blank. */
static bool may_show_damage(char separator, Slice text, const PerfStatLine *line) {
    if (line->separator)
        return separator == line->separator;
    return !strchr(SEPARATORS_IN_PROSE, separator) || perf_stat_line_has_percentage(text);
}

static int parse_separated(Slice text, bool is_indented, PerfStatLine *line, Error *error) {
    int outcome = 0;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        if (!memchr(text.text, *separator, text.length))
            continue;
        Error cause;
        int r = parse_with(*separator, text, line, &cause);
        /* Between blanks, the indentation may have been a metric's empty fields. */
        if (r == -EBADMSG && *separator == ' ' && is_indented && isdigit((unsigned char)*text.text))
            r = parse_with(' ', (Slice){text.text - 1, text.length + 1}, line, &cause);
        if (r > 0)
            return r;
        if (r == -ENOTSUP || (r < 0 && outcome == 0 && may_show_damage(*separator, text, line)))
            outcome = error_set(error, r, "%s", cause.message);
    }
    return outcome;
}

bool perf_stat_line_has_percentage(Slice text) {
    return slice_find(text, "100.00") || slice_find(text, "100,00");
}

/* Mail and tickets quote with `>` or `| `, to any depth, and web pages turn blanks into no-break spaces. */
static Slice without_quoting(Slice text) {
    for (Slice rest = text;;) {
        size_t n_blank = text_blank_length(rest.text, rest.length);
        rest = slice_from(rest, n_blank);
        if (n_blank || slice_skip(&rest, "> ") || slice_skip(&rest, ">\t") || slice_skip(&rest, ">") ||
            slice_skip(&rest, "| "))
            text = rest;
        else if (!slice_skip(&rest, " "))
            return text;
    }
}

/* A spreadsheet puts the likes of #DIV/0! and #N/A in place of a count. */
static bool is_comment(const char *text, size_t length) {
    size_t end = 1;
    while (end < length && (isupper((unsigned char)text[end]) || text[end] == '/' || text[end] == '0'))
        end++;
    bool is_cell_error = (end < length && strchr("!?", text[end])) || (end == 4 && memcmp(text, "#N/A", 4) == 0);
    return *text == '#' && !is_cell_error;
}

int perf_stat_line_parse(Slice text, PerfStatLine *ret, Error *error) {
    if (text.length >= PERF_STAT_LINE_LIMIT)
        return error_set(error, EBADMSG, "it is longer than %d bytes", PERF_STAT_LINE_LIMIT - 1);
    if (memchr(text.text, '\0', text.length))
        return error_set(error, EBADMSG, "it holds a zero byte");
    text = without_quoting(text);
    bool is_indented = false;
    while (slice_skip(&text, " ") || slice_skip(&text, "["))
        is_indented = text.text[-1] == ' ';
    if (text.length == 0 || is_comment(text.text, text.length))
        return LINE_OTHER;
    return *text.text == '{' ? perf_stat_json_parse(text, ret, error) : parse_separated(text, is_indented, ret, error);
}
