/*
 * Fails one allocation, glibc's own included. The file $ALLOCATIONS_FILE holds 64-bit numbers: how many allocations
 * there have been; which one is to fail, counted from 1; and how many blocks the first process held at its end.
 * Those of json-c's parser never fail, because version 0.16 does not survive that. A test may read and change them
 * while the process runs; threads and children share them. It cannot be combined with ASan, which has an allocator of
 * its own.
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
void __libc_free(void *block);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

static struct {
    _Atomic uint64_t count;
    _Atomic uint64_t fail_at;
    int64_t left_over;
} * allocations;

static _Atomic int64_t n_blocks;
static pid_t first_process;

static _Thread_local bool in_json_parser;
static void *(*parse_json)(void *tokener, const char *text, int length);

__attribute__((constructor)) static void set_up(void) {
    *(void **)&parse_json = dlsym(RTLD_NEXT, "json_tokener_parse_ex");
    const char *path = getenv("ALLOCATIONS_FILE");
    AUTO_CLOSE int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *mapped = mmap(NULL, sizeof *allocations, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    allocations = mapped == MAP_FAILED ? NULL : mapped;
    first_process = getpid();
}

__attribute__((destructor)) static void report_left_over(void) {
    if (allocations && getpid() == first_process)
        allocations->left_over = n_blocks;
}

static void *counted(void *block) {
    n_blocks += block != NULL;
    return block;
}

void *json_tokener_parse_ex(void *tokener, const char *text, int length);

void *json_tokener_parse_ex(void *tokener, const char *text, int length) {
    in_json_parser = true;
    void *tree = parse_json(tokener, text, length);
    in_json_parser = false;
    return tree;
}

static bool next_allocation_fails(void) {
    if (!allocations || in_json_parser || ++allocations->count != allocations->fail_at)
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size) {
    return next_allocation_fails() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size) {
    return next_allocation_fails() ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *old, size_t size) {
    if (!old)
        return malloc(size);
    n_blocks -= size == 0;
    return size > 0 && next_allocation_fails() ? NULL : __libc_realloc(old, size);
}

void free(void *block) {
    n_blocks -= block != NULL;
    __libc_free(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
