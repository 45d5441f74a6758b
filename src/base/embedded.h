/* Files that the build compiles in; scripts/embed.py writes the arrays, each ended by a NULL name. */
#pragma once

#include <stddef.h>

typedef struct EmbeddedFile {
    const char *name; /* relative to the folder that was embedded */
    const char *text; /* NUL-terminated */
    size_t size;
} EmbeddedFile;
