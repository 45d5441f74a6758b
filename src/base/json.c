#include "base/json.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"

DEFINE_CLEANUP(json_tokener *, json_tokener_free);

void json_writer_clear(JsonWriter *writer) {
    json_object_put(writer->open[0]);
    *writer = (JsonWriter){0};
}

static json_object *innermost(JsonWriter *writer) {
    if (!writer->failed && !writer->open[0]) {
        writer->open[0] = json_object_new_object();
        writer->failed = !writer->open[0];
    }
    return writer->failed ? NULL : writer->open[writer->depth];
}

/* Takes over `value`, which is NULL for null. */
static void attach(JsonWriter *writer, const char *key, json_object *value) {
    json_object *parent = innermost(writer);
    if (!parent || (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)) < 0) {
        json_object_put(value);
        writer->failed = true;
    }
}

static void attach_new(JsonWriter *writer, const char *key, json_object *value) {
    writer->failed |= !value;
    attach(writer, key, value);
}

static void open_container(JsonWriter *writer, const char *key, json_object *container) {
    writer->failed |= writer->depth + 1 >= JSON_DEPTH_LIMIT;
    attach_new(writer, key, container);
    if (!writer->failed)
        writer->open[++writer->depth] = container;
}

void json_open_object(JsonWriter *writer, const char *key) {
    open_container(writer, key, json_object_new_object());
}

void json_open_array(JsonWriter *writer, const char *key) {
    open_container(writer, key, json_object_new_array());
}

void json_close(JsonWriter *writer) {
    if (!writer->failed && writer->depth > 0)
        writer->depth--;
}

void json_close_row(JsonWriter *writer) {
    if (writer->failed)
        return;
    const char *text = json_serialize(writer->open[writer->depth--], NULL);
    char *copy = text ? strdup(text) : NULL;
    json_object *stand_in = copy ? json_object_new_boolean(true) : NULL;
    if (!stand_in) {
        free(copy);
        writer->failed = true;
        return;
    }
    json_object_set_serializer(stand_in, json_object_userdata_to_json_string, copy, json_object_free_userdata);
    /* This frees the row's tree, and allocates nothing. */
    json_object *rows = writer->open[writer->depth];
    json_object_array_put_idx(rows, json_object_array_length(rows) - 1, stand_in);
}

void json_add_null(JsonWriter *writer, const char *key) {
    attach(writer, key, NULL);
}

void json_add_bool(JsonWriter *writer, const char *key, bool value) {
    attach_new(writer, key, json_object_new_boolean(value));
}

void json_add_u64(JsonWriter *writer, const char *key, uint64_t value) {
    attach_new(writer, key, json_object_new_uint64(value));
}

void json_add_i64(JsonWriter *writer, const char *key, int64_t value) {
    attach_new(writer, key, json_object_new_int64(value));
}

void json_add_measured(JsonWriter *writer, const char *key, bool measured, uint64_t value) {
    if (measured)
        json_add_u64(writer, key, value);
    else
        json_add_null(writer, key);
}

void json_add_double(JsonWriter *writer, const char *key, double value) {
    if (isfinite(value))
        attach_new(writer, key, json_object_new_double_s(value, word_format("%.12g", value).text));
    else
        json_add_null(writer, key);
}

void json_add_string(JsonWriter *writer, const char *key, const char *text) {
    if (text)
        attach_new(writer, key, json_object_new_string(text));
    else
        json_add_null(writer, key);
}

void json_add_message(JsonWriter *writer, const char *key, const char *text) {
    char escaped[2 * sizeof(Error)];
    if (text)
        text_escape_controls(escaped, sizeof escaped, text);
    json_add_string(writer, key, text ? escaped : NULL);
}

void json_add_tree(JsonWriter *writer, const char *key, json_object *tree) {
    attach(writer, key, json_object_get(tree));
}

int json_finish(JsonWriter *writer, json_object **ret, Error *error) {
    bool complete = innermost(writer) != NULL;
    if (complete)
        *ret = TAKE_PTR(writer->open[0]);
    json_writer_clear(writer);
    return complete ? 0 : error_no_memory(error);
}

