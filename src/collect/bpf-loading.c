#include "collect/bpf-loading.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>

PRINTF_LIKE(2, 0) static int print_when_debugging(enum libbpf_print_level level, const char *format, va_list values) {
    return level != LIBBPF_DEBUG && getenv("PERFCMP_DEBUG") ? vfprintf(stderr, format, values) : 0;
}

int bpf_loader_run(int (*load)(OpenerCall *call, Error *error), OpenerCall *call, Error *error) {
    libbpf_set_print(print_when_debugging);
    int r = load(call, error);
    /* Reading the kernel's types took megabytes that the opener will not need again. */
    malloc_trim(0);
    return r;
}

int bpf_loader_explain(Error *error, int errnum, const char *step, const char *what) {
    if (errnum == -EPERM)
        return error_set(error, errnum,
                         "not permitted to %s %s; start perfcmpd as root, or with CAP_BPF and CAP_PERFMON", step, what);
    return error_set(error, errnum,
                     "cannot %s %s: %s; it needs Linux 6.1 or later, and PERFCMP_DEBUG=1 logs the details", step, what,
                     strerror(-errnum));
}

int bpf_loader_pass(OpenerCall *call, int fd) {
    return opener_pass(call, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}
