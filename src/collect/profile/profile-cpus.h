/*
 * The rings of all CPUs. Each has one for samples and one for the records of tasks, so that a storm of forks costs no
 * sample. An isolated CPU has only the second, which takes no timer and no counter; without it, a program started there
 * would keep its parent's name elsewhere. A CPU that went offline and returned within one epoch is sampled again within
 * 10 s.
 */
#pragma once

#include "collect/counters/counters-open.h"
#include "collect/profile/profile-pace.h"
#include "collect/profile/profile-ring.h"
#include "collect/profile/profile-stacks.h"

typedef struct SampledCpu {
    SampleRing samples;
    SampleRing tasks;
    CpuSentinel sentinel;
    SamplingPace pace; /* zeroed unless the event is the PMU's */
    bool failed;
} SampledCpu;

/* Fill the first five members, then call sampled_cpus_start(). */
typedef struct SampledCpus {
    const CollectContext *context;
    EventRequest request; /* loses what the kernel turns out to refuse */
    sd_event_io_handler_t filling;
    void *userdata;
    uint32_t stack_rate; /* 0 for none */

    StackProbe stacks;
    PerfEvent sample_layout;
    PerfEvent task_layout;
    SampledCpu *cpus;
    CpuSet isolated;
    size_t n_sampled;
    bool paused;
    /* Forks and execs may have gone unseen since the last drain. */
    bool missed_tasks;
    uint64_t n_lost_samples; /* the owner resets it */
    Error no_branches;       /* why, if they were asked for */
    Error no_stacks;         /* likewise */
    Error shortfall;         /* why some CPU is not sampled */
} SampledCpus;

/* Fails if no CPU can be sampled. `event_name` is for messages. */
MUST_CHECK int sampled_cpus_start(SampledCpus *set, const char *event_name, Error *error);
void sampled_cpus_clear(SampledCpus *set);

/* Opens and closes rings as CPUs come and go. A thorough check also finds isolation, and what failed or died before. */
void sampled_cpus_follow(SampledCpus *set, bool thorough);

/* True if a CPU has come or gone since they were last followed. */
bool sampled_cpus_lag(const SampledCpus *set);

/* Closes the rings of samples, with what they hold, or opens them again. */
void sampled_cpus_pause(SampledCpus *set, bool paused);

/* Fits the periods to the work that each CPU did in an epoch that was just closed and drained. */
void sampled_cpus_steer(SampledCpus *set, const Epoch *epoch);

/* Moves all records into the queue. Up to `*ret_complete_ns`, none that they depend on is missing. 0 or -ENOMEM. */
MUST_CHECK int sampled_cpus_drain(SampledCpus *set, PerfOrder *order, uint64_t *ret_complete_ns);
