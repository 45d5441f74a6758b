/* The tiers, and the settings that say how long each is kept and in how much space. */
#pragma once

#include "base/settings.h"
#include "store/catalog.h"

extern const SettingsSection store_settings;

typedef struct StoreLimits {
    int64_t keep_ns[N_KEPT_TIERS];
    uint64_t disk_bytes;
    uint64_t memory_bytes;
} StoreLimits;

StoreLimits store_limits(const Settings *settings);

/* The length of a tier's epochs; for tier 0, the usual one. Each is a multiple of the one before. */
int64_t tier_step_ns(unsigned tier);
