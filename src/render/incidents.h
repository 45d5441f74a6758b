/* Lists of incidents. */
#pragma once

#include "alert/incident.h"
#include "render/style.h"

MUST_CHECK int incidents_print(const Incidents *incidents, const Style *style, FILE *out, Error *error);
void incidents_print_csv(const Incidents *incidents, FILE *out);
void incidents_add_json(const Incidents *incidents, JsonWriter *json);

/* One record as one line. */
void incident_print_line(const Incident *incident, FILE *out);
