#include "report/export/exposition.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"

#define PREFIX "perfcmp_"

void exposition_clear(Exposition *exposition) {
    buffer_clear(&exposition->text);
}

static void append(Exposition *exposition, const char *text) {
    exposition->failed |= buffer_append(&exposition->text, text, strlen(text)) < 0;
}

void exposition_begin_family(Exposition *exposition, const MetricFamily *family) {
    static const char *const types[] = {"counter", "gauge", "histogram"};
    const char *suffix = family->type == METRIC_COUNTER && !exposition->openmetrics ? "_total" : "";
    exposition->failed |=
        buffer_printf(&exposition->text, "# HELP " PREFIX "%s%s %s\n# TYPE " PREFIX "%s%s %s\n", family->name, suffix,
                      family->help, family->name, suffix, types[family->type]) < 0;
}

static void append_label(Exposition *exposition, const Label *label) {
    append(exposition, label->name);
    append(exposition, "=\"");
    for (const char *at = label->value; *at;) {
        size_t n_plain = strcspn(at, "\\\"");
        exposition->failed |= buffer_append(&exposition->text, at, n_plain) < 0;
        at += n_plain;
        if (*at)
            append(exposition, *at++ == '"' ? "\\\"" : "\\\\");
    }
    append(exposition, "\"");
}

static bool has_unit(const MetricFamily *family, const char *suffix, const char *unit) {
    const char *last_word = strrchr(family->name, '_');
    return last_word && strcmp(last_word, unit) == 0 && (!suffix || strcmp(suffix, "_sum") == 0);
}

void exposition_add_sample(Exposition *exposition, const MetricFamily *family, const char *suffix, const Label *labels,
                           uint64_t value) {
    append(exposition, PREFIX);
    append(exposition, family->name);
    if (suffix || family->type == METRIC_COUNTER)
        append(exposition, suffix ? suffix : "_total");
    for (const Label *label = labels; label && label->name; label++) {
        append(exposition, label == labels ? "{" : ",");
        append_label(exposition, label);
    }
    if (labels && labels->name)
        append(exposition, "}");

    if (has_unit(family, suffix, "_seconds"))
        append(exposition,
               word_format(" %" PRIu64 ".%09" PRIu64 "\n", value / NS_PER_SECOND, value % NS_PER_SECOND).text);
    else if (has_unit(family, suffix, "_cpus"))
        append(exposition, word_format(" %" PRIu64 ".%02" PRIu64 "\n", value / 100, value % 100).text);
    else
        append(exposition, word_format(" %" PRIu64 "\n", value).text);
}

int exposition_finish(Exposition *exposition, Error *error) {
    append(exposition, exposition->openmetrics ? "# EOF\n" : "");
    return exposition->failed ? error_no_memory(error) : 0;
}
