/* Names the stripped functions of an epoch afterwards, by their build ids and addresses. */
#pragma once

#include "model/epoch.h"

/*
 * Debug files are looked for in the .build-id folders of `directory`, which may be NULL, and of /usr/lib/debug; then
 * asked of the servers in $DEBUGINFOD_URLS. Returns 0 or -ENOMEM.
 */
MUST_CHECK int epoch_name_from_debug_files(Epoch *epoch, const char *directory);
