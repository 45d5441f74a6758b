#include "output/output.h"

#include <stdarg.h>

void output_text(Output *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (out->format == OUTPUT_TEXT)
        vfprintf(out->file, format, arguments);
    va_end(arguments);
}

void output_members(Output *out, json_object *object) {
    json_object_object_foreach(object, key, value)
        json_add_tree(&out->json, key, value);
}

int output_flush(Output *out, Error *error) {
    if (out->failed || out->json.failed)
        return error_no_memory(error);
    if (out->format != OUTPUT_JSON || !out->json.open[0])
        return 0;
    AUTO_JSON json_object *tree = NULL;
    const char *text = json_finish(&out->json, &tree, error) < 0 ? NULL : json_serialize(tree, NULL);
    if (!text)
        return error_no_memory(error);
    fprintf(out->file, "%s\n", text);
    return 0;
}
