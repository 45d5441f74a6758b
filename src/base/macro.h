/* Scope-bound ownership, and the few macros that every file needs. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define N_ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define MUST_CHECK __attribute__((warn_unused_result))

#define CLEANUP(function) __attribute__((cleanup(function), unused))

/* Defines `<destructor>p`, so that `CLEANUP(thing_freep) Thing *thing = NULL;` frees at the end of the scope. */
#define DEFINE_CLEANUP(pointer_type, destructor)                          \
    static inline void destructor##p(__typeof__(pointer_type) *pointer) { \
        if (*pointer)                                                     \
            destructor(*pointer);                                         \
    }                                                                     \
    struct needs_semicolon

/* Hands a resource over: yields it and leaves nothing for the variable's cleanup. */
#define TAKE_PTR(variable)                       \
    __extension__({                              \
        __typeof__(variable) taken = (variable); \
        (variable) = NULL;                       \
        taken;                                   \
    })

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void freep(void *pointer) {
    free(*(void **)pointer);
}

static inline void closep(int *fd) {
    if (*fd >= 0)
        close(take_fd(fd));
}

DEFINE_CLEANUP(FILE *, fclose);
DEFINE_CLEANUP(DIR *, closedir);

#define AUTO_FREE CLEANUP(freep)
#define AUTO_CLOSE CLEANUP(closep)
#define AUTO_FCLOSE CLEANUP(fclosep)
#define AUTO_CLOSEDIR CLEANUP(closedirp)

/* The last call's failure as a return value; never 0, so that a failure cannot pass for success. */
static inline int negative_errno(void) {
    int errnum = errno;
    return errnum > 0 ? -errnum : -EIO;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
