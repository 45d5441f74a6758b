#include "base/shell.h"

#include <string.h>

#include "base/text.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@:/+,-"

bool shell_can_name(const char *text) {
    return text_is_plain(text, strlen(text));
}

int shell_add_word(Buffer *command, const char *text) {
    if (*text && !text[strspn(text, PLAIN_CHARACTERS)])
        return buffer_printf(command, " %s", text);
    int r = buffer_printf(command, " '");
    for (; r >= 0 && *text; text++)
        r = *text == '\'' ? buffer_printf(command, "'\\''") : buffer_append(command, text, 1);
    return r < 0 ? r : buffer_printf(command, "'");
}
