#include "format/sched-stats-file.h"
#include "perfcmpctl/commands.h"

static bool recognises(const Input *input) {
    return sched_stats_file_recognises(input->data, input->size);
}

static int open_recording(const Input *input, History **ret, Error *error) {
    Epoch *epoch;
    int r = sched_stats_file_read(input->data, input->size, &epoch, error);
    return r < 0 ? r : history_of_epoch(epoch, ret, error);
}

const InputKind sched_stats_input = {recognises, open_recording};
