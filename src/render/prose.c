#include "render/prose.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define WIDEST_LINE 100U

void prose_clear(Prose *prose) {
    buffer_clear(&prose->text);
    prose->failed = false;
}

void prose_add(Prose *prose, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    prose->failed |= length < 0 || buffer_append(&prose->text, text, (size_t)length) < 0;
    if (length >= 0)
        free(text);
}

/* A number stays on one line with its unit. */
static size_t word_length(const char *text) {
    size_t length = strcspn(text, " \n");
    if (length > 0 && isdigit((unsigned char)text[length - 1]) && text[length] == ' ')
        length += 1 + strcspn(text + length + 1, " \n");
    return length;
}

int prose_print(Prose *prose, const char *colour, const Style *style, FILE *out, Error *error) {
    if (prose->failed)
        return error_no_memory(error);
    if (prose->text.size == 0)
        return 0;
    size_t width = style->width ? MIN(style->width, WIDEST_LINE) : WIDEST_LINE, column = 0;
    for (char *word = prose->text.data, *end = word + prose->text.size; word < end;) {
        size_t length = word_length(word);
        bool last = word[length] != ' ';
        word[length] = '\0';
        if (column > 0 && column + 1 + text_width(word) >= width) {
            fprintf(out, "%s\n", *colour ? style->reset : "");
            column = 0;
        }
        fprintf(out, "%s%s", column > 0 ? " " : colour, word);
        column += (column > 0) + text_width(word);
        if (last) {
            fprintf(out, "%s\n", *colour ? style->reset : "");
            column = 0;
        }
        word += length + 1;
    }
    prose_clear(prose);
    return 0;
}
