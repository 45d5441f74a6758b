/* One file of perf's pmu-events schema. */
#pragma once

#include "base/json.h"
#include "metric/catalogue.h"

/* A zeroed `standard` is empty. */
typedef struct CatalogueReader {
    Catalogue *catalogue;
    Origin origin;
    const char *unit;      /* for entries that name none */
    json_object *standard; /* the entries that ArchStdEvent can refer to, by name in lower case */
} CatalogueReader;

void catalogue_reader_clear(CatalogueReader *reader);

/* Adds an array's entries, or the group descriptions of an object, to the catalogue. */
MUST_CHECK int catalogue_read_json(CatalogueReader *reader, const char *text, size_t size, Error *error);

/* Keeps an array's entries for ArchStdEvent, and adds nothing. */
MUST_CHECK int catalogue_read_standard_json(CatalogueReader *reader, const char *text, size_t size, Error *error);
