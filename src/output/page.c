#include "output/page.h"

#include <string.h>

#include "base/buffer.h"
#include "base/embedded.h"
#include "output/markup.h"

#define CONTENT "<!--content-->"

extern const EmbeddedFile page_template[];

const Style page_style = {"strong", "dim", "bad", "good", "notice", ""};

/* The title and the body lie between its three parts. */
static void write_template(Output *out, unsigned part) {
    const char *text = page_template->text;
    while (part-- > 0)
        text = strstr(text, CONTENT) + strlen(CONTENT);
    const char *end = strstr(text, CONTENT);
    if (out->format == OUTPUT_HTML)
        fwrite(text, 1, end ? (size_t)(end - text) : strlen(text), out->file);
}

void page_begin(Output *out, const char *title) {
    write_template(out, 0);
    AUTO_FREE char *line = strndup(title, strcspn(title, "\n"));
    out->failed |= !line;
    if (line && out->format == OUTPUT_HTML)
        markup_write_text(out->file, line);
    write_template(out, 1);
}

void page_end(Output *out) {
    write_template(out, 2);
}

void page_markup(Output *out, const char *markup) {
    if (out->format == OUTPUT_HTML)
        fputs(markup, out->file);
}

void page_element(Output *out, const char *opening, const char *format, ...) {
    if (out->format != OUTPUT_HTML)
        return;
    CLEANUP(buffer_clear) Buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    out->failed |= buffer_vprintf(&text, format, arguments) < 0;
    va_end(arguments);
    fprintf(out->file, "<%s>", opening);
    markup_write_text(out->file, text.data ?: "");
    fprintf(out->file, "</%.*s>\n", (int)strcspn(opening, " "), opening);
}

void page_unmeasured(Output *out, const char *section, const char *reason) {
    page_element(out, "p class=unmeasured", "%s not measured: %s.", section, reason);
}
