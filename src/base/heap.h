/* Keeps a long-running process from holding, for good, the memory that its largest job once took. */
#pragma once

#include <malloc.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/macro.h"

#define HEAP_BIG_JOB_NS (20 * NS_PER_MS)
#define HEAP_BIG_BLOCK ((size_t)256 << 10)
#define HEAP_SPARE_TOP (2 << 20)

/* Threads keep their own arenas: in a shared one, epochs land in the holes that queries leave and pin those pages. */
static inline void heap_configure(void) {
    /* glibc would raise both with each large block freed. */
    mallopt(M_MMAP_THRESHOLD, 2 * HEAP_SPARE_TOP);
    mallopt(M_TRIM_THRESHOLD, HEAP_SPARE_TOP);
}

/* A job that has kept this thread busy for long has probably used memory worth giving back. */
static inline bool heap_job_was_big(int64_t start_cpu_ns) {
    return clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns > HEAP_BIG_JOB_NS;
}

static inline void heap_trim(void) {
    malloc_trim(0);
    /* That spares the top of a thread's arena, which shrinks only when the thread frees a big block. */
    mallopt(M_TRIM_THRESHOLD, 0);
    void *volatile block = malloc(HEAP_BIG_BLOCK);
    free(block);
    mallopt(M_TRIM_THRESHOLD, HEAP_SPARE_TOP);
}

/* Call this just before freeing a block that outlived its job, and so that job's trim. It loses its content. */
static inline void heap_give_back(char *block, size_t size) {
    if (size < HEAP_BIG_BLOCK)
        return;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t lead = -(uintptr_t)block % page;
    madvise(block + lead, (size - lead) / page * page, MADV_DONTNEED);
}
