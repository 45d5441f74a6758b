/* Lists of incidents. */
#pragma once

#include "alert/incident.h"
#include "output/output.h"

/* The table "incidents". In JSON each row is the whole record. */
void incidents_show(Output *out, const Incidents *incidents);

/* One record, for a follower. */
void incident_print_line(const Incident *incident, FILE *out);
