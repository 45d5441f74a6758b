/* The same bytes as a recording, and as a damaged history to salvage. */
#include <sys/mman.h>

#include "base/file.h"
#include "fuzz.h"
#include "store/disk/salvage.h"
#include "store/recording.h"
#include "window/window.h"

static int ignore_record(uint64_t key, const Buffer *data, uint64_t needed_bytes, void *context) {
    (void)key, (void)data, (void)needed_bytes, (void)context;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_CLOSE int fd = memfd_create("history", MFD_CLOEXEC);
    if (fd < 0 || file_write_all(fd, data, size) < 0 || salvage_records(fd, ignore_record, NULL) < 0)
        abort();

    Error error;
    CLEANUP(history_freep) History *history = NULL;
    CLEANUP(window_clear) Window baseline = {0};
    CLEANUP(window_clear) Window current = {0};
    if (recording_recognises(data, size) && recording_open(data, size, &history, &error) >= 0 &&
        window_read_pair(history, &(WindowOptions){0}, ALL_SECTIONS, &baseline, &current, &error) >= 0 &&
        baseline.sum->header.last >= current.sum->header.first)
        abort();
    return 0;
}
