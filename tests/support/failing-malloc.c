#include "tests/support/failing-malloc.h"

#include <errno.h>
#include <json-c/json.h>
#include <regex.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The sanitizer allocates before it is ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

void *__libc_realloc(void *block, size_t size);
void *__libc_calloc(size_t n, size_t size);
void __libc_free(void *block);
__attribute__((weak)) void *__interceptor_realloc(void *block, size_t size);
__attribute__((weak)) void *__interceptor_calloc(size_t n, size_t size);
__attribute__((weak)) void __interceptor_free(void *block);

_Thread_local bool malloc_exempt;
/* The allocation that finds this at 0 fails. */
static atomic_long allocations_left = -1;
static atomic_long n_blocks;

void malloc_fail_after(long n_allocations) {
    allocations_left = n_allocations;
}

bool malloc_stop_failing(void) {
    return atomic_exchange(&allocations_left, -1) < 0;
}

UNCHECKED static bool malloc_is_sanitized(void) {
    return __interceptor_free != NULL;
}

long malloc_count_blocks(void) {
    return malloc_is_sanitized() ? 0 : n_blocks;
}

UNCHECKED static bool fails(void) {
    if (allocations_left < 0 || malloc_exempt || allocations_left-- != 0)
        return false;
    errno = ENOMEM;
    return true;
}

UNCHECKED static void *resize(void *block, size_t size) {
    if (fails())
        return NULL;
    void *moved = malloc_is_sanitized() ? __interceptor_realloc(block, size) : __libc_realloc(block, size);
    n_blocks += !block && moved;
    return moved;
}

/* json-c 0.16 crashes if it cannot copy a key while it parses. */
json_object *__real_json_tokener_parse_ex(json_tokener *tokener, const char *text, int length);
json_object *__wrap_json_tokener_parse_ex(json_tokener *tokener, const char *text, int length);

json_object *__wrap_json_tokener_parse_ex(json_tokener *tokener, const char *text, int length) {
    bool was_exempt = malloc_exempt;
    malloc_exempt = true;
    json_object *tree = __real_json_tokener_parse_ex(tokener, text, length);
    malloc_exempt = was_exempt;
    return tree;
}

/* glibc leaks on some of its ways out, so this fails as a whole or not at all. */
int __real_regcomp(regex_t *regex, const char *pattern, int flags);
int __wrap_regcomp(regex_t *regex, const char *pattern, int flags);

int __wrap_regcomp(regex_t *regex, const char *pattern, int flags) {
    if (fails())
        return REG_ESPACE;
    bool was_exempt = malloc_exempt;
    malloc_exempt = true;
    int r = __real_regcomp(regex, pattern, flags);
    malloc_exempt = was_exempt;
    return r;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
UNCHECKED void *malloc(size_t size) {
    return resize(NULL, size);
}

UNCHECKED void *realloc(void *block, size_t size) {
    return resize(block, size);
}

UNCHECKED void *calloc(size_t n, size_t size) {
    if (fails())
        return NULL;
    void *block = malloc_is_sanitized() ? __interceptor_calloc(n, size) : __libc_calloc(n, size);
    n_blocks += block != NULL;
    return block;
}

UNCHECKED void free(void *block) {
    n_blocks -= block != NULL;
    (malloc_is_sanitized() ? __interceptor_free : __libc_free)(block);
}

/* The sanitizer's own version of this would not come through realloc(). */
UNCHECKED void *reallocarray(void *block, size_t n, size_t size) {
    size_t total;
    return __builtin_mul_overflow(n, size, &total) ? NULL : resize(block, total);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
