#include "store/packer.h"

#include "store/archive.h"

/* Also the most epochs of a tier that one damaged record can cost. */
#define USES_PER_LEXICON 32

/* The top tier is the only copy of most days, so its epochs stand alone unless their names are many. */
#define TOP_TIER_NAMES_THRESHOLD 512

void packer_clear(Packer *packer) {
    buffer_clear(&packer->lexicon.text);
    buffer_clear(&packer->packed_lexicon);
    buffer_clear(&packer->packed);
}

static int renew_lexicon(Packer *packer, const Epoch *epoch, Error *error) {
    packer->packed_lexicon.size = 0;
    packer->n_uses = 0;
    uint64_t salt = item_key(tier_shelf(packer->tier), epoch->header.first);
    return lexicon_make(&packer->lexicon, epoch, salt, &packer->packed_lexicon, error);
}

int packer_pack(Packer *packer, const Epoch *epoch, SectionMask sections, Error *error) {
    int r = 0;
    if (packer->tier == TOP_TIER && names_count(&epoch->names) < TOP_TIER_NAMES_THRESHOLD)
        packer->lexicon.id = 0;
    else if (!packer->lexicon.id || ++packer->n_uses >= USES_PER_LEXICON)
        r = renew_lexicon(packer, epoch, error);

    packer->packed.size = 0;
    if (r >= 0)
        r = epoch_pack(epoch, sections, &packer->lexicon, &packer->packed, error);
    if (r >= 0)
        r = item_of_epoch(tier_shelf(packer->tier), packer->packed.data, packer->packed.size, &packer->item, error);
    return r;
}

int packer_shelve(const Packer *packer, Catalog *catalog, Error *error) {
    Item lexicon = {.key = item_key(SHELF_LEXICONS, packer->lexicon.id), .size = (uint32_t)packer->packed_lexicon.size};
    if (packer->lexicon.id && catalog_add(catalog, &lexicon, packer->packed_lexicon.data) == -ENOMEM)
        return error_no_memory(error);
    int r = catalog_add(catalog, &packer->item, packer->packed.data);
    return r < 0 ? error_system(error, r, "cannot keep an epoch") : 0;
}
