/*
 * Fails one allocation, glibc's own included. The file $ALLOCATIONS_FILE holds two 64-bit numbers: how many allocations
 * there have been, and which one is to fail, counted from 1. A test may read and change both while the process runs;
 * threads and children share them. It cannot be combined with ASan, which has an allocator of its own.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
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
} *allocations;

__attribute__((constructor)) static void map_file(void) {
    const char *path = getenv("ALLOCATIONS_FILE");
    AUTO_CLOSE int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *mapped = mmap(NULL, sizeof *allocations, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    allocations = mapped == MAP_FAILED ? NULL : mapped;
}

static bool next_allocation_fails(void) {
    if (!allocations || ++allocations->count != allocations->fail_at)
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
