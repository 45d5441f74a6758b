#include <assert.h>
#include <string.h>

#include "collect/cgroups/cgroups-files.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
    CgroupThrottling throttling;
    if (text && cgroup_parse_throttling(text, &throttling) == 0)
        assert(strstr(text, "nr_periods ") && cgroup_throttling_since(throttling, throttling).throttled_ns == 0);
    return 0;
}
