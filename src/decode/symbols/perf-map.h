/*
 * /tmp/perf-PID.map, in which a runtime names the code that it makes. It appends for as long as it runs, and uses
 * addresses again, so a later line overrides the earlier ones that it overlaps.
 */
#pragma once

#include "decode/symbols/code-tables.h"

/* Of a longer file, only the end is read. */
#define PERF_MAP_SIZE_LIMIT ((size_t)128 << 20)

/* Lines that are not whole, or not understood, are left out. Changes the text. Returns 0 or -ENOMEM. */
MUST_CHECK int perf_map_pack(char *text, Buffer *ret_table);

/*
 * Gives CodeTables. If the file has grown only a little beyond `known`, they have no more than the later symbols, for
 * perf_map_extend(). Returns 0 or a negative errno.
 */
MUST_CHECK int perf_map_read(int fd, MapPosition known, Buffer *ret);

/* Completes such tables from those that they follow. Returns 0, -ESTALE if these are others, or -ENOMEM. */
MUST_CHECK int perf_map_extend(Buffer *tables, const Buffer *earlier);
