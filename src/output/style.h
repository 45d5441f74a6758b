/* How text output may be dressed. Every code is "" where there is no colour, so printing needs no branches. */
#pragma once

typedef struct Style {
    const char *bold;
    const char *dim;
    const char *bad;
    const char *good;
    const char *notice;
    const char *reset;
    /* Of the terminal, or 0. One that does not tell its size is taken to be 80 wide, and has no height. */
    unsigned width;
    unsigned height;
} Style;
