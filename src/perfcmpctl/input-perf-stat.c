#include "format/perf-stat.h"
#include "perfcmpctl/commands.h"

static bool recognises(const Input *input) {
    return perf_stat_recognises(input->data, input->size);
}

static int open_counts(const Input *input, History **ret, Error *error) {
    Epoch *epoch;
    int r = perf_stat_read(input->data, input->size, &epoch, error);
    return r < 0 ? r : history_of_epoch(epoch, ret, error);
}

const InputKind perf_stat_input = {recognises, open_counts};
