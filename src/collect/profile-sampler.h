/* Sampling of one event at one rate: the rings, the resolver, and when they run. */
#pragma once

#include "collect/collector.h"

typedef struct SamplingPlan {
    char event[32];
    uint32_t rate;
    bool branches;
} SamplingPlan;

typedef struct ProfileSampler ProfileSampler;

MUST_CHECK int profile_sampler_start(const CollectContext *context, const SamplingPlan *plan, ProfileSampler **ret,
                                     Error *error);
ProfileSampler *profile_sampler_free(ProfileSampler *sampler);

/* Sets how many bytes of symbols it may keep, and has every file read again when it is next sampled. */
void profile_sampler_renew_symbols(ProfileSampler *sampler, size_t budget);

/* As Collector's functions of these names. */
MUST_CHECK int profile_sampler_sample(ProfileSampler *sampler, Epoch *epoch, Error *error);
const char *profile_sampler_shortfall(const ProfileSampler *sampler);
void profile_sampler_status(const ProfileSampler *sampler, JsonWriter *details);
