/* The members of io.perfcmp.Recorder's history methods, written by one side and read by the other. */
#pragma once

#include "base/json.h"
#include "store/scan.h"

#define RECORDER "io.perfcmp.Recorder"

void outline_to_json(const Outline *outline, JsonWriter *json);
MUST_CHECK int outline_from_json(json_object *object, Outline *ret, Error *error);

void page_request_to_json(const PageRequest *request, JsonWriter *json);

/* Returns NULL, or the name of the member that is wrong. */
const char *page_request_from_json(json_object *object, PageRequest *ret);

void incident_record_to_json(const IncidentRecord *record, JsonWriter *json);

/* The record's text is borrowed from the object. */
bool incident_record_from_json(json_object *object, IncidentRecord *ret);
