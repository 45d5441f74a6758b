#include <string.h>

#include "base/clock.h"
#include "fuzz.h"
#include "window/moment.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = strndup((const char *)data, size);
    int64_t wall_ns = INT64_C(1797775500) * NS_PER_SECOND;
    Stretch stretches[] = {{{NS_PER_DAY, 3 * NS_PER_DAY}, wall_ns},
                           {{3 * NS_PER_DAY, 4 * NS_PER_DAY}, wall_ns + NS_PER_DAY}};
    Mark mark = {2 * NS_PER_DAY, MARK_USER, (char[]){"deploy"}};
    for (int variant = 0; text && variant < 3; variant++) {
        Outline outline = {1, 9, variant == 1, stretches, N_ELEMENTS(stretches), &mark, 1};
        MomentContext context = {&outline, wall_ns + 2 * NS_PER_DAY, variant == 2 ? wall_ns : 0};
        Error error = {""};
        int64_t ns;
        if (moment_parse(text, &context, &ns, &error) < 0 && !*error.message)
            abort();
    }
    return 0;
}
