/* Shared by the settings' values (settings.c) and their reader (settings-ini.c). */
#pragma once

#include "base/settings.h"

typedef struct SettingValue {
    char *text;
    uint64_t number;
    unsigned line; /* where the file gave it, or 0 */
    bool given;
} SettingValue;

struct SettingsBlock {
    SettingsBlock *next;
    const SettingsSection *section;
    char *label;
    unsigned line;
    SettingValue values[];
};

struct Settings {
    SettingsBlock *blocks;
};

/* Appends a block of defaults. */
MUST_CHECK int settings_add_block(Settings *settings, const SettingsSection *section, const char *label,
                                  SettingsBlock **ret, Error *error);

MUST_CHECK int setting_assign(SettingsBlock *block, size_t index, const char *text, Error *error);
