/* Failures travel as a negative errno, with one sentence for the user written where the cause is known. */
#pragma once

#include "base/macro.h"

typedef struct Error {
    char message[1024];
} Error;

/* Both accept a NULL error. `cause`, if not 0, is an errno whose text is appended after a colon. */
void error_write(Error *error, int cause, const char *format, ...) PRINTF_LIKE(3, 4);
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_code(int errnum) {
    if (errnum < 0)
        return errnum;
    return errnum > 0 ? -errnum : -EIO;
}

/* Writes the message and yields -errnum. errnum may have either sign. */
#define error_set(error, errnum, ...)         \
    __extension__({                           \
        int code_ = error_code(errnum);       \
        error_write((error), 0, __VA_ARGS__); \
        code_;                                \
    })

/* The same, with ": <text of errnum>" appended. */
#define error_system(error, errnum, ...)           \
    __extension__({                                \
        int code_ = error_code(errnum);            \
        error_write((error), -code_, __VA_ARGS__); \
        code_;                                     \
    })

#define error_no_memory(error) error_set((error), ENOMEM, "out of memory")
