#include "render/incidents.h"

#include <inttypes.h>
#include <string.h>

#include "query/wall-time.h"
#include "render/csv.h"
#include "render/grid.h"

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
    bool plain = !incident->reason || strcmp(incident->reason, "recovered") == 0 || strlen(incident->reason) > 20;
    return plain ? word_format("%s", incident_state(incident)) : word_format("resolved (%s)", incident->reason);
}

int incidents_print(const Incidents *incidents, const Style *style, FILE *out, Error *error) {
    static const GridColumn columns[] = {{"ID"},     {"STATE", true}, {"BEGAN", true},
                                         {"LASTED"}, {"RULE", true},  {"WHAT", true}};
    CLEANUP(grid_clear) Grid grid = {.columns = columns, .n_columns = N_ELEMENTS(columns)};
    for (size_t i = 0; i < incidents->n_items; i++) {
        const Incident *incident = &incidents->items[i].incident;
        grid_add(&grid, "%" PRIu64, incident->id);
        grid_add(&grid, "%s", state_format(incident).text);
        grid_colour(&grid, incident->resolved ? NULL : style->bad);
        grid_add(&grid, "%s", moment_format(incident->start_ns, incident->first_epoch).text);
        grid_add(&grid, "%s", length_format(incident).text);
        grid_add(&grid, "%s", incident->rule);
        grid_add(&grid, "%s", incident->summary);
    }
    return grid_print(&grid, style, out, error);
}

void incidents_print_csv(const Incidents *incidents, FILE *out) {
    fputs("id,state,rule,start_ns,end_ns,first_epoch,last_epoch,victim,cause,culprit,summary\n", out);
    Csv csv = {.out = out};
    for (size_t i = 0; i < incidents->n_items; i++) {
        const Incident *incident = &incidents->items[i].incident;
        csv_u64(&csv, incident->id);
        csv_text(&csv, incident_state(incident));
        csv_text(&csv, incident->rule);
        csv_measured(&csv, incident->start_ns != 0, (uint64_t)incident->start_ns);
        csv_measured(&csv, incident->end_ns != 0, (uint64_t)incident->end_ns);
        csv_u64(&csv, incident->first_epoch);
        csv_u64(&csv, incident->last_epoch);
        csv_text(&csv, incident->victim);
        csv_text(&csv, incident->cause);
        csv_text(&csv, incident->culprit);
        csv_text(&csv, incident->summary);
        csv_end_row(&csv);
    }
}

void incidents_add_json(const Incidents *incidents, JsonWriter *json) {
    json_open_array(json, "incidents");
    for (size_t i = 0; i < incidents->n_items; i++)
        json_add_tree(json, NULL, incidents->items[i].incident.tree);
    json_close(json);
}

void incident_print_line(const Incident *incident, FILE *out) {
    fprintf(out, "%s  incident %" PRIu64 " (%s) %s: %s\n", moment_format(incident->time_ns, incident->last_epoch).text,
            incident->id, incident->rule, state_format(incident).text, incident->summary);
}
