#include "decode/perfstat/perf-stat-values.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/quantity.h"
#include "base/text.h"

#define LONGEST_TIME_S 1e9

bool stat_parse_number(const char *text, long double *ret) {
    const char *rest = decimal_parse_with(text, DECIMAL_COMMA | DECIMAL_EXPONENT, ret);
    return isdigit((unsigned char)*text) && rest && !*rest;
}

static bool parse_whole(const char *text, uint64_t *ret) {
    long double value;
    if (!stat_parse_number(text, &value) || value >= 0x1p64L || value != floorl(value))
        return false;
    *ret = (uint64_t)value;
    return true;
}

bool stat_parse_reading(const char *text, PerfStatLine *line) {
    line->value = 0;
    if (strcasecmp(text, "<not counted>") == 0)
        line->reading = READING_NOT_COUNTED;
    else if (strcasecmp(text, "<not supported>") == 0)
        line->reading = READING_NOT_SUPPORTED;
    else
        line->reading = READING_COUNTED;
    return line->reading != READING_COUNTED || stat_parse_number(text, &line->value);
}

bool stat_parse_share(const char *text, PerfStatLine *line) {
    if (!stat_parse_number(text + (*text == '-'), &line->value))
        return false;
    line->value *= *text == '-' ? -1 : 1;
    return true;
}

bool stat_parse_time(const char *text, PerfStatLine *line) {
    long double seconds;
    if (!stat_parse_number(text, &seconds) || seconds > LONGEST_TIME_S)
        return false;
    line->time_ns = MAX((int64_t)(seconds * NS_PER_SECOND + 0.5L), (int64_t)1);
    return true;
}

/* In the form, each digit stands for a number, and names the topology key that it gives. */
static bool label_has_form(const char *label, const char *form, uint32_t place[N_TOPOLOGY_KEYS]) {
    memset(place, 0xff, N_TOPOLOGY_KEYS * sizeof *place);
    for (; *form; form++) {
        size_t n_digits = strspn(label, DECIMAL_DIGITS);
        if (!isdigit((unsigned char)*form) && toupper((unsigned char)*label++) == *form)
            continue;
        if (!isdigit((unsigned char)*form) || n_digits == 0 || n_digits > 9)
            return false;
        place[*form - '0'] = (uint32_t)strtoul(label, NULL, 10);
        label += n_digits;
    }
    return !*label;
}

bool stat_parse_label(const char *label, PerfStatLine *line) {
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

bool stat_parse_cpu_count(const char *text, PerfStatLine *line) {
    uint64_t n_cpus;
    if (!parse_whole(text, &n_cpus) || n_cpus > CPU_NUMBER_LIMIT)
        return false;
    line->n_cpus = (uint32_t)n_cpus;
    return true;
}

bool stat_parse_running(const char *time, const char *percent, PerfStatLine *line) {
    long double share;
    if (!parse_whole(time, &line->running_ns) || !stat_parse_number(percent, &share) || share > 100.5L)
        return false;
    line->running_percent = (double)share;
    return true;
}

LineKind stat_parse_title(const char *title, bool has_value, PerfStatLine *line) {
    line->event = title;
    if (strncasecmp(title, "TopdownL", strlen("TopdownL")) == 0)
        return LINE_GROUP;
    return has_value && (*title == '%' || strcasestr(title, "percent of slots")) ? LINE_SHARE : LINE_OTHER;
}

int stat_refuse_other_rows(Error *error) {
    return error_set(error, ENOTSUP, "counts by thread or cluster cannot be read; record with --per-core or -A");
}
