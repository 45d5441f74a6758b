/* The last checksum is added here, or the fuzzer would get no further than that. */
#include "fuzz.h"
#include "store/epoch-codec.h"

static int read_bytes(void *bytes, size_t offset, size_t size, void *ret, Error *error) {
    (void)error;
    memcpy(ret, (const char *)bytes + offset, size);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(buffer_clear) Buffer packed = {0};
    CLEANUP(buffer_clear) Buffer excerpt = {0};
    AUTO_EPOCH Epoch *sum = epoch_new();
    if (!sum || buffer_append(&packed, data, size) < 0 || checksum_append(&packed, 0) < 0)
        return 0;

    Dictionary dictionary = {0};
    int r = dictionary_unpack(&dictionary, packed.data, packed.size);
    name_list_clear(&dictionary.list);
    if (r >= 0 || epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, NULL) < 0)
        return 0;

    /* Whatever was accepted can be copied in part, and packed and read again. */
    SectionMask some = (SectionMask)stable_hash(data, size, 0) & ALL_SECTIONS;
    if (epoch_excerpt(&(PackedSource){packed.size, read_bytes, packed.data}, some, &excerpt, NULL) >= 0 &&
        epoch_add_packed(sum, excerpt.data, excerpt.size, some, NULL, NULL) == -EBADMSG)
        abort();
    packed.size = 0;
    if (epoch_pack(sum, ALL_SECTIONS, NULL, &packed, NULL) >= 0 &&
        epoch_add_packed(sum, packed.data, packed.size, ALL_SECTIONS, NULL, NULL) == -EBADMSG)
        abort();
    return 0;
}
