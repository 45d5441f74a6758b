#include "store/store-settings.h"

#include <string.h>

#include "base/clock.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LEAST_BUDGET (UINT64_C(4) << 20)

/* The first are the tiers. */
enum {
    DISK_LIMIT = N_KEPT_TIERS,
    MEMORY_LIMIT,
};

/* A retention that is misread as short deletes history at once, so nothing is left to a guess. */
static int check_retention(const char *text, Error *error) {
    if (!strpbrk(text, LETTERS ":"))
        return error_set(error, EINVAL, "'%.100s' needs a unit; write it like 12h, 30d or 3mo", text);
    return 0;
}

/* All history hangs on this one, and whoever writes 6m here rarely means minutes. */
static int check_reach(const char *text, Error *error) {
    const char *unit = strpbrk(text, LETTERS);
    if (unit && *unit == 'm' && !strpbrk(unit + 1, LETTERS))
        return error_set(error, EINVAL, "'%.100s' is ambiguous here: write min for minutes, or mo for months", text);
    return check_retention(text, error);
}

static const Setting settings_table[] = {
    {"keep_epochs", SETTING_DURATION, "15m", NS_PER_SECOND, 400 * NS_PER_DAY, .check = check_retention,
     .help = "How long every epoch is kept. Only recorded time counts, here and below."},
    {"keep_10s", SETTING_DURATION, "6h", NS_PER_SECOND, 400 * NS_PER_DAY, .check = check_retention,
     .help = "How long sums of 10 seconds are kept."},
    {"keep_1m", SETTING_DURATION, "24h", NS_PER_SECOND, 400 * NS_PER_DAY, .check = check_retention,
     .help = "How long sums of a minute are kept."},
    {"keep_10m", SETTING_DURATION, "8d", NS_PER_SECOND, 400 * NS_PER_DAY, .check = check_reach,
     .help = "How long sums of 10 minutes are kept, and so how far history reaches. No tier is kept longer."},
    [DISK_LIMIT] = {"disk_limit", SETTING_SIZE, "1G", LEAST_BUDGET,
                    .help = "The most that history takes on disk, with its log and any damaged files."},
    [MEMORY_LIMIT] = {"memory_limit", SETTING_SIZE, "64M", LEAST_BUDGET,
                      .help = "The most that history takes in memory. It comes near this only on a very large host, or "
                              "while the disk cannot be written."},
};

const SettingsSection store_settings = {
    .name = "history",
    .settings = settings_table,
    .n_settings = N_ELEMENTS(settings_table),
};

StoreLimits store_limits(const Settings *settings) {
    const SettingsBlock *block = settings_block(settings, &store_settings);
    StoreLimits limits = {
        .disk_bytes = setting_number(block, DISK_LIMIT),
        .memory_bytes = setting_number(block, MEMORY_LIMIT),
    };
    /* A tier lasts at least as long as the finer ones, and no longer than the top one. */
    uint64_t reach_ns = setting_number(block, TOP_TIER);
    uint64_t keep_ns = 0;
    for (unsigned tier = 0; tier < N_KEPT_TIERS; tier++) {
        keep_ns = MAX(keep_ns, setting_number(block, tier));
        limits.keep_ns[tier] = (int64_t)MIN(keep_ns, reach_ns);
    }
    return limits;
}

int64_t tier_step_ns(unsigned tier) {
    static const int64_t steps_ns[N_TIERS] = {NS_PER_SECOND,      10 * NS_PER_SECOND, NS_PER_MINUTE,
                                              10 * NS_PER_MINUTE, NS_PER_HOUR,        6 * NS_PER_HOUR};
    return steps_ns[tier];
}
