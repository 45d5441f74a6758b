/* Keeps a long-running process from holding, for good, the memory that its largest job once took. */
#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

#define HEAP_BIG_JOB_NS (20 * NS_PER_MS)
#define HEAP_BIG_BLOCK ((size_t)256 << 10)

/* Threads keep their own arenas: in a shared one, epochs land in the holes that queries leave and pin those pages. */
static inline void heap_configure(void) {
    /* glibc would raise both with each large block freed, and malloc_trim() spares the top of a thread's arena. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

/* A job that has kept this thread busy for long has probably used memory worth giving back. */
static inline void heap_trim_after_job(int64_t start_cpu_ns) {
    if (clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns > HEAP_BIG_JOB_NS)
        malloc_trim(0);
}

/* Call this just before freeing a block that outlived its job, and so that job's trim. It loses its content. */
static inline void heap_give_back(char *block, size_t size) {
    if (size < HEAP_BIG_BLOCK)
        return;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t lead = -(uintptr_t)block % page;
    madvise(block + lead, (size - lead) / page * page, MADV_DONTNEED);
}
