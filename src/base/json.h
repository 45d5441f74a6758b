/* Building and reading json-c trees without a check after every member. */
#pragma once

#include <json-c/json.h>

#include "base/error.h"

DEFINE_CLEANUP(json_object *, json_object_put);
#define AUTO_JSON CLEANUP(json_object_putp)

#define JSON_DEPTH_LIMIT 16

/*
 * Builds one object. A zeroed JsonWriter is ready, and the first failure is kept for json_finish(). Each call adds a
 * member to the innermost open object, or, with a NULL key, an element to the innermost open array.
 */
typedef struct JsonWriter {
    json_object *open[JSON_DEPTH_LIMIT];
    unsigned depth;
    bool failed;
} JsonWriter;

void json_writer_clear(JsonWriter *writer);
void json_open_object(JsonWriter *writer, const char *key);
void json_open_array(JsonWriter *writer, const char *key);
void json_close(JsonWriter *writer);
/* Closes an element of a long array and keeps only its text, a tenth of its tree. It can then only be serialized. */
void json_close_row(JsonWriter *writer);

void json_add_null(JsonWriter *writer, const char *key);
void json_add_bool(JsonWriter *writer, const char *key, bool value);
void json_add_u64(JsonWriter *writer, const char *key, uint64_t value);
void json_add_i64(JsonWriter *writer, const char *key, int64_t value);
/* Null unless `measured`. */
void json_add_measured(JsonWriter *writer, const char *key, bool measured, uint64_t value);
/* NAN and the infinities become null. */
void json_add_double(JsonWriter *writer, const char *key, double value);
/* NULL becomes null. The text must be valid UTF-8, as printable names are. */
void json_add_string(JsonWriter *writer, const char *key, const char *text);
/* For messages, which may quote raw input: escapes what is not printable. */
void json_add_message(JsonWriter *writer, const char *key, const char *text);
/* Adds a reference to an existing tree. */
void json_add_tree(JsonWriter *writer, const char *key, json_object *tree);

/* Hands over the object and resets the writer. Returns 0 or -ENOMEM. */
MUST_CHECK int json_finish(JsonWriter *writer, json_object **ret, Error *error);

/* One line of text, owned by the tree, or NULL without memory. */
const char *json_serialize(json_object *tree, size_t *ret_length);

/* Strictly parses one JSON value, nested at most JSON_DEPTH_LIMIT deep; null gives NULL. */
MUST_CHECK int json_parse(const char *text, size_t length, json_object **ret, Error *error);

/* The same, for text that must be an object. */
MUST_CHECK int json_parse_object(const char *text, size_t length, json_object **ret, Error *error);

/* json-c's getters convert between types silently; these yield NULL or false for any other type, and for absence. */
json_object *json_member(json_object *object, const char *key, json_type type);
const char *json_member_string(json_object *object, const char *key);
bool json_member_u64(json_object *object, const char *key, uint64_t *ret);
bool json_member_i64(json_object *object, const char *key, int64_t *ret);
bool json_member_is_true(json_object *object, const char *key);

/* A string's own text, any other value's as JSON, and "" for null. NULL without memory. */
const char *json_text(json_object *value);

/* 0 for NULL. */
size_t json_length(json_object *array);
