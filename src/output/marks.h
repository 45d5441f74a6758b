/* A history's marks, with their times on the wall clock. */
#pragma once

#include "output/output.h"
#include "store/history.h"

/* The table "marks", of those within the span. Returns how many there are. */
size_t marks_show(Output *out, const Outline *outline, Span span);
