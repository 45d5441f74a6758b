#include "perfcmpctl/top/top-paint.h"

#include <curses.h>
#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"
#include "perfcmpctl/terminal.h"

#define N_LEVELS 8
#define TEXT_LIMIT 1024

static bool coloured;

void paint_init(void) {
    coloured = *output_style()->reset && has_colors() && start_color() == OK && use_default_colors() == OK;
    static const short colours[] = {
        [INK_GOOD] = COLOR_GREEN, [INK_NOTICE] = COLOR_YELLOW, [INK_BAD] = COLOR_RED, [INK_COOL] = COLOR_CYAN};
    for (short ink = INK_GOOD; coloured && ink <= INK_COOL; ink++)
        init_pair(ink, colours[ink], -1);
}

static void put(Pen *pen, const char *bytes, size_t length, int width) {
    if (pen->x + width <= COLS && pen->y < LINES)
        mvaddnstr(pen->y, pen->x, bytes, (int)length);
    pen->x += width;
}

static void pad(Pen *pen, int until) {
    while (pen->x < until)
        put(pen, " ", 1, 1);
}

/* What the terminal's character set lacks is shown as question marks. */
static void put_text(Pen *pen, const char *text, int until) {
    for (size_t left = strlen(text); left > 0;) {
        wchar_t character = 0;
        size_t n = mbrtowc(&character, text, left, &(mbstate_t){0});
        int width = n <= left ? wcwidth(character) : -1;
        n = n <= left ? n : 1;
        if (pen->x + abs(width) > until)
            return;
        put(pen, width < 0 ? "?" : text, width < 0 ? 1 : n, abs(width));
        text += n;
        left -= n;
    }
}

static void choose_ink(const Pen *pen, Ink ink) {
    attr_t attributes = (pen->reversed ? A_REVERSE : A_NORMAL) | (ink == INK_BOLD ? A_BOLD : A_NORMAL);
    attr_set(attributes, (short)(coloured && ink != INK_BOLD && !pen->reversed ? ink : INK_PLAIN), NULL);
}

void paint(Pen *pen, int width, Ink ink, const char *format, ...) {
    char text[TEXT_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    choose_ink(pen, ink);
    int needed = (int)text_width(text);
    int end = pen->x + (width ? abs(width) : needed);
    if (width < 0)
        pad(pen, end - needed);
    /* A number that was cut would be a wrong one, so every cut is shown. */
    bool cut = pen->x + needed > MIN(end, COLS);
    if (!(cut && width < 0))
        put_text(pen, text, MIN(end, COLS) - cut);
    if (cut && pen->x < MIN(end, COLS))
        put(pen, "~", 1, 1);
    pad(pen, end);
}

void paint_end_line(Pen *pen) {
    choose_ink(pen, INK_PLAIN);
    pad(pen, COLS);
    *pen = (Pen){.y = pen->y + 1};
}

void paint_level(Pen *pen, double share, Ink ink) {
    static const char *const blocks[N_LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[N_LEVELS] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    const char *const *levels = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? blocks : plain;
    paint(pen, 1, ink, "%s", isnan(share) ? " " : levels[lround(fmin(share, 1) * (N_LEVELS - 1))]);
}
