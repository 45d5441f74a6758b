/* A perf map that is read when half of it has been written, and again when all has. */
#include <sys/mman.h>

#include "base/file.h"
#include "decode/symbols/perf-map.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_CLOSE int fd = memfd_create("map", 0);
    CLEANUP(buffer_clear) Buffer earlier = {0};
    CLEANUP(buffer_clear) Buffer later = {0};
    if (file_write_all(fd, data, size / 2) < 0 || perf_map_read(fd, (MapPosition){0}, &earlier) < 0 ||
        file_write_all(fd, data + size / 2, size - size / 2) < 0 ||
        perf_map_read(fd, code_tables_view(&earlier).position, &later) < 0 || perf_map_extend(&later, &earlier) < 0)
        abort();
    CodeTables tables = code_tables_view(&later);
    for (unsigned shift = 0; shift < 64; shift++)
        code_tables_find_jit_rule(&tables, UINT64_C(1) << shift);
    return 0;
}
