/*
 * Shows a process the clocks as a suspend leaves them: CLOCK_BOOTTIME and CLOCK_REALTIME are ahead by the 64-bit number
 * of nanoseconds in the file $SUSPENDED_NS_FILE, and CLOCK_MONOTONIC is not. Guests cannot really suspend, because
 * their 9p file systems do not come back.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/macro.h"

static const volatile int64_t *suspended_ns;

__attribute__((constructor)) static void map_file(void) {
    const char *path = getenv("SUSPENDED_NS_FILE");
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const void *mapped = mmap(NULL, sizeof *suspended_ns, PROT_READ, MAP_SHARED, fd, 0);
    suspended_ns = mapped == MAP_FAILED ? NULL : mapped;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now) {
    int r = (int)syscall(SYS_clock_gettime, clock, now);
    if (r == 0 && suspended_ns && (clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME))
        now->tv_sec += *suspended_ns / NS_PER_SECOND;
    return r;
}
