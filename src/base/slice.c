#include "base/slice.h"

#include <string.h>

#include "base/text.h"

const char *slice_find(Slice slice, const char *part) {
    return slice.length > 0 ? memmem(slice.text, slice.length, part, strlen(part)) : NULL;
}

bool slice_skip(Slice *slice, const char *prefix) {
    size_t length = strlen(prefix);
    if (slice->length < length || strncasecmp(slice->text, prefix, length) != 0)
        return false;
    *slice = slice_from(*slice, length);
    return true;
}

static size_t blank_length(Slice slice) {
    unsigned char byte = slice.length > 0 ? (unsigned char)*slice.text : 0;
    return byte < 0x80 ? byte == ' ' || byte == '\t' : text_blank_length(slice.text, slice.length);
}

void slice_skip_blanks(Slice *slice) {
    for (size_t n; (n = blank_length(*slice)) > 0;)
        *slice = slice_from(*slice, n);
}

bool slice_take_word(Slice *slice, Slice *ret) {
    slice_skip_blanks(slice);
    size_t length = 0;
    while (length < slice->length && blank_length(slice_from(*slice, length)) == 0)
        length++;
    *ret = (Slice){slice->text, length};
    *slice = slice_from(*slice, length);
    return length > 0;
}

bool lines_next(Lines *lines) {
    Slice rest = lines->rest;
    size_t length = 0;
    while (length < rest.length && rest.text[length] != '\n' && rest.text[length] != '\r')
        length++;
    lines->line = (Slice){rest.text, length};
    if (rest.length == 0)
        return false;
    lines->number++;
    lines->rest = slice_from(rest, length);
    slice_skip(&lines->rest, "\r");
    slice_skip(&lines->rest, "\n");
    return true;
}
