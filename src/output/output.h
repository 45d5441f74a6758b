/* Where a report goes, and in which format. The command frame begins and finishes it; reports only write to it. */
#pragma once

#include "base/json.h"
#include "output/style.h"

typedef enum OutputFormat {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_CSV,
    OUTPUT_HTML,
} OutputFormat;

typedef struct Output {
    OutputFormat format;
    FILE *file;
    const Style *style;
    /* JSON is one object, to which each part adds members. It is printed at the end, or not at all. */
    JsonWriter json;
    /* CSV has one heading, from its first table; further tables continue that one. Set this to have none. */
    bool csv_headed;
    /* Optional. Asks for CSV as `perf stat -x` writes it: quoted as little as can be, with each cell's decimals. */
    const char *csv_separator;
    /* Optional. The --host and --socket that were given, for commands that are suggested. */
    const char *host;
    const char *socket;
    /* Memory ran out. The frame reports it, so writing needs no checks. */
    bool failed;
} Output;

static inline bool output_is_for_people(const Output *out) {
    return out->format == OUTPUT_TEXT || out->format == OUTPUT_HTML;
}

/* It prints nothing in any other format than text. */
void output_text(Output *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds all the members of an object to the JSON. */
void output_members(Output *out, json_object *object);

/* Prints the JSON object as one line, if one was begun, and makes way for another. Reports any failure so far. */
MUST_CHECK int output_flush(Output *out, Error *error);
