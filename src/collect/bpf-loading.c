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

int kernel_enum_value(const struct btf *btf, const char *enumeration, const char *name) {
    int32_t id = btf__find_by_name_kind(btf, enumeration, BTF_KIND_ENUM);
    const struct btf_type *type = id > 0 ? btf__type_by_id(btf, (uint32_t)id) : NULL;
    for (uint16_t i = 0; type && i < btf_vlen(type); i++)
        if (strcmp(btf__name_by_offset(btf, btf_enum(type)[i].name_off), name) == 0)
            return btf_enum(type)[i].val;
    return -1;
}

/* The newest helper that a program calls. A vendor's kernel may have it whatever its version number. */
static bool kernel_is_too_old(void) {
    CLEANUP(btf__freep) struct btf *btf = btf__load_vmlinux_btf();
    return btf && kernel_enum_value(btf, "bpf_func_id", "BPF_FUNC_map_lookup_elem") >= 0 &&
           kernel_enum_value(btf, "bpf_func_id", "BPF_FUNC_task_pt_regs") < 0;
}

int bpf_loader_explain(Error *error, int errnum, const char *step, const char *what) {
    if (errnum == -EPERM)
        return error_set(error, errnum,
                         "not permitted to %s %s; start perfcmpd as root, or with CAP_BPF and CAP_PERFMON", step, what);
    if (kernel_is_too_old())
        return error_set(error, ENOTSUP, "this kernel lacks the BPF helpers of Linux 5.15 that %s calls", what);
    return error_set(error, errnum, "cannot %s %s: %s; PERFCMP_DEBUG=1 logs the details", step, what,
                     strerror(-errnum));
}

int bpf_loader_pass(OpenerCall *call, int fd) {
    return opener_pass(call, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}
