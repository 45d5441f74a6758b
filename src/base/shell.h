/* Words of commands that are printed for people to paste. */
#pragma once

#include "base/buffer.h"

/* False for printable text that had bytes escaped, and so no longer names what it came from. */
bool shell_can_name(const char *text);

/* Appends a blank and printable text as one word, in quotes if a shell would read more into it. Returns 0 or -ENOMEM.
 */
MUST_CHECK int shell_add_word(Buffer *command, const char *text);
