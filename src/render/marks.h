/* A history's marks, with their times on the wall clock. */
#pragma once

#include "base/json.h"
#include "render/style.h"
#include "store/history.h"

MUST_CHECK int marks_print(const Outline *outline, const Style *style, FILE *out, Error *error);
void marks_print_csv(const Outline *outline, FILE *out);

/* Adds the member `marks`, with those that lie in the span or at its ends. */
void marks_add_json(const Outline *outline, Span span, JsonWriter *json);
