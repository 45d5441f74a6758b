/* Sections with a setting of each type, for exercising the reader apart from the daemon's own. */
#pragma once

#include "base/settings.h"

enum {
    EXAMPLE_ENABLED,
    EXAMPLE_PERIOD,
    EXAMPLE_DISK_BUDGET,
    EXAMPLE_EVENTS,
    EXAMPLE_SHARE,
    EXAMPLE_COUNT
};

extern const SettingsSection example_section;
extern const SettingsSection example_labelled_section;
extern const SettingsSection *const example_sections[];
