/* The daemon's configuration file, its own section of it, and the parts that have the others. */
#pragma once

#include "collect/collector.h"

enum {
    DAEMON_INTERVAL
};
extern const SettingsSection daemon_settings;

int64_t config_interval_ns(const Settings *settings);

/* In the order in which they start and sample; ends with NULL. */
const Collector *const *config_collectors(void);

/* Ends with NULL. */
const SettingsSection *const *config_sections(void);

/*
 * Names the file (NULL for the default, which need not exist) and --interval (or NULL). Call it before the opener
 * starts: the opener opens this file and no other.
 */
void config_init(const char *path, const char *interval);

/* Reads the file through the opener, or directly while that is NULL. */
MUST_CHECK int config_load(Opener *opener, Settings **ret, Error *error);

extern const OpenerService config_service;

/* Before the opener is forked. From then on it does this by itself. */
void config_share_with_services(const Settings *settings);
