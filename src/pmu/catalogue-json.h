/* One file of perf's pmu-events schema. */
#pragma once

#include "base/json.h"
#include "pmu/catalogue.h"

/* Start with the first three members. */
typedef struct CatalogueReader {
    Catalogue *catalogue;
    Origin origin;
    const char *unit; /* for entries that name none */

    /* The entries that ArchStdEvent can refer to, by the number of their name in lower case. */
    Names standard_names;
    json_object **standard;
    size_t standard_capacity;
    size_t n_inherited_bytes; /* of the texts read from those */
} CatalogueReader;

void catalogue_reader_clear(CatalogueReader *reader);

/* Adds an array's entries, or the group descriptions of an object, to the catalogue. */
MUST_CHECK int catalogue_read_json(CatalogueReader *reader, const char *text, size_t size, Error *error);

/* Keeps an array's entries for ArchStdEvent, and adds nothing. */
MUST_CHECK int catalogue_read_standard_json(CatalogueReader *reader, const char *text, size_t size, Error *error);