const char *json_serialize(json_object *tree, size_t *ret_length) {
    /* json-c 0.16 drops the pieces that it cannot append and carries on; only errno tells. */
    errno = 0;
    const char *text =
        json_object_to_json_string_length(tree, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, ret_length);
    return errno == ENOMEM ? NULL : text;
}

/* Where the next number can begin, or else the end. */
static size_t find_next_number(const char *text, size_t from, size_t length) {
    for (size_t at = from + 1; at < length; at++)
        if ((isdigit((unsigned char)text[at]) || text[at] == '-') && strchr(":,[ \t\r\n", text[at - 1]))
            return at;
    return length;
}

static Word describe_place(const char *text, size_t offset) {
    size_t line = 1;
    size_t line_start = 0;
    for (size_t i = 0; i < offset; i++)
        if (text[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    return line > 1 ? word_format("line %zu, column %zu", line, offset - line_start + 1)
                    : word_format("byte %zu", offset);
}

int json_parse(const char *text, size_t length, json_object **ret, Error *error) {
    if (length > INT_MAX)
        return error_set(error, EFBIG, "the JSON text is larger than 2 GiB");
    CLEANUP(json_tokener_freep) json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_LIMIT);
    if (!tokener)
        return error_no_memory(error);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);

    /* Here too only errno tells of a piece that was dropped. Each number resets it, so it is checked before each. */
    AUTO_JSON json_object *tree = NULL;
    enum json_tokener_error outcome = json_tokener_continue;
    size_t offset = 0;
    while (outcome == json_tokener_continue && offset < length) {
        errno = 0;
        tree = json_tokener_parse_ex(tokener, text + offset, (int)(find_next_number(text, offset, length) - offset));
        if (errno == ENOMEM)
            return error_no_memory(error);
        outcome = json_tokener_get_error(tokener);
        offset += json_tokener_get_parse_end(tokener);
    }
    if (outcome == json_tokener_success && offset < length && text[offset])
        outcome = json_tokener_error_parse_unexpected;
    if (outcome != json_tokener_success)
        return error_set(error, EBADMSG, "bad JSON at %s: %s", describe_place(text, offset).text,
                         outcome == json_tokener_continue ? "it ends too soon" : json_tokener_error_desc(outcome));
    *ret = TAKE_PTR(tree);
    return 0;
}

int json_parse_object(const char *text, size_t length, json_object **ret, Error *error) {
    AUTO_JSON json_object *tree = NULL;
    int r = json_parse(text, length, &tree, error);
    if (r < 0)
        return r;
    if (!json_object_is_type(tree, json_type_object))
        return error_set(error, EBADMSG, "the JSON text is not an object");
    *ret = TAKE_PTR(tree);
    return 0;
}

json_object *json_member(json_object *object, const char *key, json_type type) {
    json_object *member = NULL;
    return json_object_object_get_ex(object, key, &member) && json_object_is_type(member, type) ? member : NULL;
}

const char *json_member_string(json_object *object, const char *key) {
    json_object *member = json_member(object, key, json_type_string);
    if (!member)
        return NULL;
    const char *text = json_object_get_string(member);
    /* An embedded NUL would silently shorten it. */
    return strlen(text) == (size_t)json_object_get_string_len(member) ? text : NULL;
}

bool json_member_u64(json_object *object, const char *key, uint64_t *ret) {
    json_object *member = json_member(object, key, json_type_int);
    if (!member || json_object_get_int64(member) < 0)
        return false;
    *ret = json_object_get_uint64(member);
    return true;
}

bool json_member_i64(json_object *object, const char *key, int64_t *ret) {
    json_object *member = json_member(object, key, json_type_int);
    if (!member || json_object_get_uint64(member) > INT64_MAX)
        return false;
    *ret = json_object_get_int64(member);
    return true;
}

bool json_member_is_true(json_object *object, const char *key) {
    return json_object_get_boolean(json_member(object, key, json_type_boolean));
}

const char *json_text(json_object *value) {
    if (!value)
        return "";
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : json_serialize(value, NULL);
}

size_t json_length(json_object *array) {
    return array ? json_object_array_length(array) : 0;
}
