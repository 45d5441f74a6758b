/* Growable bytes. A zeroed Buffer is empty. Appending keeps a NUL after the last byte, outside `size`. */
#pragma once

#include <stdarg.h>

#include "base/macro.h"

typedef struct Buffer {
    char *data;
    size_t size;
    size_t capacity;
} Buffer;

void buffer_clear(Buffer *buffer);

/* These return 0 or -ENOMEM. */
MUST_CHECK int buffer_reserve(Buffer *buffer, size_t n_more);
MUST_CHECK int buffer_append(Buffer *buffer, const void *bytes, size_t size);
MUST_CHECK int buffer_append_zeros(Buffer *buffer, size_t size);
MUST_CHECK int buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
MUST_CHECK int buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Drops the first `size` bytes. */
void buffer_consume(Buffer *buffer, size_t size);
