/* The daemon's status reply, for people or as CSV. */
#pragma once

#include "output/output.h"

void status_show(Output *out, json_object *status);
