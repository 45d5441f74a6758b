#pragma once

#include "output/output.h"
#include "report/check/check.h"

void check_write(Output *out, const Check *check);
