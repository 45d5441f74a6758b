/* What SVG and HTML share. */
#pragma once

#include "base/macro.h"

/* Printable text, so that it stays text in an element and in a quoted attribute. */
void markup_write_text(FILE *file, const char *text);

/* The content of a file of output/assets/. */
const char *asset_text(const char *name);
