#include "decode/schedstat/schedstat-text.h"
#include "fuzz.h"
#include "sched-exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_EPOCH Epoch *epoch = NULL;
    Error error;
    if (schedstat_text_recognises((const char *)data, size) &&
        schedstat_text_read((const char *)data, size, &epoch, &error) >= 0)
        sched_exercise(epoch);
    return 0;
}
