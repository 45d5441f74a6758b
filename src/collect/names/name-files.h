/*
 * The names of pods and containers, from memory. An id that has none is looked up by a reader after the epoch, so a
 * file system that hangs holds up nothing but the names that are on it.
 */
#pragma once

#include "collect/collector.h"
#include "model/workload.h"

typedef struct NameFiles NameFiles;

/* NULL without memory. The context must outlive it. */
NameFiles *name_files_new(const CollectContext *context);
NameFiles *name_files_free(NameFiles *files);

/* For one epoch. */
NameSource *name_files_source(NameFiles *files);

/* Whether any id was left without a name since the last call, and may soon have one. */
bool name_files_take_miss(NameFiles *files);

/* Whether any was since then, however little hope there is. */
bool name_files_lacks_name(const NameFiles *files);

/* It grows whenever names have arrived. */
uint64_t name_files_count_answers(const NameFiles *files);

/* After a reload, for the settings may name other folders. */
void name_files_try_anew(NameFiles *files);

/* Why something that ran lately has no name, or NULL. */
const char *name_files_shortfall(NameFiles *files);
