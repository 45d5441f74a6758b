#include "format/perf-stat-line.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/json.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define FIELD_LIMIT 48
/* In the order in which they are tried: a comma may also be a decimal mark. */
#define SEPARATORS ";\t|,:"
#define LONGEST_TIME_S 1e9

typedef struct Fields {
    char *items[FIELD_LIMIT];
    size_t n;
    char separator;
} Fields;

/* Digits with an optional fraction after a point or a comma. */
static bool parse_number(const char *text, long double *ret) {
    size_t n_whole = strspn(text, DIGITS);
    const char *fraction = text + n_whole + (text[n_whole] == '.' || text[n_whole] == ',');
    if (n_whole == 0 || n_whole > 20 || fraction[strspn(fraction, DIGITS)])
        return false;
    long double value = 0;
    for (size_t i = strlen(fraction); i-- > 0;)
        value = (value + (fraction[i] - '0')) / 10;
    long double whole = 0;
    for (size_t i = 0; i < n_whole; i++)
        whole = whole * 10 + (text[i] - '0');
    *ret = whole + value;
    return true;
}

static bool parse_reading(const char *text, PerfStatLine *line) {
    line->value = 0;
    if (strcasecmp(text, "<not counted>") == 0)
        line->reading = READING_NOT_COUNTED;
    else if (strcasecmp(text, "<not supported>") == 0)
        line->reading = READING_NOT_SUPPORTED;
    else
        line->reading = READING_COUNTED;
    return line->reading != READING_COUNTED || parse_number(text, &line->value);
}

static bool parse_time(const char *text, PerfStatLine *line) {
    long double seconds;
    if (!parse_number(text, &seconds) || seconds > LONGEST_TIME_S)
        return false;
    line->time_ns = MAX((int64_t)(seconds * NS_PER_SECOND + 0.5L), (int64_t)1);
    return true;
}

/* In the form, each digit stands for a number, and names the topology key that it gives. */
static bool label_has_form(const char *label, const char *form, uint32_t place[N_TOPOLOGY_KEYS]) {
    memset(place, 0xff, N_TOPOLOGY_KEYS * sizeof *place);
    for (; *form; form++) {
        size_t n_digits = strspn(label, DIGITS);
        if (!isdigit((unsigned char)*form) && toupper((unsigned char)*label++) == *form)
            continue;
        if (!isdigit((unsigned char)*form) || n_digits == 0 || n_digits > 9)
            return false;
        place[*form - '0'] = (uint32_t)strtoul(label, NULL, 10);
        label += n_digits;
    }
    return !*label;
}

static bool parse_label(const char *label, PerfStatLine *line) {
    _Static_assert(TOPOLOGY_KEY_CPU == 0 && TOPOLOGY_KEY_NODE == 1 && TOPOLOGY_KEY_SOCKET == 2 &&
                       TOPOLOGY_KEY_DIE == 3 && TOPOLOGY_KEY_CORE == 4 && TOPOLOGY_KEY_CACHE_LEVEL == 5 &&
                       TOPOLOGY_KEY_CACHE == 6,
                   "the forms name topology keys by number");
    static const char *const forms[][2] = {
        {"CPU0", "cpu"},  {"S2-D3-C4", "core"}, {"S2-C4", "core"}, {"S2-D3-L5-ID6", "cache"},
        {"S2-D3", "die"}, {"S2", "socket"},     {"N1", "node"},
    };
    for (size_t i = 0; i < N_ELEMENTS(forms); i++)
        if (label_has_form(label, forms[i][0], line->place)) {
            line->scope = forms[i][1];
            return true;
        }
    memset(line->place, 0xff, sizeof line->place);
    line->scope = "";
    return false;
}

static bool parse_cpu_count(const char *text, PerfStatLine *line) {
    uint64_t n_cpus;
    if (text_parse_u64(text, &n_cpus) < 0 || n_cpus > CPU_NUMBER_LIMIT)
        return false;
    line->n_cpus = (uint32_t)n_cpus;
    return true;
}

static bool parse_running(const char *time, const char *percent, PerfStatLine *line) {
    long double ns, share;
    if (!parse_number(time, &ns) || ns >= 0x1p64L || ns != floorl(ns) || !parse_number(percent, &share) ||
        share > 100.5L)
        return false;
    line->running_ns = (uint64_t)ns;
    line->running_percent = (double)share;
    return true;
}

static int refuse_other_rows(Error *error) {
    return error_set(error, ENOTSUP, "counts by thread or cluster cannot be read; record with --per-core or -A");
}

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

static bool has_running_at(Fields *fields, size_t index, PerfStatLine *line) {
    return index + 1 < fields->n && parse_running(fields->items[index], fields->items[index + 1], line);
}

/* Between the event and the running time may be a cgroup and a deviation; after it come a metric's two fields. */
static bool parse_tail(Fields *fields, size_t first, PerfStatLine *line) {
    size_t running = fields->n - MIN(fields->n - first, (size_t)4);
    while (running < fields->n && !has_running_at(fields, running, line))
        running++;
    if (running == fields->n)
        for (running = first; running < fields->n && !has_running_at(fields, running, line);)
            running++;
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
    return parse_reading(text, scratch) || parse_label(text, scratch);
}

