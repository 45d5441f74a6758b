/* The daemon's status reply, for people or as CSV. */
#pragma once

#include "base/json.h"
#include "render/style.h"

void status_print(json_object *status, const Style *style, FILE *out);

/* A row for each plain member, under its dotted path. */
void status_print_csv(json_object *status, FILE *out);
