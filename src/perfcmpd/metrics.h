/*
 * The totals behind `export`. They are brought up to date from the history when somebody asks, so they cost nothing on
 * a host that is not scraped, and every scraper sees the same series. A clean stop hands them to the next daemon.
 */
#pragma once

#include "report/export/exposition.h"
#include "store/store.h"

typedef struct Metrics Metrics;

extern const SettingsSection export_settings;

/* `now_ns` is history time. With `persistent`, the working directory keeps them between runs. */
MUST_CHECK int metrics_new(const Settings *settings, int64_t now_ns, bool persistent, Metrics **ret, Error *error);
Metrics *metrics_free(Metrics *metrics);

void metrics_reconfigure(Metrics *metrics, const Settings *settings);

/* Any thread may call. */
MUST_CHECK int metrics_expose(Metrics *metrics, Store *store, Exposition *exposition, Error *error);
