/* The checksum is added here, or the fuzzer would get no further than that. */
#include "base/packed-bytes.h"
#include "fuzz.h"
#include "store/epoch-codec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(buffer_clear) Buffer packed = {0};
    AUTO_EPOCH Epoch *sum = epoch_new();
    if (!sum || buffer_append(&packed, data, size) < 0 || checksum_append(&packed, 0) < 0)
        return 0;

    NameDictionary dictionary = {0};
    int r = dictionary_unpack(&dictionary, packed.data, packed.size, NULL);
    buffer_clear(&dictionary.text);
    if (r >= 0 || epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, NULL) < 0)
        return 0;

    /* Whatever was accepted can be sent on, and read again. */
    packed.size = 0;
    if (epoch_pack(sum, ALL_SECTIONS, NULL, &packed, NULL) >= 0 &&
        epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, NULL) == -EBADMSG)
        abort();
    return 0;
}
