/* Clipped text and graded cells on the curses screen. Every grade has a shape of its own, so colour only helps. */
#pragma once

#include "base/macro.h"

typedef enum Ink {
    INK_PLAIN,
    INK_GOOD,
    INK_NOTICE,
    INK_BAD,
    INK_COOL,
    INK_BOLD,
} Ink;

/* After curses has started. */
void paint_init(void);

/* Where the next cell goes. Nothing is painted outside the screen. */
typedef struct Pen {
    int y;
    int x;
    bool reversed;
} Pen;

/* Paints in a cell of exactly `width` columns, right-aligned if that is negative; 0 for as many as the text takes. */
void paint(Pen *pen, int width, Ink ink, const char *format, ...) PRINTF_LIKE(4, 5);

/* Fills the rest of the line. */
void paint_end_line(Pen *pen);

/* One column whose height shows a share from 0 to 1; blank for NAN. */
void paint_level(Pen *pen, double share, Ink ink);
