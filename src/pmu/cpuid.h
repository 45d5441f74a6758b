/* A CPU's identity as perf spells it: `GenuineIntel-6-8F-8` on x86, `0x00000000410fd4f0` (the MIDR) on arm64. */
#pragma once

#include "base/error.h"

typedef struct CpuId {
    char text[64]; /* empty if the CPU is not known */
} CpuId;

/* Takes any letter case, leading zeros, an x86 identity without its stepping and a MIDR of any width. */
MUST_CHECK int cpuid_parse(const char *text, CpuId *ret, Error *error);

/* $PERF_CPUID, or else the first CPU's identity below `root_fd`; empty on other architectures. */
MUST_CHECK int cpuid_read(int root_fd, CpuId *ret, Error *error);

/* The folder of perf's tree, `x86` or `arm64`. */
const char *cpuid_architecture(const CpuId *id);

/*
 * Whether a pattern of mapfile.csv covers the CPU. On x86 it is an extended regular expression, with or without the
 * stepping. On arm64 it is a MIDR, which covers the same part from that revision on. Returns 1, 0 or -ENOMEM.
 */
MUST_CHECK int cpuid_matches(const CpuId *id, const char *pattern);
