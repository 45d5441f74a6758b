/* {"core" : "S0-D0-C0", "counters" : 2, "counter-value" : "7.000000", "unit" : "", "event" : "cs", ...} */
#include "decode/perfstat/perf-stat-json.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "decode/perfstat/perf-stat-values.h"

typedef struct Members {
    json_object *object;
    bool out_of_memory;
} Members;

/* perf leaves backslashes in names as they are, writes the locale's decimal comma, and at times forgets a brace. */
static int parse_as_perf_writes(const char *text, size_t length, json_object **ret) {
    char repaired[2 * PERF_STAT_LINE_LIMIT];
    size_t n = 0;
    bool in_string = false;
    for (size_t i = 0; i < length; i++) {
        in_string ^= text[i] == '"';
        if (text[i] == '\\')
            repaired[n++] = '\\';
        bool is_decimal_mark = !in_string && text[i] == ',' && i + 1 < length && isdigit((unsigned char)text[i + 1]);
        repaired[n++] = (char)(is_decimal_mark ? '.' : text[i]);
    }
    while (n > 0 && strchr(", }", repaired[n - 1]))
        n--;
    repaired[n++] = '}';
    return json_parse_object(repaired, n, ret, NULL);
}

static int parse_object(Slice line, json_object **ret, Error *error) {
    const char *count = slice_find(line, PERF_STAT_JSON_COUNT);
    if (count && slice_find(slice_from(line, (size_t)(count + 1 - line.text)), PERF_STAT_JSON_COUNT))
        return error_set(error, EBADMSG, PERF_STAT_JSON_ADVICE);
    while (strchr(", ]", line.text[line.length - 1]))
        line.length--;
    int r = json_parse_object(line.text, line.length, ret, error);
    if (r != -EBADMSG)
        return r;
    r = parse_as_perf_writes(line.text, line.length, ret);
    /* A metric may be `nan`. */
    const char *metric = slice_find(line, "\"metric-value\"");
    if (r == -EBADMSG && metric)
        r = parse_as_perf_writes(line.text, (size_t)(metric - line.text), ret);
    return r == -ENOMEM ? error_no_memory(error) : r;
}

/* Numbers are strings in some versions of perf. */
static const char *member(Members *members, const char *key) {
    const char *text = json_text(json_object_object_get(members->object, key));
    members->out_of_memory |= !text;
    return text ? text : "";
}

static const char *store(PerfStatLine *line, size_t *used, const char *text) {
    char *stored = line->storage + *used;
    *used += (size_t)snprintf(stored, sizeof line->storage - *used, "%s", text) + 1;
    *used = MIN(*used, sizeof line->storage - 1);
    return stored;
}

static bool parse_place(Members *members, PerfStatLine *line) {
    static const char *const keys[] = {"core", "cache", "die", "socket", "node"};
    char cpu[32];
    const char *number = member(members, "cpu");
    snprintf(cpu, sizeof cpu, "%s%s", isdigit((unsigned char)*number) ? "CPU" : "", number);
    const char *label = cpu;
    for (size_t i = 0; i < N_ELEMENTS(keys) && !*label; i++)
        label = member(members, keys[i]);
    line->n_cpus = 1;
    if (!stat_parse_label(label, line))
        return !*label;

    const char *count = member(members, *member(members, "counters") ? "counters" : "aggregate-number");
    return !*count || strcmp(line->scope, "cpu") == 0 || stat_parse_cpu_count(count, line);
}

static bool parse_place_and_time(Members *members, PerfStatLine *line) {
    const char *interval = member(members, "interval");
    line->time_ns = 0;
    return parse_place(members, line) && (!*interval || stat_parse_time(interval, line));
}

static LineKind parse_metric(Members *members, PerfStatLine *line) {
    if (!parse_place_and_time(members, line))
        return LINE_OTHER;
    if (!stat_parse_running(member(members, "event-runtime"), member(members, "pcnt-running"), line))
        line->running_percent = NAN;
    const char *title = member(members, *member(members, "metricgroup") ? "metricgroup" : "metric-unit");
    bool has_value = stat_parse_share(member(members, "metric-value"), line);
    return stat_parse_title(store(line, &(size_t){0}, title), has_value, line);
}

static int parse_members(Members *members, PerfStatLine *line, Error *error) {
    const char *value = member(members, "counter-value");
    const char *event = member(members, "event");
    if (!*value && !*event)
        return (int)parse_metric(members, line);
    if (*member(members, "thread") || *member(members, "cluster"))
        return stat_refuse_other_rows(error);

    if (!stat_parse_reading(value, line) || !*event)
        return error_set(error, EBADMSG, "expected an event, and a count as counter-value");
    if (!stat_parse_running(member(members, "event-runtime"), member(members, "pcnt-running"), line))
        return error_set(error, EBADMSG, "expected numbers as event-runtime and pcnt-running");
    if (!parse_place_and_time(members, line))
        return error_set(error, EBADMSG, "its CPUs or its interval are not as perf writes them");
    size_t used = 0;
    line->unit = store(line, &used, member(members, "unit"));
    line->event = store(line, &used, event);
    line->cgroup = store(line, &used, member(members, "cgroup"));
    line->separator = '{';
    return LINE_COUNT;
}

int perf_stat_json_parse(Slice text, PerfStatLine *ret, Error *error) {
    AUTO_JSON json_object *object = NULL;
    int r = parse_object(text, &object, error);
    if (r < 0)
        return r;
    Members members = {object};
    r = parse_members(&members, ret, error);
    return members.out_of_memory ? error_no_memory(error) : r;
}
