#include "report/list/listing-write.h"

#include "output/result.h"

#define BLOCK_INDENT 7
#define EVENT_NAME_WIDTH 50

/* In brackets. On a terminal it wraps after a blank or a comma; elsewhere it stays on one line, for grep. */
static void print_block(Output *out, const char *colour, const char *label, const char *text) {
    if (!text || !*text)
        return;
    size_t width = out->style->width;
    size_t column = BLOCK_INDENT + 1 + strlen(label);
    fprintf(out->file, "%*s%s[%s", BLOCK_INDENT, "", colour, label);
    for (const char *at = text; *at;) {
        size_t n_blanks = strspn(at, " ");
        size_t length = n_blanks + strcspn(at + n_blanks, " ,");
        length += at[length] == ',';
        if (width > 0 && at > text && column + length + 1 >= width) {
            column = BLOCK_INDENT + 1;
            fprintf(out->file, "\n%*s", (int)column, "");
            at += n_blanks;
            length -= n_blanks;
        }
        fwrite(at, 1, length, out->file);
        column += length;
        at += length;
    }
    fprintf(out->file, "]%s\n", *colour ? out->style->reset : "");
}

static void print_reason(Output *out, const char *reason) {
    print_block(out, out->style->dim, "Not measurable here: ", reason);
}

static void print_events(Output *out, const Listing *listing, bool with_details) {
    fputs("\nList of pre-defined events (to be used in -e or -M):\n", out->file);
    for (size_t i = 0; i < listing->events.n; i++) {
        const ListedEvent *event = &listing->events.items[i];
        if (i == 0 || strcmp(event->kind, event[-1].kind) != 0)
            fputc('\n', out->file);
        int length = fprintf(out->file, "  %s%s%s", event->name, *event->aliases ? " OR " : "", event->aliases);
        fprintf(out->file, "%*s [%s]\n", MAX(EVENT_NAME_WIDTH + 2 - length, 0), "", event->kind);
        print_block(out, "", "", event->description);
        print_block(out, "", "Unit: ", event->pmu);
        if (with_details && *event->encoding)
            fprintf(out->file, "%*s %s/%s/\n", BLOCK_INDENT, "", *event->pmu ? event->pmu : "cpu", event->encoding);
        print_reason(out, event->reason);
    }
}

static void print_metric(Output *out, const ListedMetric *listed, bool with_details) {
    const Metric *metric = listed->metric;
    fprintf(out->file, "  %s\n", metric->key.name);
    print_block(out, "", "", metric->description);
    if (with_details) {
        print_block(out, "", "", metric->formula_text);
        print_block(out, "", "", metric->threshold_text);
    }
    print_block(out, "", "Unit: ", metric->key.unit);
    print_reason(out, listed->reason);
}

static void print_groups(Output *out, const Listing *listing, bool with_details) {
    fputs("\nMetric Groups:\n", out->file);
    for (size_t i = 0; i < listing->memberships.n; i++) {
        const Membership *membership = &listing->memberships.items[i];
        if (i == 0 || membership->group != membership[-1].group) {
            const char *description = catalogue_group_description(&listing->catalogue, membership->group);
            fprintf(out->file, "\n%s%s:%s", out->style->bold, membership->group, out->style->reset);
            fprintf(out->file, description && *description ? " [%s]\n" : "%.0s\n", description ? description : "");
        }
        print_metric(out, membership->member, with_details);
    }
}

static void print_listing(Output *out, const Listing *listing, unsigned parts, bool with_details) {
    if ((parts & LIST_EVENTS) && listing->events.n > 0)
        print_events(out, listing, with_details);
    if ((parts & LIST_GROUPS) && listing->memberships.n > 0) {
        print_groups(out, listing, with_details);
    } else if ((parts & LIST_METRICS) && listing->metrics.n > 0) {
        fputs("\nMetrics:\n\n", out->file);
        for (size_t i = 0; i < listing->metrics.n; i++)
            print_metric(out, &listing->metrics.items[i], with_details);
    }
    const Catalogue *catalogue = &listing->catalogue;
    if (catalogue->cpuid.text[0])
        fprintf(out->file, "\nCPU: %s%s\n", catalogue->cpuid.text,
                catalogue->knows_cpu ? "" : " (unknown: only generic events and metrics are built in)");
}

static void add_text(Result *table, const char *key, const char *text) {
    result_add(table, (Column){key}, cell_text(text));
}

static void add_reason(Result *table, const char *reason) {
    result_add(table, (Column){"measurable"}, cell_bool(!reason));
    add_text(table, "reason", reason);
}

static void add_events(Output *out, const Listing *listing) {
    Result table = {out, "events"};
    for (size_t i = 0; i < listing->events.n; i++) {
        const ListedEvent *event = &listing->events.items[i];
        result_row(&table);
        add_text(&table, "EventName", event->name);
        add_text(&table, "EventAlias", event->aliases);
        add_text(&table, "EventType", event->kind);
        add_text(&table, "Unit", event->pmu);
        add_text(&table, "BriefDescription", event->description);
        add_text(&table, "Encoding", event->encoding);
        add_reason(&table, event->reason);
    }
    result_end(&table);
}

static void add_metrics(Output *out, const Listing *listing) {
    Result table = {out, "metrics"};
    for (size_t i = 0; i < listing->metrics.n; i++) {
        const Metric *metric = listing->metrics.items[i].metric;
        result_row(&table);
        add_text(&table, "MetricName", metric->key.name);
        add_text(&table, "MetricGroup", metric->groups);
        add_text(&table, "MetricExpr", metric->formula_text);
        add_text(&table, "MetricThreshold", metric->threshold_text);
        add_text(&table, "ScaleUnit", metric->scale_unit);
        add_text(&table, "Unit", metric->key.unit);
        add_text(&table, "BriefDescription", metric->description);
        add_reason(&table, listing->metrics.items[i].reason);
    }
    result_end(&table);
}

static void add_groups(Output *out, const Listing *listing) {
    const Membership *memberships = listing->memberships.items;
    Result table = {out, "metricgroups"};
    for (size_t first = 0, end; first < listing->memberships.n; first = end) {
        end = listing_group_end(listing, first);
        result_row(&table);
        add_text(&table, "MetricGroup", memberships[first].group);
        add_text(&table, "BriefDescription",
                 catalogue_group_description(&listing->catalogue, memberships[first].group));
        json_open_array(&out->json, "metrics");
        for (size_t i = first; i < end; i++)
            if (i == first || memberships[i].member->metric->key.name != memberships[i - 1].member->metric->key.name)
                json_add_string(&out->json, NULL, memberships[i].member->metric->key.name);
        json_close(&out->json);
        add_reason(&table, listing_group_reason(listing, first));
    }
    result_end(&table);
}

void listing_show(Output *out, const Listing *listing, unsigned parts, bool with_details) {
    if (out->format == OUTPUT_TEXT) {
        print_listing(out, listing, parts, with_details);
        return;
    }
    json_add_string(&out->json, "cpuid", *listing->catalogue.cpuid.text ? listing->catalogue.cpuid.text : NULL);
    json_add_bool(&out->json, "known", listing->catalogue.knows_cpu);
    if (parts & LIST_EVENTS)
        add_events(out, listing);
    if (parts & LIST_METRICS)
        add_metrics(out, listing);
    if (parts & LIST_GROUPS)
        add_groups(out, listing);
}
