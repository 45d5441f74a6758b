/* What `perf record` writes, as a history of one epoch. */
#include "perfcmpctl/input-perf-data.h"

#include "base/log.h"
#include "perfcmpctl/commands.h"

int perf_data_read(const Input *input, const PerfProfileOptions *options, Epoch **ret, Error *error) {
    CLEANUP(perf_file_close) PerfFile file = {0};
    int r = perf_file_open(&file, input->data, input->size, error);
    if (r < 0)
        return r;
    file.mapped = input->mapped;
    r = perf_profile_read(&file, options, ret, error);
    if (r == 0 && *file.damage)
        log_warning("%s: %s; using what is intact", input->name, file.damage);
    return r;
}

static bool recognises(const Input *input) {
    return perf_file_recognises(input->data, input->size);
}

static int open_history(const Input *input, History **ret, Error *error) {
    Epoch *epoch;
    int r = perf_data_read(input, &(PerfProfileOptions){.opens_files = true}, &epoch, error);
    return r < 0 ? r : history_of_epoch(epoch, ret, error);
}

const InputKind perf_data_input = {recognises, open_history};
