/*
 * Fails one allocation, glibc's own included. The file $ALLOCATIONS_FILE holds 64-bit numbers: how many allocations
 * there have been; which one is to fail, counted from 1; and optionally a 1 to leave out those of json-c's parser,
 * which in version 0.16 does not survive a failure. A test may read and change them while the process runs; threads and
 * children share them. It cannot be combined with ASan, which has an allocator of its own.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/macro.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

static struct {
    _Atomic uint64_t count;
    _Atomic uint64_t fail_at;
    _Atomic uint64_t spares_json_parser;
} * allocations;

static _Thread_local bool in_json_parser;
static void *(*parse_json)(void *tokener, const char *text, int length);

__attribute__((constructor)) static void set_up(void) {
    *(void **)&parse_json = dlsym(RTLD_NEXT, "json_tokener_parse_ex");
    const char *path = getenv("ALLOCATIONS_FILE");
    AUTO_CLOSE int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *mapped = mmap(NULL, sizeof *allocations, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    allocations = mapped == MAP_FAILED ? NULL : mapped;
}

void *json_tokener_parse_ex(void *tokener, const char *text, int length);

void *json_tokener_parse_ex(void *tokener, const char *text, int length) {
    in_json_parser = true;
    void *tree = parse_json(tokener, text, length);
    in_json_parser = false;
    return tree;
}

static bool next_allocation_fails(void) {
    if (!allocations || (in_json_parser && allocations->spares_json_parser) ||
        ++allocations->count != allocations->fail_at)
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size) {
    return next_allocation_fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return next_allocation_fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
    bool only_frees = old && size == 0;
    return !only_frees && next_allocation_fails() ? NULL : __libc_realloc(old, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
