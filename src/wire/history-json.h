/* The members of io.perfcmp.Recorder's history methods, written by one side and read by the other. */
#pragma once

#include "base/json.h"
#include "store/history.h"

#define RECORDER "io.perfcmp.Recorder"

void outline_to_json(const Outline *outline, JsonWriter *json);
MUST_CHECK int outline_from_json(json_object *object, Outline *ret, Error *error);

void read_request_to_json(const ReadRequest *request, JsonWriter *json);

/* Returns NULL, or the name of the member that is wrong. */
const char *read_request_from_json(json_object *object, ReadRequest *ret);

/* Adds an array element: the packed epoch in base64. Returns its size in *ret_size. */
MUST_CHECK int epoch_to_json(const Epoch *epoch, SectionMask sections, JsonWriter *json, size_t *ret_size,
                             Error *error);
MUST_CHECK int epoch_from_json(json_object *element, Epoch **ret, Error *error);

void incident_record_to_json(const IncidentRecord *record, JsonWriter *json);

/* The record's text is borrowed from the object. */
bool incident_record_from_json(json_object *object, IncidentRecord *ret);
