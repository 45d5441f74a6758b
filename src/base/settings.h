/* The INI configuration. Each part of the daemon describes its own settings; a file is accepted whole or not at all. */
#pragma once

#include "base/error.h"

#define DEFAULT_CONFIG_PATH "/etc/perfcmp/perfcmpd.conf"
#define SETTINGS_SIZE_LIMIT ((size_t)256 * 1024)

typedef enum SettingType {
    SETTING_BOOL,
    SETTING_NUMBER,
    SETTING_DURATION, /* nanoseconds */
    SETTING_SIZE,     /* bytes */
    SETTING_PERCENT,  /* parts per million */
    SETTING_TEXT,
} SettingType;

typedef struct Setting {
    const char *key;
    SettingType type;
    const char *initial; /* the default, as it would be typed */
    uint64_t minimum;
    uint64_t maximum;   /* 0 for none */
    bool needs_restart; /* a reload keeps the old value, and says so */
    const char *help;   /* for the sample file: whole sentences */
    /* Optional: refuses a bad value with its cause. */
    int (*check)(const char *text, Error *error);
} Setting;

typedef struct SettingsBlock SettingsBlock;

typedef struct SettingsSection {
    const char *name;
    const Setting *settings;
    size_t n_settings;
    /* Appears any number of times, each with a label of its own, as in `[rule busy]`. */
    bool labelled;
    /* Optional: refuses values that do not go together. */
    int (*check)(const SettingsBlock *block, Error *error);
} SettingsSection;

typedef struct Settings Settings;

typedef enum SettingsScope {
    SETTINGS_ALL_KNOWN,   /* any other section is an error */
    SETTINGS_SKIP_OTHERS, /* for a reader that needs only some sections */
} SettingsScope;

/* `sections` ends with NULL and outlives the result. Messages begin `<file_name>:<line>:`. No text gives defaults. */
MUST_CHECK int settings_parse(const char *text, size_t size, const char *file_name,
                              const SettingsSection *const *sections, SettingsScope scope, Settings **ret,
                              Error *error);
Settings *settings_free(Settings *settings);
DEFINE_CLEANUP(Settings *, settings_free);

/* A section's values; a section without labels always has them. */
const SettingsBlock *settings_block(const Settings *settings, const SettingsSection *section);

/* The blocks of a labelled section in file order: pass NULL first; NULL ends. */
const SettingsBlock *settings_next_block(const Settings *settings, const SettingsSection *section,
                                         const SettingsBlock *previous);

/* `index` is the setting's position in its section. A boolean's number is 0 or 1. */
uint64_t setting_number(const SettingsBlock *block, size_t index);
const char *setting_text(const SettingsBlock *block, size_t index);
bool setting_given(const SettingsBlock *block, size_t index);
const char *settings_label(const SettingsBlock *block);

/* Replaces one value, as a command-line option does. */
MUST_CHECK int settings_override(Settings *settings, const SettingsSection *section, size_t index, const char *text,
                                 Error *error);

/* Gives the settings that need a restart their running values back, with a log line for each that had changed. */
MUST_CHECK int settings_keep_running_values(Settings *reloaded, const Settings *running, Error *error);

/* Prints every setting, commented out, with its help and default. */
void settings_print_sample(const SettingsSection *const *sections, FILE *out);
