#include "store/packer.h"

#include "store/archive.h"

/* Also the most epochs of a tier that one damaged record can cost. */
#define USES_PER_DICTIONARY 32

/* The top tier is the only copy of most days, so its epochs stand alone unless their names are many. */
#define TOP_TIER_NAMES_THRESHOLD 512

void packer_clear(Packer *packer) {
    buffer_clear(&packer->dictionary.text);
    buffer_clear(&packer->packed_dictionary);
    buffer_clear(&packer->packed);
}

static int renew_dictionary(Packer *packer, const Epoch *epoch, Error *error) {
    packer->packed_dictionary.size = 0;
    packer->n_uses = 0;
    uint64_t salt = item_key(tier_partition(packer->tier), epoch->header.first);
    return dictionary_make(&packer->dictionary, epoch, salt, &packer->packed_dictionary, error);
}

int packer_pack(Packer *packer, const Epoch *epoch, SectionMask sections, Error *error) {
    int r = 0;
    if (packer->tier == TOP_TIER && names_count(&epoch->names) < TOP_TIER_NAMES_THRESHOLD)
        packer->dictionary.id = 0;
    else if (!packer->dictionary.id || ++packer->n_uses >= USES_PER_DICTIONARY)
        r = renew_dictionary(packer, epoch, error);

    packer->packed.size = 0;
    if (r >= 0)
        r = epoch_pack(epoch, sections, &packer->dictionary, &packer->packed, error);
    if (r >= 0)
        r = item_of_epoch(tier_partition(packer->tier), packer->packed.data, packer->packed.size, &packer->item, error);
    return r;
}

int packer_insert(const Packer *packer, Catalog *catalog, Error *error) {
    Item dictionary = {.key = item_key(PARTITION_DICTIONARIES, packer->dictionary.id),
                       .size = (uint32_t)packer->packed_dictionary.size};
    if (packer->dictionary.id && catalog_add(catalog, &dictionary, packer->packed_dictionary.data) == -ENOMEM)
        return error_no_memory(error);
    int r = catalog_add(catalog, &packer->item, packer->packed.data);
    return r < 0 ? error_system(error, r, "cannot keep an epoch") : 0;
}
