#include "tests/support/example-settings.h"

#include "base/clock.h"

static const Setting settings[] = {
    [EXAMPLE_ENABLED] = {"enabled", SETTING_BOOL, "yes"},
    [EXAMPLE_PERIOD] = {"period", SETTING_DURATION, "1s", NS_PER_MS, NS_PER_MINUTE},
    [EXAMPLE_DISK_BUDGET] = {"disk_budget", SETTING_SIZE, "1G", .needs_restart = true},
    [EXAMPLE_EVENTS] = {"events", SETTING_TEXT, ""},
    [EXAMPLE_SHARE] = {"share", SETTING_PERCENT, "0.5%"},
    [EXAMPLE_COUNT] = {"count", SETTING_NUMBER, "3"},
};

const SettingsSection example_section = {"main", settings, N_ELEMENTS(settings)};
const SettingsSection example_labelled_section = {"rule", settings, N_ELEMENTS(settings), .labelled = true};
const SettingsSection *const example_sections[] = {&example_section, &example_labelled_section, NULL};
