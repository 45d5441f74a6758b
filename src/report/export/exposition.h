/* Metrics as text, in OpenMetrics or in the older Prometheus format that node_exporter's textfile collector reads. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "report/export/totals.h"

typedef struct Exposition {
    bool openmetrics;
    Buffer text;
    bool failed; /* for want of memory */
} Exposition;

void exposition_clear(Exposition *exposition);

void exposition_add_totals(Exposition *exposition, const Totals *totals);

/* The daemon's health from its status reply, or with NULL the fact that it does not answer. */
void exposition_add_health(Exposition *exposition, json_object *status);

MUST_CHECK int exposition_finish(Exposition *exposition, Error *error);

/* What the two above are written with. */
typedef enum MetricType {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_HISTOGRAM,
} MetricType;

/* A name that ends in _seconds has its values given in nanoseconds, and one in _cpus in hundredths. */
typedef struct MetricFamily {
    const char *name; /* without the prefix, and a counter's without _total */
    MetricType type;
    const char *help;
} MetricFamily;

typedef struct Label {
    const char *name;
    const char *value; /* printable */
} Label;

void exposition_begin_family(Exposition *exposition, const MetricFamily *family);

/* `suffix` is NULL except in a histogram. `labels` is NULL, or ends with a NULL name. */
void exposition_add_sample(Exposition *exposition, const MetricFamily *family, const char *suffix, const Label *labels,
                           uint64_t value);
