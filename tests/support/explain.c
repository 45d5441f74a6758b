#include "tests/support/explain.h"

#include "report/why/why-write.h"
#include "tests/support/unit.h"

char *explain(History *history, const char *path) {
    Error error;
    CLEANUP(window_clear) Window window = {0};
    require_ok(window_read(history, &(WindowOptions){.last = "60s"}, WHY_SECTIONS, &window, &error), error);
    WhyRequest request = {.window = &window, .cgroups = {&path, path != NULL}};
    CLEANUP(why_clear) Why why = {0};
    require_ok(why_explain(&request, &why, &error), error);

    char *text = NULL;
    size_t size, n_lines = 0;
    FILE *out = open_memstream(&text, &size);
    require(out);
    Output output = {OUTPUT_TEXT, out, &(Style){"", "", "", "", "", "", 80, 24}};
    why_write(&why, "", &output);
    assert_false(output.failed);
    fclose(out);
    if (getenv("PERFCMP_DEBUG"))
        fputs(text, stderr);
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1, n_lines++) {
        /* The terminal wraps a command. */
        if (end - line > 80 && strncmp(line, "  systemctl ", 12) != 0 && strncmp(line, "  echo ", 7) != 0)
            fail_msg("too long: %s", line);
        *end = ' ';
    }
    assert_in_range(n_lines, 3, 23);
    return text;
}
