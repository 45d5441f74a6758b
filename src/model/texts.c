#include "model/texts.h"

#include <stdarg.h>

#include "base/text.h"

void texts_clear(Texts *texts) {
    names_clear(&texts->names);
    texts->failed = false;
}

const char *texts_keep(Texts *texts, const char *text) {
    char escaped[NAME_LENGTH_LIMIT + 1];
    Name name = NAME_EMPTY;
    text_escape_controls(escaped, sizeof escaped, text ? text : "");
    texts->failed |= !text || names_add(&texts->names, escaped, &name) < 0;
    return names_text(&texts->names, name);
}

const char *texts_format(Texts *texts, const char *format, ...) {
    char text[NAME_LENGTH_LIMIT + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return texts_keep(texts, text);
}
