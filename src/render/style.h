/* How text output may be dressed. Every code is "" where there is no colour, so printing needs no branches. */
#pragma once

typedef struct Style {
    const char *bold;
    const char *dim;
    const char *bad;
    const char *good;
    const char *notice;
    const char *reset;
    /* Of the terminal, or 0. */
    unsigned width;
    unsigned height;
} Style;
