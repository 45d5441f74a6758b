#include "render/listing.h"

#define BLOCK_INDENT 7
#define EVENT_NAME_WIDTH 50

typedef struct Printer {
    const Listing *listing;
    bool with_details;
    const Style *style;
    FILE *out;
} Printer;

/* In brackets. On a terminal it wraps after a blank or a comma; elsewhere it stays on one line, for grep. */
static void print_block(const Printer *printer, const char *colour, const char *label, const char *text) {
    if (!text || !*text)
        return;
    size_t width = printer->style->width;
    size_t column = BLOCK_INDENT + 1 + strlen(label);
    fprintf(printer->out, "%*s%s[%s", BLOCK_INDENT, "", colour, label);
    for (const char *at = text; *at;) {
        size_t n_blanks = strspn(at, " ");
        size_t length = n_blanks + strcspn(at + n_blanks, " ,");
        length += at[length] == ',';
        if (width > 0 && at > text && column + length + 1 >= width) {
            column = BLOCK_INDENT + 1;
            fprintf(printer->out, "\n%*s", (int)column, "");
            at += n_blanks;
            length -= n_blanks;
        }
        fwrite(at, 1, length, printer->out);
        column += length;
        at += length;
    }
    fprintf(printer->out, "]%s\n", *colour ? printer->style->reset : "");
}

static void print_obstacle(const Printer *printer, const char *obstacle) {
    print_block(printer, printer->style->dim, "Not measurable here: ", obstacle);
}

static void print_events(const Printer *printer) {
    const Listing *listing = printer->listing;
    fputs("\nList of pre-defined events (to be used in -e or -M):\n", printer->out);
    for (size_t i = 0; i < listing->events.n; i++) {
        const ListedEvent *event = &listing->events.items[i];
        if (i == 0 || strcmp(event->kind, event[-1].kind) != 0)
            fputc('\n', printer->out);
        int length = fprintf(printer->out, "  %s%s%s", event->name, *event->aliases ? " OR " : "", event->aliases);
        fprintf(printer->out, "%*s [%s]\n", MAX(EVENT_NAME_WIDTH + 2 - length, 0), "", event->kind);
        print_block(printer, "", "", event->description);
        print_block(printer, "", "Unit: ", event->pmu);
        if (printer->with_details && *event->encoding)
            fprintf(printer->out, "%*s %s/%s/\n", BLOCK_INDENT, "", *event->pmu ? event->pmu : "cpu", event->encoding);
        print_obstacle(printer, event->obstacle);
    }
}

static void print_metric(const Printer *printer, const ListedMetric *listed) {
    const Metric *metric = listed->metric;
    fprintf(printer->out, "  %s\n", metric->key.name);
    print_block(printer, "", "", metric->description);
    if (printer->with_details) {
        print_block(printer, "", "", metric->formula_text);
        print_block(printer, "", "", metric->threshold_text);
    }
    print_block(printer, "", "Unit: ", metric->key.unit);
    print_obstacle(printer, listed->obstacle);
}

static void print_groups(const Printer *printer) {
    const Listing *listing = printer->listing;
    fputs("\nMetric Groups:\n", printer->out);
    for (size_t i = 0; i < listing->memberships.n; i++) {
        const Membership *membership = &listing->memberships.items[i];
        if (i == 0 || membership->group != membership[-1].group) {
            const char *description = catalogue_group_description(&listing->catalogue, membership->group);
            fprintf(printer->out, "\n%s%s:%s", printer->style->bold, membership->group, printer->style->reset);
            fprintf(printer->out, description && *description ? " [%s]\n" : "%.0s\n", description ? description : "");
        }
        print_metric(printer, membership->member);
    }
}

void listing_print(const Listing *listing, unsigned parts, bool with_details, const Style *style, FILE *out) {
    Printer printer = {listing, with_details, style, out};
    if ((parts & LIST_EVENTS) && listing->events.n > 0)
        print_events(&printer);
    if ((parts & LIST_GROUPS) && listing->memberships.n > 0) {
        print_groups(&printer);
    } else if ((parts & LIST_METRICS) && listing->metrics.n > 0) {
        fputs("\nMetrics:\n\n", out);
        for (size_t i = 0; i < listing->metrics.n; i++)
            print_metric(&printer, &listing->metrics.items[i]);
    }
    const Catalogue *catalogue = &listing->catalogue;
    if (catalogue->cpuid.text[0])
        fprintf(out, "\nCPU: %s%s\n", catalogue->cpuid.text,
                catalogue->knows_cpu ? "" : " (unknown: only generic events and metrics are built in)");
}

static void add_text(JsonWriter *json, const char *key, const char *text) {
    json_add_string(json, key, text && *text ? text : NULL);
}

static void close_entry(JsonWriter *json, const char *obstacle) {
    json_add_bool(json, "measurable", !obstacle);
    json_add_string(json, "reason", obstacle);
    json_close(json);
}

static void add_events(const Listing *listing, JsonWriter *json) {
    json_open_array(json, "events");
    for (size_t i = 0; i < listing->events.n; i++) {
        const ListedEvent *event = &listing->events.items[i];
        json_open_object(json, NULL);
        add_text(json, "EventName", event->name);
        add_text(json, "EventAlias", event->aliases);
        add_text(json, "EventType", event->kind);
        add_text(json, "Unit", event->pmu);
        add_text(json, "BriefDescription", event->description);
        add_text(json, "Encoding", event->encoding);
        close_entry(json, event->obstacle);
    }
    json_close(json);
}

static void add_metrics(const Listing *listing, JsonWriter *json) {
    json_open_array(json, "metrics");
    for (size_t i = 0; i < listing->metrics.n; i++) {
        const Metric *metric = listing->metrics.items[i].metric;
        json_open_object(json, NULL);
        add_text(json, "MetricName", metric->key.name);
        add_text(json, "MetricGroup", metric->groups);
        add_text(json, "MetricExpr", metric->formula_text);
        add_text(json, "MetricThreshold", metric->threshold_text);
        add_text(json, "ScaleUnit", metric->scale_unit);
        add_text(json, "Unit", metric->key.unit);
        add_text(json, "BriefDescription", metric->description);
        close_entry(json, listing->metrics.items[i].obstacle);
    }
    json_close(json);
}

static void add_groups(const Listing *listing, JsonWriter *json) {
    const Membership *memberships = listing->memberships.items;
    json_open_array(json, "metricgroups");
    for (size_t first = 0, end; first < listing->memberships.n; first = end) {
        end = listing_group_end(listing, first);
        json_open_object(json, NULL);
        add_text(json, "MetricGroup", memberships[first].group);
        add_text(json, "BriefDescription", catalogue_group_description(&listing->catalogue, memberships[first].group));
        json_open_array(json, "metrics");
        for (size_t i = first; i < end; i++)
            if (i == first || memberships[i].member->metric->key.name != memberships[i - 1].member->metric->key.name)
                json_add_string(json, NULL, memberships[i].member->metric->key.name);
        json_close(json);
        close_entry(json, listing_group_obstacle(listing, first));
    }
    json_close(json);
}

void listing_add_json(const Listing *listing, unsigned parts, JsonWriter *json) {
    add_text(json, "cpuid", listing->catalogue.cpuid.text);
    json_add_bool(json, "known", listing->catalogue.knows_cpu);
    if (parts & LIST_EVENTS)
        add_events(listing, json);
    if (parts & LIST_METRICS)
        add_metrics(listing, json);
    if (parts & LIST_GROUPS)
        add_groups(listing, json);
}
