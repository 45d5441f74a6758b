/* What the opener's loaders of BPF programs share. */
#pragma once

#include <bpf/btf.h>

#include "collect/opener.h"

DEFINE_CLEANUP(struct btf *, btf__free);

/* Runs a loader with libbpf quiet, unless PERFCMP_DEBUG is set, and gives back the memory that it took. */
MUST_CHECK int bpf_loader_run(int (*load)(OpenerCall *call, Error *error), OpenerCall *call, Error *error);

/* `step` is a verb, and `what` its object. */
int bpf_loader_explain(Error *error, int errnum, const char *step, const char *what);

/* Passes a descriptor back that libbpf goes on owning. */
int bpf_loader_pass(OpenerCall *call, int fd);

/* From the kernel's own types; -1 if it has no such constant. */
int kernel_enum_value(const struct btf *btf, const char *enumeration, const char *name);
