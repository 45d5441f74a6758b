/* Finds the very files that a perf.data file was recorded from, on this machine or in perf's build-id cache. */
#pragma once

#include "base/buffer.h"
#include "decode/symbols/elf-file.h"

/* With no build id, the inode must be the recorded one, or for the vdso the release. Either result may be left closed.
 */
void dso_open_elf(const Dso *dso, const BuildId *id, const char *release, ElfFile *ret, ElfFile *ret_debug);

/* Gives the CodeTables of a process's perf map, if there is one of this user's or of root's. Returns 0 or -ENOMEM. */
MUST_CHECK int dso_read_perf_map(uint32_t pid, Buffer *ret);

/*
 * Packs the symbols of the recorded kernel, or leaves the table empty. A kernel loads at a random address, so
 * `*ret_shift` must be added to a recorded one. Returns 0 or -ENOMEM.
 */
MUST_CHECK int dso_pack_kernel(const Dso *kernel, const BuildId *id, const char *release, Buffer *ret_table,
                               uint64_t *ret_shift);
