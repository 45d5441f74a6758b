#include "format/schedstat-text.h"
#include "perfcmpctl/commands.h"

static bool recognises(const Input *input) {
    return schedstat_text_recognises(input->data, input->size);
}

static int open_dumps(const Input *input, History **ret, Error *error) {
    Epoch *epoch;
    int r = schedstat_text_read(input->data, input->size, &epoch, error);
    return r < 0 ? r : history_of_epoch(epoch, ret, error);
}

const InputKind schedstat_text_input = {recognises, open_dumps};
