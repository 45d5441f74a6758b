#include "decode/schedstat/sched-stats-file.h"
#include "fuzz.h"
#include "sched-exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_EPOCH Epoch *epoch = NULL;
    Error error;
    if (sched_stats_file_recognises((const char *)data, size) &&
        sched_stats_file_read((const char *)data, size, &epoch, &error) >= 0)
        sched_exercise(epoch);
    return 0;
}
