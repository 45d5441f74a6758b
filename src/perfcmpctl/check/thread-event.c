#include "perfcmpctl/check/thread-event.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

int thread_event_open(const Machine *machine, const Pmu *pmu, pid_t pid, const char *name, Error *error) {
    EventSpec spec;
    Encoding encoding;
    int r = event_spec_parse(name, &spec, error);
    if (r >= 0)
        r = machine_encode(machine, &(Catalogue){0}, pmu, &spec, ORIGIN_BUILT_IN, &encoding, error);
    if (r < 0)
        return r;

    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = encoding.type,
        .config = encoding.config[0],
        .pinned = true,
        .exclude_user = strchr(spec.modifiers, 'k') != NULL,
        .exclude_guest = true,
    };
    long fd = syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && (errno == EACCES || errno == EPERM))
        return error_set(error, EACCES,
                         "this user lacks the privileges to count a thread's events in the kernel too; run this with "
                         "sudo");
    return fd < 0 ? error_system(error, errno, "cannot count %s for the thread", name) : (int)fd;
}

int thread_event_read(int fd, uint64_t *ret_count, Error *error) {
    ssize_t size = read(fd, ret_count, sizeof *ret_count);
    if (size < 0)
        return error_system(error, errno, "cannot read the thread's event");
    return size == 0 ? error_set(error, EBUSY, "the thread's event got no counter, as other pinned events hold them")
                     : 0;
}
