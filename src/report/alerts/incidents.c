#include "report/alerts/incidents.h"

#include <inttypes.h>
#include <string.h>

#include "output/result.h"
#include "window/wall-time.h"

static Word moment_format(int64_t wall_ns, uint64_t epoch) {
    return wall_ns ? wall_time_format(wall_ns) : word_format("epoch %" PRIu64, epoch);
}

static Word length_format(const Incident *incident) {
    if (!incident->resolved)
        return word_format("-");
    /* The wall clock may have been set back meanwhile. */
    if (incident->start_ns && incident->end_ns > incident->start_ns)
        return duration_format(incident->end_ns - incident->start_ns);
    return word_format("%" PRIu64 " epochs", incident->last_epoch - incident->first_epoch + 1);
}

static Word state_format(const Incident *incident) {
    bool plain = !incident->reason || incident_recovered(incident) || strlen(incident->reason) > 20;
    return plain ? word_format("%s", incident_state(incident)) : word_format("resolved (%s)", incident->reason);
}

static void add_cells(Result *table, const Incident *incident) {
    result_add(table, (Column){"id", "ID"}, cell_count(incident->id));
    result_add(table, (Column){"state", "STATE", .left = true}, cell_text(incident_state(incident)));
    result_reword(table, "%s", state_format(incident).text);
    result_colour(table, incident->resolved ? NULL : table->out->style->bad);
    result_add(table, (Column){NULL, "BEGAN", .left = true},
               cell_text(moment_format(incident->start_ns, incident->first_epoch).text));
    result_add(table, (Column){NULL, "LASTED"}, cell_text(length_format(incident).text));
    result_add(table, (Column){"rule", "RULE", .left = true}, cell_text(incident->rule));
    result_add(table, (Column){"start_ns"}, cell_if(incident->start_ns != 0, cell_time(incident->start_ns)));
    result_add(table, (Column){"end_ns"}, cell_if(incident->end_ns != 0, cell_time(incident->end_ns)));
    result_add(table, (Column){"first_epoch"}, cell_count(incident->first_epoch));
    result_add(table, (Column){"last_epoch"}, cell_count(incident->last_epoch));
    result_add(table, (Column){"victim"}, cell_text(incident->victim));
    result_add(table, (Column){"cause"}, cell_text(incident->cause));
    result_add(table, (Column){"culprit"}, cell_text(incident->culprit));
    result_add(table, (Column){"summary", "WHAT", .left = true}, cell_text(incident->summary));
}

void incidents_show(Output *out, const Incidents *incidents) {
    Result table = {out, "incidents"};
    if (out->format == OUTPUT_CSV) {
        result_heading(&table);
        add_cells(&table, &(Incident){0});
    }
    for (size_t i = 0; i < incidents->n_items; i++) {
        result_row(&table);
        if (out->format == OUTPUT_JSON)
            output_members(out, incidents->items[i].incident.tree);
        else
            add_cells(&table, &incidents->items[i].incident);
    }
    result_end(&table);
}

void incident_print_line(const Incident *incident, FILE *out) {
    fprintf(out, "%s  incident %" PRIu64 " (%s) %s: %s\n", moment_format(incident->time_ns, incident->last_epoch).text,
            incident->id, incident->rule, state_format(incident).text, incident->summary);
}