/* perf gives times nine decimals, but a spreadsheet may have dropped some. */
static bool begins_with_time(const Fields *fields, PerfStatLine *line) {
    const char *point = strpbrk(fields->items[0], ".,");
    return point && (strlen(point + 1) == 9 || is_reading_or_label(fields->items[1], line)) &&
           parse_time(fields->items[0], line);
}

/* Tells a damaged count from a line that never was one. */
static int refuse_count(Fields *fields, size_t index, PerfStatLine *line, Error *error) {
    const char *text = index < fields->n ? fields->items[index] : "";
    bool has_tail = index + 4 < fields->n && parse_tail(fields, index + 3, line);
    if (has_tail && strchr(text, '-') && parse_reading(fields->items[index + 1], line))
        return refuse_other_rows(error);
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
    bool labelled = parse_label(item[i], line);
    i += labelled;
    line->n_cpus = 1;
    if (labelled && strcmp(line->scope, "cpu") != 0 && (i == fields->n || !parse_cpu_count(item[i++], line)))
        return error_set(error, EBADMSG, "the number of CPUs is missing after the label");
    if (i < fields->n && !*item[i])
        return 0;
    if (i == fields->n || !parse_reading(item[i], line))
        return refuse_count(fields, i, line, error);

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

/* perf leaves backslashes in names as they are, writes `nan` for a metric, and at times forgets the closing brace. */
static int parse_as_perf_writes(const char *text, size_t length, json_object **ret, Error *error) {
    char mended[2 * PERF_STAT_LINE_LIMIT];
    const char *metric = memmem(text, length, "\"metric-value\"", strlen("\"metric-value\""));
    size_t n = 0;
    for (const char *end = metric ? metric : text + length; text < end; text++) {
        if (*text == '\\')
            mended[n++] = '\\';
        mended[n++] = *text;
    }
    while (n > 0 && strchr(", }", mended[n - 1]))
        n--;
    mended[n++] = '}';
    return json_parse_object(mended, n, ret, error);
}

/* Numbers are strings in some versions of perf. */
static const char *member(json_object *object, const char *key) {
    const char *text = json_object_get_string(json_object_object_get(object, key));
    return text ? text : "";
}

static const char *store(PerfStatLine *line, size_t *used, const char *text) {
    char *stored = line->storage + *used;
    *used += (size_t)snprintf(stored, sizeof line->storage - *used, "%s", text) + 1;
    *used = MIN(*used, sizeof line->storage - 1);
    return stored;
}

static bool parse_json_label(json_object *object, PerfStatLine *line) {
    static const char *const keys[] = {"core", "cache", "die", "socket", "node"};
    char cpu[32];
    const char *number = member(object, "cpu");
    snprintf(cpu, sizeof cpu, "%s%s", isdigit((unsigned char)*number) ? "CPU" : "", number);
    const char *label = cpu;
    for (size_t i = 0; i < N_ELEMENTS(keys) && !*label; i++)
        label = member(object, keys[i]);

    const char *count = member(object, *member(object, "counters") ? "counters" : "aggregate-number");
    line->n_cpus = 1;
    return (parse_label(label, line) || !*label) && (!*count || parse_cpu_count(count, line));
}

/* {"core" : "S0-D0-C0", "counters" : 2, "counter-value" : "7.000000", "unit" : "", "event" : "cs", ...} */
static int parse_json(const char *text, size_t length, PerfStatLine *line, Error *error) {
    AUTO_JSON json_object *object = NULL;
    while (text[length - 1] == ',' || text[length - 1] == ' ')
        length--;
    int r = json_parse_object(text, length, &object, error);
    if (r < 0 && parse_as_perf_writes(text, length, &object, NULL) < 0)
        return r;
    if (!*member(object, "counter-value") && !*member(object, "event"))
        return 0;
    if (*member(object, "thread") || *member(object, "cluster"))
        return refuse_other_rows(error);

    line->time_ns = 0;
    if (!parse_reading(member(object, "counter-value"), line) || !*member(object, "event"))
        return error_set(error, EBADMSG, "expected an event, and a count as counter-value");
    if (!parse_running(member(object, "event-runtime"), member(object, "pcnt-running"), line))
        return error_set(error, EBADMSG, "expected numbers as event-runtime and pcnt-running");
    if (!parse_json_label(object, line) ||
        (*member(object, "interval") && !parse_time(member(object, "interval"), line)))
        return error_set(error, EBADMSG, "its CPUs or its interval are not as perf writes them");
    size_t used = 0;
    line->unit = store(line, &used, member(object, "unit"));
    line->event = store(line, &used, member(object, "event"));
    line->cgroup = store(line, &used, member(object, "cgroup"));
    return 1;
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
    if (length == 0 || *text == '#')
        return 0;
    return *text == '{' ? parse_json(text, length, ret, error) : parse_separated(text, length, ret, error);
}
