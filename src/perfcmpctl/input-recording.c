#include "perfcmpctl/commands.h"
#include "store/recording.h"

static bool recognises(const Input *input) {
    return recording_recognises(input->data, input->size);
}

static int open_recording(const Input *input, History **ret, Error *error) {
    return recording_open(input->data, input->size, ret, error);
}

const InputKind recording_input = {recognises, open_recording};
