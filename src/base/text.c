#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

/* Names are UTF-8 whatever the user's locale says, and the process's own locale stays "C". */
static locale_t utf8_locale;

static void utf8_locale_load(void) {
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Decodes one character that is not ASCII. Returns its length, or 0 if it is malformed. */
static size_t decode(const char *bytes, size_t length, wchar_t *ret, int *ret_width) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, utf8_locale_load);

    locale_t previous = uselocale(utf8_locale);
    mbstate_t state = {0};
    size_t n = mbrtowc(ret, bytes, length, &state);
    *ret_width = n <= length ? wcwidth(*ret) : 1;
    uselocale(previous);
    return n <= length ? n : 0;
}

static bool is_harmless(wchar_t character) {
    uint32_t c = (uint32_t)character;
    bool reorders =
        c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool non_character = (c >= 0xfdd0 && c <= 0xfdef) || (c & 0xfffe) == 0xfffe;
    return c >= 0xa0 && c <= 0x10ffff && !reorders && !non_character;
}

/* The length of the character at `bytes` if it may stay, or 0 if its first byte must be escaped. */
static size_t kept_length(const char *bytes, size_t length, bool guard_backslash) {
    unsigned char first = (unsigned char)bytes[0];
    if (first < 0x80) {
        if (first == '\\' && guard_backslash && length >= 3 && bytes[1] == 'x' && bytes[2] == '{')
            return 0;
        return first >= ' ' && first != 0x7f;
    }

    wchar_t character = 0;
    int width;
    size_t n = decode(bytes, length, &character, &width);
    return n && is_harmless(character) ? n : 0;
}

/* Nearly every name is printable ASCII, and a long window has millions of bytes of them. */
static size_t count_ordinary_prefix(const char *bytes, size_t length) {
    enum {
        STRIDE = 16
    };
    size_t at = 0;
    for (; at + STRIDE <= length; at += STRIDE) {
        unsigned char odd = 0;
        for (size_t i = 0; i < STRIDE; i++)
            odd = (unsigned char)(odd | ((unsigned char)(bytes[at + i] - ' ') > '~' - ' ') | (bytes[at + i] == '\\'));
        if (odd)
            break;
    }
    return at;
}

static bool all_kept(const char *bytes, size_t length, bool guard_backslash) {
    for (size_t at = count_ordinary_prefix(bytes, length); at < length;) {
        size_t n = kept_length(bytes + at, length - at, guard_backslash);
        if (!n)
            return false;
        at += n;
    }
    return true;
}

static void escape(char *buffer, size_t size, const char *bytes, size_t length, bool guard_backslash) {
    size_t used = 0;
    for (size_t at = 0; at < length;) {
        size_t n = kept_length(bytes + at, length - at, guard_backslash);
        if (used + (n ? n : TEXT_ESCAPE_GROWTH) >= size)
            break;
        if (n) {
            memcpy(buffer + used, bytes + at, n);
            used += n;
            at += n;
        } else {
            snprintf(buffer + used, size - used, "\\x{%02X}", (unsigned char)bytes[at++]);
            used += TEXT_ESCAPE_GROWTH;
        }
    }
    buffer[used] = '\0';
}

char *text_escape(const char *bytes, size_t length) {
    size_t size = length * TEXT_ESCAPE_GROWTH + 1;
    char *buffer = malloc(size);
    if (buffer)
        escape(buffer, size, bytes, length, true);
    return buffer;
}

bool text_is_plain(const char *bytes, size_t length) {
    return all_kept(bytes, length, true);
}

bool text_is_printable(const char *bytes, size_t length) {
    return all_kept(bytes, length, false);
}

void text_escape_controls(char *buffer, size_t size, const char *text) {
    escape(buffer, size, text, strlen(text), false);
}

size_t text_width(const char *text) {
    size_t length = strlen(text), columns = count_ordinary_prefix(text, length);
    text += columns;
    for (size_t left = length - columns; left > 0;) {
        wchar_t character;
        int width = 1;
        size_t n = (unsigned char)*text < 0x80 ? 1 : decode(text, left, &character, &width);
        n = MAX(n, (size_t)1);
        columns += width < 0 ? 1 : (size_t)width;
        text += n;
        left -= n;
    }
    return columns;
}

int text_parse_digits(const char *bytes, size_t length, uint64_t *ret) {
    uint64_t value = 0;
    bool overflows = false;
    for (size_t i = 0; i < length; i++) {
        unsigned digit = (unsigned)(bytes[i] - '0');
        if (digit > 9)
            return -EINVAL;
        overflows |= __builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit, &value);
    }
    if (length == 0 || overflows)
        return overflows ? -ERANGE : -EINVAL;
    *ret = value;
    return 0;
}

int text_parse_u64(const char *text, uint64_t *ret) {
    return text_parse_digits(text, strlen(text), ret);
}

size_t text_blank_length(const char *bytes, size_t length) {
    /* From and to. UTF-8 sorts as its characters do. */
    static const char ranges[][2][4] = {
        {"\u00a0", "\u00a0"}, {"\u2000", "\u200f"}, {"\u2028", "\u202f"}, {"\u3000", "\u3000"}, {"\ufeff", "\ufeff"}};
    for (size_t i = 0; length > 0 && i < N_ELEMENTS(ranges); i++) {
        size_t n = *bytes == *ranges[i][0] ? strlen(ranges[i][0]) : SIZE_MAX;
        if (n <= length && memcmp(bytes, ranges[i][0], n) >= 0 && memcmp(bytes, ranges[i][1], n) <= 0)
            return n;
    }
    return 0;
}

const char *text_skip_blanks(const char *text) {
    for (size_t n; (n = isspace((unsigned char)*text) ? 1 : text_blank_length(text, strnlen(text, MB_LEN_MAX)));)
        text += n;
    return text;
}

char *text_fold_blanks(char *text) {
    char *end = text;
    for (const char *at = text; *at;) {
        const char *next = text_skip_blanks(at);
        *end++ = (char)(next > at ? ' ' : *at);
        at = next > at ? next : at + 1;
    }
    *end = '\0';
    return text_strip(text);
}

char *text_strip(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

const char *text_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *text_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}
