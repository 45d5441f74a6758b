/* The kernel's header, and what it lacks before Linux 5.13. Newer kernels and their files are still understood. */
#pragma once

#include <linux/perf_event.h>

#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24)
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
