/* A condition of --fail-if, which holds a metric and an amount as alert rules do. */
#include <math.h>
#include <string.h>

#include "analysis/condition.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = strndup((const char *)data, size);
    Condition condition;
    Error error;
    if (text && condition_parse(text, &condition, &error) >= 0 && !isfinite(condition.bound))
        abort();
    return 0;
}
