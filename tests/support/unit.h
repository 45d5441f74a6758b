/* cmocka with the headers that it needs first, and the checks that all unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

/* Unlike cmocka's own checks, these tell the static analyser that a failure goes no further. */
#define require(condition)              \
    do {                                \
        if (!(condition)) {             \
            fail_msg("%s", #condition); \
            abort();                    \
        }                               \
    } while (0)

#define require_ok(call, error)                         \
    do {                                                \
        if ((call) < 0) {                               \
            fail_msg("%s: %s", #call, (error).message); \
            abort();                                    \
        }                                               \
    } while (0)

#define assert_contains(text, part)                          \
    do {                                                     \
        if (!strstr((text), (part)))                         \
            fail_msg("\"%s\" lacks \"%s\"", (text), (part)); \
    } while (0)

/* cmocka passes every test a state pointer that ours do not use. */
#define TEST(name) static void name(__attribute__((unused)) void **cmocka_state)
