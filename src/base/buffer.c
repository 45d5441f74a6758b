#include "base/buffer.h"

#include <string.h>

#include "base/array.h"

void buffer_clear(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

int buffer_reserve(Buffer *buffer, size_t n_more) {
    if (n_more >= SIZE_MAX - buffer->size)
        return -ENOMEM;
    return ARRAY_RESERVE(buffer->data, buffer->capacity, buffer->size + n_more + 1);
}

int buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    if (buffer_reserve(buffer, size) < 0)
        return -ENOMEM;
    if (size > 0)
        memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return 0;
}

int buffer_append_zeros(Buffer *buffer, size_t size) {
    if (buffer_reserve(buffer, size) < 0)
        return -ENOMEM;
    memset(buffer->data + buffer->size, 0, size + 1);
    buffer->size += size;
    return 0;
}

int buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int r = buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
    return r;
}

int buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) {
    char *text;
    int length = vasprintf(&text, format, arguments);
    if (length < 0)
        return -ENOMEM;

    int r = buffer_append(buffer, text, (size_t)length);
    free(text);
    return r;
}

void buffer_consume(Buffer *buffer, size_t size) {
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
    buffer->data[buffer->size] = '\0';
}
