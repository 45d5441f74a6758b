#include "output/prose.h"

#include <ctype.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "output/page.h"

#define WIDEST_LINE 100U

void prose_clear(Prose *prose) {
    buffer_clear(&prose->text);
    prose->failed = false;
}

void prose_add(Prose *prose, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    prose->failed |= buffer_vprintf(&prose->text, format, arguments) < 0;
    va_end(arguments);
}

/* A number stays on one line with its unit. */
static size_t word_length(const char *text) {
    size_t length = strcspn(text, " \n");
    if (length > 0 && isdigit((unsigned char)text[length - 1]) && text[length] == ' ')
        length += 1 + strcspn(text + length + 1, " \n");
    return length;
}

size_t prose_wrap(Prose *prose, const Style *style) {
    size_t width = style->width ? MIN(style->width, WIDEST_LINE) : WIDEST_LINE, column = 0, n_lines = 0;
    for (size_t at = 0; at < prose->text.size;) {
        char *word = prose->text.data + at;
        size_t length = word_length(word);
        char separator = word[length];
        word[length] = '\0';
        if (column > 0 && column + 1 + text_width(word) >= width) {
            word[-1] = '\n';
            column = 0;
            n_lines++;
        }
        column = separator == ' ' ? column + (column > 0) + text_width(word) : 0;
        n_lines += separator != ' ';
        word[length] = separator;
        at += length + 1;
    }
    return n_lines;
}

void prose_write(Prose *prose, const char *colour, Output *out) {
    out->failed |= prose->failed;
    if (out->format == OUTPUT_TEXT)
        prose_wrap(prose, out->style);
    for (size_t at = 0, length; !out->failed && at < prose->text.size; at += length + 1) {
        length = strcspn(prose->text.data + at, "\n");
        output_text(out, "%s%.*s%s\n", colour, (int)length, prose->text.data + at, *colour ? out->style->reset : "");
        page_element(out, *colour ? word_format("p class=%s", colour).text : "p", "%.*s", (int)length,
                     prose->text.data + at);
    }
}
