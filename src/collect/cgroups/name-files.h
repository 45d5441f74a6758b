/*
 * Finds the names of pods and containers in the files of their runtimes, and remembers them. The files are read on the
 * event loop, so a file system that hangs beneath them stops epochs.
 */
#pragma once

#include "collect/collector.h"
#include "model/workload.h"

extern const SettingsSection name_settings;
extern const OpenerService name_file_service;

typedef struct NameFiles NameFiles;

/* NULL without memory. The context must outlive it. */
NameFiles *name_files_new(const CollectContext *context);
NameFiles *name_files_free(NameFiles *files);

/* For one epoch, in which each folder is looked at once at most, and only for an id that has no name yet. */
NameSource *name_files_source(NameFiles *files);
